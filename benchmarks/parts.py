"""The search for copies on Ray beside that of one process, at several sizes and partitionings."""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

import psutil
import secondpoll.ray
from measure import HERE, PROGRAM, Cost, measure

PARTS = (2, 5, 10)


def workers() -> list[psutil.Process]:
    """Ray's workers descend from this process, and take their task's name."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if process.name().startswith("ray::") else []
    return found


def kill_a_worker_in_the_shuffle(killed: list[int]) -> None:
    while not killed:
        time.sleep(0.05)
        for worker in workers():
            with suppress(psutil.Error):
                if not killed and "MapBatches" in " ".join(worker.cmdline()):
                    worker.kill()
                    killed.append(worker.pid)


def cpu_seconds() -> float:
    """Ray's workers come and go, so this counts the whole machine, which must be otherwise idle."""
    times = psutil.cpu_times()
    # Ray lowers its workers' priority, and such time is counted apart.
    return float(times.user + times.nice + times.system)


def one_process(shards: Path) -> tuple[dict[str, Any], Cost]:
    options = ["--only", "duplicates,leakage", "--cache", shards.parent / "cache", "--json", "-"]
    cost = measure(PROGRAM, "audit", shards, *map(str, options))
    checks = json.loads(cost.output)["checks"]
    groups = checks["duplicates"]["values"]["groups"]
    # The first shards are all held out, so a small dataset has no leak to seek.
    leaked = checks["leakage"]["values"].get("leaked", [])
    return {"groups": sorted(map(sorted, groups)), "leaked": sorted(leaked)}, cost


def rows(count: int, scratch: Path) -> Iterator[str]:
    shards = scratch / "shards"
    measure(sys.executable, HERE / "images.py", "generated", shards, str(count))
    expected, cost = one_process(shards)
    sets = len(expected["groups"])
    yield f"| {count:,} | One process | {cost.seconds:.0f} | {cost.wall:.0f} | {sets:,} sets |"
    for parts, kills in [*((parts, False) for parts in PARTS), (PARTS[1], True)]:
        killed: list[int] = []
        if kills:
            Thread(target=kill_a_worker_in_the_shuffle, args=[killed], daemon=True).start()
        before, start = cpu_seconds(), time.monotonic()
        found = secondpoll.ray.copies(shards, parts=parts)
        seconds, wall = cpu_seconds() - before, time.monotonic() - start
        is_same = all(found[name] == value for name, value in expected.items())
        search = f"{parts} parts{', a worker killed' if killed else ''}"
        findings = "The same" if is_same else "**Different**"
        yield f"| {count:,} | {search} | {seconds:.0f} | {wall:.0f} | {findings} |"


def main(counts: list[int]) -> None:
    print("| Images | Search | CPU s | Wall s | Findings |")
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch:
            for row in rows(count, Path(scratch)):
                print(row, flush=True)


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])))
