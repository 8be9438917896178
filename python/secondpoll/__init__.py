"""Finds how an image dataset is biased, and what that costs a model's score.

Each command is a function, and each of its options a keyword: `--max-error 5%` is
`max_error="5%"`, and `--class` is `class_`. `secondpoll COMMAND --help` lists them.
"""

import json
import os
from collections.abc import Mapping
from typing import Any

from . import _core
from ._call import Model, answer, call
from ._errors import Error, InputError, UsageError
from ._report import Report

__all__ = [
    "Error",
    "InputError",
    "Model",
    "Report",
    "UsageError",
    "audit",
    "cache",
    "compare",
    "datasheet",
    "demo",
    "examine",
    "explain",
    "fix_augment",
    "fix_balance",
    "fix_negatives",
    "fix_review",
    "fix_split",
    "init",
    "inspect",
    "plan",
    "replicate",
    "scan",
    "schema",
    "signoff",
    "train",
    "trust",
]
__version__ = _core.VERSION


def _named(data: tuple[Any, ...]) -> list[tuple[str | None, Any]]:
    """Hugging Face's dictionary of splits is one dataset."""
    if len(data) == 1 and isinstance(data[0], Mapping) and not hasattr(data[0], "num_rows"):
        return list(data[0].items())
    return [(None, dataset) for dataset in data]


def demo(**options: Any) -> Report:
    """The checks on three generated datasets."""
    return call("demo", [], options)


def plan(**options: Any) -> Report:
    """How many images, and which? `--from` is `from_`."""
    return call("plan", [], options)


def examine(model: Any, data: Any, /, **options: Any) -> Report:
    """Why does this ONNX file, or this `Model`, decide as it does?"""
    return call("examine", [(None, model), (None, data)], options)


def inspect(data: Any, /, **options: Any) -> Report:
    """How is this dataset read? Its `exit_status` is 3 if the labels or the splits are in doubt."""
    return call("inspect", [(None, data)], options)


def audit(data: Any, /, **options: Any) -> Report:
    """What is wrong with this dataset?"""
    return call("audit", [(None, data)], options)


def trust(predictions: Any, /, **options: Any) -> Report:
    """Can I believe this score?"""
    return call("trust", [(None, predictions)], options)


def replicate(scores: Any, /, **options: Any) -> Report:
    """Did the scores of many models hold on a new test set?"""
    return call("replicate", [(None, scores)], options)


def fix_split(data: Any, /, **options: Any) -> Report:
    """Split again, without leaks, into `out`."""
    return call("fix split", [(None, data)], options)


def fix_balance(data: Any, /, **options: Any) -> Report:
    """Even out the attribute `by`, into `out`."""
    return call("fix balance", [(None, data)], options)


def fix_negatives(data: Any, /, **options: Any) -> Report:
    """Add hard negatives for `class_` from `pool`, into `out`."""
    return call("fix negatives", [(None, data)], options)


def fix_augment(data: Any, /, **options: Any) -> Report:
    """Add variants of the training images, into `out`."""
    return call("fix augment", [(None, data)], options)


def fix_review(data: Any, /, **options: Any) -> Report:
    """Drop and relabel images as `decisions` says, into `out`."""
    return call("fix review", [(None, data)], options)


def datasheet(data: Any, /, **options: Any) -> Report:
    """Document it in `out`."""
    return call("datasheet", [(None, data)], options)


def compare(*data: Any, **options: Any) -> Report:
    """Will this data transfer? One dictionary gives the datasets names."""
    return call("compare", _named(data), options)


def train(*data: Any, **options: Any) -> Report:
    """Train a classifier on these datasets, into `out`. One dictionary gives the datasets names."""
    return call("train", _named(data), options)


def scan(*data: Any, **options: Any) -> Report:
    """Read the images into the cache. One dictionary gives the datasets names."""
    return call("scan", _named(data), options)


def init(folder: str | os.PathLike[str] = ".", /, *, force: bool = False) -> str:
    """Writes a `secondpoll.toml` into the folder, and returns what it found there."""
    return answer(["init", *["--force"] * force, "--", os.fspath(folder)])[1][0]


def signoff(project: str | os.PathLike[str] | None = None, /, **options: Any) -> Report:
    """Writes the document to sign into `out`, or with `verify=True` checks that it still holds."""
    return call("signoff", [] if project is None else [(None, project)], options)


def cache(*, trim: str | int | None = None, cache: str | os.PathLike[str] | None = None) -> str:
    """What the cache holds, after it is trimmed to a size such as "2GB" if one is given."""
    given = {"trim": trim, "cache": cache and os.fspath(cache)}
    flags = [f"--{name}={value}" for name, value in given.items() if value is not None]
    return answer(["cache", *flags])[1][0]


def explain(check: str | None = None) -> str:
    """A check's page of the manual, or the list of checks."""
    return answer(["explain", *filter(None, [check])])[1][0]


def schema() -> dict[str, Any]:
    """The JSON Schema of `Report.to_dict`."""
    document: dict[str, Any] = json.loads(answer(["schema"])[1][0])
    return document
