"""Segmentation masks as Pillow writes them, with scores checked against scikit-learn."""

import json

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import jaccard_score

SIDE = 64
COLOURS = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0], [9, 9, 200]], np.uint8)


def scene(number):
    """Class 1 is a floor that never moves, and 2 or 3 a square that does."""
    chance = np.random.default_rng(number)
    mask = np.zeros((SIDE, SIDE), np.uint8)
    mask[44:] = 1
    top, left = chance.integers(2, 26), chance.integers(2, 46)
    mask[top : top + 16, left : left + 16] = 2 + number % 2
    coarse = Image.fromarray(chance.integers(0, 256, (6, 6, 3), np.uint8))
    return coarse.resize((SIDE, SIDE), Image.Resampling.BICUBIC), mask


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def with_palette(mask):
    image = Image.fromarray(mask)
    image.putpalette(COLOURS.tobytes())
    return image


def write(root, image="{split}/images/{n}x.jpg", mask="{split}/masks/{n}x.png", to=Image.fromarray):
    for n in range(60):
        picture, classes = scene(n)
        split = "train" if n < 36 else "test"
        save(picture, root / image.format(split=split, n=n))
        save(to(classes), root / mask.format(split=split, n=n))
    return root


def areas(report):
    return {row["class"]: row["area"]["value"] for row in segmentation(report)["classes"]}


def segmentation(report):
    return report["checks"]["segmentation"]["values"]


def flaws(report):
    return report["checks"]["annotations"]["values"]["flaws"]


def audit(secondpoll, *arguments):
    return secondpoll("audit", *arguments, "--only", "segmentation,annotations,files")


@pytest.mark.parametrize(
    ("image", "mask", "to"),
    [
        ("images/{split}/{n}x.jpg", "annotations/{split}/{n}x.png", Image.fromarray),
        ("{split}/{n}x.jpg", "{split}annot/{n}x.png", with_palette),
        ("{split}/{n}x.jpg", "{split}/{n}x_mask.png", lambda own: Image.fromarray(COLOURS[own])),
        (
            "leftImg8bit/{split}/{split}town/{n}x_leftImg8bit.png",
            "gtFine/{split}/{split}town/{n}x_gtFine_ids.png",
            lambda own: Image.fromarray(own.astype(np.uint16)),
        ),
    ],
)
def test_layouts_and_encodings_agree_and_are_written_whole(secondpoll, tmp_path, image, mask, to):
    root = write(tmp_path / "data", image, mask, to)
    secondpoll("fix", "split", root, "--out", tmp_path / "new")
    for folder in (root, tmp_path / "new"):
        report = audit(secondpoll, folder)
        assert (report["datasets"][0]["images"], report["datasets"][0]["masks"]) == (60, 60)
        assert sorted(areas(report).values()) == pytest.approx([1 / 32, 1 / 32, 5 / 16, 5 / 8])
        assert flaws(report) == {} and report["checks"]["files"]["status"] == "ok"


def test_the_score_of_position_is_scikit_learns(secondpoll, tmp_path):
    (write(tmp_path) / "classes.txt").write_text("background\nfloor\ncat\ndog\n")
    masks = np.stack([scene(n)[1].ravel() for n in range(60)])
    usual = np.stack([(masks[:36] == c).sum(0) for c in range(4)]).argmax(0)
    expected = jaccard_score(masks[36:].ravel(), np.tile(usual, 24), average="macro")
    report = audit(secondpoll, tmp_path)
    assert segmentation(report)["position"]["miou"]["value"] == pytest.approx(expected)
    (finding,) = report["checks"]["segmentation"]["findings"]
    assert "floor" in finding["summary"] and "cat" not in finding["summary"]


