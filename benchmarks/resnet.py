"""Exports timm's pretrained ResNet-18 with its class names: `resnet.py DIR`."""

import json
import sys
from pathlib import Path

import timm
import torch

# Office-Caltech's names for ImageNet's classes.
SYNONYMS = """mountain bike = bike
bicycle-built-for-two = bike
notebook = laptop
screen = monitor
computer keyboard = keyboard
coffee mug = mug
cup = mug
hand-held computer = calculator
"""

if __name__ == "__main__":
    folder, model = Path(sys.argv[1]), timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    torch.onnx.export(
        model, (torch.zeros(1, 3, 224, 224),), folder / "resnet18.onnx", verbose=False
    )
    names = [timm.data.ImageNetInfo().index_to_description(index) for index in range(1000)]
    settings = {"label_names": names, "pretrained_cfg": model.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(settings))
    (folder / "synonyms.txt").write_text(SYNONYMS)
