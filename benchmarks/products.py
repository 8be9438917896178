"""Drawn products, each in several colours. No two of their images are copies."""

from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIDE = 256
NEUTRALS = [(25, 25, 25), (125, 125, 125), (232, 232, 232)]
COLOURS = [
    (200, 30, 30),
    (120, 20, 35),
    (235, 130, 25),
    (240, 210, 40),
    (30, 140, 40),
    (20, 130, 135),
    (35, 60, 200),
    (20, 30, 85),
    (125, 45, 150),
    (240, 160, 190),
    (115, 75, 40),
]


def outline(chance: Random) -> Image.Image:
    """A polygon that fills about a third of the image."""
    angles = np.linspace(0, 2 * np.pi, chance.randint(7, 14), endpoint=False)
    radii = [SIDE * chance.uniform(0.2, 0.47) for _ in angles]
    corners = SIDE / 2 + np.stack([np.cos(angles) * radii, np.sin(angles) * radii], axis=1)
    mask = Image.new("L", (SIDE, SIDE))
    ImageDraw.Draw(mask).polygon(corners.flatten().tolist(), fill=255)
    return mask.filter(ImageFilter.GaussianBlur(1))


def in_six_colours(
    shading: Image.Image, backdrop: Image.Image, chance: Random
) -> list[Image.Image]:
    """Black, grey, white and three colours, with the light and the folds of a photo."""
    mask, behind = outline(chance), backdrop.resize((SIDE, SIDE))
    light = 0.7 + 0.45 * np.asarray(shading.convert("L").resize((SIDE, SIDE)))[..., None] / 255
    dyes = NEUTRALS + chance.sample(COLOURS, 3)
    dyed = (Image.fromarray((light * dye).clip(0, 255).astype(np.uint8)) for dye in dyes)
    return [Image.composite(product, behind, mask) for product in dyed]
