"""Scores the cases, and prints Markdown tables."""

from collections import defaultdict
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from scipy import stats

from .accepted import ACCEPTED
from .cases import Case
from .program import Program

FIRST = 2
TRAININGS = {
    "plain": ("ungrouped.csv",),
    "by": ("grouped.csv", "--by", "condition"),
    "describe": ("ungrouped.csv", "--describe"),
}


def print_line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells: str) -> None:
    print_line(*cells)
    print_line(*("---" for _ in cells))


def print_shares(heading: str, outcomes: dict[str, list[bool]]) -> None:
    print()
    print_heading("Cases", heading, "Share (95% Wilson interval)")
    for group, hits in sorted(outcomes.items()):
        low, high = stats.binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
        share = f"{mean(hits):.0%} ({100 * low:.0f} to {100 * high:.0f})"
        print_line(group, f"{sum(hits)} of {len(hits)}", share)
    print()


def rows_of(check: dict[str, Any]) -> list[dict[str, Any]]:
    return list(check.get("values", {}).get("rows", []))


def worded(row: dict[str, Any]) -> str:
    """A share may be a plain number or an estimate."""
    shares = (row["share"], row["others_share"])
    own, others = (share["value"] if isinstance(share, dict) else share for share in shares)
    return f"{row['phrase']} ({own:.0%} against {others:.0%})"


def names(cases: list[Case], program: Program, work: Path) -> None:
    outcomes: dict[str, list[bool]] = defaultdict(list)
    print_heading("Bias", "Subject", "First two names", "Right")
    for case in cases:
        assert case.condition
        check = program.describe(case.form, work / case.name)
        rows = [row for row in rows_of(check) if row["subject"] == case.subject][:FIRST]
        right = any(row["phrase"] in ACCEPTED[case.condition.name] for row in rows)
        said = "; ".join(map(worded, rows)) or f"none ({check['status']})"
        print_line(case.name, case.subject, said, "yes" if right else "**no**")
        origin = "planted" if case.condition.planted else "natural"
        for group in ("all", f"origin: {origin}", f"form: {case.form}"):
            outcomes[group].append(right)
    print_shares("Right", outcomes)


def nulls(cases: list[Case], program: Program, work: Path) -> None:
    """The status is printed because a check that did not run gives no name either."""
    outcomes: dict[str, list[bool]] = defaultdict(list)
    print_heading("Case without bias", "Status", "False names")
    for case in cases:
        check = program.describe(case.form, work / case.name)
        rows = rows_of(check)
        said = "; ".join(f"{row['subject']}: {worded(row)}" for row in rows[:FIRST])
        print_line(case.name, check["status"], said)
        for group in ("all", f"form: {case.form}"):
            outcomes[group].append(bool(rows))
    print_shares("With a name", outcomes)


def accuracies(case: Case, predictions: dict[str, str]) -> tuple[float, float]:
    """Returns the worst and the mean accuracy of the true groups, in percent."""
    groups: dict[tuple[str, bool], list[bool]] = defaultdict(list)
    for row in case.rows:
        if row.part == "test":
            groups[row.label, row.has].append(predictions[row.picture.name] == row.label)
    each = [100 * mean(hits) for hits in groups.values()]
    return min(each), mean(each)


def repair(cases: list[Case], program: Program, work: Path) -> None:
    worst: dict[str, list[float]] = defaultdict(list)
    overall: dict[str, list[float]] = defaultdict(list)
    print_heading("Worst-group (mean) accuracy", "No repair", "`--by`", "`--describe`")
    for case in cases:
        folder = work / case.name
        for way, (table, *options) in TRAININGS.items():
            low, middle = accuracies(case, program.train(folder / table, folder / way, *options))
            worst[way].append(low)
            overall[way].append(middle)
        print_line(case.name, *(f"{worst[w][-1]:.1f} ({overall[w][-1]:.1f})" for w in TRAININGS))
    print_line("mean", *(f"{mean(worst[w]):.1f} ({mean(overall[w]):.1f})" for w in TRAININGS))
    gaps = [true - named for true, named in zip(worst["by"], worst["describe"], strict=True)]
    gap, interval = mean(gaps), ""
    if len(gaps) > 1:
        margin = stats.t.ppf(0.975, len(gaps) - 1) * stdev(gaps) / len(gaps) ** 0.5
        interval = f" (95% t interval over the cases: {gap - margin:.1f} to {gap + margin:.1f})"
    print(f"\nIn the worst group, `--by` leads `--describe` by {gap:.1f} points{interval}.\n")
