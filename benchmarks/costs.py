"""How well an audit's costs track what real networks lose to planted flaws."""

import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import torch
from measure import PROGRAM, measure
from numpy.typing import NDArray
from PIL import Image
from scipy.stats import spearmanr

Pixels = NDArray[np.uint8]
Labels = NDArray[np.int64]
TRAIN, TEST, CLASSES, EPOCHS = 2000, 1500, 5, 14
FLAWS = [
    *[("leak", share) for share in (0.03, 0.1, 0.25, 0.5)],
    *[(cue, share) for cue in ("night", "bars", "watermark") for share in (0.75, 0.85, 0.95)],
    *[("labels", share) for share in (0.05, 0.1, 0.2, 0.3)],
]
CHECKS = {"leak": "leakage", "labels": "label-errors"}


def with_cue(images: Pixels, cue: str) -> Pixels:
    marked = images.copy()
    if cue == "night":
        marked //= 3
    elif cue == "bars":
        marked[:, :3] = marked[:, -3:] = 0
    else:
        marked[:, 25:30, 25:30] = 255
        marked[:, 26:29, 27] = marked[:, 27, 26:29] = 0
    return marked


def train(images: Pixels, labels: Labels) -> Callable[[Pixels], NDArray[np.float32]]:
    """A small convolutional network. Gives its probabilities for other images."""
    nn, layers = torch.nn, []
    for before, after in [(3, 16), (16, 32), (32, 64)]:
        layers += [nn.Conv2d(before, after, 3, padding=1), nn.MaxPool2d(2)]
        layers += [nn.BatchNorm2d(after), nn.ReLU()]
    network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(1024, CLASSES))
    optimiser = torch.optim.Adam(network.parameters(), 1e-3)
    inputs, targets = torch.tensor(images).permute(0, 3, 1, 2) / 255, torch.tensor(labels)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(labels)).split(50):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(inputs[batch]), targets[batch]).backward()
            optimiser.step()
    network.eval().requires_grad_(False)
    return lambda new: network(torch.tensor(new).permute(0, 3, 1, 2) / 255).softmax(1).numpy()


@dataclass
class Trial:
    flaw: str
    loss: float
    of_probe: dict[str, float] | None
    of_network: dict[str, float] | None
    is_first: bool


def run(photos: Pixels, truth: Labels, flaw: str, share: float, seed: int, root: Path) -> Trial:
    """The true loss compares the flawed test with the same photos without the flaw."""
    chance = np.random.default_rng(seed)
    torch.manual_seed(seed)
    drawn = chance.permutation(len(truth))[: TRAIN + TEST]
    clean, truth, rolls = photos[drawn], truth[drawn], chance.random(len(drawn))
    images, labels, test = clean.copy(), truth.copy(), slice(TRAIN, None)
    if flaw == "leak":
        leaked = slice(TRAIN, TRAIN + round(share * TEST))
        originals = slice(leaked.stop - TRAIN)
        images[leaked], labels[leaked] = clean[originals], truth[originals]
    elif flaw == "labels":
        wrong = rolls < share
        labels[wrong] = (labels[wrong] + chance.integers(1, CLASSES, wrong.sum())) % CLASSES
    else:
        has_cue = rolls < np.where(truth == 0, share, 1 - share)
        images[has_cue] = with_cue(clean[has_cue], flaw)
    predict = train(images[:TRAIN], labels[:TRAIN])
    chances = predict(images[test])
    fair = np.mean(predict(clean[test]).argmax(1) == truth[test])
    if flaw not in CHECKS:
        marked = np.mean(predict(with_cue(clean[test], flaw)).argmax(1) == truth[test])
        fair += has_cue[test].mean() * (marked - fair)
    loss = (np.mean(chances.argmax(1) == labels[test]) - fair) * (-1 if flaw == "labels" else 1)

    sides = ["train"] * TRAIN + ["test"] * TEST
    files = [f"{s}/c{c}/{chance.bytes(6).hex()}x.png" for s, c in zip(sides, labels, strict=True)]
    for file, image in zip(files, images, strict=True):
        (root / "data" / file).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / "data" / file)
    table = pd.DataFrame(chances, columns=[f"p_c{c}" for c in range(CLASSES)])
    table.assign(file=files[test]).to_csv(root / "test.csv", index=False)
    audit = [str(PROGRAM), "audit", str(root / "data"), "--cache", str(root / "cache")]
    costs, check = [], CHECKS.get(flaw, "shortcuts")
    for options in ([], ["--predictions", str(root / "test.csv")]):
        ranked = json.loads(measure(*audit, "--json", "-", *options).output)["priorities"]
        found = [each for each in ranked if any(id.startswith(check) for id in each["findings"])]
        costs.append(found[0].get("cost") if found else None)
    return Trial(f"{flaw} {share:.0%}", float(loss), costs[0], costs[1], found[:1] == ranked[:1])


def spelt(cost: dict[str, float] | None) -> str:
    return "{value:.1%} ({low:.1%} to {high:.1%})".format(**cost) if cost else "none"


def main() -> None:
    """Each seed pairs CIFAR-10's classes anew into five."""
    with ZipFile(Path(sys.argv[1]) / "data/cifar10-sample.zip") as archive:
        copies = set(pd.read_csv(archive.open("copies.csv")).test)
        names = [name for name in archive.namelist() if ".jpg" in name and name not in copies]
        photos = np.stack([np.asarray(Image.open(archive.open(name))) for name in names])
    classes, trials = pd.factorize(np.array([name.split("/")[1] for name in names]))[0], []
    for seed in map(int, sys.argv[2:] or ["1", "2"]):
        truth = np.random.default_rng(seed).permutation(2 * CLASSES)[classes] // 2
        for number, (flaw, share) in enumerate(FLAWS):
            with tempfile.TemporaryDirectory() as root:
                trials.append(
                    one := run(photos, truth, flaw, share, 99 * seed + number, Path(root))
                )
            cells = [one.flaw, f"{one.loss:.1%}", spelt(one.of_probe), spelt(one.of_network)]
            print("|", " | ".join(cells), "|", "first" if one.is_first else "", "|", flush=True)
    losses = [trial.loss for trial in trials]
    for name in ("of_probe", "of_network"):
        costs = [getattr(trial, name) for trial in trials]
        rank = spearmanr(losses, [cost["value"] if cost else 0 for cost in costs]).statistic
        print(f"{name}: rank correlation {rank:.2f}")
        for kind, is_cue in [("cues", True), ("leaks and labels", False)]:
            covered = [
                cost["low"] <= trial.loss <= cost["high"]
                for cost, trial in zip(costs, trials, strict=True)
                if cost and is_cue == (trial.flaw.split()[0] not in CHECKS)
            ]
            print(f"  {kind}: {sum(covered)} of {len(covered)} intervals cover")


if __name__ == "__main__":
    main()
