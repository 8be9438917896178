"""The peers' side of each benchmark. Each prints its CPU seconds, without imports and loading."""

import sys
import time
from pathlib import Path


def pytorch_dinov2(folders: list[Path]) -> float:
    """Decodes and embeds every image with DINOv2-small in fp32."""
    import numpy as np
    import torch
    from PIL import Image
    from transformers import AutoModel

    torch.set_num_threads(1)
    model = AutoModel.from_pretrained("facebook/dinov2-small")
    files = sorted(file for folder in folders for file in folder.rglob("*.jpg"))
    start = time.process_time()
    with torch.inference_mode():
        for first in range(0, len(files), 8):
            images = [Image.open(f).convert("RGB").resize((224, 224)) for f in files[first:][:8]]
            pixels = np.stack([np.asarray(image) for image in images]) / 255
            pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
            model(torch.from_numpy(pixels).permute(0, 3, 1, 2).float())
    return time.process_time() - start


def cleanvision(folders: list[Path]) -> float:
    """Its default `find_issues`, in one process so that all of its time is counted."""
    from cleanvision import Imagelab

    start = time.process_time()
    Imagelab(data_path=str(folders[0])).find_issues(n_jobs=1)
    return time.process_time() - start


def fairlearn(files: list[Path]) -> float:
    """Reads the table and gives three rates for each group, without intervals."""
    import pandas as pd
    from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate
    from sklearn.metrics import zero_one_loss

    start = time.process_time()
    table = pd.read_csv(files[0])
    rates = {"error": zero_one_loss, "fpr": false_positive_rate, "fnr": false_negative_rate}
    groups = table[["light", "camera"]]
    MetricFrame(
        metrics=rates, y_true=table.label, y_pred=table.prediction, sensitive_features=groups
    )
    return time.process_time() - start


def pycocotools(files: list[Path]) -> float:
    """Reads both files and evaluates once."""
    import json

    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    start = time.process_time()
    truth, found = COCO(files[0]), json.loads(files[1].read_text())
    ids = sorted(truth.getCatIds())
    found = [{**each, "category_id": ids[each["category_id"]]} for each in found]
    evaluation = COCOeval(truth, truth.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    return time.process_time() - start


if __name__ == "__main__":
    peers = (pytorch_dinov2, cleanvision, fairlearn, pycocotools)
    peer = {each.__name__: each for each in peers}[sys.argv[1]]
    print(peer([Path(argument) for argument in sys.argv[2:]]))
