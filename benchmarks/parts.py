"""The search for copies on Ray beside that of one process, on generated images."""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

import ray
import secondpoll.ray
from measure import HERE, PROGRAM, measure

PARTS = 4


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        shards = Path(scratch) / "shards"
        measure(sys.executable, HERE / "images.py", "generated", shards, str(count))
        ray.init(include_dashboard=False)
        before, start = peak_bytes(), time.monotonic()
        found = secondpoll.ray.copies(shards, parts=PARTS)
        wall, peak = time.monotonic() - start, peak_bytes()
        print(f"Ray, {PARTS} parts: {len(found['groups'])} sets of copies in {wall:.0f} s.")
        growth = (peak - before) / count
        print(f"The driver: {peak / 1e6:.0f} MB, of which {growth:.1f} bytes an image.", flush=True)
        ray.shutdown()
        options = ["--only", "duplicates", "--cache", f"{scratch}/cache", "--json", "-"]
        one = measure(PROGRAM, "audit", shards, *options)
        groups = json.loads(one.output)["checks"]["duplicates"]["values"]["groups"]
        theirs = {frozenset(path.split(".tar/")[-1] for path in own) for own in found["groups"]}
        shared = sum(frozenset(group) in theirs for group in groups)
        print(f"One process: {len(groups)} sets, of which Ray found {shared},", end=" ")
        print(f"in {one.wall:.0f} s and {one.megabytes:.0f} MB.")


if __name__ == "__main__":
    main(int(sys.argv[1]))
