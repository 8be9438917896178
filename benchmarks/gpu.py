"""Times `secondpoll scan` on a GPU beside a PyTorch script, by the clock and from start to end."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from images import real_photos
from numpy.typing import NDArray
from PIL import Image

SIZE = (500, 375)
CLASSES = 10
BATCH = 64
# A second run on this share of the images tells the time to start from the time for each image.
SMALL_SHARE = 0.2


def write_photos(folder: Path, photos: list[Path], count: int) -> None:
    """Each is a different crop of a real photo, since a copy would be embedded only once."""

    def write(number: int) -> None:
        image, chance = Image.open(photos[number % len(photos)]), random.Random(number)
        left, top, right, bottom = (chance.uniform(0, 0.2) for _ in range(4))
        box = np.array([left, top, 1 - right, 1 - bottom]) * (2 * image.size)
        file = folder / f"class-{number % CLASSES}/{number}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        image.convert("RGB").resize(SIZE, box=tuple(box)).save(file, quality=90)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(write, range(count)))


def pixels_of(files: list[Path]) -> NDArray[np.uint8]:
    images = (Image.open(file).convert("RGB").resize((224, 224)) for file in files)
    return np.stack([np.asarray(image) for image in images])


def embed_with_pytorch(folder: Path, device: str) -> None:
    """Workers decode the images to bytes, and the device normalises and embeds them in fp16."""
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small").half().to(device).eval()
    imagenet = [[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]
    mean, std = 255 * torch.tensor(imagenet, device=device).half()
    loader = torch.utils.data.DataLoader(
        sorted(folder.rglob("*.jpg")),
        BATCH,
        num_workers=os.cpu_count() or 1,
        collate_fn=lambda files: torch.from_numpy(pixels_of(files)),
        pin_memory=device != "cpu",
        multiprocessing_context="fork",
    )
    rows = []
    with torch.inference_mode():
        for pixels in loader:
            images = (pixels.to(device, non_blocking=True).half() - mean) / std
            rows.append(model(images.permute(0, 3, 1, 2)).pooler_output)
    print(json.dumps({"scan": {"decoded": len(torch.cat(rows).cpu())}}))


def seconds_of(command: list[str | Path], images: int) -> float:
    with tempfile.TemporaryDirectory() as cache:
        start = time.monotonic()
        output = subprocess.check_output(command, env=os.environ | {"SECONDPOLL_CACHE": cache})
        seconds = time.monotonic() - start
    if json.loads(output)["scan"]["decoded"] != images:
        sys.exit(f"it did not read all {images} images: {command}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="the folder with data/")
    parser.add_argument("--images", type=int, default=40_000)
    parser.add_argument("--device", default="cuda", help="one of secondpoll's devices")
    parser.add_argument("--peer", action="store_true", help="only embed the folder with PyTorch")
    arguments = parser.parse_args()
    device = arguments.device
    if arguments.peer:
        embed_with_pytorch(arguments.reference, device if device.startswith("cuda") else "cpu")
        return
    scan = ["-m", "secondpoll", "scan", "--features", "dinov2", "--json", "-"]
    scan += ["--sample", str(arguments.images)]
    programs = {"`secondpoll scan`": scan, "PyTorch fp16 with a DataLoader": [__file__, "--peer"]}
    few, many = int(SMALL_SHARE * arguments.images), arguments.images
    photos = real_photos(arguments.reference / "data", random.Random(0))
    with tempfile.TemporaryDirectory() as scratch:
        for count in (few, many):
            write_photos(Path(scratch, str(count)), photos, count)
        print(f"| Program | {few:,} photos, s | {many:,} photos, s | Further images a second |")
        print("| --- | --: | --: | --: |")
        for name, program in programs.items():
            command = [sys.executable, *program, "--device", device]
            # The first run downloads the weights and reads the libraries from the disk.
            _, short, long = (
                seconds_of([*command, Path(scratch, str(count))], count)
                for count in (few, few, many)
            )
            print(f"| {name} | {short:.1f} | {long:.1f} | {(many - few) / (long - short):,.0f} |")


if __name__ == "__main__":
    main()
