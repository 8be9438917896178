"""Recall and false pairs for each kind of edit, beside CleanVision and imagededup."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from random import Random

from edits import EDITS
from measure import PROGRAM, measure
from PIL import Image
from products import in_six_colours

Pairs = set[tuple[str, str]]
PRODUCTS = 50


def pairs_within(sets: list[list[str]]) -> Pairs:
    names = (sorted(Path(path).name for path in paths) for paths in sets)
    return {pair for each in names for pair in combinations(each, 2)}


def secondpoll(folder: Path) -> Pairs:
    options = ["--only", "duplicates", "--json", "-", "--cache", str(folder.parent / "cache")]
    report = json.loads(measure(PROGRAM, "audit", folder, *options).output)
    return pairs_within(report["checks"]["duplicates"]["values"]["groups"])


def cleanvision(folder: Path) -> Pairs:
    from cleanvision import Imagelab

    lab, kinds = Imagelab(str(folder), verbose=False), ("exact_duplicates", "near_duplicates")
    lab.find_issues({kind: {} for kind in kinds}, n_jobs=1, verbose=False)
    return pairs_within([each for kind in kinds for each in lab.info[kind]["sets"]])


def imagededup(folder: Path) -> Pairs:
    """Its perceptual hash, at the default distance."""
    from imagededup.methods import PHash

    found = PHash(verbose=False).find_duplicates(str(folder), num_enc_workers=0, num_dist_workers=1)
    return pairs_within([[name, other] for name, others in found.items() for other in others])


TOOLS: list[Callable[[Path], Pairs]] = [secondpoll, cleanvision, imagededup]


def false_pairs_of_colours(photos: list[Image.Image]) -> Iterator[str]:
    """The rows of a table. Each product takes its shading from one photo."""
    yield f"| {PRODUCTS} products in six colours | secondpoll | CleanVision | imagededup |"
    plain = {name: Image.new("RGB", (1, 1), name) for name in ("white", "silver", "black")}
    for name in [*plain, "a photo"]:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch) / "photos").mkdir()
            chance = Random(0)
            for shading, scene in zip(photos[:PRODUCTS], photos[-PRODUCTS:], strict=True):
                for image in in_six_colours(shading, plain.get(name, scene), chance):
                    image.save(folder / f"{chance.getrandbits(48):012x}-a.jpg", quality=90)
            yield f"| On {name} | {' | '.join(str(len(tool(folder))) for tool in TOOLS)} |"


def main() -> None:
    data = Path(sys.argv[1]) / "data"
    files = [
        file for name in ("coco128", "voc100") for file in sorted((data / name).rglob("*.jpg"))
    ]
    photos = [Image.open(file).convert("RGB") for file in files]
    lines = [f"| Edit of {len(photos)} photos | secondpoll | CleanVision | imagededup |"]
    cases = [(name, edit, photos, 90) for name, edit in EDITS.items()]
    # As Tiny ImageNet stores its images.
    small = [photo.resize((64, 64)) for photo in photos]
    cases.append(("Of 64 pixels a side, cropped by 10%", EDITS["Cropped by 10%"], small, 75))
    for name, edit, originals, quality in cases:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch) / "photos").mkdir()
            chance = Random(0)
            # Names in order would pass for the frames of a recording.
            stems = [f"{chance.getrandbits(48):012x}" for _ in photos]
            for stem, photo in zip(stems, originals, strict=True):
                photo.save(folder / f"{stem}-a.jpg", quality=quality)
                edit(photo, chance).save(folder / f"{stem}-b.jpg", quality=quality)
            true = {(f"{stem}-a.jpg", f"{stem}-b.jpg") for stem in stems}
            results = (tool(folder) for tool in TOOLS)
            cells = (
                f"{len(found & true) / len(true):.0%}, {len(found - true)}" for found in results
            )
            lines.append(f"| {name} | {' | '.join(cells)} |")
    print("\n".join([*lines, "", *false_pairs_of_colours(photos)]))


if __name__ == "__main__":
    main()