def test_binary_and_instance_masks_have_one_class(secondpoll, tmp_path):
    write(tmp_path / "binary", to=lambda own: Image.fromarray(np.uint8(own > 1) * 255))
    report = audit(secondpoll, tmp_path / "binary")
    assert areas(report)["foreground"] == pytest.approx(1 / 16)
    assert report["checks"]["segmentation"]["status"] == "ok"
    for n in range(20):
        stripes = np.minimum(np.arange(SIDE) // 8, 1 + n % 5).astype(np.uint8)
        save(scene(n)[0], tmp_path / f"people/photos/{n}x.png")
        save(Image.fromarray(np.tile(stripes, (SIDE, 1))), tmp_path / f"elsewhere/{n}x_mask.png")
    report = audit(secondpoll, tmp_path / "people", "--masks", tmp_path / "elsewhere")
    assert areas(report) == pytest.approx({"background": 1 / 8, "object": 7 / 8})


def test_each_planted_fault_is_found_once(secondpoll, tmp_path):
    masks = write(tmp_path, to=lambda own: Image.fromarray(COLOURS[own])) / "train/masks"
    (tmp_path / "classes.txt").write_text("background 0 0 0\na 128 0 0\nb 0 128 0\nc 9 9 200\n")
    (masks / "0x.png").unlink()
    Image.new("L", (SIDE, SIDE)).save(masks / "1x.png")
    Image.open(masks / "2x.png").resize((32, 32), Image.Resampling.NEAREST).save(masks / "2x.png")
    Image.open(masks / "3x.png").resize((40, 40)).resize((SIDE, SIDE)).save(masks / "3x.png")
    Image.open(masks / "4x.png").save(masks / "4x.png", "JPEG")
    Image.fromarray(np.uint8(scene(5)[1] == 1) * 77).save(masks / "5x.png")
    expected = {"missing-mask": 1, "empty-mask": 1, "mask-size": 1, "unknown-index": 1}
    assert flaws(audit(secondpoll, tmp_path)) == expected | {"blurred-mask": 2}
    assert "unknown-index" not in flaws(audit(secondpoll, tmp_path, "--ignore-index", 77))


def test_polygons_have_areas_and_must_lie_in_their_boxes(secondpoll, tmp_path):
    images = [{"id": n, "file_name": f"{n}x.png", "width": 64, "height": 64} for n in range(12)]
    triangle = {"category_id": 1, "segmentation": [[0, 0, 32, 0, 0, 32]]}
    objects = [triangle | {"image_id": n, "bbox": [0, 0, 32, 32 if n else 9]} for n in range(12)]
    for n in range(12):
        save(scene(n)[0], tmp_path / f"{n}x.png")
    coco = {"images": images, "annotations": objects, "categories": [{"id": 1, "name": "sail"}]}
    (tmp_path / "all.json").write_text(json.dumps(coco))
    report = audit(secondpoll, tmp_path / "all.json")
    assert areas(report)["sail"] == pytest.approx(1 / 8, abs=0.01)
    assert flaws(report) == {"mask-outside-box": 1}


def test_augmented_masks_follow_their_images(secondpoll, tmp_path):
    for n in range(12):
        save(Image.fromarray(np.uint8(scene(n)[1] > 1) * 200), tmp_path / f"d/images/{n}x.png")
        save(with_palette(scene(n)[1]), tmp_path / f"d/masks/{n}x.png")
    secondpoll("fix", "augment", tmp_path / "d", "--out", tmp_path / "new")
    files = list((tmp_path / "new/images").iterdir())
    assert len(files) > 12
    for file in files:
        mask = Image.open(tmp_path / "new/masks" / file.name)
        assert mask.mode == "P"
        assert np.mean((np.asarray(mask) > 1) == (np.asarray(Image.open(file)) > 100)) > 0.98


def test_a_datasheet_notices_a_changed_mask(secondpoll, tmp_path):
    root, out = write(tmp_path / "data"), tmp_path / "sheet"
    secondpoll("datasheet", root, "--out", out)
    secondpoll("datasheet", root, "--out", out, "--check")
    Image.fromarray(scene(9)[1]).save(root / "train/masks/1x.png")
    assert "masks" in json.dumps(secondpoll("datasheet", root, "--out", out, "--check", status=1))


def test_camvid_has_its_masks_and_one_drive_in_both_splits(secondpoll, data):
    report = secondpoll("audit", data / "camvid", "--ignore-index", 11)
    assert (report["datasets"][0]["images"], report["datasets"][0]["masks"]) == (120, 120)
    assert len(areas(report)) == 11 and flaws(report) == {}
    assert "0001TP" in json.dumps(report["checks"]["leakage"]["findings"])


def miou(secondpoll, root, *flags):
    report = secondpoll(
        "trust", root / "predicted", "--data", root / "data", "--only", "score", *flags
    )
    return report["checks"]["score"]["values"]["miou"]["value"]


def with_own_palette(mask):
    """As a program that shrinks files saves it: with the colours that it has, and no others."""
    present, indices = np.unique(mask, return_inverse=True)
    order = np.roll(np.arange(len(present)), present.max())
    image = Image.fromarray(np.uint8(np.argsort(order)[indices]).reshape(mask.shape))
    image.putpalette(COLOURS[present[order]].tobytes())
    return image


def in_colours(mask):
    return Image.fromarray(COLOURS[mask])


@pytest.mark.parametrize("true", [in_colours, with_palette, with_own_palette])
@pytest.mark.parametrize("predicted", [in_colours, with_palette, with_own_palette])
def test_palettes_and_colours_score_alike(secondpoll, tmp_path, true, predicted):
    write(tmp_path / "data", "images/{n}x.jpg", "masks/{n}x.png", true)
    truths = [scene(n)[1] for n in range(60)]
    answers = [np.roll(mask, 3, 0) for mask in truths]
    for n, answer in enumerate(answers):
        save(predicted(answer), tmp_path / f"predicted/{n}x.png")
    expected = jaccard_score(np.ravel(truths), np.ravel(answers), average="macro")
    assert miou(secondpoll, tmp_path) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("extension", ["png", "jpg"])
def test_soft_edges_are_cut_at_half(secondpoll, tmp_path, extension):
    def soft(mask):
        return Image.fromarray(np.uint8(mask > 1) * 255).rotate(20, Image.Resampling.BICUBIC)

    write(tmp_path / "data", "images/{n}x.jpg", "masks/{n}x." + extension, soft)
    files = [tmp_path / f"data/masks/{n}x.{extension}" for n in range(60)]
    truths = [np.asarray(Image.open(file)) > 127 for file in files]
    answers = [np.roll(mask, 2, 1) for mask in truths]
    for n, answer in enumerate(answers):
        save(Image.fromarray(answer), tmp_path / f"predicted/{n}x.png")
    expected = jaccard_score(np.ravel(truths), np.ravel(answers), average="macro")
    assert miou(secondpoll, tmp_path) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("extension", "true", "least"),
    [
        ("tif", lambda mask: Image.fromarray(mask.astype(np.int32)), 1),
        ("tif", lambda mask: Image.fromarray(mask.astype(np.float32)), 1),
        ("jpg", in_colours, 0.8),
    ],
)
def test_classes_stay_apart_in_other_files(secondpoll, tmp_path, extension, true, least):
    write(tmp_path / "data", "images/{n}x.jpg", "masks/{n}x." + extension, true)
    names = ["background", "floor", "cat", "dog"]
    if extension == "tif":
        (tmp_path / "data/classes.txt").write_text("\n".join(names))
    for n in range(60):
        save(true(scene(n)[1]), tmp_path / f"predicted/{n}x.{extension}")
    assert len(areas(audit(secondpoll, tmp_path / "data"))) == len(names)
    assert miou(secondpoll, tmp_path) >= least
