"""Measures `--describe` on one half of the photos. Other options are passed on to secondpoll."""

import argparse
import re
import sys
from pathlib import Path

from . import cases, layout, measures
from .photos import HALVES, Photos
from .program import Program

MEASURES = {
    "names": (cases.biased, measures.names),
    "nulls": (cases.unbiased, measures.nulls),
    "repair": (cases.repairable, measures.repair),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="concepts", description=__doc__, allow_abbrev=False)
    parser.add_argument("photos", type=Path, help="the folder that sources.py describes")
    parser.add_argument("--half", choices=HALVES, required=True)
    parser.add_argument("--program", type=Path, help="without it, the cases are only laid out")
    parser.add_argument("--cache", type=Path, help="for secondpoll")
    parser.add_argument("--work", type=Path, required=True, help="for the cases and their reports")
    parser.add_argument("--only", type=re.compile, default="", help="a pattern of cases' names")
    parser.add_argument("--measure", choices=MEASURES, help="the default is all three")
    arguments, options = parser.parse_known_args()
    if arguments.cache:
        options += ["--cache", str(arguments.cache)]
    work = arguments.work.resolve() / arguments.half
    photos = Photos(arguments.photos, arguments.half, work / "files")
    for name in [arguments.measure] if arguments.measure else MEASURES:
        draw, measure = MEASURES[name]
        chosen = [case for case in draw(photos) if arguments.only.search(case.name)]
        for case in chosen:
            layout.write(case, photos, work / name / case.name)
        files = {row.picture for case in chosen for row in case.rows}
        print(f"{name}: {len(chosen)} cases of {len(files)} files", file=sys.stderr)
        if chosen and arguments.program:
            measure(chosen, Program(arguments.program.resolve(), options), work / name)


if __name__ == "__main__":
    main()
