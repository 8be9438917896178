"""Writes the reference values that the Rust tests compare with: `python tests/make_fixtures.py`."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from skimage.feature import hog
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

CRATES = Path(__file__).parent.parent / "crates"


def probe_case(classes: int, rows: int, columns: int) -> dict[str, Any]:
    """Overlapping classes on uneven scales, so that scaling and the penalty both matter."""
    random = np.random.default_rng(classes)
    labels = np.arange(rows + 20) % classes
    centres = random.normal(size=(classes, columns)) * 2 / np.sqrt(columns)
    noise = random.normal(size=(len(labels), columns))
    x = np.round((centres[labels] + noise) * random.uniform(1, 20, columns) + 30).astype(int)
    train, test = x[:rows], x[rows:]
    models = {
        "logistic": LogisticRegression(C=0.5, tol=1e-10, max_iter=10_000),
        "linear_svm": LinearSVC(C=0.5, tol=1e-10, max_iter=1_000_000),
        "kernel_svm": SVC(C=0.5, tol=1e-8),
    }
    case = {"train": train.tolist(), "labels": labels[:rows].tolist(), "test": test.tolist()}
    for name, model in models.items():
        fitted = make_pipeline(StandardScaler(), model).fit(train, labels[:rows])
        case[name] = np.round(fitted.decision_function(test), 5).tolist()
    case["nearest"] = KNeighborsClassifier(1).fit(train, labels[:rows]).predict(test).tolist()
    return case


def hog_case(height: int, width: int, cell: int) -> dict[str, Any]:
    """Noise with a flat patch, whose edges lie exactly along the axes."""
    pixels = np.random.default_rng(cell).integers(0, 256, (height, width))
    pixels[: 2 * cell + 2, : 2 * cell + 2] = 200
    values = hog(pixels / 255, pixels_per_cell=(cell, cell), cells_per_block=(2, 2))
    return {"pixels": pixels.tolist(), "cell": cell, "hog": np.round(values, 6).tolist()}


def write(path: Path, tool: str, cases: list[dict[str, Any]]) -> None:
    fixture = {"tool": f"{tool} {version(tool)}", "cases": cases}
    path.write_text(json.dumps(fixture, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    write(
        CRATES / "learn/tests/scikit-learn.json",
        "scikit-learn",
        [probe_case(2, 80, 5), probe_case(4, 120, 8), probe_case(3, 24, 140)],
    )
    write(
        CRATES / "vision/tests/vision/scikit-image.json",
        "scikit-image",
        [hog_case(16, 20, 4), hog_case(27, 35, 8)],
    )
