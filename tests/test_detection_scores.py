"""`trust` on detections and masks, beside pycocotools, tidecv and scikit-learn."""

import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.metrics import f1_score, jaccard_score

KINDS = {
    "classification": "Cls",
    "localisation": "Loc",
    "both": "Both",
    "duplicate": "Dupe",
    "background": "Bkg",
    "missed": "Miss",
}


@pytest.fixture(scope="module")
def annotations(data):
    return data / "coco128/annotations/instances_train2017.json"


@pytest.fixture(scope="module")
def boxes(data, annotations, tmp_path_factory):
    """YOLOv5's detections, with the dataset's own category ids."""
    ids = sorted(COCO(annotations).getCatIds())
    found = json.loads((data / "predictions/coco128-yolov5s.json").read_text())
    file = tmp_path_factory.mktemp("boxes") / "results.json"
    file.write_text(json.dumps([{**own, "category_id": ids[own["category_id"]]} for own in found]))
    return file


@pytest.fixture(scope="module")
def masks(annotations, tmp_path_factory):
    """The true masks, moved a little, doubled or misnamed."""
    truth, random, found = COCO(annotations), np.random.default_rng(0), []
    for own in truth.dataset["annotations"] * 2:
        pixels = np.roll(truth.annToMask(own), random.integers(-6, 7, 2), (0, 1))
        runs = coco_mask.encode(np.asfortranarray(pixels))
        found.append(
            {
                "image_id": own["image_id"],
                "category_id": own["category_id"] if random.random() < 0.85 else 1,
                "segmentation": {"size": runs["size"], "counts": runs["counts"].decode()},
                "score": random.random(),
            }
        )
    file = tmp_path_factory.mktemp("masks") / "results.json"
    file.write_text(json.dumps(found))
    return file


def assert_like_pycocotools(values, annotations, results, kind, prefix=""):
    truth = COCO(annotations)
    scorer = COCOeval(truth, truth.loadRes(str(results)), kind)
    scorer.evaluate(), scorer.accumulate(), scorer.summarize()
    ours = [values[prefix + key] for key in ("map", "map50", "map75")]
    ours += [values[prefix + "sizes"][size] for size in ("small", "medium", "large")]
    assert [own["value"] for own in ours] == pytest.approx(scorer.stats[:6], abs=1e-3)
    precisions = scorer.eval["precision"][:, :, :, 0, -1].mean((0, 1))
    names = [truth.cats[category]["name"] for category in scorer.params.catIds]
    theirs = {name: own for name, own in zip(names, precisions, strict=True) if own >= 0}
    by_class = {row["class"]: row[prefix + "ap"]["value"] for row in values["classes"]}
    assert by_class == pytest.approx(theirs, abs=1e-3)


def tide(annotations, results, mode):
    import tidecv

    truth, found = tidecv.datasets.COCO(str(annotations)), tidecv.datasets.COCOResult(str(results))
    errors = tidecv.TIDE().evaluate(truth, found, mode=mode).fix_main_errors()
    theirs = {kind.short_name: cost / 100 for kind, cost in errors.items()}
    return {kind: theirs[short] for kind, short in KINDS.items()}


def test_boxes_match_pycocotools_and_tide(secondpoll, annotations, boxes, tmp_path):
    sheet = tmp_path / "objects.csv"
    checks = secondpoll("trust", boxes, "--data", annotations, "--objects", sheet)["checks"]
    values = checks["score"]["values"]
    assert_like_pycocotools(values, annotations, boxes, "bbox")
    assert values["error_kinds"] == pytest.approx(tide(annotations, boxes, "bbox"), abs=1e-3)
    assert checks["slices"]["findings"][0]["id"] == "slices/small-objects"
    rows = list(csv.DictReader(sheet.open()))
    found = sum(row["outcome"] == "found" for row in rows)
    assert sum(row["class"] != "" for row in rows) == values["objects"]
    assert found == values["objects"] - values["errors"]


