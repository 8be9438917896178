"""Writes the benchmarks' datasets, as class folders within split folders or as a table."""

import io
import json
import random
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from PIL import Image, ImageFilter

LEAST_PIXELS = 0.9 * 500 * 375
MOSAICS = 100
PLANTED = 1000


def place(root: Path, number: int, chance: random.Random) -> Path:
    split = chance.choices(["train", "val", "test"], [8, 1, 1])[0]
    folder = root / split / f"class-{chance.randrange(10)}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{number}.jpg"


def real_photos(data: Path, chance: random.Random) -> list[Path]:
    """Those of about 500 x 375 or more, shuffled."""
    names = ("coco128", "dashcam", "office-caltech", "voc100")
    files = [file for name in names for file in sorted((data / name).rglob("*.jpg"))]
    chance.shuffle(files)
    return [file for file in files if np.prod(Image.open(file).size) >= LEAST_PIXELS]


def photos(root: Path, data: Path) -> None:
    """Real photos under random classes and splits."""
    chance = random.Random(0)
    for number, file in enumerate(real_photos(data, chance)):
        shutil.copy(file, place(root, number, chance))


def mosaics(root: Path, data: Path) -> None:
    """4,000 x 3,000 pixels, each of 64 real photos, at a camera's JPEG quality."""
    chance = random.Random(0)
    tiles = [Image.open(f).convert("RGB").resize((500, 375)) for f in real_photos(data, chance)]
    for number in range(MOSAICS):
        mosaic = Image.new("RGB", (4000, 3000))
        for cell, tile in enumerate(chance.sample(tiles, 64)):
            mosaic.paste(tile, (cell % 8 * 500, cell // 8 * 375))
        mosaic.save(place(root, number, chance), quality=90)


def small(root: Path, data: Path) -> None:
    """9,000 quarters of Office-Caltech's photos, at 300 x 200, in 102 classes."""
    chance, files = random.Random(0), sorted((data / "office-caltech").glob("*/*/*.jpg"))
    folders = sorted({file.parent for file in files})
    for file, quarter in chance.sample([(file, own) for file in files for own in range(4)], 9000):
        image = Image.open(file).convert("RGB")
        left, top = quarter % 2 * image.width / 2, quarter // 2 * image.height / 2
        box = (left, top, left + image.width / 2, top + image.height / 2)
        folder = root / f"class-{(4 * folders.index(file.parent) + quarter) % 102}"
        folder.mkdir(parents=True, exist_ok=True)
        image.resize((300, 200), box=box).save(folder / f"{chance.randbytes(6).hex()}.jpg")


def grey(root: Path, data: Path) -> None:
    """Grey PNGs of 1,024 pixels a side, with a sensor's noise."""
    chance, noise = random.Random(0), np.random.default_rng(0).normal(0, 1.5, (1024, 1024))
    for number, file in enumerate(real_photos(data, chance)):
        pixels = np.asarray(Image.open(file).convert("L").resize((1024, 1024))) + noise
        target = place(root, number, chance).with_suffix(".png")
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(target, compress_level=1)


def styles(root: Path, data: Path, count: int, size: int) -> None:
    """`count` datasets of `size` CIFAR-10 images, each tinted and blurred in its own way.

    Beyond about 5,000 in all, images are used a second time.
    """
    with ZipFile(data / "cifar10-sample.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith((".png", ".jpg"))]
        random.Random(0).shuffle(names)
        for number, name in enumerate((2 * names)[: count * size]):
            own, image = number % count, Image.open(archive.open(name)).convert("RGB")
            tint = Image.new("RGB", image.size, tuple(random.Random(own).randbytes(3)))
            image = Image.blend(image, tint, 0.15).resize((128, 128))
            folder = root / f"set-{own}" / Path(name).parent.name
            folder.mkdir(parents=True, exist_ok=True)
            image.filter(ImageFilter.GaussianBlur(own % 3)).save(folder / f"{number * 37}.jpg")


def generated(root: Path, count: int) -> None:
    """WebDataset shards of smooth random greys, 64 pixels a side.

    The first each have a cropped and resized copy, and those pairs also lie in small folders.
    """
    levels = np.random.default_rng(0)
    root.mkdir()
    for first in range(0, count, 10_000):
        split = {0: "test", 1: "val"}.get(first // 10_000 % 10, "train")
        with tarfile.open(root / f"{split}-{first}.tar", "w", format=tarfile.USTAR_FORMAT) as shard:
            for number in range(first, first + 10_000):
                image = Image.fromarray(levels.integers(0, 256, (8, 8), dtype=np.uint8)).resize(
                    (64, 64)
                )
                versions = {f"{number}": image}
                if number < PLANTED:
                    left, top, right, bottom = levels.uniform(0, 3.2, 4)
                    versions[f"{number}-copy"] = image.resize(
                        (56, 56), box=(left, top, 64 - right, 64 - bottom)
                    )
                for key, version in versions.items():
                    version.save(jpeg := io.BytesIO(), "jpeg")
                    for suffix, content in [
                        ("jpg", jpeg.getvalue()),
                        ("cls", b"%d" % (number % 10)),
                    ]:
                        member = tarfile.TarInfo(f"{key}.{suffix}")
                        member.size = len(content)
                        shard.addfile(member, io.BytesIO(content))
                    if number < PLANTED:
                        folder = root.parent / f"pairs/{number // 20}"
                        folder.mkdir(parents=True, exist_ok=True)
                        (folder / f"{key}.jpg").write_bytes(jpeg.getvalue())


def predictions(file: Path, count: int) -> None:
    """A table with a row for each image, in recordings of 25 frames."""
    chance = random.Random(0)
    with file.open("w") as table:
        table.write("file,recording,light,camera,label,prediction\n")
        for row in range(count):
            light, label = chance.choice(["day", "dusk", "night"]), chance.randrange(2)
            prediction = label ^ (chance.random() < 0.05)
            table.write(f"frames/{row:07}.jpg,{row // 25},{light},{row % 4},{label},{prediction}\n")


def detections(root: Path, count: int) -> None:
    """As COCO's validation set: 80 classes, about 7 objects and 100 detections in an image."""
    chance, images = np.random.default_rng(0), range(count // 100)
    commonness = 1 / np.arange(1, 81)
    truths: list[dict[str, object]] = []
    found: list[dict[str, object]] = []
    for image in images:
        objects = chance.integers(1, 14)
        boxes = np.column_stack(
            [chance.uniform(0, 400, (100, 2)), chance.uniform(8, 200, (100, 2))]
        )
        classes = chance.choice(80, 100, p=commonness / commonness.sum()).tolist()
        for place, (box, kind) in enumerate(zip(boxes, classes, strict=True)):
            entry, is_object = {"image_id": image, "category_id": kind}, place < objects
            if is_object:
                extras = {"id": len(truths) + 1, "area": box[2] * box[3], "iscrowd": 0}
                truths.append({**entry, **extras, "bbox": box.round(2).tolist()})
            score = round(chance.beta(*((4, 2) if is_object else (1, 12))), 5)
            moved = abs(box + chance.normal(0, 4, 4)).round(2).tolist()
            found.append({**entry, "bbox": moved, "score": score})
    files = [{"id": own, "file_name": f"{own}.jpg", "width": 640, "height": 640} for own in images]
    categories = [{"id": kind, "name": f"class {kind}"} for kind in range(80)]
    truth = {"info": {}, "images": files, "annotations": truths, "categories": categories}
    (root / "truth.json").write_text(json.dumps(truth))
    (root / "results.json").write_text(json.dumps(found))


def embeddings(file: Path, data: Path) -> None:
    """Office-Caltech as secondpoll's backbone sees it, for a peer to fit."""
    from measure import PROGRAM

    files = sorted((data / "office-caltech").glob("*/*/*.jpg"))
    lines = subprocess.check_output([PROGRAM.parent / "examples/embed", "dinov2", *files])
    features = np.array([json.loads(line) for line in lines.splitlines()], dtype=np.float32)
    classes, sources = (
        np.unique([f.parents[up].name for f in files], return_inverse=True)[1] for up in (0, 1)
    )
    np.savez(file, features=features, classes=classes, sources=sources)


if __name__ == "__main__":
    kind, root, argument, *sizes = sys.argv[1:]
    of_data = {own.__name__: own for own in (photos, mosaics, small, grey, embeddings)}
    of_count = {own.__name__: own for own in (detections, predictions, generated)}
    if kind == "styles":
        styles(Path(root), Path(argument), *map(int, sizes))
    elif kind in of_data:
        of_data[kind](Path(root), Path(argument))
    else:
        of_count[kind](Path(root), int(argument))
