"""The labelling tools' exports: each is read, split by `fix`, and read again with nothing lost."""

import json

import datasets
import numpy as np
import pandas as pd
import pytest
from test_masks import save, scene

IMAGES = 24
NAMES = ["cat", "dog"]


def photos(folder, extension="jpg"):
    for n in range(IMAGES):
        save(scene(n)[0], folder / f"{n}x.{extension}")
    return [(f"{n}x", n % 2) for n in range(IMAGES)]


def labelme(root):
    for stem, label in photos(root):
        polygon = {"label": NAMES[label], "points": [[8, 8], [40, 8], [8, 24]], "note": "KEPT"}
        point = {"label": "nose", "points": [[9, 9]], "shape_type": "point"}
        entry = {"shapes": [point, polygon], "imagePath": f"..\\old\\{stem}.jpg"}
        (root / f"{stem}.json").write_text(
            json.dumps(entry | {"imageWidth": 64, "imageHeight": 64})
        )
    return root


def rectangle(label):
    return {"x": 12.5, "y": 12.5, "width": 50, "height": 25, "rectanglelabels": [NAMES[label]]}


def label_studio(root):
    def task(stem, label):
        annotations = [{"result": [{"from_name": "KEPT", "value": rectangle(label)}]}]
        annotations.append({"was_cancelled": True, "result": []})
        return {
            "data": {"image": f"/data/upload/3/0a1b2c3d-{stem}.jpg"},
            "annotations": annotations,
        }

    (root / "all.json").write_text(json.dumps([task(*own) for own in photos(root / "images")]))
    return root


def rows(root, cell):
    fixed = {"annotation_id": 1, "annotator": 1, "lead_time": 2.5, "site": "KEPT"}
    url = "/data/local-files/?d=my%20photos/{}.jpg"
    listed = photos(root / "my photos")
    return [fixed | {"image": url.format(stem)} | cell(label) for stem, label in listed]


def label_studio_min(root):
    listed = rows(root, lambda label: {"choice": NAMES[label]})
    (root / "min.json").write_text(json.dumps(listed))
    return root / "min.json"


def label_studio_csv(root):
    listed = rows(root, lambda label: {"label": json.dumps([rectangle(label)])})
    pd.DataFrame(listed).to_csv(root / "all.csv", index=False)
    return root / "all.csv"


def roboflow(root):
    lines = [f"{stem}.jpg, {1 - label}, {label}\n" for stem, label in photos(root / "train")]
    (root / "train/_classes.csv").write_text("filename, cat, dog\n" + "".join(lines))
    return root


def ndjson(root):
    lines = [{"type": "dataset", "task": "segment", "class_names": dict(enumerate(NAMES))}]
    for stem, label in photos(root / "images/train"):
        segments = {"segments": [[label, 0.125, 0.125, 0.625, 0.125, 0.125, 0.375]]}
        lines.append(
            {"file": f"{stem}.jpg", "split": "train", "url": "KEPT", "annotations": segments}
        )
    (root / "all.ndjson").write_text("\n".join(map(json.dumps, lines)))
    return root / "all.ndjson"


def kitti(root):
    (root / "training/label_2").mkdir(parents=True)
    for stem, label in photos(root / "training/image_2", "png"):
        text = f"{NAMES[label]} 0 0 -1.5 8 8 40 24 1 1 3 0 1 46 -1\nDontCare" + " -1" * 14
        (root / f"training/label_2/{stem}.txt").write_text(text)
    return root


def arrow(root):
    listed = photos(root.parent / "photos")
    columns = {"image": [str(root.parent / f"photos/{stem}.jpg") for stem, _ in listed]}
    columns |= {"label": [label for _, label in listed], "site": ["KEPT"] * IMAGES}
    table = datasets.Dataset.from_dict(columns).cast_column("image", datasets.Image())
    table = table.cast_column("label", datasets.ClassLabel(names=NAMES))
    datasets.DatasetDict(train=table).save_to_disk(root, num_shards={"train": 2})
    return root


@pytest.mark.parametrize(
    ("export", "has_boxes", "kept"),
    [
        (labelme, True, "KEPT"),
        (label_studio, True, "KEPT"),
        (label_studio_min, False, "KEPT"),
        (label_studio_csv, True, "KEPT"),
        (roboflow, False, "filename"),
        (ndjson, True, "KEPT"),
        (kitti, True, "DontCare"),
        (arrow, False, "KEPT"),
    ],
)
def test_an_export_is_read_and_written_whole(secondpoll, tmp_path, export, has_boxes, kept):
    (root := tmp_path / "data").mkdir()
    source, new = export(root), tmp_path / "new"
    secondpoll("fix", "split", source, "--out", new)
    for path in (source, new):
        report = secondpoll("audit", path, "--only", "files,annotations")
        (dataset,) = report["datasets"]
        assert (dataset["images"], dataset["classes"]) == (IMAGES, {"cat": 12, "dog": 12})
        assert dataset["boxes"] == IMAGES * has_boxes
        assert not any(check["findings"] for check in report["checks"].values())
    assert len(dataset["splits"]) > 1
    assert any(kept.encode() in file.read_bytes() for file in new.rglob("*") if file.is_file())
    if has_boxes:
        box = {"category_id": 0, "bbox": [8, 8, 32, 16], "score": 0.9}
        found = [box | {"image_id": f"{n}x", "category_name": NAMES[n % 2]} for n in range(IMAGES)]
        (tmp_path / "found.json").write_text(json.dumps(found))
        report = secondpoll("trust", tmp_path / "found.json", "--data", source, "--only", "score")
        assert report["checks"]["score"]["values"]["map"]["value"] == pytest.approx(1)


@pytest.mark.parametrize("order", ["F", "C"])
def test_run_lengths_are_the_masks_that_numpy_encoded(secondpoll, tmp_path, order):
    """Kaggle's notebooks flatten a mask either way, and list where it changes."""
    random, rows, found = np.random.default_rng(0), [], []
    down, across = np.mgrid[:40, :64]
    for n in range(IMAGES):
        x, y, radius = random.integers([0, 0, 6], [64, 40, 18])
        distance = np.hypot(across - x, down - y)
        ring = (distance < radius) & (distance > radius / 3)
        changes = np.flatnonzero(np.diff(ring.flatten(order), prepend=False, append=False))
        runs = np.column_stack([changes[::2] + 1, changes[1::2] - changes[::2]])
        rows.append({"id": f"{n}x", "class": "ring", "rle": " ".join(map(str, runs.flat))})
        save(scene(n)[0].resize((64, 40)), tmp_path / f"data/images/{n}x.png")
        ends = np.flatnonzero(np.diff(ring.flatten("F"), prepend=False))
        counts = np.diff(ends, prepend=0, append=ring.size).tolist()
        mask = {"size": [40, 64], "counts": counts}
        found.append({"image_id": f"{n}x", "category_name": "ring", "segmentation": mask})
    pd.DataFrame(rows).to_csv(tmp_path / "data/rings.csv", index=False)
    (tmp_path / "found.json").write_text(json.dumps([row | {"score": 0.9} for row in found]))
    secondpoll("fix", "split", tmp_path / "data", "--out", tmp_path / "new")
    for data in ("data", "new/manifest.csv"):
        scored = ["--data", tmp_path / data, "--only", "score"]
        report = secondpoll("trust", tmp_path / "found.json", *scored)
        assert report["checks"]["score"]["values"]["map"]["value"] == pytest.approx(1)
        assert "mask" in report["checks"]["score"]["summary"]
