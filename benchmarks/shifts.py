"""Real shifts from a test set to a field whose true error is known, in two halves.

The forecast and the guided draw were designed on the first half alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image, ImageEnhance, ImageFilter

SOURCES = {"design": ["amazon", "dslr"], "published": ["caltech10", "webcam"]}
NETWORKS = {
    "design": ["alexnet_tf_ben", "resnet_basic_110", "darc"],
    "published": ["random_features_256k_no_aug", "densenet_BC_100_12", "pyramidnet_basic_110_84"],
}
DEGRADED = {"amazon": "blur", "caltech10": "fog"}
VEHICLES = ["airplane", "automobile", "ship", "truck"]
SIDE, EPOCHS = 128, 5


@dataclass
class Shift:
    """Both tables have `file`, `label` and `prediction`, and perhaps `confidence`."""

    name: str
    test: pd.DataFrame
    field: pd.DataFrame
    training: pd.DataFrame | None = None
    is_one_source: bool = False


def error(table: pd.DataFrame) -> float:
    return float((table.label != table.prediction).mean())


def degraded(image: Image.Image, kind: str) -> Image.Image:
    image = image.convert("RGB")
    if kind == "blur":
        return image.filter(ImageFilter.GaussianBlur(max(image.size) / 120))
    if kind == "darkness":
        dim = np.asarray(ImageEnhance.Brightness(image).enhance(0.12))
        noise = np.random.default_rng(0).normal(0, 4, dim.shape)
        return Image.fromarray((dim + noise).clip(0, 255).astype(np.uint8))
    if kind == "fog":
        haze = np.random.default_rng(0).integers(170, 240, (5, 5), np.uint8)
        veil = Image.fromarray(haze).resize(image.size, Image.Resampling.BICUBIC)
        return Image.blend(image, veil.convert("RGB"), 0.78)
    return image


def lower_layers(files: list[Path]) -> torch.Tensor:
    """What a pretrained ResNet-18 passes to its last stage."""
    network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    stem = torch.nn.Sequential(*list(network.children())[:7]).requires_grad_(False)
    mean, spread = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))

    def pixels(file: Path) -> torch.Tensor:
        image = np.array(Image.open(file).convert("RGB").resize((SIDE, SIDE)))
        return ((torch.tensor(image) / 255 - mean) / spread).permute(2, 0, 1)

    batches = (files[start : start + 32] for start in range(0, len(files), 32))
    return torch.cat([stem(torch.stack([pixels(file) for file in own])) for own in batches])


def fine_tuned(photos: pd.DataFrame, inputs: torch.Tensor, learnt: pd.Series) -> pd.DataFrame:
    """The predictions of a ResNet-18 whose last stage is trained on the `learnt` photos."""
    torch.manual_seed(0)
    labels, names = pd.factorize(photos.label)
    network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=len(names))
    top = torch.nn.Sequential(*list(network.children())[7:])
    optimiser, rows = torch.optim.Adam(top.parameters(), 1e-3), np.flatnonzero(learnt)
    for _ in range(EPOCHS):
        for batch in np.array_split(rows[torch.randperm(len(rows))], len(rows) // 16):
            optimiser.zero_grad()
            wanted = torch.tensor(labels[batch])
            torch.nn.functional.cross_entropy(top(inputs[batch]), wanted).backward()
            optimiser.step()
    top.eval().requires_grad_(False)
    sure, said = torch.cat([top(own) for own in inputs.split(64)]).softmax(1).max(1)
    return photos.assign(prediction=names[said.numpy()], confidence=sure.numpy())[~learnt]


def prepare(data: Path, work: Path) -> None:
    """Writes the images, and a table of predictions for each Office-Caltech model."""
    if (work / "photos.csv").exists():
        return
    with ZipFile(data / "cifar10-sample.zip") as archive:
        archive.extractall(work, [name for name in archive.namelist() if name[:5] != "train"])
    tables = {
        path.stem: pd.read_csv(path) for path in (data / "predictions/office-caltech").glob("*.csv")
    }
    photos = pd.concat(tables.values())[["file", "source", "label"]].drop_duplicates()
    own = [table[table.source == name.split("-on-")[1]] for name, table in tables.items()]
    photos = photos.assign(is_learnt=~photos.file.isin(pd.concat(own).file)).sort_values("file")
    for source in photos.source.unique():
        (work / source).symlink_to((data / "office-caltech" / source).resolve())
    for source, kind in DEGRADED.items():
        clear = photos[(photos.source == source) & ~photos.is_learnt][1::2]
        for file in clear.file:
            (work / kind / file).parent.mkdir(parents=True, exist_ok=True)
            degraded(Image.open(work / file), kind).save(work / kind / file)
        photos = pd.concat([photos, clear.assign(file=f"{kind}/" + clear.file, source=kind)])
    inputs = lower_layers([work / file for file in photos.file])
    for source in sum(SOURCES.values(), []):
        learnt = photos.is_learnt & (photos.source == source)
        tables[f"tuned-trained-on-{source}"] = fine_tuned(photos, inputs, learnt)
    tables["tuned-trained-on-all"] = fine_tuned(photos, inputs, photos.is_learnt)
    for name, table in tables.items():
        table.drop(columns="is_learnt", errors="ignore").to_csv(work / f"{name}.csv", index=False)
    photos.to_csv(work / "photos.csv", index=False)


def of_office_caltech(work: Path, source: str) -> Iterator[Shift]:
    photos = pd.read_csv(work / "photos.csv")
    kinds = ["classic", "resnet18", "dinov2", "tuned"]
    for model in [f"{kind}-trained-on-{source}" for kind in kinds] + ["tuned-trained-on-all"]:
        table = pd.read_csv(work / f"{model}.csv")
        parts = {name: part.drop(columns="source") for name, part in table.groupby("source")}
        is_own = (photos.source == source) | model.endswith("all")
        test, training = parts[source], photos[photos.is_learnt & is_own][["file", "label"]]
        for other in sum(SOURCES.values(), []):
            if other != source:
                yield Shift(f"{model}: {source} to {other}", test, parts[other], training)
        if source in DEGRADED:
            test = test.sort_values("file")
            yield Shift(f"{model}: within {source}", test[::2], test[1::2], training, True)
            if (kind := DEGRADED[source]) in parts:
                yield Shift(f"{model}: {source} to {kind}", test[::2], parts[kind], training)


def of_cifar(work: Path, network: str, seed: int) -> Iterator[Shift]:
    """Each deal gives the field an image with its own chance, and the test set the rest."""
    table, chance = pd.read_csv(work / "predictions.csv"), np.random.default_rng(seed)
    others = table[sum(NETWORKS.values(), [])].drop(columns=network)
    contrast = pd.Series([np.asarray(Image.open(work / file)).std() for file in table.file])
    is_vehicle = table.label.isin(VEHICLES)
    deals: dict[str, Any] = {
        "at random": 0.5,
        "a small test set": 0.9,
        "more animals": np.where(is_vehicle, 0.15, 0.75),
        "more vehicles": np.where(is_vehicle, 0.85, 0.25),
        "lower contrast": 1 - contrast.rank(pct=True),
        "what other networks get wrong": np.where(
            others.ne(table.label, axis=0).any(axis=1), 0.8, 0.3
        ),
    }
    rows = table[["file", "label"]].assign(prediction=table[network])
    for name, share in deals.items():
        is_field = chance.random(len(rows)) < share
        is_random = isinstance(share, float)
        yield Shift(f"{network}: {name}", rows[~is_field], rows[is_field], None, is_random)


def shifts(data: Path, work: Path, half: str) -> Iterator[Shift]:
    """Their files lie under `work`."""
    prepare(data, work)
    for source in SOURCES[half]:
        yield from of_office_caltech(work, source)
    for network in NETWORKS[half]:
        yield from of_cifar(work, network, sum(network.encode()))
