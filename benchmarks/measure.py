"""Measures secondpoll beside its peers in one run, and prints a Markdown table."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Thread

HERE = Path(__file__).parent
PROGRAM = Path(os.environ.get("CARGO_TARGET_DIR", HERE.parent / "target")) / "release/secondpoll"

# One thread gives the peers their lowest CPU time, and their BLAS picks its own kernels.
ENVIRONMENT = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
ENVIRONMENT |= {"OMP_NUM_THREADS": "1", "TQDM_DISABLE": "1"}
for library in Path(sys.prefix).glob("lib/*/site-packages/onnxruntime/capi/libonnxruntime.*"):
    ENVIRONMENT["ORT_DYLIB_PATH"] = str(library)


@dataclass
class Cost:
    seconds: float
    wall: float
    megabytes: float
    output: str


@dataclass
class Row:
    work: str
    ours: Cost
    beside: str
    their_seconds: float


def measure(
    *command: str | Path, watch: Callable[[int], None] | None = None, exits: Container[int] = (0,)
) -> Cost:
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT) as process:
        Thread(target=watch, args=[process.pid], daemon=True).start()
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in exits:
        sys.exit(f"failed: {command}")
    wall = time.monotonic() - start
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, output)


def fastest(*command: str | Path, cache: Path | None = None) -> Cost:
    """The best of three cold runs, for a command so short that one hiccup would decide it."""
    costs = []
    for _ in range(3):
        if cache:
            shutil.rmtree(cache, ignore_errors=True)
        costs.append(measure(*command))
    return min(costs, key=lambda cost: cost.wall)


def peer(name: str, *folders: Path) -> float:
    return float(measure(sys.executable, HERE / "peers.py", name, *folders).output.split()[-1])


def demo(reference: Path, scratch: Path) -> Iterator[Row]:
    article = (reference / "background/dataset-bias.txt").read_text()
    script = article[article.index("import numpy") : article.index("\nOutput:")]
    theirs = measure(sys.executable, "-c", script).seconds
    ours = measure(PROGRAM, "demo", "--seeds", "6")
    yield Row("Demo, six seeds", ours, "the same in NumPy and scikit-learn", theirs)


def dinov2(reference: Path, scratch: Path) -> Iterator[Row]:
    """Our side is the whole command, with loading the model and fitting the probes."""
    sources = [reference / "data/office-caltech" / name for name in ("dslr", "webcam")]
    theirs = peer("pytorch_dinov2", *sources)
    cache, work = scratch / "cache", "DINOv2 on 452 photos"
    command: list[str | Path] = [PROGRAM, "compare", *sources, "--only", "leave-one-out"]
    one, two = (
        measure(*command, "--cache", cache / count, "--threads", count) for count in ("1", "2")
    )
    yield Row(work, one, "PyTorch fp32", theirs)
    theirs = peer("onnx_runtime_dinov2", scratch, *sources)
    yield Row(work, one, "ONNX Runtime int8", theirs)
    ours = measure(*command, "--cache", cache / "1", "--threads", "1", "--device", "onnxruntime")
    yield Row(f"{work}, `--device onnxruntime`", ours, "ONNX Runtime int8", theirs)
    yield by_threads(work, one, two)


def siglip(reference: Path, scratch: Path) -> Iterator[Row]:
    """Our side is the whole command, with loading the model and scanning all the images."""
    sources = [reference / "data/office-caltech" / name for name in ("amazon", "dslr")]
    options = ["--describe", "--only", "concepts", "--features", "classic", "--threads", "1"]
    command: list[str | Path] = [PROGRAM, "compare", *sources, *options, "--cache", scratch]
    cold, warm = (measure(*command) for _ in range(2))
    theirs = peer("pytorch_siglip", *sources)
    yield Row("`--describe` on 1,115 photos, of which SigLIP sees 300", cold, "PyTorch", theirs)
    yield Row("The same, with a warm cache", warm, "the cold run", cold.seconds)


def cache(reference: Path, scratch: Path) -> Iterator[Row]:
    sources = sorted((reference / "data/office-caltech").iterdir())
    report, stored = scratch / "report.json", scratch / "features.npz"
    command = [PROGRAM, "compare", *sources, "--cache", scratch, "--json", report]
    cold, warm = (measure(*map(str, command)) for _ in range(2))
    yield Row("Office-Caltech, cold cache", cold, "itself", cold.seconds)
    yield Row("Office-Caltech, warm cache", warm, "the cold run", cold.seconds)
    measure(sys.executable, HERE / "images.py", "embeddings", stored, reference / "data")
    theirs = peer("scikit_learn", report, stored)
    yield Row("Office-Caltech, warm cache", warm, "its main fits in scikit-learn", theirs)


def audit(reference: Path, scratch: Path) -> Iterator[Row]:
    for kind, name in [("photos", "photos"), ("mosaics", "12-megapixel mosaics")]:
        images, cache = scratch / kind, scratch / "cache"
        measure(sys.executable, HERE / "images.py", kind, images, reference / "data")
        files = sorted(images.rglob("*.jpg"))
        work, theirs = f"Cold audit of {len(files):,} {name}", peer("cleanvision", images)
        audit: list[str | Path] = [PROGRAM, "audit", images, "--cache", cache]
        one, two = (fastest(*audit, "--threads", count, cache=cache) for count in "12")
        yield Row(work, one, "CleanVision", theirs)
        decode = [PROGRAM.parent / "examples/decode_only", *files]
        yield Row(work, one, "our JPEG decoding alone", fastest(*decode).seconds)
        yield by_threads(work, one, two)
    # What this machine allows: two programs that share nothing.
    alone, twice = fastest(*decode), fastest("sh", "-c", '"$@" & "$@"; wait', "sh", *decode)
    yield by_threads("Decoding, in two processes", replace(alone, wall=2 * alone.wall), twice)


def other_photos(reference: Path, scratch: Path) -> Iterator[Row]:
    for kind, name in [("small", "small photos in 102 classes"), ("grey", "grey PNGs")]:
        images, cache = scratch / kind, scratch / f"{kind}-cache"
        measure(sys.executable, HERE / "images.py", kind, images, reference / "data")
        work = f"audit of {len(list(images.rglob('*.*'))):,} {name}"
        audit: list[str | Path] = [PROGRAM, "audit", images, "--cache", cache, "--threads", "1"]
        cold, warm = fastest(*audit, cache=cache), fastest(*audit)
        yield Row(f"Cold {work}", cold, "CleanVision", peer("cleanvision", images))
        yield Row(f"Warm {work}", warm, "the cold one", cold.seconds)


def inventory(reference: Path, scratch: Path) -> Iterator[Row]:
    """`inspect` does little but take the inventory, so it bounds what that costs."""
    for name in ["office-caltech/amazon", "dashcam", "cifar10-sample.zip"]:
        data, cache = reference / "data" / name, scratch / "cache"
        ours, cold = (
            fastest(PROGRAM, command, data, "--cache", cache, cache=cache)
            for command in ("inspect", "audit")
        )
        yield Row(f"`inspect` of {name}", ours, "its cold audit", cold.seconds)


def styles(reference: Path, scratch: Path, count: int, size: int) -> list[Path]:
    folder, sizes = scratch / f"{count}-styles", [str(count), str(size)]
    measure(sys.executable, HERE / "images.py", "styles", folder, reference / "data", *sizes)
    return sorted(folder.iterdir())


def beside_pytorch(work: str, sources: list[Path], cache: Path) -> Iterator[Row]:
    """PyTorch takes as long for every image, so it embeds one class, and is scaled up."""
    timed = min(sources[0].iterdir())
    each = peer("pytorch_dinov2", timed) / len(list(timed.glob("*.jpg")))
    images = sum(len(list(source.glob("*/*"))) for source in sources)
    cold, warm = (measure(PROGRAM, "compare", *sources, "--cache", cache) for _ in range(2))
    yield Row(f"`compare` of {work}", cold, f"PyTorch embedding all {images:,}", images * each)
    yield Row("The same, with a warm cache", warm, "the cold run", cold.seconds)


def compare(reference: Path, scratch: Path) -> Iterator[Row]:
    sources = styles(reference, scratch, 4, 1500)
    yield from beside_pytorch("four datasets of 1,500", sources, scratch / "cache")


def pacs(reference: Path, scratch: Path) -> Iterator[Row]:
    if (folder := reference / "data/pacs").is_dir():
        yield from beside_pytorch("PACS", sorted(folder.iterdir()), scratch / "cache")


def caltech_101(reference: Path, scratch: Path) -> Iterator[Row]:
    if not (images := reference / "data/caltech-101").is_dir():
        return
    work, cache = "Cold audit of Caltech-101", scratch / "cache"
    audit: list[str | Path] = [PROGRAM, "audit", images, "--cache", cache]
    one, every = fastest(*audit, "--threads", "1", cache=cache), fastest(*audit, cache=cache)
    yield Row(work, one, "CleanVision", peer("cleanvision", images))
    yield by_threads(work, one, every, os.cpu_count() or 1)


def many_datasets(reference: Path, scratch: Path) -> Iterator[Row]:
    sources, options = styles(reference, scratch, 20, 150), ["--features", "classic", "--cache"]
    half, all_of_them = (
        measure(PROGRAM, "compare", *sources[:count], *options, scratch / f"cache-{count}")
        for count in (10, 20)
    )
    yield Row(
        "`compare` of 20 datasets of 150", all_of_them, "4 times that of 10", 4 * half.seconds
    )


def frames(reference: Path, scratch: Path) -> Iterator[Row]:
    """The video pans across each of CamVid's frames in turn."""
    camvid, video, cache = reference / "data/camvid", scratch / "drive.mp4", scratch / "cache"
    ffmpeg = ["ffmpeg", "-v", "error"]
    stills = ["-framerate", "2", "-pattern_type", "glob", "-i", f"{camvid}/*/*.jpg"]
    moving = "fps=30,scale=1400:800,crop=1280:720:mod(n*2\\,120):40"
    measure(*ffmpeg, *stills, "-vf", moving, "-preset", "veryfast", video)
    theirs = fastest(*ffmpeg, "-i", video, "-f", "null", "-").seconds
    ours = fastest(PROGRAM, "audit", video, "--cache", cache, cache=cache)
    yield Row("Cold audit of a minute of 720p video", ours, "ffmpeg's decoding alone", theirs)
    files = sorted(camvid.glob("*/*"))
    theirs = fastest(PROGRAM.parent / "examples/decode_only", *files).seconds
    ours = fastest(PROGRAM, "audit", camvid, "--cache", cache, "--threads", "1", cache=cache)
    yield Row("Cold audit of CamVid", ours, "our decoding of images and masks alone", theirs)


