"""Writes the inputs of wide.py at some scale: `wide_inputs.py DIR PHOTOS SCALE`."""

import json
import random
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import torch
from images import detections
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from wide_cases import BOXED_IMAGES, GROUPS, MASKS, MODELS, PHOTOS, ROWS

MODEL_SIDE = 64
chance = np.random.default_rng(0)


def photos(root: Path, files: list[Path]) -> pandas.DataFrame:
    """The photos as a folder for each source, as one split dataset, and as its manifest."""
    rows = []
    for number, file in enumerate(files):
        source, label, name = file.parts[-3], file.parts[-2], f"{37 * number}{file.suffix}"
        split = "test" if number % 4 == 0 else "train"
        for folder in (root / "sources" / source / label, root / "photos" / split / label):
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder / name)
        rows.append([f"photos/{split}/{label}/{name}", label, split, source])
    table = pandas.DataFrame(rows, columns=["file", "label", "split", "source"])
    table.to_csv(root / "photos.csv", index=False)
    table[::10][["file"]].assign(decision="drop").to_csv(root / "decisions.csv", index=False)
    return table


def classifier(root: Path, table: pandas.DataFrame) -> None:
    """A network so small that `examine` shows its own cost, and its answers to the test photos."""
    torch.manual_seed(0)
    images = [
        Image.open(root / file).convert("RGB").resize((MODEL_SIDE,) * 2) for file in table.file
    ]
    pixels = torch.tensor(np.array(images)).permute(0, 3, 1, 2) / 255
    classes, labels = np.unique(table.label, return_inverse=True)
    features = torch.nn.Sequential(
        torch.nn.Conv2d(3, 32, 8, 4), torch.nn.ReLU(), torch.nn.AvgPool2d(5), torch.nn.Flatten()
    )
    model = torch.nn.Sequential(features, torch.nn.LazyLinear(len(classes)))
    # It learns the test photos too, since `examine` refuses a model that is near chance.
    inputs, truth = features(pixels).detach(), torch.tensor(labels)
    optimiser = torch.optim.Adam(model.parameters(), 0.03)
    for _ in range(300):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model[1](inputs), truth).backward()
        optimiser.step()
    torch.onnx.export(model.eval(), (pixels[:1],), root / "model.onnx", verbose=False)
    (root / "classes.txt").write_text("\n".join(classes))
    answers = table.assign(prediction=classes[model(pixels).argmax(1).numpy()])
    answers.to_csv(root / "answers.csv", index=False)
    project = root / "project"
    shutil.copytree(root / "photos", project / "photos")
    answers[table.split == "test"].to_csv(project / "predictions.csv", index=False)
    claim = '[trust]\nmax-error = "70%"\nby = ["source"]\n'
    (root / "signoff.toml").write_text(f'data = "photos"\npredictions = "answers.csv"\n{claim}')


def masks(root: Path, files: list[Path]) -> None:
    """Eight classes of region, by the photo's blurred colours. The predicted ones are shifted."""
    for folder in ("scenes/images", "scenes/masks", "predicted"):
        (root / folder).mkdir(parents=True)
    for number, file in enumerate(files):
        image, name = Image.open(file).convert("RGB").resize((480, 360)), f"{37 * number}"
        colours = np.asarray(image.filter(ImageFilter.BoxBlur(8)))
        mask = ((colours > colours.mean((0, 1))) @ [1, 2, 4]).astype(np.uint8)
        image.save(root / f"scenes/images/{name}.jpg")
        Image.fromarray(mask).save(root / f"scenes/masks/{name}.png")
        shifted = np.roll(mask, chance.integers(1, 12), axis=1)
        Image.fromarray(shifted).save(root / f"predicted/{name}.png")


def boxes(root: Path, count: int, groups: int) -> None:
    """COCO's truth and results, a second model's results, and each image's conditions."""
    detections(root, 100 * count)
    found = json.loads((root / "results.json").read_text())
    rescored = [{**each, "score": each["score"] * chance.uniform(0.7, 1)} for each in found]
    (root / "old.json").write_text(json.dumps(rescored))
    files = [f"{image}.jpg" for image in range(count)]
    table = pandas.DataFrame({"file": files, **conditions(count, np.arange(count) % groups)})
    table.to_csv(root / "cameras.csv", index=False)


def conditions(count: int, cameras: NDArray[Any]) -> dict[str, NDArray[Any]]:
    return {
        "camera": np.char.add("c", cameras.astype(str)),
        "light": chance.choice(["day", "dusk", "night"], count),
        "site": chance.choice(["north", "east", "south", "west"], count),
    }


def tables(root: Path, count: int, groups: int) -> None:
    """A table of predictions for each task, and one of the field."""

    def write(name: str, **columns: NDArray[Any]) -> None:
        files = [f"{name}/{row}.jpg" for row in range(count)]
        recordings = np.arange(count) // 25
        known = {"file": files, "recording": recordings, **conditions(count, recordings % groups)}
        table = pandas.DataFrame({**known, **columns})
        table.to_csv(root / f"{name}.csv", index=False, float_format="%.4f")

    def score(truth: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(1 / (1 + np.exp(-chance.normal(4 * truth - 2, 1.5))))

    def answers(labels: NDArray[Any]) -> NDArray[Any]:
        return np.where(chance.random(count) < 0.9, labels, chance.permutation(labels))

    labels = np.char.add("class-", chance.integers(0, 100, count).astype(str))
    write("classes", label=labels, prediction=answers(labels), old=answers(labels))
    write("field", prediction=answers(labels))
    is_ill = (chance.random((5, count)) < 0.2).astype(int)
    write("scores", label=is_ill[0], score=score(is_ill[0]))
    truths = dict(zip("ABCDE", is_ill, strict=True))
    write("labels", **truths, **{f"{name}_prob": score(truth) for name, truth in truths.items()})
    kinds = chance.integers(0, 10, count)
    odds = np.exp(chance.normal(3 * np.eye(10)[kinds]))
    shares = odds / odds.sum(1, keepdims=True)
    write("probabilities", label=kinds, **{f"p{kind}": shares[:, kind] for kind in range(10)})
    ages, counts = chance.uniform(1, 90, count), chance.poisson(30, count)
    write("ages", age=ages, pred_age=chance.normal(ages, 4))
    write("counts", count=counts, pred_count=chance.poisson(counts))


def scores_of_models(root: Path, count: int) -> None:
    original = chance.uniform(0.5, 0.95, count)
    table = pandas.DataFrame({"original": original, "new": chance.normal(original - 0.1, 0.01)})
    table.to_csv(root / "models.csv", index_label="model")


if __name__ == "__main__":
    root, source, scale = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    files = sorted(source.glob("*/*/*.*"))
    if len(files) < PHOTOS * scale:
        sys.exit(f"{source} must hold {PHOTOS * scale:,} photos, as SOURCE/CLASS/PHOTO")
    random.Random(0).shuffle(files)
    classifier(root, photos(root, files[: PHOTOS * scale]))
    masks(root, files[: MASKS * scale])
    boxes(root, BOXED_IMAGES * scale, GROUPS * scale)
    tables(root, ROWS * scale, GROUPS * scale)
    scores_of_models(root, MODELS * scale)
