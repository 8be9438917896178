"""The forecast of DETR's mAP under blur, darkness and fog, beside its true mAP there.

The forecast was designed on the VOC photos alone.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from measure import PROGRAM, measure
from PIL import Image
from shifts import degraded
from transformers import AutoImageProcessor, DetrForObjectDetection

PHOTOS = {
    "design": ("voc100/coco.json", "voc100/images"),
    "published": ("coco128/annotations/instances_train2017.json", "coco128/train2017"),
}
CONDITIONS = ["clean", "blur", "darkness", "fog"]
COCO_NAMES = {
    "aeroplane": "airplane",
    "diningtable": "dining table",
    "motorbike": "motorcycle",
    "pottedplant": "potted plant",
    "sofa": "couch",
    "tvmonitor": "tv",
}
DETR, SIZE = "facebook/detr-resnet-50", {"shortest_edge": 288, "longest_edge": 480}
DEALS = 4


def detect(truth: dict[str, Any], folder: Path, condition: str) -> list[dict[str, Any]]:
    model = DetrForObjectDetection.from_pretrained(DETR).requires_grad_(False)
    processor, found = AutoImageProcessor.from_pretrained(DETR, size=SIZE), []
    ids = {COCO_NAMES.get(own["name"], own["name"]): own["id"] for own in truth["categories"]}
    for entry in truth["images"]:
        image = degraded(Image.open(folder / entry["file_name"]), condition)
        with torch.no_grad():
            outputs = model(**processor(image, return_tensors="pt"))
        (own,) = processor.post_process_object_detection(outputs, 0.01, [image.size[::-1]])
        own["boxes"][:, 2:] -= own["boxes"][:, :2]
        rows = zip(*(own[key].tolist() for key in ("labels", "boxes", "scores")), strict=True)
        found += [
            {"image_id": entry["id"], "category_id": ids[name], "bbox": box, "score": score}
            for label, box, score in rows
            if (name := model.config.id2label[label]) in ids
        ]
    return found


def write_part(truth: dict[str, Any], found: list[Any], ids: set[int], stem: Path) -> list[Path]:
    """The detections and the annotations of some images."""
    part = {
        **truth,
        "images": [own for own in truth["images"] if own["id"] in ids],
        "annotations": [own for own in truth["annotations"] if own["image_id"] in ids],
    }
    paths = [stem.with_suffix(".json"), stem.with_suffix(".truth.json")]
    paths[0].write_text(json.dumps([own for own in found if own["image_id"] in ids]))
    paths[1].write_text(json.dumps(part))
    return paths


def trust(part: list[Path], *options: str | Path) -> Any:
    command = [PROGRAM, "trust", part[0], "--data", part[1], "--only", "score,field", *options]
    return json.loads(measure(*command, "--json", "-").output)["checks"]


def main(reference: Path, work: Path, half: str = "published") -> None:
    """Half of the photos are the clean test set, and the others the field."""
    annotations, folder = (reference / "data" / path for path in PHOTOS[half])
    truth, found = json.loads(annotations.read_text()), {}
    work.mkdir(parents=True, exist_ok=True)
    for condition in CONDITIONS:
        if not (kept := work / f"detr-{half}-{condition}.json").exists():
            kept.write_text(json.dumps(detect(truth, folder, condition)))
        found[condition] = json.loads(kept.read_text())
    print("| Field | True mAP | Test score's miss | Forecast's miss | Covered | Mean width |")
    print("| --- | --: | --: | --: | --: | --: |")
    ids = [own["id"] for own in truth["images"]]
    for condition in CONDITIONS:
        results = []
        for deal in range(2 * DEALS):
            order = np.random.default_rng(deal // 2).permutation(ids).tolist()
            tested = set(order[deal % 2 :: 2])
            test = write_part(truth, found["clean"], tested, work / "detr-test")
            field = write_part(truth, found[condition], set(ids) - tested, work / "detr-field")
            true, checks = (
                trust(field)["score"]["values"]["map"]["value"],
                trust(test, "--field", field[0]),
            )
            score, own = (checks[name]["values"]["map"] for name in ("score", "field"))
            misses = [abs(score["value"] - true), abs(own["value"] - true)]
            results.append(
                [true, *misses, own["low"] <= true <= own["high"], own["high"] - own["low"]]
            )
        print("|", condition, "|", " | ".join(f"{own:.1%}" for own in np.mean(results, 0)), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
