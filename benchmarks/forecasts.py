"""The second opinion's forecasts beside the true error, over the shifts of one half."""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd
from measure import PROGRAM, measure
from shifts import Shift, error, shifts


def write(shift: Shift, work: Path) -> list[str | Path]:
    """Writes test.csv and field.csv. Gives the options that all commands share."""
    shift.test.to_csv(work / "test.csv", index=False)
    shift.field.drop(columns="label").to_csv(work / "field.csv", index=False)
    return ["--cache", work.with_name(f"{work.name}-cache"), "--json", "-"]


def judged(shift: Shift, work: Path, with_training: bool) -> dict[str, Any]:
    options = [*write(shift, work), "--only", "field", "--field", work / "field.csv"]
    if with_training and shift.training is not None:
        shift.training.to_csv(work / "train.csv", index=False)
        options += ["--train", work / "train.csv"]
    report = json.loads(measure(PROGRAM, "trust", work / "test.csv", *options).output)
    check, truth, tested = report["checks"]["field"], error(shift.field), error(shift.test)
    interval = check["values"].get("error") or check["values"]["bounds"]
    is_higher = any(finding["id"] == "field/higher" for finding in check["findings"])
    is_harder = truth > 1.1 * tested
    return {
        "Forecast given": "value" in interval,
        "Interval covers": interval["low"] <= truth <= interval["high"],
        "Mean width": interval["high"] - interval["low"],
        "Mean miss": abs(interval["value"] - truth) if "value" in interval else None,
        "The test score's miss": abs(tested - truth),
        "`higher` where no harder": None if is_harder else is_higher,
        "`higher` where 5 points harder": is_higher if truth > tested + 0.05 else None,
    }


def main(reference: Path, work: Path, half: str = "published") -> None:
    work.mkdir(parents=True, exist_ok=True)
    all_shifts = list(shifts(reference / "data", work, half))
    tables = [
        pd.DataFrame(judged(shift, work, with_training) for shift in all_shifts).astype(float)
        for with_training in (False, True)
    ]
    print("| | Shifts | Test set alone | With `--train` |\n| --- | --: | --: | --: |")
    for name in tables[0]:
        means = " | ".join(f"{table[name].mean():.1%}" for table in tables)
        print(f"| {name} | {tables[0][name].count()} | {means} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
