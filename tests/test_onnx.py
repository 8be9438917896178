"""One small classifier in the forms that ONNX allows, against ONNX Runtime."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import secondpoll as package
from conftest import BUILD, in_three_classes
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

PIXELS = np.random.default_rng(0).integers(0, 150, (12, 8, 8, 3), dtype=np.uint8)
for number, image in enumerate(PIXELS):
    image[..., number % 3] += 40
IMAGES = (PIXELS / 255).astype("f4").transpose(0, 3, 1, 2)[:, None]
WEIGHTS = {"pick": np.eye(3, dtype="f4")[..., None, None], "head": 12 * np.eye(3, dtype="f4")}


def classifier(
    opset=17, kind=TensorProto.FLOAT, shape=(1, 3, 8, 8), before=(), after=(), kernel=(1, 1)
):
    """It names the brightest channel. `before` and `after` are operators with their attributes."""
    steps = [
        *before,
        ("Conv", {"kernel_shape": kernel}, "pick"),
        ("Relu", {}),
        ("GlobalAveragePool", {}),
        ("Flatten", {}),
        ("MatMul", {}, "head"),
        ("Softmax", {}),
        *after,
    ]
    nodes = [
        helper.make_node(operator, [f"t{place}", *weights], [f"t{place + 1}"], **attributes)
        for place, (operator, attributes, *weights) in enumerate(steps)
    ]
    graph = helper.make_graph(
        nodes,
        "brightest",
        [helper.make_tensor_value_info("t0", kind, shape)],
        [helper.make_tensor_value_info(f"t{len(steps)}", TensorProto.FLOAT, [1, 3])],
        [numpy_helper.from_array(values, name) for name, values in WEIGHTS.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def saved(**options):
    return lambda file: onnx.save(classifier(**options), file)


def cast(kind):
    return ("Cast", {"to": kind})


def with_weights_as_inputs(file):
    model = classifier(opset=8)
    model.ir_version = 3
    for name, values in WEIGHTS.items():
        model.graph.input.append(
            helper.make_tensor_value_info(name, TensorProto.FLOAT, values.shape)
        )
    onnx.save(model, file)


def with_external_weights(file):
    onnx.save(classifier(), file, save_as_external_data=True, location="m.data", size_threshold=0)


def with_external_constants(file):
    model = classifier()
    while model.graph.initializer:
        tensor = model.graph.initializer.pop()
        model.graph.node.insert(0, helper.make_node("Constant", [], [tensor.name], value=tensor))
    options = {"location": "m.data", "size_threshold": 0, "convert_attribute": True}
    onnx.save(model, file, save_as_external_data=True, **options)


def in_half_precision(file):
    model = classifier(before=[cast(TensorProto.FLOAT16)], after=[cast(TensorProto.FLOAT)])
    for tensor in model.graph.initializer:
        tensor.CopyFrom(numpy_helper.from_array(WEIGHTS[tensor.name].astype("f2"), tensor.name))
    onnx.save(model, file)


def wholly_in_half_precision(file):
    model = classifier(kind=TensorProto.FLOAT16)
    model.graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT16
    for tensor in model.graph.initializer:
        tensor.CopyFrom(numpy_helper.from_array(WEIGHTS[tensor.name].astype("f2"), tensor.name))
    onnx.save(model, file)


def with_a_branch(file):
    """ONNX Runtime demands that each branch keep its name."""
    model = classifier(before=[("Identity", {})])
    result = [helper.make_tensor_value_info("kept", TensorProto.FLOAT, None)]
    branch = helper.make_graph([helper.make_node("Identity", ["t0"], ["kept"])], "b", [], result)
    choice = helper.make_node("If", ["always"], ["t1"], then_branch=branch, else_branch=branch)
    model.graph.node[0].CopyFrom(choice)
    model.graph.initializer.append(numpy_helper.from_array(np.array(True), "always"))
    onnx.save(model, file)


def quantised_dynamically(file):
    quantization.quantize_dynamic(classifier(), file, weight_type=quantization.QuantType.QUInt8)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.inputs = ({"t0": image} for image in IMAGES)

    def get_next(self):
        return next(self.inputs, None)


def quantised(form):
    options = {"activation_type": quantization.QuantType.QUInt8}
    return lambda file: quantization.quantize_static(
        classifier(), file, Calibration(), form, **options
    )


FORMS = {
    **{f"opset {opset}": saved(opset=opset) for opset in (7, 11, 13, 23)},
    "free sizes": saved(shape=("n", 3, 8, 8)),
    "batch of -1": saved(shape=(-1, 3, 8, 8)),
    "no kernel shape": saved(kernel=None),
    "channels last": saved(shape=(1, 8, 8, 3), before=[("Transpose", {"perm": [0, 3, 1, 2]})]),
    "doubles": saved(kind=TensorProto.DOUBLE, before=[cast(TensorProto.FLOAT)]),
    "halves": saved(kind=TensorProto.FLOAT16, before=[cast(TensorProto.FLOAT)]),
    "dropout": saved(opset=9, before=[("Dropout", {"ratio": 0.5})]),
    "flattened chances": saved(after=[("Flatten", {})]),
    "weights as inputs": with_weights_as_inputs,
    "external weights": with_external_weights,
    "external constants": with_external_constants,
    "half precision": in_half_precision,
    "quantised dynamically": quantised_dynamically,
    "quantised in pairs": quantised(quantization.QuantFormat.QDQ),
}

SCALING = ["--mean", "0", "--std", "1"]


@pytest.fixture
def folder(tmp_path):
    return in_three_classes(PIXELS, tmp_path / "data")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_onnx_runtimes_chances(secondpoll, folder, tmp_path, form):
    model, table = tmp_path / "m.onnx", tmp_path / "predictions.csv"
    FORMS[form](model)
    secondpoll("examine", model, folder, *SCALING, "--only", "accuracy", "--predictions", table)
    session = onnxruntime.InferenceSession(classifier().SerializeToString())
    rows = list(csv.DictReader(table.open()))
    assert len(rows) == len(IMAGES)
    for row in rows:
        (chances,) = session.run(None, {"t0": IMAGES[int(Path(row["file"]).stem)]})
        assert int(row["prediction"]) == chances.argmax()
        tolerance = 0.02 if "quantised" in form else 1e-3
        assert float(row["confidence"]) == pytest.approx(chances.max(), abs=tolerance)
    report = secondpoll("scan", folder, "--features", model, *SCALING)
    assert report["datasets"][0]["images"] == len(IMAGES)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (quantised(quantization.QuantFormat.QOperator), "QLinearConv"),
        (saved(kind=TensorProto.INT8, before=[cast(TensorProto.FLOAT)]), "signed integers"),
        (saved(shape=(3, 8, 8)), "no batch of images"),
    ],
)
def test_other_forms_are_refused_with_their_cause(folder, tmp_path, write, cause):
    write(model := tmp_path / "m.onnx")
    command = [BUILD / "secondpoll", "examine", model, folder, "--cache", tmp_path / "cache"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and cause in done.stderr and "xport it" in done.stderr


@pytest.fixture
def with_library(monkeypatch):
    (library,) = (Path(onnxruntime.__file__).parent / "capi").glob("libonnxruntime.so*")
    monkeypatch.setenv("ORT_DYLIB_PATH", str(library))


def run(*arguments):
    return subprocess.run([BUILD / "secondpoll", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    "write",
    [
        saved(),
        with_external_weights,
        with_a_branch,
        wholly_in_half_precision,
        quantised(quantization.QuantFormat.QOperator),
    ],
)
def test_onnx_runtime_runs_a_model_as_it_was_exported(with_library, folder, tmp_path, write):
    write(model := tmp_path / "m.onnx")
    options = ["--device", "onnxruntime", "--cache", tmp_path / "cache", "--budget", "200"]
    done = run("examine", model, folder, *SCALING, *options, "--predictions", tmp_path / "p.csv")
    assert done.returncode == 0, done.stderr
    session = onnxruntime.InferenceSession(model)
    rows = list(csv.DictReader((tmp_path / "p.csv").open()))
    images = IMAGES.astype("f2" if write is wholly_in_half_precision else "f4")
    chances = [session.run(None, {"t0": images[int(Path(row["file"]).stem)]})[0] for row in rows]
    assert len(rows) == len(IMAGES)
    assert [float(row["confidence"]) for row in rows] == pytest.approx(
        np.max(chances, axis=(1, 2)), abs=0.01
    )


def test_onnx_runtime_leaves_nothing_at_home(with_library, folder, tmp_path):
    saved()(model := tmp_path / "m.onnx")
    (home := tmp_path / "home").mkdir()
    kept = {name: os.environ.get(name, "") for name in ("PATH", "PYTHONPATH", "ORT_DYLIB_PATH")}
    options = ["--device", "onnxruntime", "--cache", tmp_path / "cache", "--only", "accuracy"]
    for program in ([BUILD / "secondpoll"], [sys.executable, "-m", "secondpoll"]):
        command = [*program, "examine", model, folder, *SCALING, *options]
        subprocess.run(command, env={**kept, "HOME": str(home)}, check=True)
        assert list(home.iterdir()) == []


def test_a_missing_device_is_an_error(with_library, folder, monkeypatch):
    done = run("audit", folder, "--device", "cuda")
    assert done.returncode == 2 and "lacks the device" in done.stderr
    monkeypatch.setenv("ORT_DYLIB_PATH", str(folder / "none.so"))
    done = run("audit", folder, "--device", "onnxruntime")
    assert done.returncode == 2 and "secondpoll[onnxruntime]" in done.stderr


def test_the_backbone_gives_the_same_on_onnx_runtime(shapes, tmp_path):
    """The package finds the library itself."""
    datasets, options = (shapes / "street", shapes / "studio"), {"sample": 60, "cache": tmp_path}
    ours, theirs = (
        package.compare(*datasets, only="cross-dataset", device=device, **options).to_dict()
        for device in ("cpu", "onnxruntime")
    )
    assert theirs["scan"]["decoded"] > 0
    matrices = (own["checks"]["cross-dataset"]["values"]["matrix"] for own in (ours, theirs))
    ours, theirs = ([cell["value"] for row in matrix for cell in row] for matrix in matrices)
    assert theirs == pytest.approx(ours, abs=0.08)
