"""Python's tables, arrays and datasets, as files that the core reads.

Other libraries are recognised by their methods, so that none of them is imported.
"""

import io
import json
import math
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import InputError

FILE_COLUMNS = {
    "file",
    "file_name",
    "filename",
    "file_path",
    "filepath",
    "path",
    "image",
    "image_path",
}


def plain(value: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else str(value)
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if value is None or isinstance(value, str | int | float) else str(value)


def rows(table: Any) -> Iterable[Mapping[str, Any]] | None:
    if hasattr(table, "iter_rows"):  # Polars
        return table.iter_rows(named=True)  # type: ignore[no-any-return]
    if hasattr(table, "to_pylist"):  # Arrow
        return (row for batch in table.to_batches() for row in batch.to_pylist())
    if hasattr(table, "iloc"):  # pandas
        if table.ndim == 1:
            raise InputError("a Series is no table; make it a column of the frame, and name that")
        table = table.reset_index() if any(table.index.names) else table
        return table.astype(object).where(table.notna(), None).to_dict("records")  # type: ignore[no-any-return]
    if isinstance(table, np.ndarray) and table.dtype.names:
        table = {name: table[name] for name in table.dtype.names}
    if isinstance(table, Mapping):
        if len(lengths := {len(column) for column in table.values()}) != 1:
            raise InputError(f"the columns must be equally long, not {sorted(lengths)}")
        return (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
    return None


def write_table(records: Iterable[Mapping[str, Any]], file: Path) -> Path:
    """A table's files lie beside it, but those of a frame are meant from the working folder."""
    with file.open("w", encoding="utf-8") as lines:
        for record in map(plain, records):
            for key, cell in record.items():
                if key.lower() in FILE_COLUMNS and isinstance(cell, str) and Path(cell).is_file():
                    record[key] = str(Path(cell).absolute())
            lines.write(json.dumps(record) + "\n")
    return file


def pixmap(image: Any) -> bytes:
    """From PIL, or from H x W, H x W x C or C x H x W in bytes or in floats from 0 to 1."""
    pixels = np.asarray(image.convert("RGB") if hasattr(image, "convert") else image)
    if pixels.ndim == 3 and pixels.shape[0] in (1, 3, 4) and pixels.shape[2] not in (1, 3, 4):
        pixels = pixels.transpose(1, 2, 0)
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or pixels.dtype.kind not in "fiub":
        raise InputError(f"an array of shape {pixels.shape} and type {pixels.dtype} is no image")
    levels = pixels * 255.0 if pixels.dtype.kind in "fb" else pixels
    if not (levels.min() > -0.5 and levels.max() < 255.5):
        raise InputError("images must be bytes, or floats from 0 to 1; leave out any normalisation")
    colours = np.broadcast_to(np.rint(levels[..., :3]).astype(np.uint8), (*pixels.shape[:2], 3))
    return f"P6 {pixels.shape[1]} {pixels.shape[0]} 255\n".encode() + colours.tobytes()


def samples(dataset: Any) -> Iterator[tuple[Any, Any]]:
    """Each image with its label, or None."""
    if isinstance(dataset, tuple) and len(dataset) == 2 and hasattr(dataset[0], "__len__"):
        if len(dataset[0]) != len(dataset[1]):
            raise InputError(f"there are {len(dataset[0])} images, but {len(dataset[1])} labels")
        yield from zip(*dataset, strict=True)
        return
    names = getattr(dataset, "classes", None)
    is_indexed = hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__")
    for item in (dataset[place] for place in range(len(dataset))) if is_indexed else dataset:
        image, label = item[:2] if isinstance(item, tuple | list) else (item, None)
        yield image, names[plain(label)] if names and isinstance(plain(label), int) else label


def write_images(dataset: Any, file: Path) -> Path:
    with tarfile.open(file, "w") as shard:
        for number, (image, label) in enumerate(samples(dataset)):
            record = json.dumps({"label": plain(label)}).encode()
            for suffix, content in [("ppm", pixmap(image)), ("json", record)]:
                member = tarfile.TarInfo(f"{number:08}.{suffix}")
                member.size = len(content)
                shard.addfile(member, io.BytesIO(content))
    return file


def as_file(value: Any, stem: Path) -> Path:
    """Writes a table, an array of vectors or a dataset of images under this name."""
    if hasattr(value, "features") and hasattr(value, "to_parquet"):  # Hugging Face
        value.to_parquet(file := stem.with_suffix(".parquet"))
        return file
    if isinstance(value, Mapping) and all(
        hasattr(part, "to_parquet") and hasattr(part, "features") for part in value.values()
    ):
        stem.mkdir()
        for split, part in value.items():
            as_file(part, stem / str(split))
        return stem
    if hasattr(value, "samples") and hasattr(value, "classes"):  # torchvision's folders
        value = {
            "file": [file for file, _ in value.samples],
            "label": [value.classes[label] for _, label in value.samples],
        }
    if (records := rows(value)) is not None:
        return write_table(records, stem.with_suffix(".jsonl"))
    if getattr(value, "ndim", None) == 2:
        np.save(file := stem.with_suffix(".npy"), np.asarray(value, dtype=np.float32))
        return file
    if not isinstance(value, Iterable) and not hasattr(value, "__getitem__"):
        raise InputError(f"a {type(value).__name__} is no path, table, array or dataset")
    return write_images(value, stem.with_suffix(".tar"))