def test_a_dontcare_region_is_a_crowd_of_every_class(secondpoll, annotations, boxes, tmp_path):
    truth, objects = COCO(annotations), []
    names = {key: own["name"].replace(" ", "_") for key, own in truth.cats.items()}
    stems = {key: own["file_name"].removesuffix(".jpg") for key, own in truth.imgs.items()}
    (labels := tmp_path / "kitti/label_2").mkdir(parents=True)
    shutil.copytree(annotations.parents[1] / "train2017", tmp_path / "kitti/image_2")
    for image, stem in stems.items():
        rows = []
        for place, own in enumerate(truth.imgToAnns[image]):
            (left, top, width, height), is_region = own["bbox"], place % 3 == 2
            name = "DontCare" if is_region else names[own["category_id"]]
            rows.append(f"{name} 0 0 0 {left} {top} {left + width} {top + height} 1 1 1 0 0 0 0")
            stated = {"area": width * height, "iscrowd": int(is_region)}
            classes = names if is_region else [own["category_id"]]
            objects += [{**own, **stated, "category_id": each} for each in classes]
        (labels / f"{stem}.txt").write_text("\n".join(rows))
    as_coco = {
        **truth.dataset,
        "categories": [{"id": key, "name": name} for key, name in names.items()],
        "annotations": [{**own, "id": place + 1} for place, own in enumerate(objects)],
    }
    (tmp_path / "crowds.json").write_text(json.dumps(as_coco))
    found = [
        {**own, "image_id": stems[own["image_id"]], "category_name": names[own["category_id"]]}
        for own in json.loads(boxes.read_text())
    ]
    (tmp_path / "found.json").write_text(json.dumps(found))
    flags = ["--data", tmp_path / "kitti", "--only", "score"]
    values = secondpoll("trust", tmp_path / "found.json", *flags)["checks"]["score"]["values"]
    assert_like_pycocotools(values, tmp_path / "crowds.json", boxes, "bbox")
    crowds = secondpoll("trust", boxes, "--data", tmp_path / "crowds.json", "--only", "score")
    assert values["error_kinds"] == pytest.approx(
        crowds["checks"]["score"]["values"]["error_kinds"], abs=1e-3
    )


def test_masks_match_pycocotools_and_tide(secondpoll, annotations, masks):
    report = secondpoll("trust", masks, "--data", annotations, "--only", "score")
    values = report["checks"]["score"]["values"]
    assert_like_pycocotools(values, annotations, masks, "segm", "mask_")
    assert values["mask_error_kinds"] == pytest.approx(tide(annotations, masks, "mask"), abs=1e-3)


def test_a_group_and_a_class_get_their_own_map(secondpoll, annotations, boxes, tmp_path):
    truth = COCO(annotations)
    odd = [image for image in truth.imgs if image % 2]
    rows = [
        f"{own['file_name']},{'odd' if own['id'] in odd else 'even'}" for own in truth.imgs.values()
    ]
    (tmp_path / "parity.csv").write_text("\n".join(["file,parity", *rows]))
    flags = ["--metadata", tmp_path / "parity.csv", "--by", "parity,label", "--only", "groups"]
    report = secondpoll("trust", boxes, "--data", annotations, *flags)
    groups = {row["group"]: row for row in report["checks"]["groups"]["values"]["rows"]}
    for group, images, classes in [("odd", odd, []), ("person", [], [1]), ("person/odd", odd, [1])]:
        scorer = COCOeval(truth, truth.loadRes(str(boxes)), "bbox")
        scorer.params.imgIds = images or scorer.params.imgIds
        scorer.params.catIds = classes or scorer.params.catIds
        scorer.evaluate(), scorer.accumulate(), scorer.summarize()
        assert groups[group]["map"]["value"] == pytest.approx(scorer.stats[0], abs=1e-3)


@pytest.mark.parametrize("offset", [0, 1])
def test_miou_and_dice_match_scikit_learn(secondpoll, data, tmp_path, offset):
    camvid, truths, answers = shutil.copytree(data / "camvid", tmp_path / "camvid"), [], []
    (tmp_path / "predicted").mkdir()
    for file in sorted((camvid / "testannot").iterdir()):
        truth = np.asarray(Image.open(file))
        answer = np.minimum(np.roll(truth, (4, 7), (0, 1)), 10)
        Image.fromarray(answer + offset).save(tmp_path / "predicted" / file.name)
        truths.append(truth[truth != 11])
        answers.append(answer[truth != 11])
    flags = ["--data", camvid, "--ignore-index", 11, "--only", "score"]
    values = secondpoll("trust", tmp_path / "predicted", *flags)["checks"]["score"]["values"]
    truths, answers = np.concatenate(truths), np.concatenate(answers)
    ious, dice = (score(truths, answers, average=None) for score in (jaccard_score, f1_score))
    classes = sorted(values["classes"], key=lambda row: int(row["class"].split()[-1]))
    assert values["miou"]["value"] == pytest.approx(ious.mean(), abs=1e-6)
    assert [row["iou"]["value"] for row in classes] == pytest.approx(ious, abs=1e-6)
    assert [row["dice"]["value"] for row in classes] == pytest.approx(dice, abs=1e-6)
