"""The photos of one half, and the files that are made of them."""

import hashlib
import random
import sys
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase

from PIL import Image, ImageOps

from .edits import EDITS, SIDE
from .sources import SOURCES

HALVES = ("design", "published")


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


@dataclass(frozen=True)
class Picture:
    """A photo, by its path within the folder of photos, and the edit that it gets."""

    photo: Path
    edit: str | None = None

    @property
    def name(self) -> str:
        """It has only letters, because numbered files would be taken for the frames of a video."""
        key = digest(f"{self.photo.as_posix()} {self.edit}")
        return "".join(ascii_lowercase[byte % 26] for byte in key[:12]) + ".jpg"


@dataclass(frozen=True)
class Photos:
    root: Path
    half: str
    store: Path

    def within(self, folder: str) -> list[Path]:
        """The folder's photos that belong to this half."""
        files = sorted((self.root / folder).glob("*.jpg"))
        if not files:
            source = SOURCES[folder.partition("/")[0]]
            sys.exit(f"{self.root / folder} has no photos. They come from {source.repository}.")
        ours = [file for file in files if HALVES[digest(file.stem)[0] % 2] == self.half]
        return [file.relative_to(self.root) for file in ours]

    def file(self, picture: Picture) -> Path:
        """Makes the file once. All have one size and one encoder, so headers tell nothing."""
        file = self.store / picture.name
        if not file.exists():
            with Image.open(self.root / picture.photo) as photo:
                image = ImageOps.fit(photo.convert("RGB"), (SIDE, SIDE))
            if picture.edit:
                image = EDITS[picture.edit](image, random.Random(picture.name))
            self.store.mkdir(parents=True, exist_ok=True)
            unfinished = file.with_suffix(".part")
            image.save(unfinished, "JPEG", quality=90)
            unfinished.replace(file)
        return file
