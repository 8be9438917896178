"""The rest of `compare`, `fix` and `train` on real data, read back by other tools."""

import csv
import json

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from pycocotools.coco import COCO


def rows(path):
    return list(csv.DictReader(path.open()))


def test_a_person_detector_is_well_above_chance(secondpoll, data):
    sources = [data / "coco128", data / "voc100/coco.json"]
    options = ["--task", "detection", "--class", "person", "--only", "cross-dataset,leave-one-out"]
    values = secondpoll("compare", *sources, *options)["checks"]["cross-dataset"]["values"]
    for row in values["matrix"]:
        for cell, chance in zip(row, values["baselines"], strict=True):
            assert cell["value"] > 3 * chance


def test_an_amazon_image_is_worth_less_than_one_of_webcam(secondpoll, data):
    sources = [data / "office-caltech" / name for name in ("amazon", "webcam")]
    report = secondpoll("compare", *sources, "--features", "classic", "--only", "dataset-value")
    assert report["checks"]["dataset-value"]["values"]["matrix"][0][1]["high"] < 1


def test_dashcam_is_split_without_a_leak(secondpoll, data, tmp_path):
    (tmp_path / "map.txt").write_text("person = car\n")
    secondpoll(
        "fix", "split", data / "dashcam", "--map", tmp_path / "map.txt", "--out", tmp_path / "out"
    )
    report = secondpoll("audit", tmp_path / "out/data.yaml")
    leakage = report["checks"]["leakage"]
    assert leakage["values"]["leaked"] == []
    assert [finding["severity"] for finding in leakage["findings"]] == ["warn"]
    assert "recording" in leakage["findings"][0]["summary"]
    assert list(report["datasets"][0]["classes"]) == ["car"]
    names = [{file.name for file in root.rglob("*.jpg")} for root in (tmp_path, data / "dashcam")]
    assert names[0] <= names[1] and len(names[0]) > 0.6 * len(names[1])


@pytest.mark.parametrize("form", ["coco.json", "cvat.xml", "darknet", "openimages.csv", "voc"])
@pytest.mark.parametrize("remedy", ["split", "augment"])
def test_each_format_is_written_as_itself(secondpoll, data, tmp_path, form, remedy):
    report = secondpoll("fix", remedy, data / "voc100" / form, "--out", tmp_path)
    before = report["datasets"][0]
    after = secondpoll("audit", tmp_path, "--only", "annotations,duplicates")["datasets"][0]
    assert (after["format"], after["skipped"]) == (before["format"], [])
    if remedy == "split":
        assert (after["images"], after["classes"]) == (100, before["classes"])
        assert sorted(after["splits"]) == ["test", "train", "val"]
    else:
        assert after["images"] == 200 and 1.8 * 273 < after["boxes"] <= 2 * 273


def test_written_coco_loads_in_pycocotools_with_every_object(secondpoll, data, tmp_path):
    def objects(files):
        return sorted(
            (a["image_id"], coco.cats[a["category_id"]]["name"], a["bbox"], a["iscrowd"], a["area"])
            for coco in map(COCO, files)
            for a in coco.anns.values()
        )

    secondpoll("fix", "split", data / "coco128", "--out", tmp_path)
    assert objects(tmp_path.rglob("*.json")) == objects((data / "coco128").rglob("*.json"))


@pytest.mark.parametrize("features", ["dinov2", "classic"])
def test_onnx_runtime_gives_the_exported_predictions(secondpoll, data, tmp_path, features):
    sources = [data / "office-caltech" / name for name in ("dslr", "webcam")]
    secondpoll("train", *sources, "--features", features, "--out", tmp_path)
    onnx.checker.check_model(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    stated = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    predictions = rows(tmp_path / "predictions.csv")

    def prepared(row):
        image = Image.open(row["file"]).convert("RGB").resize((224, 224), Image.BICUBIC)
        return ((np.asarray(image) / 255 - stated["mean"]) / stated["std"]).transpose(2, 0, 1)

    inputs = (
        map(prepared, predictions)
        if features == "dinov2"
        else np.load(tmp_path / "predictions.npy")
    )
    scores = [session.run(None, {"input": each[None].astype("f4")})[0] for each in inputs]
    assert [stated["classes"][s.argmax()] for s in scores] == [r["prediction"] for r in predictions]