def by_threads(work: str, one: Cost, many: Cost, cores: int = 2) -> Row:
    work = f"{work}: wall time on {cores} cores"
    return Row(work, replace(many, seconds=many.wall), "one", one.wall)


def scaling(reference: Path, scratch: Path) -> Iterator[Row]:
    """The index searches up to 64 images exactly, so small folders show what can be found."""

    def copies(report: str) -> set[str]:
        groups = json.loads(report)["checks"]["duplicates"]["values"]["groups"]
        return {
            path
            for group in groups
            for path in group
            if path.replace("-copy", "") in group and "-copy" in path
        }

    costs, page, cache = [], scratch / "page.html", scratch / "cache"
    for count in (100_000, 1_000_000):
        measure(sys.executable, HERE / "images.py", "generated", scratch / "shards", str(count))
        costs.append(
            measure(
                PROGRAM,
                "audit",
                scratch / "shards",
                "--cache",
                cache,
                "--html",
                page,
                "--json",
                "-",
            )
        )
        stored = sum(file.stat().st_size for file in cache.rglob("*.segment")) / 1e6
        shutil.rmtree(scratch / "shards")
        shutil.rmtree(cache)
        small = (
            measure(
                PROGRAM,
                "audit",
                each,
                "--only",
                "duplicates",
                "--cache",
                scratch / "exact",
                "--json",
                "-",
            )
            for each in (scratch / "pairs").iterdir()
        )
        exact = set().union(*(copies(each.output) for each in small))
        found = f"{len(copies(costs[-1].output) & exact)} of {len(exact)} copies"
        sizes = f"page {page.stat().st_size / 1e6:.1f} MB, cache {stored:,.0f} MB"
        beside = "itself" if count == 100_000 else "ten audits of 100,000"
        yield Row(
            f"Cold audit of {count:,} generated: {found}, {sizes}",
            costs[-1],
            beside,
            costs[0].seconds * count / 100_000,
        )


