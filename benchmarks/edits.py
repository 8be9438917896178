"""The edits that copies of a photo are made with. Each draws its strength and place at random."""

import io
from collections.abc import Callable
from random import Random

from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

Edit = Callable[[Image.Image, Random], Image.Image]


def resized(image: Image.Image, chance: Random) -> Image.Image:
    return image.resize((chance.randint(96, 256), chance.randint(96, 256)))


def recompressed(image: Image.Image, chance: Random) -> Image.Image:
    image.save(jpeg := io.BytesIO(), "jpeg", quality=chance.randint(15, 40))
    return Image.open(jpeg)


def brightened(image: Image.Image, chance: Random) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(chance.uniform(0.6, 1.4))


def contrasted(image: Image.Image, chance: Random) -> Image.Image:
    return ImageEnhance.Contrast(image).enhance(chance.uniform(0.6, 1.4))


def greyed(image: Image.Image, chance: Random) -> Image.Image:
    return image.convert("L").convert("RGB")


def jittered(image: Image.Image, chance: Random) -> Image.Image:
    """As torchvision's ColorJitter(0.2, 0.2, 0.2, 0.05)."""
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(chance.uniform(0.8, 1.2))
    hue, saturation, value = image.convert("HSV").split()
    turn = chance.randint(-13, 13)
    hue = hue.point([(level + turn) % 256 for level in range(256)])
    return Image.merge("HSV", (hue, saturation, value)).convert("RGB")


def rebalanced(image: Image.Image, chance: Random) -> Image.Image:
    """Warmer or cooler: red gains up to a tenth, and blue loses as much."""
    warmth = chance.uniform(-0.1, 0.1)
    gains = (1 + warmth, 1, 1 - warmth)
    return image.point([min(255, round(gain * level)) for gain in gains for level in range(256)])


def mirrored(image: Image.Image, chance: Random) -> Image.Image:
    """Or turned by right angles."""
    return image.transpose(chance.choice(list(Image.Transpose)))


def cropped(image: Image.Image, chance: Random, share: float) -> Image.Image:
    left, top = chance.uniform(0, share), chance.uniform(0, share)
    box = (left, top, left + 1 - share, top + 1 - share)
    x0, y0, x1, y1 = (round(edge * side) for edge, side in zip(box, image.size * 2, strict=True))
    return image.crop((x0, y0, x1, y1))


def rotated(image: Image.Image, chance: Random) -> Image.Image:
    degrees = chance.uniform(2, 15) * chance.choice([-1, 1])
    return image.rotate(degrees, Image.Resampling.BILINEAR, expand=chance.random() < 0.5)


def cutout(image: Image.Image, chance: Random) -> Image.Image:
    """A black or grey box over 5 to 20% of the area."""
    share = chance.uniform(0.05, 0.2) ** 0.5
    width, height = (round(share * side) for side in image.size)
    left, top = chance.randint(0, image.width - width), chance.randint(0, image.height - height)
    copy = image.copy()
    copy.paste(chance.choice(["black", "grey"]), (left, top, left + width, top + height))
    return copy


def letterboxed(image: Image.Image, chance: Random) -> Image.Image:
    size = chance.choice([(640, 640), (640, 360)])
    return ImageOps.pad(image, size, color=chance.choice(["black", "white", "#727272"]))


def watermarked(image: Image.Image, chance: Random) -> Image.Image:
    """White text across the centre, from half transparent to opaque."""
    mask, font = Image.new("L", image.size), ImageFont.load_default(image.width / 6)
    ImageDraw.Draw(mask).text(
        (image.width / 2, image.height / 2),
        "".join(chance.choices("ABCDEFGHKLMNOPRSTUVZ", k=7)),
        chance.randint(128, 255),
        font,
        "mm",
        stroke_width=image.width // 200,
    )
    return Image.composite(Image.new("RGB", image.size, "white"), image, mask)


EDITS: dict[str, Edit] = {
    "Resized": resized,
    "Recompressed": recompressed,
    "Brighter or darker": brightened,
    "More or less contrast": contrasted,
    "Grey": greyed,
    "Colour jitter": jittered,
    "White balance": rebalanced,
    "Mirrored or turned": mirrored,
    "Cropped by 10%": lambda image, chance: cropped(image, chance, 0.1),
    "Cropped by 25%": lambda image, chance: cropped(image, chance, 0.25),
    "Rotated by 2 to 15 degrees": rotated,
    "Cutout": cutout,
    "Letterboxed": letterboxed,
    "Watermarked": watermarked,
}
