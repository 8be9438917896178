"""Writes a case as the folders or tables that secondpoll reads."""

import csv
import shutil
from collections.abc import Iterable
from pathlib import Path
from random import Random

from .cases import Case
from .deck import Row
from .photos import Photos


def place(case: Case, row: Row) -> str:
    folder = {"class": f"data/{row.label}", "dataset": f"{row.part}/{row.label}"}
    return f"{folder.get(case.form, 'images')}/{row.picture.name}"


def write_table(file: Path, heading: str, lines: Iterable[list[str]]) -> None:
    """The lines are sorted by file, so that their order tells nothing."""
    with file.open("w", newline="") as table:
        csv.writer(table).writerows([heading.split(","), *sorted(lines)])


def answer(row: Row, labels: set[str]) -> str:
    others = sorted(labels - {row.label})
    return Random(row.picture.name).choice(others) if row.wrong else row.label


def write(case: Case, photos: Photos, folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    for row in case.rows:
        link = folder / place(case, row)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.hardlink_to(photos.file(row.picture))
    if case.form == "errors":
        labels = {row.label for row in case.rows}
        lines = [[place(case, row), row.label, answer(row, labels)] for row in case.rows]
        write_table(folder / "answers.csv", "file,label,prediction", lines)
    if case.form == "repair":
        lines = [
            [place(case, row), row.label, row.part, "with" if row.has else "without"]
            for row in case.rows
        ]
        write_table(folder / "grouped.csv", "file,label,split,condition", lines)
        write_table(folder / "ungrouped.csv", "file,label,split", (line[:3] for line in lines))
