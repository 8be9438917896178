"""Writes vectors.bin from vocabulary.txt, with SigLIP's text tower. It needs Transformers.

A concept's vector points from captions without it to the same captions with it, so that the
subject of the caption cancels out. The file starts with the SHA-256 of the vocabulary. Then each
concept has 768 little-endian 16-bit floats of unit length, in the vocabulary's order.
"""

import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import torch
from torch.nn.functional import normalize
from transformers import AutoTokenizer, SiglipTextModel

FOLDER = Path(__file__).parent
MODEL = "google/siglip-base-patch16-224"
REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
PLAIN = "a photo of *"

Captions = tuple[str, ...]


def filled(wordings: list[str], subjects: list[str]) -> Captions:
    forms = [wording if "*" in wording else f"{PLAIN} {wording}" for wording in wordings]
    return tuple(form.replace("*", subject) for form in forms for subject in subjects)


def captions(vocabulary: str) -> Iterator[tuple[Captions, Captions]]:
    """Yields each concept's captions with it, and those without it."""
    usual: list[str] = []
    subjects = usual
    for line in vocabulary.splitlines():
        first, *rest = (part.strip() for part in line.split("|"))
        if first == "subjects":
            usual = rest
        elif first.startswith("["):
            subjects = rest or usual
        elif first and not first.startswith("#"):
            having = [wording for wording in rest if not wording.startswith("!")]
            lacking = [wording[1:] for wording in rest if wording.startswith("!")]
            yield filled(having, subjects), filled(lacking or [PLAIN], subjects)


def main() -> None:
    vocabulary = (FOLDER / "vocabulary.txt").read_bytes()
    tokeniser = AutoTokenizer.from_pretrained(MODEL, revision=REVISION)
    model = SiglipTextModel.from_pretrained(MODEL, revision=REVISION)

    @cache
    def mean(texts: Captions) -> torch.Tensor:
        tokens = tokeniser(list(texts), padding="max_length", return_tensors="pt").input_ids
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
            return normalize(model(tokens).pooler_output.float()).mean(0)

    vectors = [mean(having) - mean(plain) for having, plain in captions(vocabulary.decode())]
    halves = normalize(torch.stack(vectors)).numpy().astype("<f2")
    (FOLDER / "vectors.bin").write_bytes(hashlib.sha256(vocabulary).digest() + halves.tobytes())


if __name__ == "__main__":
    main()
