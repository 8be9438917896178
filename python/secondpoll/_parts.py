"""The tasks of a scan, or of a search for copies, that is spread over Ray.

`crates/corpus/src/relations/copies/parts.rs` has the search's steps. Their parcels travel as the
rows of a Ray dataset, each with the part that it goes to.
"""

import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import ray

from . import _core
from ._call import Subset, run
from ._files import publish

Segments = dict[str, bytes]


def segments_in(cache: str) -> Segments:
    """Each segment goes by its path in the cache."""
    files = Path(cache).rglob("*.segment")
    return {file.relative_to(cache).as_posix(): file.read_bytes() for file in files}


def add_segments(cache: Path, segments: Segments) -> None:
    for path, content in segments.items():
        (cache / path).parent.mkdir(parents=True, exist_ok=True)
        publish(cache / path, content)


def _read(data: str, options: Mapping[str, Any], subset: Subset, cache: str) -> Any:
    return json.loads(run("audit", [(None, data)], {**options, "cache": cache}, subset)[1][0])


def _table(parcels: list[tuple[int, bytes]], is_images: bool = False) -> Any:
    parts, contents = zip(*parcels, strict=True)
    columns = {"part": parts, "parcel": pa.array(contents, pa.large_binary())}
    return pa.table({**columns, "is_images": [is_images] * len(parts)})


def _parcels(tables: list[Any]) -> Iterator[bytes]:
    for table in map(ray.get, tables):
        yield from table["parcel"].to_pylist() if len(table) else []


def scan(
    data: str, options: Mapping[str, Any], part: int, parts: int
) -> tuple[dict[str, Any], Segments, Any, Any]:
    """Returns what was read, the cache's segments, the part's images and its first parcel."""
    with tempfile.TemporaryDirectory() as cache:
        found = _read(data, options, ((part, parts), None), cache)
        images = (Path(cache) / "images").read_bytes()
        sample = _core.step("sample", part, parts, images, [], options["threads"])
        read = {name: found[name] for name in ("images", "held_out", "skipped")}
        return read, segments_in(cache), _table([(part, images)], True), _table(sample)


def take_step(table: Any, step: str, parts: int, threads: int) -> Iterator[Any]:
    """Takes a step for each part that the table has parcels for."""
    inboxes: dict[int, list[bytes]] = {}
    images = {}
    for row in table.to_pylist():
        if row["is_images"]:
            images[row["part"]] = row["parcel"]
        else:
            inboxes.setdefault(row["part"], []).append(row["parcel"])
    for part, parcels in inboxes.items():
        yield _table(_core.step(step, part, parts, images[part], parcels, threads))


def judge(
    data: str,
    options: Mapping[str, Any],
    matches: list[Any],
    segments: list[Any],
    chosen: list[Any] | None,
) -> Any:
    """Returns the sets of copies and the leaks among all the images, or among the `chosen` ones."""
    keys = None if chosen is None else np.frombuffer(b"".join(_parcels(chosen)), "<u8").tolist()
    if keys == []:
        return {"groups": [], "leaked": []}
    with tempfile.TemporaryDirectory() as cache:
        for own in segments:
            add_segments(Path(cache), ray.get(own))
        with (Path(cache) / "matches").open("wb") as file:
            file.writelines(_parcels(matches))
        return _read(data, options, (None, keys), cache)
