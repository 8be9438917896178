"""Spreads a scan, or the search for copies and leaks, over Ray: `pip install secondpoll[ray]`.

Each task scans one shard into a folder of its own, and its segments come back through Ray's object
store. So the nodes must see the dataset under the same path, but share no disk for the results.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import ray
import ray.data

from . import _core, _parts
from . import scan as scan_here
from ._errors import UsageError

SHARDS_A_CPU = 4
SEARCH = ("divide", "route", "search", "rank", "compare")
PATH_OPTIONS = {"backbone", "embeddings", "features", "images", "map", "masks", "metadata"}


def _scan_shard(
    data: list[str], shard: str, options: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Its report, and each segment by its path in the cache."""
    with tempfile.TemporaryDirectory() as cache:
        report = scan_here(*data, shard=shard, cache=cache, **options)
        return report.to_dict(), _parts.segments_in(cache)


def _in_turn(
    submit: Callable[[int], list[Any]], count: int, task: Mapping[str, Any]
) -> Iterator[tuple[int, Any, list[Any]]]:
    """Yields each task's number, its first result and references to the others, as it finishes.

    Only one task waits for room in the cluster, so a failure or Ctrl-C leaves next to none behind.
    None is cancelled, since Ray can abort this process if the task ends at that moment.
    """
    needs = {"CPU": task["num_cpus"], "GPU": task.get("num_gpus"), **task.get("resources", {})}
    running: dict[Any, tuple[int, list[Any]]] = {}
    started = 0
    while running or started < count:
        cluster = ray.cluster_resources()
        room = min((cluster.get(name, 0) / n for name, n in needs.items() if n), default=count)
        while started < count and len(running) <= room:
            first, *others = submit(started)
            running[first] = started, others
            started += 1
        (done,), _ = ray.wait(list(running))
        number, others = running.pop(done)
        yield number, ray.get(done), others


def _absolute(value: Any) -> Any:
    """A worker has another working folder. Takes `PATH`, `NAME=PATH` or a list of them."""
    if isinstance(value, list | tuple):
        return [_absolute(item) for item in value]
    if not isinstance(value, str | os.PathLike):
        return value
    if os.path.exists(value):
        return os.path.abspath(value)
    name, _, path = os.fspath(value).partition("=")
    return f"{name}={os.path.abspath(path)}" if os.path.exists(path) else value


def scan(
    *data: str | os.PathLike[str],
    shards: int | None = None,
    cache: str | os.PathLike[str] | None = None,
    task: Mapping[str, Any] | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """Fills this machine's cache as `secondpoll.scan` does, and returns each shard's report.

    `task` holds Ray's options for each task, such as `num_gpus` or `max_retries`.
    """
    if not ray.is_initialized():
        ray.init()
    folder = Path(cache or os.environ.get("SECONDPOLL_CACHE") or _core.usual_cache())
    count = shards or SHARDS_A_CPU * max(1, int(ray.cluster_resources().get("CPU", 1)))
    settings = {"num_cpus": 1, **(task or {})}
    if not callable(options.get("features")):
        options.setdefault("threads", max(1, int(settings["num_cpus"])))
    remote = ray.remote(**settings, num_returns=2)(_scan_shard)
    for name in PATH_OPTIONS & options.keys():
        if name != "features" or options[name] not in ("classic", "dinov2"):
            options[name] = _absolute(options[name])
    # Stored once: as a plain argument, a model would be copied for each task.
    paths, shared = _absolute(data), ray.put(options)
    reports = {}
    for shard, report, (segments,) in _in_turn(
        lambda shard: remote.remote(paths, f"{shard}/{count}", shared), count, settings
    ):
        reports[shard] = report
        _parts.add_segments(folder, ray.get(segments))
    return [reports[shard] for shard in range(count)]


def copies(
    data: str | os.PathLike[str],
    /,
    *,
    parts: int = 4,
    only_copies: bool = False,
    task: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """The `groups` of copies and the `leaked` images that `audit` finds, with what was read.

    The findings do not depend on the number of `parts`. The last task lists every image, unless
    `only_copies` spares it the search for neighbouring frames and other ties.
    """
    if parts < 1:
        raise UsageError("parts must be 1 or more")
    if not ray.is_initialized():
        # Ray would end its idle workers between the steps, and each new one takes seconds to start.
        os.environ.setdefault("RAY_idle_worker_killing_time_threshold_ms", "60000")
        ray.init()
    settings, path = {"num_cpus": 1, **(task or {})}, _absolute(data)
    options.setdefault("threads", max(1, int(settings["num_cpus"])))
    options |= {name: _absolute(options[name]) for name in PATH_OPTIONS & options.keys()}
    scan_part = ray.remote(**settings, num_returns=4)(_parts.scan)
    scans = _in_turn(lambda part: scan_part.remote(path, options, part, parts), parts, settings)
    # Only references come here. What they name stays in the object store.
    _, reads, references = zip(*sorted(scans), strict=True)
    segments, images, samples = map(list, zip(*references, strict=True))

    def take(parcels: Any, *steps: str) -> Any:
        """Before each step, Ray's sort brings all that is for one part into one block."""
        for step in steps:
            # A task that fetched its images itself would make Ray start another worker meanwhile.
            rows = parcels.union(ray.data.from_arrow_refs(images))
            # Ray would cut a large block in two, but a step needs all of its part at once.
            rows.context.target_max_block_size = sys.maxsize
            shuffled = rows.sort("part", boundaries=list(range(1, parts)) or None)
            parcels = shuffled.map_batches(
                _parts.take_step,
                fn_args=(step, parts, options["threads"]),
                batch_size=None,
                batch_format="pyarrow",
                **settings,
            ).materialize()
        return parcels

    matches = take(ray.data.from_arrow_refs(samples), *SEARCH)
    chosen = take(matches, "mark", "choose").to_arrow_refs() if only_copies else None
    judge = ray.remote(**settings)(_parts.judge)
    found = ray.get(
        judge.remote(
            path, options, matches.to_arrow_refs(), [] if only_copies else segments, chosen
        )
    )
    reads = reads if only_copies else (found,)
    skipped = {tuple(file) for read in reads for file in read["skipped"]}
    return {
        "images": sum(read["images"] for read in reads),
        "held_out": sum(read["held_out"] for read in reads),
        "skipped": [{"path": path, "reason": reason} for path, reason in sorted(skipped)],
        "groups": sorted(map(sorted, found["groups"])),
        "leaked": sorted(found["leaked"]),
    }
