"""Runs secondpoll on datasets without bias and with planted ones, and prints Markdown tables."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import models
import photos
from plants import PLANTS, RELIANCE, Plant
from tables import audit, compare, labels, trust
from trial import Command, Trial

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[2] / "target"))
PROGRAM = TARGET / "release/secondpoll"
SIZES = (500, 2500)
CLEAN_DATASETS, MOST_ALARMS = 200, 15
# The photos hold some real copies and wrong labels, so these findings may be true.
FACTUAL = ("leakage", "duplicates", "label-errors")
# A strength counts as found from 8 of 10 trials.
HITS, MISSES = 8, 3

Checks = dict[str, Any]


def run(
    make: Callable[[Trial], Command], trial: Callable[..., Trial], *options: str
) -> tuple[str, Checks]:
    """The command's name, and its checks."""
    with tempfile.TemporaryDirectory() as folder:
        made = trial(folder=Path(folder))
        command, cache = make(made), made.pool[0].folder / "cache"
        # What `examine` sees is never seen again, so it would only crowd the shared cache.
        cache = Path(folder) / "cache" if command[0] == "examine" else cache
        common: Command = ["--cache", cache, "--threads", "1", "--seed", str(made.number)]
        done = subprocess.run(
            [PROGRAM, *command, *options, *common, "--json", "-"], capture_output=True, text=True
        )
    if done.returncode:
        sys.exit(f"{command} failed: {done.stderr}")
    return str(command[0]), json.loads(done.stdout)["checks"]


def clean(pool: list[photos.Photo], number: int) -> dict[tuple[str, str], list[str]]:
    """The findings of each check that ran. One dataset in seven is large."""
    trial = partial(Trial, pool, SIZES[number % 7 == 0], number)
    runs = [run(make, trial) for make in (audit, labels, compare, trust, models.examine)]
    return {
        (command, name): [f"{found['id']}: {found['summary']}" for found in check["findings"]]
        for command, checks in runs
        for name, check in checks.items()
        if check["status"] != "skipped"
    }


def smallest(pool: list[photos.Photo], plant: Plant, check: str, size: int) -> str:
    for strength in plant.strengths:
        tally: Counter[bool] = Counter()
        while tally[True] < HITS and tally[False] < MISSES:
            trial = partial(Trial, pool, size, tally.total(), bias=plant.bias, strength=strength)
            tally[bool(run(plant.make, trial, "--only", check)[1][check]["findings"])] += 1
        if tally[True] == HITS:
            return f"{strength:.0%}" if isinstance(strength, float) else str(strength)
    return "not found"


def print_false_alarms(workers: ProcessPoolExecutor, pool: list[photos.Photo], first: int) -> int:
    """Returns the number of datasets that raised one."""
    results, seeds = [], range(first, first + CLEAN_DATASETS)
    for number, result in enumerate(workers.map(partial(clean, pool), seeds), first):
        results.append(result)
        for findings in filter(None, result.values()):
            print(f"clean dataset {number}:", *findings, file=sys.stderr, flush=True)
    ran = Counter(check for result in results for check in result)
    print("| Command | Check | Ran | With a finding |\n| --- | --- | --: | --: |")
    for (command, name), times in ran.items():
        alarms = sum(bool(result.get((command, name))) for result in results)
        print(f"| `{command}` | {name} | {times} | {alarms} |")
    raised = [{name for (_, name), found in result.items() if found} for result in results]
    alarms = sum(bool(names.difference(FACTUAL)) for names in raised)
    print(f"| all | any but {', '.join(FACTUAL)} | {len(results)} | {alarms} |")
    print(f"| all | any | {len(results)} | {sum(map(bool, raised))} |\n", flush=True)

    return alarms


def print_smallest(workers: ProcessPoolExecutor, pool: list[photos.Photo], only: list[str]) -> None:
    pairs = [(plant, check) for plant in PLANTS for check in plant.checks.split()]
    pairs = [(plant, check) for plant, check in pairs if not only or check in only]
    found = [[workers.submit(smallest, pool, *pair, size) for size in SIZES] for pair in pairs]
    print("| Check | Planted | 500 images | 2,500 |\n| --- | --- | --: | --: |")
    for (plant, check), (small, large) in zip(pairs, found, strict=True):
        print(f"| {check} | {plant.words} | {small.result()} | {large.result()} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", type=Path, help="the folder with data/")
    parser.add_argument("--only", nargs="+", default=[], help="`clean`, or checks to plant for")
    parser.add_argument("--first-seed", type=int, default=1000, help="of the clean datasets")
    arguments = parser.parse_args()
    pool = photos.prepare(arguments.reference.resolve() / "data", TARGET / "calibration", PROGRAM)
    models.prepare(pool, [0, *RELIANCE])
    alarms = 0
    with ProcessPoolExecutor() as workers:
        if not arguments.only or "clean" in arguments.only:
            alarms = print_false_alarms(workers, pool, arguments.first_seed)
        print_smallest(workers, pool, arguments.only)
    if alarms > MOST_ALARMS:
        sys.exit(f"{alarms} clean datasets raised a finding, above the limit of {MOST_ALARMS}")


if __name__ == "__main__":
    main()
