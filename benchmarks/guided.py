"""What a label that `plan --test` chose is worth in random ones, beside ssepy's."""

import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from forecasts import write
from measure import PROGRAM, measure
from scipy.stats import beta, binom
from shifts import Shift, error, shifts
from sklearn.cluster import KMeans
from ssepy import ModelPerformanceEvaluator

LABELS, DRAWS, SMALLEST_FIELD = 100, 12, 200
Intervals = Iterator[tuple[float, float]]


def random_width(labels: int, rate: float) -> float:
    """The mean width of Clopper and Pearson's interval."""
    errors = np.arange(labels + 1)
    low = np.nan_to_num(beta.ppf(0.025, errors, labels - errors + 1))
    high = np.nan_to_num(beta.ppf(0.975, errors + 1, labels - errors), nan=1)
    return float(binom.pmf(errors, labels, rate) @ (high - low))


def judged(intervals: Intervals, rate: float) -> tuple[float, float]:
    """The random labels that give as narrow an interval for each guided one, and the coverage."""
    low, high = np.array(list(intervals)).T
    sizes = np.geomspace(20, 5000, 60).astype(int)
    widths = [-random_width(size, rate) for size in sizes]
    worth = np.interp(-np.mean(high - low), widths, sizes) / LABELS
    return float(worth), float(np.mean((low <= rate) & (rate <= high)))


def ours(shift: Shift, work: Path) -> Intervals:
    options, plan = write(shift, work), work / "to-label.csv"
    tables: list[str | Path] = ["--from", work / "field.csv", "--test", work / "test.csv"]
    for seed in range(DRAWS):
        design = ["--count", str(LABELS), "--seed", str(seed), "--force"]
        measure(PROGRAM, "plan", *tables, *design, "--out", plan, *options)
        drawn = pd.read_csv(plan)
        drawn["label"] = drawn.file.map(shift.field.set_index("file").label)
        drawn.to_csv(plan, index=False)
        report = json.loads(measure(PROGRAM, "trust", plan, "--only", "score", *options).output)
        interval = report["checks"]["score"]["values"]["error"]
        yield interval["low"], interval["high"]


def theirs(shift: Shift) -> Intervals:
    """k-means strata of the model's confidence, Neyman's allocation and a normal interval."""
    risks = 1 - shift.field.confidence.to_numpy()
    is_wrong = (shift.field.label != shift.field.prediction).to_numpy(float)
    for seed in range(DRAWS):
        random.seed(seed)
        np.random.seed(seed)
        evaluator = ModelPerformanceEvaluator(risks, LABELS)
        evaluator.stratify_data(KMeans(5, random_state=seed), X=risks)
        evaluator.allocate_budget("neyman")
        value, variance = evaluator.compute_estimate(is_wrong[evaluator.sample("ssrs")])
        margin = 1.96 * np.sqrt(variance).item()
        yield max(0, value.item() - margin), min(1, value.item() + margin)


def main(reference: Path, work: Path, half: str = "published") -> None:
    work.mkdir(parents=True, exist_ok=True)
    rows: dict[str, list[tuple[float, float]]] = {}
    for shift in shifts(reference / "data", work, half):
        if len(shift.field) < SMALLEST_FIELD:
            continue
        own = judged(ours(shift, work), error(shift.field))
        rows.setdefault("`plan --test`", []).append(own)
        if "confidence" in shift.field:
            rows.setdefault("The same, where the model gives its confidence", []).append(own)
            rows.setdefault("ssepy, there", []).append(judged(theirs(shift), error(shift.field)))
    print("| | Shifts | Median worth | Least worth | Coverage |\n| --- | --: | --: | --: | --: |")
    for name, results in rows.items():
        worth, covers = np.array(results).T
        figures = f"{np.median(worth):.2f} | {worth.min():.2f} | {covers.mean():.1%}"
        print(f"| {name} | {len(results)} | {figures} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
