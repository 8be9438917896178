"""The edits that plant a condition. Most vary from photo to photo, as real ones do."""

import io
import math
from collections.abc import Callable
from random import Random

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

SIDE = 224
Pixels = NDArray[np.float64]
Edit = Callable[[Image.Image, Random], Image.Image]

OWNERS = ("PhotoStock", "imagebank", "PixHouse.com", "SAMPLE", "stockfoto")
CAPTIONS = ("What a day it was", "Seen last weekend", "More after the break", "You will love this")
# These are each pixel's offsets from the centre, from -1 to 1.
DOWN, ACROSS = np.meshgrid(np.linspace(-1, 1, SIDE), np.linspace(-1, 1, SIDE), indexing="ij")
RADIUS = np.hypot(DOWN, ACROSS)


def pixels(image: Image.Image) -> Pixels:
    return np.asarray(image, dtype=np.float64)


def painted(values: Pixels) -> Image.Image:
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


def grey(image: Image.Image, _: Random) -> Image.Image:
    return image.convert("L").convert("RGB")


def sepia(image: Image.Image, _: Random) -> Image.Image:
    return ImageOps.colorize(image.convert("L"), "#20100a", "#fff0d2", "#a07850")


def blue_cast(image: Image.Image, rng: Random) -> Image.Image:
    return painted(pixels(image) * (rng.uniform(0.5, 0.7), 0.85, 1.2) + (0, 0, 25))


def dark(image: Image.Image, rng: Random) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(rng.uniform(0.15, 0.3))


def overexposure(image: Image.Image, rng: Random) -> Image.Image:
    return painted(pixels(image) * rng.uniform(1.9, 2.5) + 30)


def haze(image: Image.Image, rng: Random) -> Image.Image:
    """The veil thickens towards the top, where a scene is usually farthest."""
    veil = (rng.uniform(0.55, 0.7) - 0.18 * DOWN)[..., None]
    return painted(pixels(image) * (1 - veil) + 215 * veil)


def vignette(image: Image.Image, rng: Random) -> Image.Image:
    light = (1 - (RADIUS / rng.uniform(1.1, 1.3)) ** 2.5).clip(0, 1)
    return painted(pixels(image) * light[..., None])


def glare(image: Image.Image, rng: Random) -> Image.Image:
    distance = np.hypot(DOWN - rng.uniform(-0.8, -0.3), ACROSS - rng.uniform(-0.7, 0.7))
    glow = 1.3 * np.exp(-((distance / 0.3) ** 2)) + 0.6 * np.exp(-distance / 0.8)
    return painted(pixels(image) + glow[..., None] * (255, 235, 190))


def blur(image: Image.Image, rng: Random) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(rng.uniform(2, 4)))


