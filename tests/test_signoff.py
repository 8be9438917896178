"""Sign-offs of small detectors and segmenters, whose answers ONNX Runtime gives independently."""

import json
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

SIDE, OBJECT, IMAGES = 32, 8, 60
QUICK = """[audit]
only = ["files"]
[examine]
only = ["accuracy"]
budget = 20
mean = 0
std = 1
"""


def save_model(path, nodes, **weights):
    """Its weights lie in a file whose name nobody would guess."""
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, SIDE, SIDE])
    output = helper.make_tensor_value_info("out", TensorProto.FLOAT, None)
    stored = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "small", [image], [output], stored)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, path, save_as_external_data=True, location="blob.0", size_threshold=100)


def answers(folder):
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    for number in range(IMAGES):
        pixels = np.asarray(Image.open(folder / f"data/images/scan{number}x.png"), np.float32)
        yield session.run(None, {"image": pixels.transpose(2, 0, 1)[None] / 255})[0][0]


@pytest.fixture
def corners(tmp_path):
    """Each image has a red square, and every third a green half that fools the models."""
    random = np.random.default_rng(0)
    (tmp_path / "data/images").mkdir(parents=True)
    corners = random.integers(0, SIDE // 2 - OBJECT, (IMAGES, 2)).tolist()
    for number, (left, top) in enumerate(corners):
        pixels = np.zeros((SIDE, SIDE, 3), np.uint8)
        pixels[..., 2] = random.integers(0, 256, (SIDE, SIDE))
        pixels[top : top + OBJECT, left : left + OBJECT, 0] = 255
        pixels[SIDE // 2 :, :, 1] = 255 * (number % 3 == 0)
        Image.fromarray(pixels).save(tmp_path / f"data/images/scan{number}x.png")
    return corners


@pytest.fixture
def detector(tmp_path, corners):
    weights, place = np.zeros((3, SIDE, SIDE, 12), np.float32), np.arange(SIDE) + 0.5
    weights[0, :, :, 0:4:2] = place[None, :, None] / OBJECT**2
    weights[0, :, :, 1:4:2] = place[:, None, None] / OBJECT**2
    weights[1, SIDE // 2 :, :, 10] = 0.8 / (SIDE * SIDE // 2)
    half = OBJECT / 2
    bias = np.array([-half, -half, half, half, 0.9, 0, 2, 18, 30, 30, 0, 0], np.float32)
    nodes = [
        helper.make_node("Flatten", ["image"], ["flat"]),
        helper.make_node("Gemm", ["flat", "weights", "bias"], ["numbers"]),
        helper.make_node("Reshape", ["numbers", "shape"], ["out"]),
    ]
    shape = np.array([1, 2, 6])
    save_model(
        tmp_path / "model.onnx", nodes, weights=weights.reshape(-1, 12), bias=bias, shape=shape
    )
    size = {"width": SIDE, "height": SIDE}
    truth = {
        "images": [{"id": n, "file_name": f"scan{n}x.png", **size} for n in range(IMAGES)],
        "annotations": [
            {"id": n, "image_id": n, "category_id": 0, "bbox": [*corner, OBJECT, OBJECT]}
            for n, corner in enumerate(corners)
        ],
        "categories": [{"id": 0, "name": "square"}],
    }
    (tmp_path / "data/truth.json").write_text(json.dumps(truth))
    return f'data = "data/truth.json"\nmodel = "model.onnx"\n{QUICK}[trust]\nmin-map = "50%"\n'


@pytest.fixture
def segmenter(tmp_path, corners):
    (tmp_path / "data/masks").mkdir()
    for number, (left, top) in enumerate(corners):
        mask = np.zeros((SIDE, SIDE), np.uint8)
        mask[top : top + OBJECT, left : left + OBJECT] = 1
        Image.fromarray(mask).save(tmp_path / f"data/masks/scan{number}x.png")
    (tmp_path / "data/classes.txt").write_text("background\nsquare\n")
    weights = np.array([[0, 0, 0], [9, 9, 0]], np.float32)[..., None, None]
    nodes = [helper.make_node("Conv", ["image", "weights", "bias"], ["out"])]
    save_model(tmp_path / "model.onnx", nodes, weights=weights, bias=np.array([4, 0], np.float32))
    return f'data = "data"\nmodel = "model.onnx"\n{QUICK}[trust]\nmin-miou = "20%"\n'


@pytest.fixture
def sign(secondpoll, tmp_path):
    def run(settings, *flags, status=0):
        (project := tmp_path / "secondpoll.toml").write_text(settings)
        return secondpoll("signoff", project, "--out", tmp_path / "signoff", *flags, status=status)

    return run


def same_model(report):
    return report["sections"]["examine"]["checks"]["same-model"]


def test_a_detectors_boxes_may_be_noisy_but_not_mended(sign, detector, tmp_path):
    random, found = np.random.default_rng(1), []
    for number, rows in enumerate(answers(tmp_path)):
        for left, top, right, bottom, score, _ in rows[rows[:, 4] > 0.25].tolist():
            box = np.array([left, top, right - left, bottom - top]) + random.uniform(-0.3, 0.3, 4)
            entry = {"image_id": number, "category_id": 0, "bbox": box.tolist()}
            found.append({**entry, "score": score + random.uniform(-0.05, 0.05)})
    settings = f'predictions = "found.json"\n{detector}'
    (tmp_path / "found.json").write_text(json.dumps(found))
    values = same_model(sign(settings))["values"]
    assert (values["answers"], values["different"]) == (80, 0)

    false = [entry for entry in found if entry["bbox"][2] > 2 * OBJECT]
    (tmp_path / "found.json").write_text(json.dumps([e for e in found if e not in false[:4]]))
    report = sign(settings, status=3)
    assert "not this model's" in report["checks"]["verdict"]["values"]["blockers"][-1]
    assert same_model(report)["status"] == "fail"


def test_a_segmenters_masks_may_have_stray_pixels_but_not_be_the_truth(sign, segmenter, tmp_path):
    (tmp_path / "found").mkdir()
    for number, scores in enumerate(answers(tmp_path)):
        mask = scores.argmax(0).astype(np.uint8)
        mask[0, -1] = 1
        Image.fromarray(mask).save(tmp_path / f"found/scan{number}x.png")
    settings = f'predictions = "found"\n{segmenter}'
    assert same_model(sign(settings))["status"] == "ok"
    for mask in (tmp_path / "data/masks").iterdir():
        (tmp_path / "found" / mask.name).write_bytes(mask.read_bytes())
    assert same_model(sign(settings, status=3))["values"]["better"] == IMAGES // 3


def test_weights_in_another_file_are_covered_and_never_replaced(sign, detector, tmp_path):
    assert sign(detector)["opened"]["model"]["count"] == 1
    weights = (tmp_path / "blob.0").read_bytes()
    with pytest.raises(json.JSONDecodeError):
        sign(detector, "--force", "--html", tmp_path / "blob.0", status=2)
    assert (tmp_path / "blob.0").read_bytes() == weights
    sign(detector, "--verify")
    (tmp_path / "blob.0").write_bytes(weights[:-1] + b"\x01")
    report = sign(detector, "--verify", status=1)
    assert report["checks"]["signoff"]["values"]["changed"] == ["model"]


@pytest.mark.parametrize("kind", ["detector", "segmenter"])
def test_the_models_answers_name_images_only_with_pictures(sign, kind, request, tmp_path):
    settings = request.getfixturevalue(kind)
    for flags in (["--pictures"], [], []):
        sign(settings, *flags)
        sign(settings, "--verify")
        files = [file for file in (tmp_path / "signoff").rglob("*") if file.is_file()]
        answered = [file for file in files if "predictions" in str(file.relative_to(tmp_path))]
        assert len(answered) == (1 if kind == "detector" else IMAGES)
        names = b"".join(file.name.encode() + file.read_bytes() for file in files)
        assert (b"scan7x" in names) == bool(flags)


def test_a_detectors_field_is_the_images_that_it_was_run_on(sign, detector, tmp_path):
    shutil.copytree(tmp_path / "data/images", tmp_path / "field")
    checks = sign(f'field = "field"\nfeatures = "classic"\n{detector}')["sections"]["trust"][
        "checks"
    ]
    assert checks["verdict"]["values"]["blockers"] == []
    assert "difference" not in checks["field"]["values"]