def trust(reference: Path, scratch: Path) -> Iterator[Row]:
    table = scratch / "predictions.csv"
    measure(sys.executable, HERE / "images.py", "predictions", table, "1000000")
    ours = measure(PROGRAM, "trust", table, "--by", "light,camera", "--cluster", "recording")
    yield Row("`trust` on a million rows", ours, "pandas with Fairlearn", peer("fairlearn", table))

    truth = next((reference / "data/coco128").rglob("*.json"))
    found = reference / "data/predictions/coco128-yolov5s.json"
    command = [PROGRAM, "trust", found, "--data", truth, "--only", "score", "--cache", scratch]
    theirs = peer("pycocotools", truth, found)
    ours = measure(*map(str, command))
    yield Row("mAP of coco128, 1,000 bootstrap rounds", ours, "pycocotools, once", theirs)


def detections(reference: Path, scratch: Path) -> Iterator[Row]:
    measure(sys.executable, HERE / "images.py", "detections", scratch, "500000")
    truth, found = scratch / "truth.json", scratch / "results.json"
    ours = measure(PROGRAM, "trust", found, "--data", truth)
    theirs = peer("pycocotools", truth, found)
    yield Row("500,000 detections, every check and interval", ours, "pycocotools, once", theirs)


def resnet(reference: Path, scratch: Path) -> Iterator[Row]:
    """Our side is a whole scan, with loading the model and an audit's other features."""
    measure(sys.executable, HERE / "resnet.py", scratch)
    model, photos = scratch / "resnet18.onnx", reference / "data/office-caltech/webcam"
    theirs = peer("onnx_runtime", model, photos)
    for device in ("cpu", "onnxruntime"):
        options: list[str | Path] = ["--cache", scratch / device, "--device", device]
        command: list[str | Path] = [PROGRAM, "scan", photos, "--features", model]
        ours = fastest(*command, *options, "--threads", "1", cache=scratch / device)
        yield Row(f"ResNet-18 on 295 photos, `--device {device}`", ours, "ONNX Runtime", theirs)


