"""How many clips of training videos are found after each edit, and how many leaks are false."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from measure import PROGRAM, measure
from PIL import Image

SIZE = (320, 240)
RATE = 25
SECONDS = 12
VIDEOS = 6

Footage = Callable[[list[Image.Image], Random], Iterator[Image.Image]]


def pan(photos: list[Image.Image], chance: Random, pixels_a_second: float) -> Iterator[Image.Image]:
    """The camera turns along a wall of photos."""
    wall = Image.new("RGB", (2 * SIZE[0] + round(SECONDS * pixels_a_second), SIZE[1]))
    for start in range(0, wall.width, SIZE[0]):
        wall.paste(photos.pop().resize(SIZE), (start, 0))
    for frame in range(SECONDS * RATE):
        left = frame * pixels_a_second / RATE
        yield wall.resize(SIZE, Image.Resampling.BILINEAR, (left, 0, left + SIZE[0], SIZE[1]))


def street(photos: list[Image.Image], chance: Random) -> Iterator[Image.Image]:
    """Every video has the same view, through which three small figures walk."""
    scene = photos[0].resize(SIZE)
    figures = [
        (
            chance.choice(photos).resize((14, 36)),
            chance.uniform(0, SIZE[0]),
            chance.choice([-1, 1]) * chance.uniform(15, 50),
            chance.randint(120, 190),
        )
        for _ in range(3)
    ]
    for frame in range(SECONDS * RATE):
        image = scene.copy()
        for figure, start, speed, top in figures:
            image.paste(figure, (round(start + speed * frame / RATE) % SIZE[0], top))
        yield image


FOOTAGE: dict[str, Footage] = {
    "Fast pan": lambda photos, chance: pan(photos, chance, 200),
    "Slow pan": lambda photos, chance: pan(photos, chance, 2),
    "Fixed camera": street,
}
# The seconds that are cut out, and ffmpeg's options for them.
EDITS = {
    "Cut at any frame": (4, []),
    "One second long": (1, []),
    "Half the size, compressed hard": (4, ["-vf", "scale=160:120", "-crf", "34"]),
    "At 10 frames a second": (4, ["-vf", "fps=10"]),
    "Three times as fast": (6, ["-vf", "setpts=PTS/3"]),
    "Three times as slow": (2, ["-vf", "setpts=3*PTS"]),
    "Brighter, with a logo": (4, ["-vf", "eq=brightness=0.1,drawbox=8:8:50:20:white:fill"]),
    "Mirrored": (4, ["-vf", "hflip"]),
}


def ffmpeg(*arguments: object, frames: bytes | None = None) -> None:
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    subprocess.run(command, input=frames, check=True)


def record(path: Path, frames: Iterator[Image.Image], seed: int) -> None:
    """With a sensor's noise, which differs from one recording to the next."""
    path.parent.mkdir(parents=True, exist_ok=True)
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*SIZE), "-r", RATE]
    noise = ["-vf", f"format=yuv420p,noise=alls=6:allf=t:all_seed={seed}", "-preset", "veryfast"]
    ffmpeg(*source, "-i", "-", *noise, path, frames=b"".join(frame.tobytes() for frame in frames))


def write(folder: Path, footage: Footage, photos: list[Image.Image]) -> None:
    """Writes training videos, as many new ones, and a dataset with the clips of each edit."""
    chance = Random(0)
    for number in range(2 * VIDEOS):
        side = "train" if number < VIDEOS else "test"
        record(folder / f"new/{side}/{number}.mp4", footage(photos, chance), number)
    for name, (seconds, options) in EDITS.items():
        (folder / name / "test").mkdir(parents=True)
        (folder / name / "train").symlink_to(folder / "new/train")
        for video in sorted((folder / "new/train").iterdir()):
            cut = ["-ss", chance.uniform(0, SECONDS - seconds), "-t", seconds]
            ffmpeg(*cut, "-i", video, *options, folder / name / "test" / video.name)


def leaked_videos(dataset: Path) -> int:
    options = ["--only", "leakage", "--json", "-", "--cache", str(dataset.parent / "cache")]
    report = json.loads(measure(PROGRAM, "audit", dataset, *options).output)
    return len({frame.split("#")[0] for frame in report["checks"]["leakage"]["values"]["leaked"]})


def main() -> None:
    data = Path(sys.argv[1]) / "data"
    files = [
        file for name in ("coco128", "voc100") for file in sorted((data / name).rglob("*.jpg"))
    ]
    columns = []
    for footage in FOOTAGE.values():
        with tempfile.TemporaryDirectory() as scratch:
            write(Path(scratch), footage, [Image.open(file).convert("RGB") for file in files])
            columns.append([leaked_videos(Path(scratch) / name) for name in [*EDITS, "new"]])
    print(f"| Of {VIDEOS} test videos, those that leak | {' | '.join(FOOTAGE)} |")
    for name, *cells in zip([*EDITS, "New recordings"], *columns, strict=True):
        print(f"| {name} | {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    main()
