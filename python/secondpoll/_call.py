"""From a function's arguments to the command line's, and back to a report."""

import hashlib
import json
import keyword
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _runtime
from ._errors import InputError, UsageError
from ._inputs import as_file, plain
from ._outputs import arrays, is_dense, packed
from ._report import Report

Model = Callable[[NDArray[np.float32]], Any]
"""From N x 3 x H x W, RGB in 0-1, to features, class scores, detections or masks."""

WITH_COMMAS = {"mean", "std", "shares", "sizes"}
WITH_NAMES = {"to", "expect", "disagreement"}
Subset = tuple[tuple[int, int] | None, list[int] | None]
"""A part to scan with the number of all, or the keys of the images to judge, or else neither."""
# A command that a message suggests keeps its flags.
FLAG = re.compile(r"`secondpoll [^`]*`|(?<![\w/.-])--([a-z][a-z-]*)(?![\w/]|\.\w)")


def instructions(code: Any) -> Any:
    """What a piece of code does, without the file and the lines that it stands in."""
    if isinstance(code, CodeType):
        return code.co_code, code.co_names, [instructions(part) for part in code.co_consts]
    # The order of a set differs between processes.
    return sorted(map(repr, code)) if isinstance(code, frozenset) else code


def code_digest(model: Any) -> str:
    """It tells apart functions that agree on the core's trial images and differ on others."""
    model = getattr(model, "func", model)
    parts = [model, getattr(model, "forward", None), type(model).__call__]
    codes = [instructions(getattr(part, "__code__", None)) for part in parts]
    return hashlib.sha256(repr(codes).encode()).hexdigest()


def height_and_width(size: Any) -> tuple[int, int]:
    """From one side, from (height, width), or from the command line's WIDTHxHEIGHT."""
    try:
        sides = size.lower().split("x")[::-1] if isinstance(size, str) else np.ravel(size).tolist()
        height, width = map(int, sides * 2 if len(sides) == 1 else sides)
    except (TypeError, ValueError):
        raise UsageError(f"a size is one side or (height, width), not {size!r}") from None
    return height, width


class Bridge:
    """Calls the user's model with bytes from the core, and keeps what it raises."""

    def __init__(self, model: Model, size: Any, gives_scores: bool) -> None:
        self.model, self.gives_scores = model, gives_scores
        self.height, self.width = height_and_width(size)
        self.name = getattr(model, "__name__", type(model).__name__)
        self.code = code_digest(model)
        self.error: BaseException | None = None

    def __call__(self, pixels: bytes) -> bytes:
        # The run will end with this error, so the images of a failed batch are not tried alone.
        if self.error:
            raise InputError("stopped")
        try:
            images = np.frombuffer(bytearray(pixels), np.float32).reshape(
                -1, 3, self.height, self.width
            )
            parts = arrays(self.model(images))
            if not parts:
                raise InputError(f"{self.name} returned no `logits`, `out` or `boxes`")
            rows = parts[0]
            if rows.shape[:1] != images.shape[:1]:
                raise InputError(
                    f"{self.name} returned the shape {rows.shape} for {len(images)} images"
                )
        except BaseException as error:
            self.error = error
            raise
        if self.gives_scores and is_dense(parts):
            return packed(parts).tobytes()
        rows = rows.reshape(len(images), -1)
        if self.gives_scores and rows.shape[1] == 1:
            raise InputError(f"{self.name} must return a score for each class, not one number")
        if self.gives_scores and rows.min() >= 0 and np.allclose(rows.sum(1), 1, atol=1e-3):
            rows = np.log(np.maximum(rows, np.float32(1e-30)))
        return rows.tobytes()


def is_simple(value: Any) -> bool:
    return isinstance(value, str | int | float | np.generic | os.PathLike)


def spell(value: Any, stem: Path) -> str:
    if isinstance(value, Report):
        value.save(file := stem.with_suffix(".json"))
        return str(file)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return str(value if is_simple(value) else as_file(value, stem))


