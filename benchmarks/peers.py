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


if __name__ == "__main__":
    peer = {"pytorch-dinov2": pytorch_dinov2, "cleanvision": cleanvision}[sys.argv[1]]
    print(peer([Path(argument) for argument in sys.argv[2:]]))
