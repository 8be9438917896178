"""Deals the photos of one case, so that none is dealt twice."""

import sys
from dataclasses import dataclass
from pathlib import Path

from .conditions import Condition
from .photos import Photos, Picture, digest


@dataclass(frozen=True)
class Row:
    picture: Picture
    label: str
    has: bool
    # This is the row's dataset or split, where the case has those.
    part: str = ""
    wrong: bool = False


class Deck:
    def __init__(self, photos: Photos, condition: Condition) -> None:
        self.photos, self.condition = photos, condition
        self.labels = list(condition.having)
        self.dealt: set[Path] = set()
        self.held_out: set[str] = set()

    def left(self, label: str, has: bool) -> list[Path]:
        """Cases meet the photos in one order and so share files, but each edit has its own."""
        folders = (self.condition.having if has else self.condition.lacking)[label]
        salt = self.condition.name if self.condition.planted else "natural"
        photos = [photo for folder in folders for photo in self.photos.within(folder)]
        free = [p for p in photos if p not in self.dealt and p.stem not in self.held_out]
        return sorted(free, key=lambda photo: digest(f"{salt} {photo.stem}"))

    def deal(self, label: str, has: bool, count: int, part: str = "") -> list[Row]:
        photos = self.left(label, has)[:count]
        if len(photos) < count:
            sys.exit(f"{self.condition.name} needs {count} photos of {label}, of {len(photos)}")
        self.dealt.update(photos)
        edit = self.condition.name if has and self.condition.planted else None
        return [Row(Picture(photo, edit), label, has, part) for photo in photos]

    def mix(self, label: str, share: float, count: int, part: str = "") -> list[Row]:
        """Deals `count` photos, of which this share has the condition."""
        having = round(share * count)
        return self.deal(label, True, having, part) + self.deal(label, False, count - having, part)

    def hold_out(self) -> None:
        """Withholds every other view of the houses and scenes that were dealt so far."""
        self.held_out.update(photo.stem for photo in self.dealt)
