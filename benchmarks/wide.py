"""Times every command, from the command line and from Python, on an input and on ten times it."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import HERE, PROGRAM, Cost, measure
from wide_cases import Case, cases

SCALES = (1, 10)
# A run that fails its target, or has too little evidence for it, has done all its work.
VERDICTS = {0, 1, 3}
Command = list[str | Path]


def on_command_line(program: Path, case: Case) -> Command:
    command: Command = [program, *case.command.split(), *case.inputs]
    for name, value in case.options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        command.append(flag if value is True else f"{flag}={value}")
    return command


def from_python(case: Case) -> Command:
    call = f"secondpoll.{case.command.replace(' ', '_')}(*{case.inputs}, **{case.options})"
    return [sys.executable, "-c", f"import secondpoll; {call}"]


def cold(root: Path, case: Case, command: Callable[[Case], Command], exits: set[int]) -> Cost:
    """Runs it without the cache and the outputs of any earlier case."""
    os.chdir(root)
    for folder in ("cache", "out"):
        shutil.rmtree(folder, ignore_errors=True)
    Path("out.csv").unlink(missing_ok=True)
    if case.after:
        measure(*command(case.after), exits=exits)
    return measure(*command(case), exits=exits)


def row(program: Path, roots: list[Path], pair: list[Case]) -> str:
    def both(command: Callable[[Case], Command], exits: set[int]) -> list[Cost]:
        return [cold(root, case, command, exits) for root, case in zip(roots, pair, strict=True)]

    def cells(costs: list[Cost]) -> list[str]:
        return [f"{cost.wall:.2f} / {cost.seconds:.2f} / {cost.megabytes:.0f}" for cost in costs]

    case, (small, large) = pair[0], both(lambda case: on_command_line(program, case), VERDICTS)
    growth = f"{large.seconds / small.seconds:.1f}"
    python = ["", ""] if case.command == "completions" else cells(both(from_python, {0}))
    return " | ".join([f"`{case.command}`", case.work, *cells([small, large]), growth, *python])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of 2,500 or more SOURCE/CLASS/PHOTO")
    parser.add_argument("--program", type=Path, default=PROGRAM)
    parser.add_argument("--only", nargs="+", default=[""], help="such as fix or 'trust boxes'")
    parser.add_argument("--work", type=Path, help="keep the inputs in this folder, and reuse them")
    arguments = parser.parse_args()
    program = arguments.program.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        roots = [(arguments.work or Path(scratch)).resolve() / str(scale) for scale in SCALES]
        for root, scale in zip(roots, SCALES, strict=True):
            if not root.exists():
                root.mkdir(parents=True)
                measure(sys.executable, HERE / "wide_inputs.py", root, arguments.photos, str(scale))
        print("| Command | On | Small | Large | Growth | Python, small | Python, large |")
        print("| --- | --- | --: | --: | --: | --: | --: |")
        for small, large in zip(*map(cases, roots, SCALES), strict=True):
            if f"{small.command} {small.work}".startswith(tuple(arguments.only)):
                print(f"| {row(program, roots, [small, large])} |", flush=True)


if __name__ == "__main__":
    main()
