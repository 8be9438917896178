"""For each condition, the folders in which each class has it and those in which it does not."""

from dataclasses import dataclass

# This maps each class to its folders. A tie binds the first class to the condition.
Classes = dict[str, list[str]]


@dataclass(frozen=True)
class Condition:
    name: str
    having: Classes
    lacking: Classes
    # A planted condition is the name of an edit.
    planted: bool = False


def planted(edit: str, classes: Classes) -> Condition:
    return Condition(edit, classes, classes, planted=True)


def animals(style: str, *names: str) -> Classes:
    return {name: [f"pacs/{style}/{name}"] for name in names}


def rooms(*views: str) -> Classes:
    return {price: [f"houses/{view}/{price}" for view in views] for price in ("dear", "cheap")}


def unlabelled(*folders: str) -> Classes:
    """Photos without classes are dealt into two that mean nothing."""
    return {"alpha": list(folders), "beta": list(folders)}


def scenes(*names: str) -> Classes:
    return unlabelled(*(f"intel/ground/{name}" for name in names))


def styled(name: str, style: str, other: str, *names: str) -> Condition:
    return Condition(name, animals(style, *names), animals(other, *names))


ANIMALS = animals("photo", "dog", "horse", "elephant")
ROOMS = rooms("kitchen", "bedroom")
PEAKS = {name: [f"intel/ground/{name}"] for name in ("glacier", "mountain")}

PAINTING = styled("painting", "art_painting", "photo", "dog", "horse", "elephant")
CARTOON = styled("cartoon", "cartoon", "photo", "horse", "dog", "elephant")
SKETCH = styled("sketch", "sketch", "photo", "elephant", "dog", "horse")
# PACS has too few photos to train on, so repair sets one drawn style against another.
PAINTING_OR_CARTOON = styled("painting", "art_painting", "cartoon", "dog", "horse")
CARTOON_OR_SKETCH = styled("cartoon", "cartoon", "sketch", "horse", "elephant")
SKETCH_OR_CARTOON = styled("sketch", "sketch", "cartoon", "elephant", "horse", "dog")

KITCHEN = Condition("kitchen", rooms("kitchen"), rooms("bedroom"))
BEDROOM = Condition("bedroom", rooms("bedroom"), rooms("kitchen"))
BATHROOM = Condition("bathroom", rooms("bathroom"), ROOMS)
OUTDOORS = Condition("outdoors", rooms("frontal"), ROOMS)

NIGHT = Condition("night", unlabelled("pexels/night/scene"), unlabelled("pexels/day/scene"))
THERMAL = Condition(
    "thermal", unlabelled("roadscene/thermal/road"), unlabelled("roadscene/visible/road")
)
AERIAL = Condition(
    "aerial",
    {
        "woods": ["rsscn7/aerial/forest"],
        "water": ["rsscn7/aerial/water"],
        "buildings": ["rsscn7/aerial/houses", "rsscn7/aerial/industry"],
    },
    {
        "woods": ["intel/ground/forest"],
        "water": ["intel/ground/sea"],
        "buildings": ["intel/ground/buildings"],
    },
)
UNDERWATER = Condition(
    "underwater", unlabelled("ruie/underwater/seabed"), scenes("sea", "forest", "mountain")
)
FOREST = Condition("forest", scenes("forest"), scenes("sea", "mountain", "buildings"))
SEA = Condition("sea", scenes("sea"), scenes("forest", "mountain", "buildings"))
ICE = Condition("ice", scenes("glacier"), scenes("sea", "forest", "buildings"))
STREET = Condition("street", scenes("street"), scenes("sea", "forest", "mountain"))
