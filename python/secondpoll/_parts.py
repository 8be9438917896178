"""The tasks of a search for copies that is spread over Ray. An image goes by a 64-bit key."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

from ._call import Subset, run

Keys = NDArray[np.uint64]
Named = list[tuple[int, str]]


def _search(data: str, options: dict[str, Any], subset: Subset, cache: str) -> Any:
    return json.loads(run("audit", [(None, data)], {**options, "cache": cache}, subset)[1][0])


def _pairs(pairs: list[list[int]]) -> Keys:
    return np.array(pairs, np.uint64).reshape(-1, 2)


def scan_part(data: str, options: dict[str, Any], part: int, parts: int) -> Iterator[Any]:
    """What was read, and then each segment with its path in the cache."""
    with tempfile.TemporaryDirectory() as cache:
        settings = {**options, "cache": cache, "only": "duplicates", "sample": 20}
        report = run("scan", [(None, data)], settings, ([part], parts))[1][0]
        yield json.loads(report)["datasets"][0]
        for file in Path(cache).rglob("*.segment"):
            yield file.relative_to(cache).as_posix(), file.read_bytes()


def search_parts(
    data: str, options: dict[str, Any], subset: Subset, segments: list[Any]
) -> tuple[tuple[int, Keys, Named], Keys]:
    """The held-out images, the pairs of copies and the other leaks; and apart, the look-alikes."""
    with tempfile.TemporaryDirectory() as cache:
        for segment in segments:
            path, content = ray.get(segment)
            (Path(cache) / path).parent.mkdir(parents=True, exist_ok=True)
            (Path(cache) / path).write_bytes(content)
        found = _search(data, options, subset, cache)
    summary = found["held_out"], _pairs(found["ties"]), found["otherwise_leaked"]
    return summary, _pairs(found["look_alikes"])


def settle(
    data: str, options: dict[str, Any], keys: Keys, look_alikes: list[Any]
) -> tuple[list[list[str]], Named]:
    """The sets of copies and the leaks among these images, judged beside all their look-alikes."""
    own, wanted = set(keys.tolist()), [keys]
    for pairs in map(ray.get, look_alikes):
        wanted.append(pairs[np.isin(pairs, keys).any(axis=1)].ravel())
    with tempfile.TemporaryDirectory() as cache:
        found = _search(data, options, (np.unique(np.concatenate(wanted)).tolist(), None), cache)
    groups = [group for group in found["groups"] if any(key in own for key, _ in group)]
    leaked = [(key, path) for key, path in found["copied"] if key in own]
    return [[path for _, path in group] for group in groups], leaked


def batches(ties: Keys, size: int) -> list[Keys]:
    """About `size` images each. Those that ties connect stay together."""
    keys, places = np.unique(ties, return_inverse=True)
    first, second = places.reshape(-1, 2).T
    roots = np.arange(len(keys))
    while (roots[first] != roots[second]).any():
        least = np.minimum(roots[first], roots[second])
        for side in (first, second):
            np.minimum.at(roots, side, least)
        roots = roots[roots]
    order = np.argsort(roots, kind="stable")
    starts = np.unique(np.searchsorted(roots[order], roots[order][::size]))
    return np.split(keys[order], starts[1:]) if len(keys) else []
