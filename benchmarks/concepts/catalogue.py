"""The biases of each half. They were chosen without sight of the vocabulary."""

from dataclasses import dataclass
from typing import Literal

from . import conditions as c
from .conditions import ANIMALS, PEAKS, ROOMS, Condition, planted

# These are the condition's shares in the subject and in the others.
STRONG, WEAK = (0.9, 0.1), (0.7, 0.2)


@dataclass(frozen=True)
class Bias:
    condition: Condition
    form: Literal["class", "dataset", "errors"]
    shares: tuple[float, float] = STRONG

    @property
    def name(self) -> str:
        return f"{self.condition.name}-{self.form}" + ("-weak" if self.shares == WEAK else "")


BIASES = {
    "design": [
        Bias(c.PAINTING, "class"),
        Bias(c.PAINTING, "errors"),
        Bias(c.CARTOON, "dataset"),
        Bias(c.CARTOON, "class", WEAK),
        Bias(c.SKETCH, "errors"),
        Bias(c.SKETCH, "dataset", WEAK),
        Bias(c.KITCHEN, "class"),
        Bias(c.KITCHEN, "errors"),
        Bias(c.BEDROOM, "dataset"),
        Bias(c.OUTDOORS, "class", WEAK),
        Bias(c.OUTDOORS, "errors"),
        Bias(c.NIGHT, "class"),
        Bias(c.NIGHT, "errors"),
        Bias(c.AERIAL, "dataset"),
        Bias(c.FOREST, "class"),
        Bias(c.SEA, "dataset"),
        Bias(planted("grey", PEAKS), "class"),
        Bias(planted("blur", ROOMS), "class"),
        Bias(planted("watermark", ROOMS), "class"),
        Bias(planted("haze", PEAKS), "class"),
        Bias(planted("ruler", ANIMALS), "class"),
        Bias(planted("sepia", ROOMS), "class", WEAK),
        Bias(planted("dark", ROOMS), "dataset"),
        Bias(planted("time-stamp", ANIMALS), "dataset"),
        Bias(planted("upside-down", ANIMALS), "dataset"),
        Bias(planted("overexposure", ANIMALS), "dataset"),
        Bias(planted("border", ANIMALS), "dataset", WEAK),
        Bias(planted("noise", PEAKS), "errors"),
        Bias(planted("block", ANIMALS), "errors"),
        Bias(planted("pixelation", ANIMALS), "errors"),
        Bias(planted("caption", ROOMS), "errors"),
        Bias(planted("motion-blur", ROOMS), "errors"),
    ],
    "published": [
        Bias(c.PAINTING, "dataset", WEAK),
        Bias(c.CARTOON, "errors"),
        Bias(c.SKETCH, "class"),
        Bias(c.KITCHEN, "dataset"),
        Bias(c.BEDROOM, "errors"),
        Bias(c.NIGHT, "dataset"),
        Bias(c.NIGHT, "class", WEAK),
        Bias(c.AERIAL, "class"),
        Bias(c.AERIAL, "errors"),
        Bias(planted("grey", ANIMALS), "errors"),
        Bias(planted("blur", PEAKS), "dataset", WEAK),
        Bias(planted("dark", PEAKS), "class"),
        Bias(planted("noise", ROOMS), "class"),
        Bias(planted("watermark", ANIMALS), "errors"),
        Bias(planted("time-stamp", ROOMS), "class"),
        Bias(planted("haze", ANIMALS), "dataset"),
        Bias(planted("ruler", ROOMS), "errors"),
        # The design half has none of the following conditions.
        Bias(c.BATHROOM, "class", WEAK),
        Bias(c.BATHROOM, "errors"),
        Bias(c.THERMAL, "class"),
        Bias(c.THERMAL, "dataset", WEAK),
        Bias(c.UNDERWATER, "errors"),
        Bias(c.ICE, "class"),
        Bias(c.STREET, "dataset"),
        Bias(planted("jpeg-blocks", ANIMALS), "dataset"),
        Bias(planted("vignette", ANIMALS), "class", WEAK),
        Bias(planted("fisheye", ROOMS), "class"),
        Bias(planted("arrows", ANIMALS), "errors"),
        Bias(planted("blue-cast", ROOMS), "dataset"),
        Bias(planted("tilt", ROOMS), "dataset"),
        Bias(planted("rain", PEAKS), "class"),
        Bias(planted("glare", ANIMALS), "errors"),
    ],
}

DRAWN = [c.PAINTING_OR_CARTOON, c.CARTOON_OR_SKETCH, c.SKETCH_OR_CARTOON]
REPAIRS = {
    "design": [
        *DRAWN,
        *(c.KITCHEN, c.OUTDOORS, c.AERIAL),
        *(planted(edit, PEAKS) for edit in ("grey", "haze", "noise")),
        *(planted(edit, ROOMS) for edit in ("blur", "watermark", "dark")),
    ],
    "published": [
        *DRAWN,
        *(c.BEDROOM, c.BATHROOM, c.AERIAL),
        *(planted(edit, PEAKS) for edit in ("blur", "dark", "rain")),
        *(planted(edit, ROOMS) for edit in ("noise", "fisheye", "blue-cast")),
    ],
}
