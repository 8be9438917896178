"""`audit` on real photos, as they are and with biases planted in them."""

import hashlib
import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import pytest
from PIL import Image, ImageEnhance, ImageOps
from pycocotools import mask as masks


def findings(report):
    return {f["id"]: f for check in report["checks"].values() for f in check["findings"]}


def write_manifest(path, rows):
    path.write_text("file,label,split\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def photos(data):
    """228 unrelated everyday photos."""
    return sorted([*data.glob("coco128/train2017/*.jpg"), *data.glob("voc100/images/*.jpg")])


@pytest.mark.parametrize("form", ["coco.json", "cvat.xml", "darknet", "openimages.csv", "voc"])
def test_five_formats_give_the_same_boxes(secondpoll, data, form):
    names = [p.read_text() for p in data.glob("voc100/voc/*.xml")]
    report, reference = (secondpoll("audit", data / "voc100" / name) for name in (form, "voc"))
    dataset = report["datasets"][0]
    assert (dataset["images"], dataset["boxes"], dataset["skipped"]) == (100, 273, [])
    assert dataset["classes"] == {
        name: sum(text.count(f"<name>{name}</name>") for text in names)
        for name in reference["datasets"][0]["classes"]
    }

    def places(report):
        classes = report["checks"]["capture"]["values"]["classes"]
        return [v for c in classes for v in (*c["placement"]["centre"], c["placement"]["side"])]

    assert places(report) == pytest.approx(places(reference), abs=0.005)


def test_every_image_is_read_and_all_orientations_are_one_scene(secondpoll, example, data):
    skipped = secondpoll("audit", data / "image-formats")["datasets"][0]["skipped"]
    assert [file["reason"].split()[0] for file in skipped] == ["unsupported"]
    turned = sorted(data.glob("image-formats/orientation/*.jpg"))
    scenes = [np.frombuffer(example("decode", path), np.uint8).astype(int) for path in turned]
    assert len(scenes) == 9
    assert all(np.abs(scene - scenes[1]).mean() < 5 for scene in scenes)


def test_dashcam_is_one_leaky_recording_with_mismatched_ids(secondpoll, data):
    report = secondpoll("audit", data / "dashcam/test.yaml")
    leakage = report["checks"]["leakage"]["values"]
    assert [r["splits"] for r in leakage["recordings"]] == [{"test": 54, "train": 248, "val": 53}]
    assert leakage["share"] > 0.8
    assert leakage["same_recording"] == 1
    assert findings(report)["annotations/class-id-mismatch"]["severity"] == "fail"


def test_identical_files_match_their_checksums(secondpoll, data):
    root, by_content = data / "office-caltech", {}
    for path in sorted(root.rglob("*.jpg")):
        digest = hashlib.sha256(path.read_bytes()).digest()
        by_content.setdefault(digest, []).append(str(path.relative_to(root)))
    expected = [paths for paths in by_content.values() if len(paths) > 1]
    values = secondpoll("audit", root, "--only", "duplicates")["checks"]["duplicates"]["values"]
    assert (len(expected), values["identical"]) == (18, expected)


def test_numbered_product_photos_are_no_recording_but_face_one_way(secondpoll, data, tmp_path):
    files = sorted(data.glob("office-caltech/amazon/*/*.jpg"))
    rows = [(f, f.parent.name, "train" if i % 4 else "test") for i, f in enumerate(files)]
    report = secondpoll("audit", write_manifest(tmp_path / "amazon.csv", rows))
    leakage = report["checks"]["leakage"]["values"]
    assert (leakage["recordings"], leakage["same_recording"]) == ([], 0)
    assert "mug" in findings(report)["capture/facing"]["summary"]


def cropped(image, chance):
    (width, height), cuts = image.size, [chance.choice([0.1, chance.uniform(0, 0.1)]) for _ in "xy"]
    left, top = (cut * chance.choice([0, 1, chance.random()]) for cut in cuts)
    edges = (left * width, top * height, (left + 1 - cuts[0]) * width, (top + 1 - cuts[1]) * height)
    return image.crop([round(edge) for edge in edges])


COPIES = {
    "resized": lambda image, chance: image.resize([int(s * 0.4) for s in image.size]),
    "recompressed": lambda image, chance: image,
    "brightened": lambda image, chance: ImageEnhance.Brightness(image).enhance(
        chance.uniform(1.1, 1.5)
    ),
    "mirrored": lambda image, chance: ImageOps.mirror(image),
    "turned": lambda image, chance: image.rotate(chance.choice([90, 180, 270]), expand=True),
    "cropped": cropped,
}


@pytest.mark.parametrize("kind", COPIES)
def test_planted_copies_are_found_without_a_false_pair(secondpoll, photos, tmp_path, kind):
    chance = random.Random(kind)
    for number, photo in enumerate(photos):
        (tmp_path / f"{number}.a.jpg").symlink_to(photo)
        copy = COPIES[kind](Image.open(photo).convert("RGB"), chance)
        copy.save(tmp_path / f"{number}.b.jpg", quality=20 if kind == "recompressed" else 85)
    report = secondpoll("audit", tmp_path, "--only", "duplicates")
    groups = report["checks"]["duplicates"]["values"]["groups"]
    assert all(len({path.split(".")[0] for path in group}) == 1 for group in groups)
    print(kind, len(groups), "of", len(photos))
    assert len(groups) >= 0.95 * len(photos)


@pytest.mark.parametrize("side", [32, 56, 64, 96])
def test_cropped_copies_of_small_photos_are_found(secondpoll, photos, tmp_path, side):
    chance = random.Random(side)
    for number, photo in enumerate(photos):
        image = Image.open(photo).convert("RGB").resize((side, side))
        image.save(tmp_path / f"{number}.a.jpg", quality=75)
        cropped(image, chance).resize((side, side)).save(tmp_path / f"{number}.b.jpg", quality=75)
    report = secondpoll("audit", tmp_path, "--only", "duplicates")
    groups = report["checks"]["duplicates"]["values"]["groups"]
    assert all(len({path.split(".")[0] for path in group}) == 1 for group in groups)
    assert len(groups) >= 0.9 * len(photos)


@pytest.mark.parametrize(
    ("cue", "brightness", "quality", "words"),
    [
        ("brightness", 0.6, 90, "b has darker images"),
        ("headers", 1, 70, "b has lower JPEG quality"),
    ],
)
def test_a_planted_shortcut_is_named(secondpoll, photos, tmp_path, cue, brightness, quality, words):
    for number, photo in enumerate(random.Random(0).sample(photos, len(photos))):
        label, image = "abc"[number % 3], Image.open(photo).convert("RGB")
        (tmp_path / label).mkdir(exist_ok=True)
        image = ImageEnhance.Brightness(image).enhance(brightness if label == "b" else 1)
        image.save(tmp_path / label / photo.name, quality=quality if label == "b" else 90)
    found = findings(secondpoll("audit", tmp_path))
    assert words in found[f"shortcuts/{cue}"]["summary"]
    assert "shortcuts/colour" not in found


def test_shuffled_labels_and_random_splits_stay_within_the_budget(secondpoll, data, tmp_path):
    files = sorted(data.glob("office-caltech/*/*/*.jpg"))
    secondpoll("audit", data / "office-caltech")

    def statistical_findings(seed):
        chance = random.Random(seed)
        classes, splits = "abcde"[: 2 + seed % 4], ["train"] * 3 + ["val", "test"]
        rows = [
            (f, chance.choice(classes), chance.choice(splits)) for f in chance.sample(files, 300)
        ]
        report = secondpoll("audit", write_manifest(tmp_path / f"{seed}.csv", rows), "--threads", 1)
        # These photos really do hold copies and bursts, whatever their labels.
        return [name for name in findings(report) if not name.startswith(("leakage", "duplicates"))]

    with ThreadPoolExecutor(2) as workers:
        alarms = [names for names in workers.map(statistical_findings, range(200)) if names]
    print(len(alarms), "of 200:", Counter(name for names in alarms for name in names))
    assert len(alarms) <= 15


def test_dinov2_finds_swapped_labels(secondpoll, data, tmp_path):
    files = sorted(data.glob("office-caltech/caltech10/*/*.jpg"))
    wrong = {str(f) for f in files[::40] if f.parent.name != "mug"}
    rows = [(f, "mug" if str(f) in wrong else f.parent.name, "") for f in files]
    report = secondpoll("audit", write_manifest(tmp_path / "a.csv", rows), "--features", "dinov2")
    first = report["checks"]["label-errors"]["values"]["suspects"][: len(wrong)]
    assert len(wrong.intersection(first)) >= 0.8 * len(wrong)
    assert "label-errors/suspects" in findings(report)


def test_detection_datasets_are_compared_by_crops_and_by_presence(secondpoll, data):
    sources = [data / "coco128", data / "voc100/voc", "--features", "classic"]
    crops, presence = (
        secondpoll("compare", *sources),
        secondpoll("compare", *sources, "--class", "person"),
    )
    assert crops["checks"]["cross-dataset"]["values"]["test_sizes"][0] > 128
    assert presence["checks"]["cross-dataset"]["values"]["metric"] == "ap"
    assert "a crop of person" in presence["checks"]["name-that-dataset"]["summary"]


def test_compressed_masks_give_the_boxes_of_pycocotools(secondpoll, tmp_path):
    chance = np.random.default_rng(0)
    for _ in range(5):
        mask = np.zeros((300, 400), np.uint8, order="F")
        top, left = chance.integers(0, 150, 2)
        mask[top : top + 120, left : left + 200] = chance.random((120, 200)) < 0.3
        packed = masks.encode(mask)
        x, y, width, height = masks.toBbox(packed)
        packed["counts"] = packed["counts"].decode()
        images = [{"id": i, "file_name": f"{i}.jpg", "width": 400, "height": 300} for i in range(8)]
        objects = [{"image_id": i, "category_id": 1, "segmentation": packed} for i in range(8)]
        (tmp_path / "a.json").write_text(json.dumps({"images": images, "annotations": objects}))
        [found] = secondpoll("audit", tmp_path / "a.json")["checks"]["capture"]["values"]["classes"]
        expected = [(x + width / 2) / 400, (y + height / 2) / 300, width / height]
        assert [*found["placement"]["centre"], found["placement"]["aspect"]] == pytest.approx(
            expected
        )


def test_a_workbook_joins_like_its_csv(secondpoll, shapes, tmp_path):
    files = sorted((shapes / "street").glob("*/*.png"))
    rows = [["File", "site"], *([f.name, 7 if f.parent.name == "disc" else 8.5] for f in files)]
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("data")
    for row in [["Sites"], [], *rows]:
        sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    (tmp_path / "a.csv").write_text("".join(f"{name},{site}\n" for name, site in rows))
    audit = ["audit", shapes / "street", "--only", "co-occurrence", "--metadata"]
    ours, reference = (secondpoll(*audit, tmp_path / name) for name in ("a.xlsx", "a.csv"))
    assert ours["checks"] == reference["checks"]
    assert "disc appears with site=7" in findings(ours)["co-occurrence/never-apart"]["summary"]
