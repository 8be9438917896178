"""Batches give each image the answer that it gets alone, on ONNX Runtime's CPU provider."""

import csv
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import secondpoll as package
import torch
from conftest import in_three_classes
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from transformers import AutoModel, SiglipVisionModel

GPU = "simulated-gpu"
PIXELS = np.random.default_rng(0).integers(0, 120, (45, 8, 8, 3), dtype=np.uint8)
for number, image in enumerate(PIXELS):
    image[..., number % 3] += 30
    image += 2 * number
IMAGES = (PIXELS / 255).astype("f4").transpose(0, 3, 1, 2)
SCALING = {"mean": 0, "std": 1}
# Each makes `y` of the input `x`, before a classifier that names the brightest channel.
BEGINNINGS = {
    "plain": [("Identity", ["x"], ["y"])],
    "scaled by the batch's maximum": [("ReduceMax", ["x"], ["top"]), ("Div", ["x", "top"], ["y"])],
    "quantised dynamically": [
        ("DynamicQuantizeLinear", ["x"], ["levels", "step", "zero"]),
        ("DequantizeLinear", ["levels", "step", "zero"], ["y"]),
    ],
    "reshaped for one image": [("Reshape", ["x", "one"], ["y"])],
}


def classifier(beginning, batch):
    steps = [
        *BEGINNINGS[beginning],
        ("GlobalAveragePool", ["y"], ["means"]),
        ("Flatten", ["means"], ["rows"]),
        ("MatMul", ["rows", "head"], ["logits"]),
    ]
    weights = {"head": 12 * np.eye(3, dtype="f4"), "one": np.array([1, 3, 8, 8])}
    graph = helper.make_graph(
        [helper.make_node(*step) for step in steps],
        "brightest",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, 3, 8, 8])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [batch, 3])],
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=10)


@pytest.fixture
def folder(tmp_path):
    return in_three_classes(PIXELS, tmp_path / "data")


def confidences(model, folder, **options):
    table = folder.parent / "predictions.csv"
    options |= {"only": "accuracy", "predictions": table, "force": True}
    package.examine(model, folder, cache=folder.parent / "cache", **options)
    rows = sorted(csv.DictReader(table.open()), key=lambda row: int(Path(row["file"]).stem))
    return [float(row["confidence"]) for row in rows]


def alone(logits_of, tolerance=1e-5):
    logits = np.concatenate([logits_of(image[None]) for image in IMAGES])
    return pytest.approx(torch.tensor(logits).softmax(1).amax(1).numpy(), abs=tolerance)


@pytest.mark.parametrize(
    ("beginning", "batch", "device"),
    [(beginning, "n", GPU) for beginning in BEGINNINGS]
    + [(beginning, 16, device) for beginning in list(BEGINNINGS)[:3] for device in ("cpu", GPU)],
)
def test_an_answer_does_not_depend_on_the_batch(folder, tmp_path, beginning, batch, device):
    onnx.save(classifier(beginning, batch), model := tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(classifier(beginning, 1).SerializeToString())
    onnx.save(classifier(beginning, 1), single := tmp_path / "single.onnx")
    expected = confidences(single, folder, device=device, **SCALING)
    # The built-in runtime rounds a tie between two 8-bit levels in its own way.
    tolerance = 1e-3 if (beginning, device) == ("quantised dynamically", "cpu") else 1e-5
    assert expected == alone(lambda image: session.run(None, {"x": image})[0], tolerance)
    for threads in (1, 3):
        ours = confidences(model, folder, device=device, threads=threads, **SCALING)
        assert ours == pytest.approx(expected, abs=2e-6)


def test_a_callable_that_mixes_its_rows_gets_one_image_at_a_time(folder):
    def centred(images):
        return 12 * images.mean((2, 3)) / images.max()

    assert confidences(centred, folder, size=8) == alone(centred)


def test_one_thread_fills_a_callables_batches(folder, tmp_path):
    sizes = []

    def means(images):
        sizes.append(len(images))
        return images.mean((2, 3))

    package.scan(folder, features=means, size=8, batch_size=20, threads=1, cache=tmp_path / "c")
    assert sizes[-3:] == [20, 20, 5] and max(sizes[:-3]) <= 2


def test_the_image_that_a_model_fails_on_is_named(folder):
    def fussy(images):
        is_bad = np.isclose(images, IMAGES[7]).all((1, 2, 3))
        return np.where(is_bad[:, None], np.nan, 12 * images.mean((2, 3)))

    with pytest.raises(package.InputError, match=r"not finite \(for 1/7.png\)"):
        confidences(fussy, folder, size=8)


def test_a_gpu_has_a_larger_budget_except_for_mutants(folder, tmp_path):
    onnx.save(classifier("plain", "n"), model := tmp_path / "m.onnx")
    options = {"only": "mutation", "cache": tmp_path / "cache", **SCALING}
    cpu, gpu = (package.examine(model, folder, device=own, **options) for own in ("cpu", GPU))
    assert gpu.to_dict()["settings"]["budget"] == 20 * cpu.to_dict()["settings"]["budget"]
    assert gpu.to_dict()["checks"]["mutation"] == cpu.to_dict()["checks"]["mutation"]


def test_each_provider_has_its_own_cached_embeddings(folder, tmp_path):
    onnx.save(classifier("plain", "n"), model := tmp_path / "m.onnx")
    options = {"features": model, "cache": tmp_path / "cache", **SCALING}
    scans = [package.scan(folder, device=own, **options) for own in ("onnxruntime", GPU, GPU)]
    assert [scan.to_dict()["scan"]["decoded"] for scan in scans] == [len(IMAGES), len(IMAGES), 0]


@pytest.mark.parametrize(
    ("name", "loader", "repository", "mean", "std"),
    [
        (
            "dinov2",
            AutoModel,
            "facebook/dinov2-small",
            [0.485, 0.456, 0.406],
            [0.229, 0.224, 0.225],
        ),
        ("siglip", SiglipVisionModel, "google/siglip-base-patch16-224", 0.5, 0.5),
    ],
    ids=["dinov2", "siglip"],
)
def test_a_gpus_graph_matches_pytorch_in_32_bits(
    embed, data, tmp_path, monkeypatch, name, loader, repository, mean, std
):
    (library,) = (Path(onnxruntime.__file__).parent / "capi").glob("libonnxruntime.so*")
    monkeypatch.setenv("ORT_DYLIB_PATH", str(library))
    monkeypatch.setenv("DEVICE", GPU)
    photos = sorted(data.glob("office-caltech/*/*/*.jpg"))[::700]
    squares = [tmp_path / f"{number}.png" for number in range(len(photos))]
    for photo, square in zip(photos, squares, strict=True):
        Image.open(photo).convert("RGB").resize((224, 224)).save(square)
    pixels = (np.stack([np.asarray(Image.open(square)) for square in squares]) / 255 - mean) / std
    with torch.inference_mode():
        output = loader.from_pretrained(repository)(
            torch.tensor(pixels).float().permute(0, 3, 1, 2)
        )
    ours = torch.tensor(embed(name, *squares))
    assert torch.cosine_similarity(ours, output.pooler_output).min() >= 0.9999