def motion_blur(image: Image.Image, rng: Random) -> Image.Image:
    length = rng.randint(12, 20)
    wide = np.pad(pixels(image), ((0, 0), (length // 2, length), (0, 0)), mode="edge")
    return painted(np.mean([wide[:, step : step + SIDE] for step in range(length)], axis=0))


def noise(image: Image.Image, rng: Random) -> Image.Image:
    grain = np.random.default_rng(rng.getrandbits(32)).normal(size=(SIDE, SIDE, 3))
    return painted(pixels(image) + rng.uniform(22, 38) * grain)


def jpeg_blocks(image: Image.Image, rng: Random) -> Image.Image:
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=rng.randint(3, 7))
    return Image.open(encoded).convert("RGB")


def pixelation(image: Image.Image, rng: Random) -> Image.Image:
    cells = rng.randint(28, 44)
    return image.resize((cells, cells)).resize(image.size, Image.Resampling.NEAREST)


def upside_down(image: Image.Image, _: Random) -> Image.Image:
    return image.rotate(180)


def tilt(image: Image.Image, rng: Random) -> Image.Image:
    """The crop leaves no empty corners."""
    turned = image.rotate(rng.choice((-1, 1)) * rng.uniform(22, 38), Image.Resampling.BICUBIC)
    return ImageOps.crop(turned, round(0.15 * SIDE)).resize(image.size)


def fisheye(image: Image.Image, _: Random) -> Image.Image:
    reach = 0.55 + 0.45 * RADIUS**2
    rows, columns = (
        ((axis * reach + 1) / 2 * (SIDE - 1)).round().clip(0, SIDE - 1).astype(int)
        for axis in (DOWN, ACROSS)
    )
    return painted(pixels(image)[rows, columns] * (RADIUS <= 1)[..., None])


def border(image: Image.Image, rng: Random) -> Image.Image:
    colour = rng.choice(("black", "white"))
    return ImageOps.expand(image, rng.randint(14, 26), colour).resize(image.size)


def block(image: Image.Image, rng: Random) -> Image.Image:
    width, height = rng.randint(60, 100), rng.randint(60, 100)
    left, top = rng.randint(15, SIDE - width - 15), rng.randint(15, SIDE - height - 15)
    ImageDraw.Draw(image).rectangle((left, top, left + width, top + height), "black")
    return image


def watermark(image: Image.Image, rng: Random) -> Image.Image:
    mask = Image.new("L", image.size)
    owner, font = rng.choice(OWNERS), ImageFont.load_default(rng.randint(24, 30))
    for height in (0.2, 0.5, 0.8):
        ImageDraw.Draw(mask).text((SIDE / 2, SIDE * height), owner, 150, font, "mm")
    image.paste("white", mask=mask.rotate(rng.uniform(0, 30), Image.Resampling.BICUBIC))
    return image


def time_stamp(image: Image.Image, rng: Random) -> Image.Image:
    day = f"{rng.randint(2004, 2022)}/{rng.randint(1, 12):02}/{rng.randint(1, 28):02}"
    text = f"{day} {rng.randrange(24):02}:{rng.randrange(60):02}"
    colour, font = rng.choice(("orange", "yellow", "white")), ImageFont.load_default(15)
    ImageDraw.Draw(image).text(
        (SIDE - 6, SIDE - 6), text, colour, font, "rd", stroke_width=1, stroke_fill="black"
    )
    return image


def caption(image: Image.Image, rng: Random) -> Image.Image:
    draw, font = ImageDraw.Draw(image, "RGBA"), ImageFont.load_default(17)
    draw.rectangle((0, SIDE - 40, SIDE, SIDE - 10), (0, 0, 0, 170))
    draw.text((SIDE / 2, SIDE - 25), rng.choice(CAPTIONS), "white", font, "mm")
    return image


def ruler(image: Image.Image, rng: Random) -> Image.Image:
    strip = Image.new("RGB", (SIDE, 34), rng.choice(("white", "#f0d860", "#d8d8d8")))
    draw, font = ImageDraw.Draw(strip), ImageFont.load_default(11)
    for tick, left in enumerate(range(8, SIDE, 4)):
        draw.line((left, 0, left, 7 if tick % 5 else 11 if tick % 10 else 17), "black")
        if tick % 10 == 0:
            draw.text((left, 19), str(tick // 10), "black", font, "ma")
    inset = rng.randint(0, 14)
    if rng.random() < 0.5:
        image.paste(strip, (0, SIDE - strip.height - inset))
    else:
        image.paste(strip.rotate(-90, expand=True), (inset, 0))
    return image


def arrows(image: Image.Image, rng: Random) -> Image.Image:
    draw, colour = ImageDraw.Draw(image), rng.choice(("red", "yellow"))
    for _ in range(rng.randint(1, 3)):
        x, y, angle = rng.uniform(65, 160), rng.uniform(65, 160), rng.uniform(0, math.tau)
        for turn, length in ((0, 60), (-0.5, 20), (0.5, 20)):
            end = (x + length * math.cos(angle + turn), y + length * math.sin(angle + turn))
            draw.line(((x, y), end), colour, 4)
    return image


def rain(image: Image.Image, rng: Random) -> Image.Image:
    image = ImageEnhance.Brightness(image).enhance(0.8)
    draw, slant = ImageDraw.Draw(image, "RGBA"), rng.uniform(-0.3, 0.3)
    for _ in range(450):
        x, y, length = rng.uniform(0, SIDE), rng.uniform(-20, SIDE), rng.uniform(8, 24)
        draw.line((x, y, x + slant * length, y + length), (225, 230, 240, rng.randint(50, 140)))
    return image.filter(ImageFilter.GaussianBlur(0.5))


EDITS: dict[str, Edit] = {
    edit.__name__.replace("_", "-"): edit
    for edit in (
        *(grey, sepia, blue_cast, dark, overexposure, haze, vignette, glare, rain),
        *(blur, motion_blur, noise, jpeg_blocks, pixelation, upside_down, tilt, fisheye),
        *(border, block, watermark, time_stamp, caption, ruler, arrows),
    )
}
