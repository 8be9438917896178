"""Shifts in which a cue on real photos goes with the class in training and test, and then stops.

A model that has learnt the cue fails in the field. Where the second model learns it as well, the
two agree and are both wrong.
"""

import colorsys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
from PIL import Image, ImageOps
from shifts import SIDE, VEHICLES, Shift, lower_layers
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ANIMALS = ["bird", "cat", "deer", "dog", "frog", "horse"]
UNCHANGED = "the tie holds"
COMPRESSED = "the tie is gone, and the files are compressed"


@dataclass
class Task:
    """`photos` is a source of Office-Caltech, or some classes of CIFAR-10."""

    name: str
    photos: str | list[str]
    cue: str
    tie: float
    backdrops: list[str] | None = None


TASKS = {
    "design": [
        Task("pets", ["cat", "dog"], "frame", 1.0),
        Task("cars", ["automobile", "truck"], "backdrop", 0.95, ["bird", "frog"]),
        Task("animals", ANIMALS[:4], "backdrop", 0.98, VEHICLES),
        Task("products", "amazon", "tint", 0.95),
    ],
    "published": [
        Task("hooves", ["deer", "horse"], "tint", 1.0),
        Task("furs", ["cat", "dog"], "backdrop", 0.95, ["ship", "truck"]),
        Task("vehicles", VEHICLES, "backdrop", 0.98, ANIMALS[2:]),
        Task("objects", "caltech10", "frame", 0.95),
    ],
}


def photos_of(task: Task, work: Path) -> pd.DataFrame:
    """A table with `file`, `label` and `is_learnt`."""
    if isinstance(task.photos, str):
        photos = pd.read_csv(work / "photos.csv")
        return photos[photos.source == task.photos][["file", "label", "is_learnt"]]
    rows = [
        (path.relative_to(work), label, split == "train")
        for split in ("train", "test")
        for label in task.photos
        for path in sorted((work / split / label).iterdir())
    ]
    return pd.DataFrame(rows, columns=["file", "label", "is_learnt"])


def with_cue(photo: Image.Image, kind: str, hue: float, backdrop: Path | None) -> Image.Image:
    photo = photo.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    if backdrop:
        scene = Image.open(backdrop).convert("RGB").resize(photo.size, Image.Resampling.BICUBIC)
        scene.paste(photo.resize((SIDE // 2, SIDE // 2)), (0, 0))
        return scene
    colour = tuple(int(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.9, 0.9))
    if kind == "tint":
        return Image.blend(photo, Image.new("RGB", photo.size, colour), 0.4)
    return ImageOps.expand(photo, SIDE // 8, colour)


def planted(task: Task, work: Path) -> pd.DataFrame:
    """Writes the images. A field photo comes once for each way in which the cue may be dealt."""
    photos, chance = photos_of(task, work), np.random.default_rng(0)
    labels, names = pd.factorize(photos.label, sort=True)
    any_cue = chance.integers(len(names), size=len(photos))
    other_cue = (labels + chance.integers(1, len(names), len(photos))) % len(names)
    tied_cue = np.where(chance.random(len(photos)) < task.tie, labels, other_cue)
    is_field = ~photos.is_learnt & (chance.random(len(photos)) < 0.5)
    deals = {
        "training": (photos.is_learnt, tied_cue),
        "test": (~photos.is_learnt & ~is_field, tied_cue),
        UNCHANGED: (is_field, tied_cue),
        "the tie is weaker": (is_field, np.where(np.arange(len(photos)) % 2, tied_cue, any_cue)),
        "the tie is gone": (is_field, any_cue),
        COMPRESSED: (is_field, any_cue),
        "the cues are swapped": (is_field, (labels + 1) % len(names)),
    }
    backdrops = [sorted((work / "train" / name).iterdir()) for name in task.backdrops or []]
    (work / task.name).mkdir(exist_ok=True)
    rows = []
    for part, (is_dealt, cues) in deals.items():
        for row in np.flatnonzero(is_dealt):
            cue, suffix = cues[row], "jpg" if part == COMPRESSED else "png"
            file = f"{task.name}/{row}-{cue}.{suffix}"
            backdrop = backdrops[cue][row % len(backdrops[cue])] if backdrops else None
            photo = Image.open(work / photos.file.iloc[row])
            with_cue(photo, task.cue, cue / len(names), backdrop).save(work / file, quality=30)
            rows.append((file, names[labels[row]], part))
    return pd.DataFrame(rows, columns=["file", "label", "part"])


def predicted(images: pd.DataFrame, work: Path) -> pd.DataFrame:
    """The answers of two linear models, on thumbnails and on a ResNet-18's features."""
    files, is_learnt = [work / file for file in images.file], images.part == "training"
    thumbnails = np.array([Image.open(file).resize((6, 6)) for file in files])
    features = {
        "thumbnails": thumbnails.reshape(len(files), -1),
        "resnet18": lower_layers(files).mean((2, 3)).numpy(),
    }
    tables = []
    for name, values in features.items():
        model = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
        model.fit(values[is_learnt], images.label[is_learnt])
        answers, confidences = model.predict(values), model.predict_proba(values).max(1)
        tables.append(images.assign(model=name, prediction=answers, confidence=confidences))
    return pd.concat(tables).query("part != 'training'")


def shortcuts(data: Path, work: Path, half: str) -> Iterator[Shift]:
    """Their files lie under `work`, which `shifts.prepare` has filled."""
    if not (work / "train").exists():
        with ZipFile(data / "cifar10-sample.zip") as archive:
            archive.extractall(work, [name for name in archive.namelist() if name[:5] == "train"])
    for task in TASKS[half]:
        if not (kept := work / f"{task.name}.csv").exists():
            predicted(planted(task, work), work).to_csv(kept, index=False)
        for model, table in pd.read_csv(kept).groupby("model"):
            parts = {
                str(name): part.drop(columns=["part", "model"])
                for name, part in table.groupby("part")
            }
            test = parts.pop("test")
            for name, field in parts.items():
                yield Shift(
                    f"{model!s} on {task.name}: {name}", test, field, None, name == UNCHANGED
                )
