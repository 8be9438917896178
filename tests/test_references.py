"""Whole pipelines against PyTorch, ONNX Runtime, scikit-learn, Pillow and pycocotools."""

import io
import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image, ImageOps
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from transformers import AutoModel

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def normalised(paths):
    pixels = np.stack([np.asarray(Image.open(path).convert("RGB")) for path in paths])
    return ((pixels / 255 - MEAN) / STD).transpose(0, 3, 1, 2).astype(np.float32)


def test_dinov2_matches_pytorch_on_the_same_pixels(embed, data, tmp_path):
    photos = sorted(data.glob("office-caltech/*/*/*.jpg"))[::80]
    squares = [tmp_path / f"{i}.png" for i in range(len(photos))]
    for photo, square in zip(photos, squares, strict=True):
        Image.open(photo).resize((224, 224)).save(square)
    ours = torch.tensor(embed("dinov2", *squares))
    model = AutoModel.from_pretrained("facebook/dinov2-small")
    with torch.inference_mode():
        theirs = model(torch.from_numpy(normalised(squares))).pooler_output
    assert torch.cosine_similarity(ours, theirs).mean() >= 0.99


@pytest.mark.parametrize(
    ("shape", "layout"), [("n,3,32,32", "0,1,2,3"), ("1,32,32,3", "0,3,1,2")], ids=["NCHW", "NHWC"]
)
def test_an_onnx_model_gives_the_results_of_onnx_runtime(
    secondpoll, shapes, tmp_path, shape, layout
):
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 17]>
        features (float[{shape}] image) => (float[m,12,6,6] maps) {{
            planes = Transpose<perm=[{layout}]>(image)
            sums = Conv<kernel_shape=[5,5], strides=[5,5]>(planes, kernel)
            maps = Relu(sums)
        }}""")
    kernel = np.random.default_rng(0).normal(size=(12, 3, 5, 5)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(kernel, "kernel"))
    onnx.save(model, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    datasets, embeddings = [shapes / "catalog", shapes / "street"], []
    for dataset in datasets:
        images = normalised(sorted(dataset.glob("*/*.png")))
        images = images if layout == "0,1,2,3" else images.transpose(0, 2, 3, 1)
        maps = np.concatenate([session.run(None, {"image": image[None]})[0] for image in images])
        np.save(tmp_path / f"{dataset.name}.npy", maps.mean((2, 3)))
        embeddings += ["--embeddings", tmp_path / f"{dataset.name}.npy"]

    def matrix(*source):
        report = secondpoll("compare", *datasets, *source, "--probe", "nearest", "--sample", 300)
        return [
            c["value"] for r in report["checks"]["cross-dataset"]["values"]["matrix"] for c in r
        ]

    own = matrix("--features", tmp_path / "model.onnx")
    assert own == pytest.approx(matrix(*embeddings), abs=0.002)


@pytest.mark.parametrize(
    ("probe", "reference", "saved_as"),
    [
        ("linear", make_pipeline(StandardScaler(), LogisticRegression()), np.float64),
        ("svm", make_pipeline(StandardScaler(), LinearSVC()), np.float16),
        ("kernel", make_pipeline(StandardScaler(), SVC()), np.asfortranarray),
        ("nearest", KNeighborsClassifier(1), np.int64),
    ],
)
def test_whole_datasets_give_the_scores_of_scikit_learn(
    secondpoll, tmp_path, probe, reference, saved_as
):
    random = np.random.default_rng(0)
    centres, arguments, sets = random.normal(size=(4, 20)) * 0.6, [], []
    for name, size in [("a", 190), ("b", 600)]:
        labels = random.integers(0, 4, size)
        vectors = saved_as(50 * (centres[labels] + random.normal(size=(size, 20)) + len(sets) / 2))
        np.save(tmp_path / f"{name}.npy", vectors)
        (tmp_path / f"{name}.csv").write_text("label\n" + "\n".join(map(str, labels)))
        arguments += [tmp_path / f"{name}.csv", "--embeddings", tmp_path / f"{name}.npy"]
        sets.append((vectors.astype(float), labels))

    def a_on_b(*more):
        report = secondpoll("compare", *arguments, "--probe", probe, "--train-size", "all", *more)
        return report["checks"]["cross-dataset"]["values"]["matrix"][0][1]["value"]

    (train, train_labels), (test, test_labels) = sets
    accuracy = reference.fit(train, train_labels).score(test, test_labels)
    assert a_on_b() == pytest.approx(accuracy, abs=0.004)
    if probe != "nearest":
        scores = reference.fit(train, train_labels == 2).decision_function(test)
        precision = average_precision_score(test_labels == 2, scores)
        assert a_on_b("--class", 2) == pytest.approx(precision, abs=0.004)


def as_pillow_reads(path):
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode.startswith("I"):
        levels = np.asarray(image, float)
        if 0 < np.ptp(levels) < 2**14:
            # A dim image is stretched by its own range.
            levels = 65535 * (levels - levels.min()) / np.ptp(levels)
        image = Image.fromarray((levels / 257).round().astype(np.uint8))
    ground = Image.new("RGBA", image.size, (128, 128, 128))
    return np.asarray(Image.alpha_composite(ground, image.convert("RGBA")).convert("RGB"), float)


def test_images_decode_as_pillow_decodes_them(example, data):
    files = sorted(path for path in (data / "image-formats").rglob("*.*") if path.is_file())
    # Pillow drops the transparent colour of grey images that do not have 8 bits.
    files = [path for path in files if path.stem not in ("tbwn0g16", "tbbn0g04")]
    unread, unlike = {}, {}
    for path in files:
        printed = example("decode", path)
        if not printed.startswith(b"P6"):
            unread[path.name] = printed.decode().split()[0]
            continue
        difference = np.abs(np.asarray(Image.open(io.BytesIO(printed))) - as_pillow_reads(path))
        if difference.mean() > 2:
            unlike[path.name] = difference.mean()
    assert len(files) > 150
    assert (unread, unlike) == ({"hopper.avif": "unsupported"}, {})


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        ("P", "a.tif", {}),
        ("F", "a.tif", {}),
        ("I", "a.tif", {}),
        ("LA", "a.tif", {}),
        ("YCbCr", "a.tif", {"compression": "jpeg"}),
        ("CMYK", "a.jpg", {}),
        ("RGB", "a.jpg", {"progressive": True}),
    ],
)
def test_rarer_kinds_of_image_keep_their_colours(example, tmp_path, mode, name, options):
    ramp = Image.linear_gradient("L")
    colours = Image.merge("RGB", [ramp, ramp.rotate(90), ramp.point(lambda v: v * v // 255)])
    image = (ramp if mode in ("F", "I") else colours).convert(mode)
    image.save(tmp_path / name, **options)
    ours = np.asarray(Image.open(io.BytesIO(example("decode", tmp_path / name))), float)
    assert np.abs(ours - np.asarray(image.convert("RGB"))).mean() < 2


@pytest.mark.parametrize("limit", [100, 3])
def test_map_matches_pycocotools_with_crowds_and_a_limit(secondpoll, tmp_path, limit):
    random, truths, found = np.random.default_rng(0), [], []
    for image in range(1, 31):
        for category in random.integers(1, 4, 12).tolist():
            box = np.r_[random.uniform(0, 300, 2), random.uniform(30, 200, 2)].round()
            place = {"image_id": image, "category_id": category}
            flags = {"id": len(truths) + 1, "area": 1, "iscrowd": int(random.random() < 0.15)}
            truths.append({**place, **flags, "bbox": box.tolist()})
            for moved in box + random.normal(0, 0.07, (2, 4)) * np.tile(box[2:], 2):
                found.append({**place, "bbox": moved.round(2).tolist(), "score": random.random()})
    images = [{"id": image, "file_name": f"i{image}.jpg"} for image in range(1, 31)]
    categories = [{"id": category, "name": f"c{category}"} for category in (1, 2, 3)]
    truth, results = tmp_path / "truth.json", tmp_path / "found.json"
    truth.write_text(
        json.dumps({"info": {}, "images": images, "annotations": truths, "categories": categories})
    )
    results.write_text(json.dumps(found))
    coco = COCO(truth)
    theirs = COCOeval(coco, coco.loadRes(found), "bbox")
    theirs.params.maxDets = [limit]
    theirs.evaluate()
    theirs.accumulate()
    report = secondpoll("trust", results, "--data", truth, "--max-detections", limit)
    ours = report["checks"]["score"]["values"]["map"]["value"]
    assert ours == pytest.approx(theirs.eval["precision"][..., 0, 0].mean(), abs=1e-6)
