"""A detector's or a segmenter's outputs, as the rows of floats that the core reads."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
ARRAYS_FOLLOW = np.finfo(np.float32).min
MOST_DETECTIONS = 300


def floats(values: Any) -> Floats:
    tensor = values.detach().cpu().float() if hasattr(values, "detach") else values
    return np.asarray(tensor, np.float32)


def detections(found: Mapping[str, Any]) -> Floats:
    """Torchvision's `boxes`, `scores` and `labels`, as rows of one length for every image."""
    columns = [
        floats(found["boxes"]).reshape(-1, 4),
        floats(found["scores"]),
        floats(found["labels"]),
    ]
    rows = np.column_stack(columns)
    rows = rows[np.argsort(-rows[:, 4], kind="stable")[:MOST_DETECTIONS]]
    return np.pad(rows, [(0, MOST_DETECTIONS - len(rows)), (0, 0)])


def arrays(output: Any) -> list[Floats]:
    """Each with the batch as its first axis."""
    if isinstance(output, Mapping):
        return [floats(output[key]) for key in ("logits", "pred_boxes", "out") if key in output]
    if isinstance(output, list | tuple) and output and isinstance(output[0], Mapping):
        return [np.stack([detections(found) for found in output])]
    if isinstance(output, tuple) and np.ndim(floats(output[0])) > 2:
        return [floats(part) for part in output if hasattr(part, "shape")]
    return [floats(output)]


def is_dense(parts: list[Floats]) -> bool:
    """Class scores may come with axes of length 1, and with no others."""
    return sum(side > 1 for side in parts[0].shape[1:]) > 1 or len(parts) > 1


def packed(parts: list[Floats]) -> Floats:
    images = len(parts[0])
    columns: list[Any] = [np.full((images, 1), ARRAYS_FOLLOW)]
    for part in parts:
        columns += [
            np.tile([part.ndim - 1, *part.shape[1:]], (images, 1)),
            part.reshape(images, -1),
        ]
    return np.concatenate(columns, axis=1, dtype=np.float32)
