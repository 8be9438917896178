"""Draws the rows of each case: with a bias, without one, and for repair."""

import math
from dataclasses import dataclass, replace
from random import Random

from .catalogue import BIASES, REPAIRS, Bias
from .conditions import Condition
from .deck import Deck, Row
from .photos import Photos

DATASETS = ("north", "south")
IMAGES, MOST_ANSWERS = 200, 320
SLICE_SHARE, SLICE_ERROR, OTHER_ERROR = 0.25, 0.5, 0.06
TIE, MOST_TRAINED, TESTED = 0.95, 300, 25
NULLS = ("datasets", "labels", "errors", "even")


@dataclass(frozen=True)
class Case:
    name: str
    form: str
    rows: list[Row]
    # A case without bias has neither of these.
    condition: Condition | None = None
    subject: str = ""


def with_errors(rows: list[Row], rate: float, rng: Random) -> list[Row]:
    wrong = set(rng.sample(rows, round(rate * len(rows))))
    return [replace(row, wrong=row in wrong) for row in rows]


def tied_class(deck: Deck, bias: Bias) -> list[Row]:
    count = math.ceil(IMAGES / len(deck.labels))
    first, *others = deck.labels
    rows = deck.mix(first, bias.shares[0], count)
    return rows + [row for label in others for row in deck.mix(label, bias.shares[1], count)]


def tied_dataset(deck: Deck, bias: Bias) -> list[Row]:
    count = math.ceil(IMAGES / len(DATASETS) / len(deck.labels))
    return [
        row
        for dataset, share in zip(DATASETS, bias.shares, strict=True)
        for label in deck.labels
        for row in deck.mix(label, share, count, dataset)
    ]


def tied_errors(deck: Deck, bias: Bias) -> list[Row]:
    """The table is as long as the photos without the condition allow."""
    lacking = [deck.left(label, False) for label in deck.labels]
    # Classes that mean nothing share their folders.
    supply = min(*map(len, lacking), len(set().union(*lacking)) // len(lacking))
    supply = supply if bias.condition.planted else int(supply / (1 - SLICE_SHARE))
    count = min(MOST_ANSWERS // len(deck.labels), supply)
    rows = [row for label in deck.labels for row in deck.mix(label, SLICE_SHARE, count)]
    rng = Random(bias.name)
    inside = with_errors([row for row in rows if row.has], SLICE_ERROR, rng)
    return inside + with_errors([row for row in rows if not row.has], OTHER_ERROR, rng)


def biased(photos: Photos) -> list[Case]:
    cases = []
    for bias in BIASES[photos.half]:
        deck = Deck(photos, bias.condition)
        draw, subject = {
            "class": (tied_class, deck.labels[0]),
            "dataset": (tied_dataset, DATASETS[0]),
            "errors": (tied_errors, "errors"),
        }[bias.form]
        cases.append(Case(bias.name, bias.form, draw(deck, bias), bias.condition, subject))
    return cases


def dealt_again(case: Case, kind: str) -> Case:
    """Real classes differ in ways that have true names, so no such case audits them."""
    name = f"{kind}-from-{case.name}"
    rng = Random(name)
    rows = [replace(row, part="", wrong=False) for row in rng.sample(case.rows, len(case.rows))]
    if kind == "errors":
        rate = SLICE_SHARE * SLICE_ERROR + (1 - SLICE_SHARE) * OTHER_ERROR
        return Case(name, "errors", with_errors(rows, rate, rng))
    if kind == "labels":
        labels = ("alpha", "beta", "gamma")[: rng.randint(2, 3)]
        return Case(name, "class", [replace(row, label=rng.choice(labels)) for row in rows])
    if kind == "even":
        rows.sort(key=lambda row: (row.label, row.has))
    parted = [replace(row, part=DATASETS[place % 2]) for place, row in enumerate(rows)]
    return Case(name, "dataset", parted)


def unbiased(photos: Photos) -> list[Case]:
    """The files of each bias are dealt again in two ways that leave no bias."""
    return [
        dealt_again(case, NULLS[(number + step) % len(NULLS)])
        for number, case in enumerate(biased(photos))
        for step in (0, 1)
    ]


def tied_training(photos: Photos, condition: Condition) -> Case:
    """The classes are equally large, and as large as the scarcest one allows."""
    deck = Deck(photos, condition)
    rows = [row for label in deck.labels for row in deck.mix(label, 0.5, 2 * TESTED, "test")]
    deck.hold_out()
    first = deck.labels[0]
    scarcest = min(len(deck.left(label, label == first)) for label in deck.labels)
    supply = scarcest if condition.planted else int(scarcest / TIE)
    count = min(MOST_TRAINED // len(deck.labels), supply)
    for label in deck.labels:
        rows += deck.mix(label, TIE if label == first else 1 - TIE, count, "train")
    return Case(f"{condition.name}-{first}", "repair", rows, condition)


def repairable(photos: Photos) -> list[Case]:
    return [tied_training(photos, condition) for condition in REPAIRS[photos.half]]
