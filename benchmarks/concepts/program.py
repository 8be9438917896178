"""Runs secondpoll on a case that has been laid out."""

import csv
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .cases import DATASETS


@dataclass(frozen=True)
class Program:
    path: Path
    options: list[str]

    def run(self, *arguments: str | Path) -> None:
        command = [str(word) for word in (self.path, *arguments, *self.options)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{' '.join(command)} ended with status {done.returncode}: {done.stderr}")

    def describe(self, form: str, folder: Path) -> dict[str, Any]:
        """Returns the `concepts` check, and leaves the whole report in the case's folder."""
        command, *inputs = {
            "class": ("audit", "data"),
            "dataset": ("compare", *DATASETS),
            "errors": ("trust", "answers.csv"),
        }[form]
        report, paths = folder / "report.json", [folder / name for name in inputs]
        self.run(command, *paths, "--describe", "--only", "concepts", "--json", report)
        check: dict[str, Any] = json.loads(report.read_text())["checks"]["concepts"]
        return check

    def train(self, table: Path, out: Path, *options: str) -> dict[str, str]:
        """Returns the predicted class for each file name."""
        self.run("train", table, "--out", out, *options)
        # Each model holds the whole backbone, so a run would leave gigabytes behind.
        (out / "model.onnx").unlink(missing_ok=True)
        with (out / "predictions.csv").open(newline="") as file:
            return {Path(row["file"]).name: row["prediction"] for row in csv.DictReader(file)}
