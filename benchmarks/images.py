"""Writes the benchmarks' datasets, as class folders within split folders or as a table."""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

LEAST_PIXELS = 0.9 * 500 * 375


def place(root: Path, number: int, chance: random.Random) -> Path:
    split = chance.choices(["train", "val", "test"], [8, 1, 1])[0]
    folder = root / split / f"class-{chance.randrange(10)}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{number}.jpg"


def photos(root: Path, data: Path) -> None:
    """Every real photo of about 500 x 375 or more, under random classes and splits."""
    chance = random.Random(0)
    names = ("coco128", "dashcam", "office-caltech", "voc100")
    files = [file for name in names for file in sorted((data / name).rglob("*.jpg"))]
    chance.shuffle(files)
    for number, file in enumerate(files):
        if np.prod(Image.open(file).size) >= LEAST_PIXELS:
            shutil.copy(file, place(root, number, chance))


def generated(root: Path, count: int) -> None:
    """Smooth random colours, 96 pixels a side."""
    chance, colours = random.Random(0), np.random.default_rng(0)
    for number in range(count):
        image = Image.fromarray(colours.integers(0, 256, (8, 8, 3), dtype=np.uint8))
        image.resize((96, 96)).save(place(root, number, chance))


def predictions(file: Path, count: int) -> None:
    """A table with a row for each image, in recordings of 25 frames."""
    chance = random.Random(0)
    with file.open("w") as table:
        table.write("file,recording,light,camera,label,prediction\n")
        for row in range(count):
            light, label = chance.choice(["day", "dusk", "night"]), chance.randrange(2)
            prediction = label ^ (chance.random() < 0.05)
            table.write(f"frames/{row:07}.jpg,{row // 25},{light},{row % 4},{label},{prediction}\n")


def embeddings(file: Path, data: Path) -> None:
    """Office-Caltech as secondpoll's backbone sees it, for a peer to fit."""
    from huggingface_hub import hf_hub_download
    from measure import PROGRAM

    files = sorted((data / "office-caltech").glob("*/*/*.jpg"))
    weights = Path(hf_hub_download("facebook/dinov2-small", "model.safetensors")).parent
    lines = subprocess.check_output([PROGRAM.parent / "examples/embed", weights, *files])
    features = np.array([json.loads(line) for line in lines.splitlines()], dtype=np.float32)
    classes, sources = (
        np.unique([f.parents[up].name for f in files], return_inverse=True)[1] for up in (0, 1)
    )
    np.savez(file, features=features, classes=classes, sources=sources)


if __name__ == "__main__":
    kind, root, argument = sys.argv[1:]
    if kind == "photos":
        photos(Path(root), Path(argument))
    elif kind == "embeddings":
        embeddings(Path(root), Path(argument))
    elif kind == "predictions":
        predictions(Path(root), int(argument))
    else:
        generated(Path(root), int(argument))
