"""Spreads a scan over a Ray cluster: `pip install secondpoll[ray]`.

Each task scans one shard into a folder of its own, and its segments come back through Ray's object
store. So the nodes must see the dataset under the same path, but share no disk for the results.
"""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ray

from . import _core
from . import scan as scan_here

SHARDS_A_CPU = 4


def _scan_shard(
    data: list[str], shard: str, options: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Its report, and each segment by its path in the cache."""
    with tempfile.TemporaryDirectory() as cache:
        report, files = (
            scan_here(*data, shard=shard, cache=cache, **options),
            Path(cache).rglob("*.segment"),
        )
        return report.to_dict(), {
            file.relative_to(cache).as_posix(): file.read_bytes() for file in files
        }


def _publish(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".secondpoll-draft-{os.getpid()}-{file.name}.part")
    draft.write_bytes(content)
    draft.replace(file)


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
    paths = [os.path.abspath(each) if os.path.exists(each) else os.fspath(each) for each in data]
    pending = {remote.remote(paths, f"{shard}/{count}", options): shard for shard in range(count)}
    reports = {}
    while pending:
        (done,), _ = ray.wait(list(pending))
        reports[pending.pop(done)], segments = ray.get(done)
        for path, content in segments.items():
            _publish(folder / path, content)
    return [reports[shard] for shard in range(count)]
