"""The forecast for DETR in degraded, busier and emptier fields, beside its true scores there.

The forecast was designed on the VOC photos alone.
"""

import json
import shutil
import sys
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from forecasts import covers, print_summary
from measure import PROGRAM, measure
from PIL import Image
from shifts import degraded
from transformers import AutoImageProcessor, DetrForObjectDetection

PHOTOS = {
    "design": ("voc100/coco.json", "voc100/images"),
    "published": ("coco128/annotations/instances_train2017.json", "coco128/train2017"),
}
COCO_NAMES = {
    "aeroplane": "airplane",
    "diningtable": "dining table",
    "motorbike": "motorcycle",
    "pottedplant": "potted plant",
    "sofa": "couch",
    "tvmonitor": "tv",
}
DETR, SIZE = "facebook/detr-resnet-50", {"shortest_edge": 288, "longest_edge": 480}
DEALS = 8
# The corners of a picture's quarters that show the photo at half its size.
QUARTERS = {"shrunk": [(0, 0)], "tiled": [(0, 0), (1, 0), (0, 1), (1, 1)]}


@dataclass(frozen=True)
class Look:
    """How the photos are shown."""

    condition: str = "clean"
    layout: str | None = None


@dataclass
class Scene:
    """`crowding` is 1 if the field gets the photos with more objects, and -1 if the test does."""

    field: Look = Look()
    test: Look = Look()
    crowding: int = 0


SCENES = {
    "Clean": Scene(),
    "Blur": Scene(Look("blur")),
    "Darkness": Scene(Look("darkness")),
    "Fog": Scene(Look("fog")),
    "Busier": Scene(crowding=1),
    "Busier, in darkness": Scene(Look("darkness"), crowding=1),
    "Emptier": Scene(crowding=-1),
    "Tiled four times": Scene(Look(layout="tiled")),
    "Tiled four times, in fog": Scene(Look("fog", "tiled")),
    "Smaller": Scene(Look(layout="shrunk")),
    "Larger": Scene(test=Look(layout="shrunk")),
}


def shown(photo: Image.Image, look: Look) -> Image.Image:
    if look.layout:
        width, height = photo.width // 2, photo.height // 2
        small, photo = photo.resize((width, height)), Image.new("RGB", photo.size, "grey")
        for across, down in QUARTERS[look.layout]:
            photo.paste(small, (across * width, down * height))
    return degraded(photo, look.condition)


