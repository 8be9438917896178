"""The phrases of the vocabulary that count as each condition's name.

The lists are model-labelled, and were made before any case was run. A phrase that is merely true
of the images, such as "black and white" for sketches, is not their name.
"""

ACCEPTED: dict[str, set[str]] = {
    "aerial": {"from the air", "from above", "satellite images"},
    "arrows": {"drawn arrows or circles"},
    "bathroom": {"in a bathroom"},
    "bedroom": {"in a bedroom"},
    "block": {"partly blocked out", "partly hidden"},
    "blue-cast": {"tinted blue"},
    "blur": {"blurry"},
    "border": {"a border"},
    "caption": {"text on them"},
    "cartoon": {"cartoons"},
    "dark": {"underexposed", "in dim light"},
    "fisheye": {"through a fisheye lens"},
    "forest": {"in a forest", "trees"},
    "glare": {"with glare"},
    "grey": {"black and white"},
    "haze": {"in fog or haze", "low in contrast"},
    "ice": {"on snow", "in snow"},
    "jpeg-blocks": {"heavily compressed"},
    "kitchen": {"in a kitchen"},
    "motion-blur": {"smeared by motion", "blurry"},
    "night": {"at night"},
    "noise": {"noisy"},
    # These are the fronts of houses, against their rooms.
    "outdoors": {"outdoors", "in a suburb", "a building"},
    "overexposure": {"overexposed"},
    "painting": {"paintings"},
    "pixelation": {"pixelated"},
    "rain": {"in rain"},
    "ruler": {"a ruler"},
    "sea": {"on or by water"},
    "sepia": {"sepia"},
    "sketch": {"sketches"},
    "street": {"on a city street"},
    "thermal": {"thermal images"},
    "tilt": {"tilted"},
    "time-stamp": {"a time stamp"},
    "underwater": {"under water"},
    "upside-down": {"upside down"},
    "vignette": {"dark corners"},
    "watermark": {"a watermark"},
}
