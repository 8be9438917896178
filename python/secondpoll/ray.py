"""Spreads a scan, or the search for copies and leaks, over Ray: `pip install secondpoll[ray]`.

Each task scans one shard into a folder of its own, and its segments come back through Ray's object
store. So the nodes must see the dataset under the same path, but share no disk for the results.
"""

import itertools
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import ray

from . import _core, _parts
from . import scan as scan_here
from ._errors import UsageError
from ._files import publish

SHARDS_A_CPU = 4
PATH_OPTIONS = {"backbone", "embeddings", "features", "images", "map", "masks", "metadata"}


def _scan_shard(
    data: list[str], shard: str, options: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Its report, and each segment by its path in the cache."""
    with tempfile.TemporaryDirectory() as cache:
        report = scan_here(*data, shard=shard, cache=cache, **options)
        files = Path(cache).rglob("*.segment")
        segments = {file.relative_to(cache).as_posix(): file.read_bytes() for file in files}
        return report.to_dict(), segments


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
    remote = ray.remote(**settings)(_scan_shard)
    for name in PATH_OPTIONS & options.keys():
        if name != "features" or options[name] not in ("classic", "dinov2"):
            options[name] = _absolute(options[name])
    # Stored once: as a plain argument, a model would be copied for each task.
    paths, shared = _absolute(data), ray.put(options)
    pending = {remote.remote(paths, f"{shard}/{count}", shared): shard for shard in range(count)}
    reports = {}
    try:
        while pending:
            (done,), _ = ray.wait(list(pending))
            reports[pending.pop(done)], segments = ray.get(done)
            for path, content in segments.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                publish(folder / path, content)
    finally:
        # After a failure or Ctrl-C, Ray would go on with shards that nobody collects.
        for unfinished in pending:
            ray.cancel(unfinished)
    return [reports[shard] for shard in range(count)]


def copies(
    data: str | os.PathLike[str],
    /,
    *,
    parts: int = 4,
    task: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """The `groups` of copies and the `leaked` images that `audit` finds, with what was read.

    Each task searches two of the `parts`. A last step judges all that they tied together.
    """
    if parts < 3:
        raise UsageError("parts must be 3 or more, or one task would hold the whole dataset")
    if not ray.is_initialized():
        ray.init()
    settings, path = {"num_cpus": 1, **(task or {})}, _absolute(data)
    options.setdefault("threads", max(1, int(settings["num_cpus"])))
    options |= {name: _absolute(options[name]) for name in PATH_OPTIONS & options.keys()}
    scan_part = ray.remote(**settings)(_parts.scan_part)
    search_parts = ray.remote(**settings, num_returns=2)(_parts.search_parts)
    settle = ray.remote(**settings)(_parts.settle)
    started: list[Any] = []
    try:
        started += [scan_part.remote(path, options, part, parts) for part in range(parts)]
        # Only the references come here. The segments stay in the object store.
        scans = [list(each) for each in started]
        for each in started:
            ray.get(each.completed())
        read = ray.get([scan[0] for scan in scans])
        searches = [
            search_parts.remote(path, options, ([a, b], parts), scans[a][1:] + scans[b][1:])
            for a, b in itertools.combinations(range(parts), 2)
        ]
        started += [summary for summary, _ in searches]
        held_out, ties, leaked = 0, np.empty((0, 2), np.uint64), {}
        for summary, _ in searches:
            own_held_out, own_ties, own_leaked = ray.get(summary)
            held_out += own_held_out
            ties = np.unique(np.concatenate([ties, own_ties]), axis=0)
            leaked.update(own_leaked)
        images, look_alikes = sum(own["images"] for own in read), [own for _, own in searches]
        batches = _parts.batches(ties, max(1, images // parts))
        settled = [settle.remote(path, options, batch, look_alikes) for batch in batches]
        started += settled
        groups: set[tuple[str, ...]] = set()
        for own_groups, own_leaked in map(ray.get, settled):
            groups.update(tuple(sorted(group)) for group in own_groups)
            leaked.update(own_leaked)
    except BaseException:
        # Only now: cancelling a task just as it completes can make Ray abort this process.
        for each in started:
            ray.cancel(each)
        raise
    skipped = {(file["path"], file["reason"]) for own in read for file in own["skipped"]}
    return {
        "images": images,
        "held_out": held_out // (parts - 1),
        "skipped": [{"path": path, "reason": reason} for path, reason in sorted(skipped)],
        "groups": [list(group) for group in sorted(groups)],
        "leaked": sorted(leaked.values()),
    }