def annotations(truth: dict[str, Any], look: Look) -> list[dict[str, Any]]:
    if not look.layout:
        return list(truth["annotations"])
    images, moved = {image["id"]: image for image in truth["images"]}, []
    for annotation in truth["annotations"]:
        image = images[annotation["image_id"]]
        x, y, width, height = (number / 2 for number in annotation["bbox"])
        for across, down in QUARTERS[look.layout]:
            corner = [x + across * (image["width"] // 2), y + down * (image["height"] // 2)]
            box = {"bbox": [*corner, width, height], "area": width * height, "segmentation": []}
            moved.append({**annotation, **box})
    return [{**annotation, "id": number} for number, annotation in enumerate(moved, 1)]


def detect(truth: dict[str, Any], folder: Path) -> list[dict[str, Any]]:
    model = DetrForObjectDetection.from_pretrained(DETR).requires_grad_(False)
    processor, found = AutoImageProcessor.from_pretrained(DETR, size=SIZE), []
    ids = {COCO_NAMES.get(kind["name"], kind["name"]): kind["id"] for kind in truth["categories"]}
    for entry in truth["images"]:
        image = Image.open(folder / entry["file_name"])
        with torch.no_grad():
            outputs = model(**processor(image, return_tensors="pt"))
        (result,) = processor.post_process_object_detection(outputs, 0.01, [image.size[::-1]])
        result["boxes"][:, 2:] -= result["boxes"][:, :2]
        rows = zip(*(result[key].tolist() for key in ("labels", "boxes", "scores")), strict=True)
        found += [
            {"image_id": entry["id"], "category_id": ids[name], "bbox": box, "score": score}
            for label, box, score in rows
            if (name := model.config.id2label[label]) in ids
        ]
    return found


def dealt(truth: dict[str, Any], crowding: int, deal: int) -> tuple[set[int], set[int]]:
    """The photos of the test set, and those of the field."""
    ids = np.array([image["id"] for image in truth["images"]])
    objects = Counter(annotation["image_id"] for annotation in truth["annotations"])
    noise = np.random.default_rng(deal).normal(0, 0.5, len(ids))
    order = ids[np.argsort(crowding * np.log1p([objects[image] for image in ids]) + noise)].tolist()
    return set(order[: len(ids) // 2]), set(order[len(ids) // 2 :])


def prepared(truth: dict[str, Any], photos: Path, look: Look, folder: Path) -> Path:
    """Fills the folder with the images as they look, and with DETR's detections."""
    if not (folder / "found.json").exists():
        folder.mkdir(exist_ok=True)
        for name in (image["file_name"] for image in truth["images"]):
            shown(Image.open(photos / name), look).save(folder / name, quality=95)
        (folder / "found.json").write_text(json.dumps(detect(truth, folder)))
    return folder


def write_part(
    truth: dict[str, Any], look: Look, folder: Path, ids: set[int], stem: Path
) -> list[Path]:
    """The detections, the annotations and the folder of some images."""
    names = {image["id"]: image["file_name"] for image in truth["images"] if image["id"] in ids}
    part = {
        **truth,
        "images": [image for image in truth["images"] if image["id"] in ids],
        "annotations": [box for box in annotations(truth, look) if box["image_id"] in ids],
    }
    found = json.loads((folder / "found.json").read_text())
    found = [
        {**box, "file_name": names[box["image_id"]]} for box in found if box["image_id"] in ids
    ]
    paths = [stem.with_suffix(".json"), stem.with_suffix(".truth.json"), stem]
    paths[0].write_text(json.dumps(found))
    paths[1].write_text(json.dumps(part))
    shutil.rmtree(stem, ignore_errors=True)
    stem.mkdir()
    for name in names.values():
        shutil.copy(folder / name, stem)
    return paths


def trust(part: list[Path], *options: str | Path) -> Any:
    command = [PROGRAM, "trust", part[0], "--data", part[1], "--only", "score,field", *options]
    return json.loads(measure(*command, "--json", "-").output)["checks"]


def judged(test: list[Path], field: list[Path], with_images: bool) -> dict[str, Any]:
    images: list[str | Path] = ["--images", test[2], "--field-images", field[2]]
    options = [*images, "--cache", test[0].with_name("detr-cache")] if with_images else []
    true, checks = trust(field)["score"]["values"], trust(test, "--field", field[0], *options)
    true_map, forecast = true["map"]["value"], checks["field"]["values"]
    row = {
        "True mAP": true_map,
        "Test score's miss": abs(checks["score"]["values"]["map"]["value"] - true_map),
        "Told apart": "difference" in forecast,
        "Given": "map" in forecast,
    }
    if "map" not in forecast:
        return row
    return row | {
        "Covers mAP": covers(forecast["map"], true_map),
        "Covers miss rate": covers(forecast["error"], true["error"]["value"]),
        "Forecast's miss": abs(forecast["map"]["value"] - true_map),
        "Mean width": forecast["map"]["high"] - forecast["map"]["low"],
    }


def main(reference: Path, work: Path, half: str = "published") -> None:
    """Half of the photos are the test set, and the others the field."""
    annotated, photos = (reference / "data" / path for path in PHOTOS[half])
    truth = json.loads(annotated.read_text())
    work.mkdir(parents=True, exist_ok=True)

    def written(look: Look, ids: set[int], name: str) -> list[Path]:
        kept = work / "-".join(filter(None, ["detr", half, look.condition, look.layout]))
        folder = prepared(truth, photos, look, kept)
        return write_part(truth, look, folder, ids, work / f"detr-{name}")

    rows: dict[bool, list[dict[str, Any]]] = {False: [], True: []}
    for (name, scene), deal in product(SCENES.items(), range(DEALS)):
        tested, seen = dealt(truth, scene.crowding, deal)
        test, field = written(scene.test, tested, "test"), written(scene.field, seen, "field")
        for with_images, results in rows.items():
            results.append({"Field": name, **judged(test, field, with_images)})
    for with_images, results in rows.items():
        print("\nWith the images:\n" if with_images else "From the detections alone:\n")
        print_summary(pd.DataFrame(results), "Field")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