def flags(name: str, value: Any, scratch: Path) -> Iterator[str]:
    flag = "--" + name.rstrip("_").replace("_", "-")
    if value is None or isinstance(value, bool):
        yield from [flag] if value else []
    elif name == "classes" and not is_simple(value):
        (file := scratch / "classes.json").write_text(json.dumps(plain(value)))
        yield f"{flag}={file}"
    elif name in WITH_COMMAS and not is_simple(value):
        yield f"{flag}={','.join(map(str, value))}"
    elif name == "size":
        height, width = height_and_width(value)
        yield f"{flag}={width}x{height}"
    elif name in WITH_NAMES and isinstance(value, Mapping):
        yield from (f"{flag}={key}={number}" for key, number in value.items())
    elif name == "require" and isinstance(value, Mapping):
        raise UsageError('require takes a list, such as ["sensitivity>=90%", "error<=5%"]')
    else:
        is_several = isinstance(value, list | tuple) and (
            name == "embeddings" or all(map(is_simple, value))
        )
        for number, item in enumerate(value if is_several else [value]):
            yield f"{flag}={spell(item, scratch / f'{name}-{number}'.removesuffix('-0'))}"


def with_keywords(message: str) -> str:
    def spelt(flag: re.Match[str]) -> str:
        if not flag[1]:
            return flag[0]
        name = flag[1].replace("-", "_")
        return f"`{name}{'_' * keyword.iskeyword(name)}`"

    return FLAG.sub(spelt, message).replace("``", "`")


def answer(
    arguments: list[str], bridge: Bridge | None = None, batch: int = 1, subset: Subset | None = None
) -> tuple[int, list[str]]:
    model = None
    if bridge:
        model = (bridge.name, bridge.code, (bridge.width, bridge.height), batch, bridge)
    _runtime.prepare(arguments)
    kind, status, texts = _core.run(arguments, model, subset)
    if bridge and bridge.error:
        raise bridge.error
    if kind == "usage":
        cause = texts[0].removeprefix("error: ").split("\nUsage:")[0].split("\nFor more")[0]
        raise UsageError(with_keywords(cause.strip()).replace("`", ""))
    if kind == "failure":
        raise InputError(with_keywords(texts[0]))
    return status, texts


def call(command: str, inputs: Sequence[tuple[str | None, Any]], options: dict[str, Any]) -> Report:
    """`inputs` are the positional arguments, each perhaps with a name."""
    status, texts = run(command, inputs, options)
    return Report(status, *texts)


def run(
    command: str,
    inputs: Sequence[tuple[str | None, Any]],
    options: dict[str, Any],
    subset: Subset | None = None,
) -> tuple[int, list[str]]:
    size, batch, bridge = options.pop("image_size", 224), options.pop("batch_size", 32), None
    size = size if options.get("size") is None else options["size"]
    if command == "examine" and callable(inputs[0][1]):
        bridge = Bridge(inputs[0][1], size, gives_scores=True)
        inputs = [(None, bridge.name), *inputs[1:]]
    elif callable(options.get("features")):
        bridge = Bridge(options.pop("features"), size, gives_scores=False)
    if bridge and min(bridge.width, bridge.height, batch) < 1:
        raise UsageError("image_size and batch_size must be above zero")
    with tempfile.TemporaryDirectory() as folder:
        scratch, arguments = Path(folder), command.split()
        arguments += [
            flag for name, value in options.items() for flag in flags(name, value, scratch)
        ]
        for number, (name, value) in enumerate(inputs):
            path = spell(value, scratch / (f"data-{number + 1}" if len(inputs) > 1 else "data"))
            arguments += [*["--"] * (number == 0), f"{name}={path}" if name else path]
        # The files that stood for objects in memory are about to go, so only their names are told.
        passing = f"{scratch}{os.sep}"
        try:
            status, texts = answer(arguments, bridge, batch, subset)
        except InputError as error:
            error.args = (str(error).replace(passing, ""),)
            raise
    return status, [text.replace(passing, "") for text in texts]
