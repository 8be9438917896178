"""Derives countries.tsv, persons.tsv and offensive.tsv; README.md names the sources.

Usage: derive.py NATURAL_EARTH_FOLDER WORDNET_FOLDER WORD_LIST.json   (needs pyshp and shapely)
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import shapefile
import shapely

HERE = Path(__file__).parent
NAMES = ["NAME", "NAME_LONG", "ADMIN", "FORMAL_EN", "NAME_CIAWF", "NAME_SORT", "ISO_A3_EH"]
NAMES += [f"NAME_{language}" for language in ("EN", "DE", "ES", "FR", "IT", "NL", "PT")]
# Common spellings, and territories that Natural Earth counts with their state.
FURTHER = {
    "AE": ["UAE"],
    "AU": ["CC", "CX"],
    "BO": ["Bolivia, Plurinational State of"],
    "CD": ["DRC", "DR Congo", "Congo, The Democratic Republic of the"],
    "CV": ["Cape Verde"],
    "FR": ["GF", "GP", "MQ", "RE", "YT", "French Guiana", "Guadeloupe", "Martinique", "Réunion"],
    "GB": ["UK", "Great Britain", "England", "Scotland", "Wales", "Northern Ireland"],
    "IR": ["Iran, Islamic Republic of"],
    "KR": ["Korea, Republic of"],
    "MK": ["Macedonia"],
    "MM": ["Burma"],
    "NL": ["BQ", "Holland"],
    "NO": ["BV", "SJ"],
    "NZ": ["TK"],
    "SZ": ["Swaziland"],
    "TR": ["Türkiye"],
    "TZ": ["Tanzania, United Republic of"],
    "VE": ["Venezuela, Bolivarian Republic of"],
}
PERSON = "00007846"
# The usage domains of ethnic slurs, disparagement and obscenity.
SLURS, OBSCENITY = {"06718862", "06717170"}, "07124340"
# The lexicographer's files of animals, artefacts, body parts, food, natural objects and plants.
THINGS = {"05", "06", "08", "13", "17", "20"}


def save(name: str, rows: Iterable[Iterable[object]]) -> None:
    (HERE / name).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


def outline(shape: shapely.Geometry) -> str:
    """An SVG path in half degrees from the date line and the North Pole."""
    rings = [part.exterior.coords for part in shapely.get_parts(shape.simplify(0.4))]
    points = [[f"{2 * x + 360:.0f} {180 - 2 * y:.0f}" for x, y in ring[:-1]] for ring in rings]
    return "".join(f"M{' '.join(ring)}Z" for ring in points)


def countries(folder: Path) -> None:
    outlines: dict[str, str] = defaultdict(str)
    for own in shapefile.Reader(folder / "ne_110m_admin_0_countries").shapeRecords():
        outlines[own.record["ISO_A2_EH"].strip("\0 ")] += outline(shapely.geometry.shape(own.shape))
    rows = {}
    records = shapefile.Reader(folder / "ne_10m_admin_0_countries").records()
    for record in sorted(records, key=lambda own: own["POP_EST"]):
        own = {key: str(value).strip("\0 ") for key, value in record.as_dict().items()}
        code, income = own["ISO_A2_EH"], own["INCOME_GRP"][3:].split(":")[0].lower()
        number = own["ISO_N3_EH"]
        names = sorted(
            {*(own[key] for key in NAMES), number, number.lstrip("0"), *FURTHER.get(code, [])}
            - {"", "-99"}
        )
        facts = [int(record["POP_EST"]), own["REGION_WB"], income, "|".join(names), outlines[code]]
        rows[code] = [code, own["NAME_EN"], *facts]
    save("countries.tsv", (row for code, row in sorted(rows.items()) if code != "-99"))


def words(folder: Path, listed: set[str]) -> None:
    files, pointers = {}, {}
    for line in (folder / "data.noun").read_text().splitlines():
        if not line.startswith(" "):
            fields = line.split(" | ")[0].split()
            rest = fields[5 + 2 * int(fields[3], 16) :]
            files[fields[0]], pointers[fields[0]] = (
                fields[1],
                list(zip(rest[::4], rest[1::4], rest[3::4], strict=True)),
            )
    senses = {}
    for line in (folder / "index.noun").read_text().splitlines():
        if not line.startswith(" "):
            fields = line.split()
            senses[fields[0].replace("_", " ").replace("-", " ")] = fields[-int(fields[2]) :]

    def domains(synset: str) -> set[str]:
        """Only those that hold for all its words."""
        return {to for kind, to, word in pointers[synset] if kind == ";u" and word == "0000"}

    def is_thing(synset: str) -> bool:
        return files[synset] in THINGS and not domains(synset) & {*SLURS, OBSCENITY}

    people, fresh = set(), {PERSON}
    while fresh:
        people |= fresh
        fresh = {to for own in fresh for kind, to, _ in pointers[own] if kind == "~"} - people
    lemmas = defaultdict(list)
    for lemma, own in senses.items():
        if own[0] in people and not any(map(is_thing, own)):
            lemmas[own[0]].append(lemma)
    save("persons.tsv", ([f"n{own}", *lemmas[own]] for own in sorted(people)))

    slurs = {w for w, own in senses.items() if own[0] in people and domains(own[0]) & SLURS}
    kinds = {
        word: "ambiguous"
        if any(map(is_thing, senses.get(word, [])))
        else "slur"
        if word in slurs
        else "offensive"
        for word in listed | slurs
    }
    for lemma, own in senses.items():
        if lemma not in kinds and is_thing(own[0]) and any(w in kinds for w in lemma.split()):
            kinds[lemma] = "innocent"
    kinds |= {f"n{own}": "slur" for own in people if domains(own) & SLURS}
    save("offensive.tsv", sorted(kinds.items()))


if __name__ == "__main__":
    countries(Path(sys.argv[1]))
    listed = json.loads(Path(sys.argv[3]).read_text())
    words(Path(sys.argv[2]), {word.replace("-", " ") for word in listed if word.isascii()})