def examine(reference: Path, scratch: Path) -> Iterator[Row]:
    """Inference runs on threads of its own, whose CPU time Linux shows."""
    measure(sys.executable, HERE / "resnet.py", scratch)
    test, field = (reference / "data/office-caltech" / name for name in ("caltech10", "webcam"))
    command = [PROGRAM, "examine", scratch / "resnet18.onnx", test, "--field", field]
    options = ["--map", scratch / "synonyms.txt", "--cache", scratch / "cache"]
    ticks: dict[Path, int] = {}

    def watch(process: int) -> None:
        while threads := list(Path(f"/proc/{process}/task").glob("*/stat")):
            for thread in threads:
                with suppress(OSError):
                    _, name, *fields = thread.read_text().split()
                    ticks[thread] = (int(fields[11]) + int(fields[12])) * name.startswith("(rten")
            time.sleep(0.1)

    ours = measure(*map(str, command + options), watch=watch)
    cores = ours.seconds / ours.wall
    inference = sum(ticks.values()) / os.sysconf("SC_CLK_TCK")
    yield Row(f"`examine` ResNet-18, {cores:.2f} cores busy", ours, "its inference", inference)


BENCHMARKS: list[Callable[[Path, Path], Iterator[Row]]]
BENCHMARKS = [demo, dinov2, cache, audit, other_photos, compare, many_datasets, frames, scaling]
BENCHMARKS += [pacs, caltech_101, siglip, inventory, trust, detections, resnet, examine]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="the folder with background/ and data/")
    parser.add_argument("--only", nargs="+", choices=[each.__name__ for each in BENCHMARKS])
    arguments = parser.parse_args()
    print("| Work | CPU s | Peak MB | Beside | Its CPU s | Ratio |")
    print("| --- | --: | --: | --- | --: | --: |")
    for benchmark in BENCHMARKS:
        if arguments.only and benchmark.__name__ not in arguments.only:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            for row in benchmark(arguments.reference.resolve(), Path(scratch)):
                ours, theirs = row.ours, row.their_seconds
                cells = f"{ours.seconds:.2f} | {ours.megabytes:.0f} | {row.beside} | {theirs:.2f}"
                print(f"| {row.work} | {cells} | {theirs / ours.seconds:.2f} |", flush=True)


if __name__ == "__main__":
    main()
