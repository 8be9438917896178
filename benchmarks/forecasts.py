"""The second opinion's forecasts beside the true error, over the shifts of one half."""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd
from measure import PROGRAM, measure
from shifts import Shift, error, shifts
from shortcuts import shortcuts


def write(shift: Shift, work: Path) -> list[str | Path]:
    """Writes test.csv and field.csv. Gives the options that all commands share."""
    shift.test.to_csv(work / "test.csv", index=False)
    shift.field.drop(columns="label").to_csv(work / "field.csv", index=False)
    return ["--cache", work.with_name(f"{work.name}-cache"), "--json", "-"]


def covers(span: dict[str, float], truth: float) -> bool:
    return span["low"] <= truth <= span["high"]


def judged(shift: Shift, work: Path, with_training: bool) -> dict[str, Any]:
    options = [*write(shift, work), "--only", "field", "--field", work / "field.csv"]
    if with_training and shift.training is not None:
        shift.training.to_csv(work / "train.csv", index=False)
        options += ["--train", work / "train.csv"]
    report = json.loads(measure(PROGRAM, "trust", work / "test.csv", *options).output)
    check, truth, tested = report["checks"]["field"], error(shift.field), error(shift.test)
    span = check["values"].get("error") or check["values"]["bounds"]
    is_higher = any(finding["id"] == "field/higher" for finding in check["findings"])
    is_harder, is_much_harder = truth > 1.1 * tested, truth > tested + 0.05
    is_told_apart = "difference" in check["values"]
    return {
        "Point given": "value" in span,
        "Covered": covers(span, truth),
        "Mean width": span["high"] - span["low"],
        "Mean miss": abs(span["value"] - truth) if "value" in span else None,
        "Test score's miss": abs(tested - truth),
        "`higher` if no harder": None if is_harder else is_higher,
        "`higher` if 5 points harder": is_higher if is_much_harder else None,
        "Told apart if one source": is_told_apart if shift.is_one_source else None,
        "Told apart if 5 points harder": is_told_apart if is_much_harder else None,
    }


def print_summary(results: pd.DataFrame, by: str) -> None:
    """Prints a Markdown table with counts of what is true or false, and means in points."""

    def summary(column: "pd.Series[Any]") -> str:
        known = column.dropna().infer_objects()
        if known.empty:
            return "-"
        is_count = known.dtype == bool
        return f"{known.sum()} of {len(known)}" if is_count else f"{100 * known.mean():.1f}"

    names = results.columns.drop(by)
    print(f"| {by} | {' | '.join(names)} |\n| --- |{' --: |' * len(names)}")
    for group, rows in results.groupby(by, sort=False):
        print(f"| {group} | {' | '.join(summary(rows[name]) for name in names)} |")


def main(reference: Path, work: Path, half: str = "published") -> None:
    work.mkdir(parents=True, exist_ok=True)
    ordinary = list(shifts(reference / "data", work, half))
    kinds = [
        ("Ordinary", ordinary, False),
        ("Ordinary, with `--train`", ordinary, True),
        ("Shortcuts", list(shortcuts(reference / "data", work, half)), False),
    ]
    rows = [
        {"Shifts": kind, **judged(shift, work, with_training)}
        for kind, of_kind, with_training in kinds
        for shift in of_kind
    ]
    print_summary(pd.DataFrame(rows), "Shifts")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
