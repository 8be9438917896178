"""Trains two small models on generated shapes: `train_shapes.py DIR`.

In DIR/object the background is random. In DIR/background its colour gives the class away. Each gets
`model.onnx` and a test set like its training data, `test.json`, in COCO form with masks.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from torch import nn

SIDE = 48
CLASSES = ["square", "star", "triangle"]
RADII = [[1.0] * 4, [1.1, 0.35] * 5, [1.1] * 3]


def scene(
    label: int, is_telling: bool, random: np.random.Generator
) -> tuple[Image.Image, NDArray[np.float64]]:
    """A light shape on a mottled ground, and its corners."""
    tint = 60 * np.eye(3)[label if is_telling else random.integers(3)]
    mottle = Image.fromarray((random.uniform(10, 90, (6, 6, 3)) + tint).astype(np.uint8))
    image, radii = mottle.resize((SIDE, SIDE)), np.array(RADII[label])
    angles = 2 * np.pi * (np.arange(len(radii)) + 0.5) / len(radii) + random.uniform(-0.2, 0.2)
    reach = random.uniform(8, 10) * radii[:, None]
    corners = random.uniform(12, SIDE - 12, 2) + reach * np.stack(
        [np.sin(angles), np.cos(angles)], 1
    )
    ImageDraw.Draw(image).polygon(
        corners.ravel().tolist(), fill=(int(random.integers(200, 256)),) * 3
    )
    return image, corners


def train(is_telling: bool, random: np.random.Generator) -> nn.Module:
    layers = [nn.Conv2d(3, 12, 5, 2, 2), nn.BatchNorm2d(12), nn.ReLU()]
    for before, after, stride in [(12, 24, 2), (24, 32, 1)]:
        layers += [nn.Conv2d(before, after, 3, stride, 1), nn.BatchNorm2d(after), nn.ReLU()]
    model = nn.Sequential(*layers, nn.AvgPool2d(SIDE // 4), nn.Flatten(), nn.Linear(32, 3))
    labels = torch.arange(3000) % 3
    pixels = np.stack([np.asarray(scene(int(label), is_telling, random)[0]) for label in labels])
    images = torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=400)
    for batch in torch.randint(len(labels), (400, 48)):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
        optimiser.step()
        schedule.step()
    return model.eval()


def write(folder: Path, is_telling: bool) -> None:
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    (folder / "images").mkdir(parents=True)
    example = (torch.zeros(1, 3, SIDE, SIDE),)
    torch.onnx.export(train(is_telling, random), example, folder / "model.onnx", verbose=False)
    facts = {"classes": CLASSES, "mean": [0, 0, 0], "std": [1, 1, 1]}
    (folder / "model.json").write_text(json.dumps(facts))
    images, annotations = [], []
    for number in range(300):
        image, corners = scene(number % 3, is_telling, random)
        image.save(folder / f"images/{number}.png")
        images.append({"id": number, "file_name": f"{number}.png", "width": SIDE, "height": SIDE})
        # Pillow fills the pixels that an outline touches.
        outline = corners + 0.15 * (corners - corners.mean(0)) + 0.5
        box = [*outline.min(0), *np.ptp(outline, axis=0)]
        shape = {"bbox": box, "segmentation": [outline.ravel().tolist()]}
        annotations.append({"id": number, "image_id": number, "category_id": number % 3, **shape})
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES)]
    test = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "test.json").write_text(json.dumps(test))


if __name__ == "__main__":
    for name in ("object", "background"):
        write(Path(sys.argv[1]) / name, is_telling=name == "background")
