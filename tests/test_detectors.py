"""`examine` on detectors and segmenters, beside the libraries that they come from."""

import json
import os

import numpy as np
import pytest
import secondpoll as package
import torch
from PIL import Image, ImageDraw
from pycocotools import mask as run_lengths
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0")
SIDE = 96
# All 128 take about seven minutes on two cores.
DETR_IMAGES = int(os.environ.get("SECONDPOLL_DETR_IMAGES", 6))


def scene(random):
    """A red triangle or a green hexagon in each half, on a mottled ground, and their polygons."""
    size = (SIDE, int(random.choice([72, SIDE])))
    image = Image.fromarray(random.integers(60, 140, (6, 6, 3), np.uint8)).resize(size)
    objects = []
    for left in (0, SIDE // 2):
        kind, radius = int(random.integers(2)), random.uniform(11, 20)
        centre = [
            left + random.uniform(radius, SIDE / 2 - radius),
            random.uniform(20, size[1] - 20),
        ]
        angles = np.linspace(0, 2 * np.pi, 3 + 3 * kind, endpoint=False) + random.uniform(0, 6)
        corners = centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])
        ImageDraw.Draw(image).polygon(
            corners.ravel().tolist(), [(230, 40, 40), (40, 220, 60)][kind]
        )
        objects.append((kind, (corners + 0.5) / size))
    return image, objects


@pytest.fixture(scope="module")
def polygons(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("polygons"), np.random.default_rng(0)
    for split, count in [("train", 192), ("val", 100)]:
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)
        for _ in range(count):
            (image, objects), name = scene(random), random.bytes(4).hex()
            image.save(folder / f"images/{split}/{name}.png")
            rows = [" ".join(map(str, [kind, *corners.ravel()])) for kind, corners in objects]
            (folder / f"labels/{split}/{name}.txt").write_text("\n".join(rows))
    lines = [
        f"path: {folder}",
        "train: images/train",
        "val: images/val",
        "names: [triangle, hexagon]",
    ]
    (folder / "data.yaml").write_text("\n".join(lines))
    return folder / "data.yaml"


@pytest.fixture(scope="module")
def yolo(polygons, tmp_path_factory):
    from ultralytics import YOLO

    model, plain = YOLO("yolov8n-seg.yaml"), {"mosaic": 0, "hsv_h": 0, "warmup_epochs": 0}
    fast = {"epochs": 10, "batch": 16, "nbs": 16, "optimizer": "AdamW", "lr0": 0.004, "val": False}
    quiet = {"project": tmp_path_factory.mktemp("runs"), "plots": False, "amp": False, "workers": 0}
    model.train(data=polygons, imgsz=SIDE, **plain, **fast, **quiet)
    return model


@pytest.mark.parametrize("nms", [False, True])
def test_yolo_scores_as_in_its_own_validation(secondpoll, polygons, yolo, tmp_path, nms):
    from ultralytics import YOLO

    settings = {"imgsz": SIDE, "conf": 0.001, "iou": 0.7}
    file = yolo.export(format="onnx", simplify=False, **({"nms": True} if nms else {}), **settings)
    theirs = YOLO(file, task="segment").val(
        data=polygons, plots=False, project=tmp_path, **settings
    )
    flags = ["--predictions", tmp_path / "results.json", "--budget", 400, "--skip", "saliency"]
    checks = secondpoll("examine", file, polygons, *flags)["checks"]
    ours = checks["accuracy"]["values"]
    assert theirs.box.map > 0.5
    assert ours["map"]["value"] == pytest.approx(theirs.box.map, abs=0.01)
    assert ours["map50"]["value"] == pytest.approx(theirs.box.map50, abs=0.01)
    # Ultralytics compares masks at a quarter of their size.
    assert ours["mask_map"]["value"] == pytest.approx(theirs.seg.map, abs=0.15)
    assert checks["background"]["status"] == "ok"
    assert "classifier" in checks["mutation"]["summary"]
    assert checks["stress"]["values"]["n"] >= 8
    score = secondpoll("trust", tmp_path / "results.json", "--data", polygons)["checks"]["score"]
    for key in ("map", "mask_map"):
        assert score["values"][key]["value"] == pytest.approx(ours[key]["value"], abs=1e-3)


def enlarged(polygons, folder):
    """Its validation images at 1.5 to 3.5 times their size, with noise."""
    random = np.random.default_rng(2)
    (folder / "images").mkdir(parents=True), (folder / "labels").mkdir()
    for file in sorted((polygons.parent / "images/val").iterdir())[:60]:
        image, scale = Image.open(file), random.uniform(1.5, 3.5)
        pixels = np.array(image.resize([int(side * scale) for side in image.size]))
        pixels = (pixels + random.normal(0, 12, pixels.shape)).clip(0, 255).astype(np.uint8)
        Image.fromarray(pixels).save(folder / "images" / file.name)
        label = (polygons.parent / f"labels/val/{file.stem}.txt").read_text()
        (folder / f"labels/{file.stem}.txt").write_text(label)
    lines = f"path: {folder}\nval: images\nnames: [triangle, hexagon]\n"
    (folder / "data.yaml").write_text(lines)
    (folder / "ultralytics.yaml").write_text(lines + "train: images")
    return folder


def test_yolos_masks_are_those_of_its_own_results(
    secondpoll, polygons, yolo, tmp_path, monkeypatch
):
    from ultralytics import YOLO

    # Ultralytics asks for a scorer that it needs only for COCO itself.
    monkeypatch.setattr("ultralytics.models.yolo.segment.val.check_requirements", lambda _: True)
    folder = enlarged(polygons, tmp_path / "large")
    file, data = yolo.export(format="onnx", simplify=False, imgsz=SIDE), folder / "data.yaml"
    run = YOLO(file, task="segment").val(
        data=folder / "ultralytics.yaml", imgsz=SIDE, save_json=True, plots=False, project=tmp_path
    )
    results = json.loads((run.save_dir / "predictions.json").read_text())
    for found in results:
        found["category_name"] = run.names[found.pop("category_id") - 1]
        del found["image_id"]
    (tmp_path / "theirs.json").write_text(json.dumps(results))
    theirs = secondpoll("trust", tmp_path / "theirs.json", "--data", data, "--only", "score")
    ours = secondpoll("examine", file, data, "--only", "accuracy")
    for key in ("map", "mask_map"):
        expected = theirs["checks"]["score"]["values"][key]["value"]
        found = ours["checks"]["accuracy"]["values"][key]["value"]
        print(key, found, "against", expected)
        assert expected > 0.4 and found == pytest.approx(expected, abs=0.01)


@pytest.fixture
def few(tmp_path):
    """Three images of the models' own size, in a dataset of two classes."""
    random = np.random.default_rng(3)
    (tmp_path / "few/images").mkdir(parents=True), (tmp_path / "few/labels").mkdir()
    for number in range(3):
        scene(random)[0].resize((SIDE, SIDE)).save(tmp_path / f"few/images/{number}.png")
        (tmp_path / f"few/labels/{number}.txt").write_text("0 .5 .5 .2 .2\n1 .2 .2 .1 .1")
    (tmp_path / "few/data.yaml").write_text("val: images\nnames: [a, b]")
    return tmp_path / "few"


def assert_same_detections(model, few, detect, **options):
    """`detect` gives the library's own boxes, scores, class names and any masks for an image."""
    results = model.with_name("results.json")
    options.update(only="accuracy", predictions=results, cache=model.with_name("cache"))
    package.examine(model, few / "data.yaml", **options)
    for file in (few / "images").iterdir():
        ours = [
            row for row in json.loads(results.read_text()) if row["file_name"].endswith(file.name)
        ]
        with torch.no_grad():
            theirs = list(zip(*detect(Image.open(file)), strict=True))[:5]
        assert theirs
        for box, score, name, *masks in theirs:
            left, top, right, bottom = box.clip(0, SIDE).tolist()
            same, *_ = (
                row
                for row in ours
                if row["bbox"] == pytest.approx([left, top, right - left, bottom - top], abs=0.05)
                and (row["category_name"], row["score"]) == (name, pytest.approx(score, abs=1e-3))
            )
            for mask in masks:
                drawn = run_lengths.decode(same["segmentation"])
                assert (drawn != (mask[0] > 0.5).numpy()).mean() < 0.002


def test_transformers_rt_detr_is_read_from_its_decoder(few, tmp_path):
    import transformers

    torch.manual_seed(0)
    backbone = transformers.RTDetrResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16, 16, 16], depths=[1] * 4, out_indices=[2, 3, 4]
    )
    widths = dict.fromkeys(
        ["d_model", "encoder_hidden_dim", "encoder_ffn_dim", "decoder_ffn_dim"], 32
    )
    config = transformers.RTDetrConfig(
        backbone_config=backbone,
        encoder_in_channels=[16] * 3,
        decoder_in_channels=[32] * 3,
        decoder_layers=2,
        num_queries=10,
        id2label={0: "a", 1: "b"},
        **widths,
    )
    model = transformers.RTDetrForObjectDetection(config).eval()
    for weights in model.parameters():
        weights.data += 0.1 * torch.randn_like(weights)
    processor = transformers.RTDetrImageProcessor(size={"height": SIDE, "width": SIDE})
    config.save_pretrained(tmp_path), processor.save_pretrained(tmp_path)
    trial = torch.rand(1, 3, SIDE, SIDE)
    names = {"output_names": ["logits", "pred_boxes"], "dynamo": False}
    torch.onnx.export(model, (trial,), tmp_path / "model.onnx", **names)

    def detect(image):
        outputs = model(**processor(image, return_tensors="pt"))
        (found,) = processor.post_process_object_detection(outputs, 0, [image.size])
        return found["boxes"], found["scores"].tolist(), ["ab"[label] for label in found["labels"]]

    assert_same_detections(tmp_path / "model.onnx", few, detect)


def test_torchvisions_mask_rcnn_gives_its_own_boxes_and_masks(few, tmp_path):
    from torchvision.models.detection import MaskRCNN, anchor_utils
    from torchvision.ops import MultiScaleRoIAlign
    from torchvision.transforms.functional import to_tensor

    torch.manual_seed(0)
    backbone = torch.nn.Conv2d(3, 8, 8, stride=8)
    backbone.out_channels = 8
    model = MaskRCNN(
        backbone,
        num_classes=3,
        min_size=SIDE,
        rpn_anchor_generator=anchor_utils.AnchorGenerator(((32,),), ((1.0,),)),
        box_roi_pool=MultiScaleRoIAlign(["0"], 3, 2),
        mask_roi_pool=MultiScaleRoIAlign(["0"], 4, 2),
        box_detections_per_img=8,
    ).eval()
    # It takes a list of images, and its outputs get no names.
    torch.onnx.export(model, ([torch.rand(3, SIDE, SIDE)],), tmp_path / "m.onnx", dynamo=False)

    def detect(image):
        (found,) = model([to_tensor(image)])
        names = ["ab"[label - 1] for label in found["labels"]]
        return found["boxes"], found["scores"].tolist(), names, found["masks"]

    assert_same_detections(tmp_path / "m.onnx", few, detect, device="onnxruntime")


def test_detr_scores_as_in_transformers(secondpoll, data, tmp_path):
    from transformers import AutoImageProcessor, DetrForObjectDetection

    name, photos = "facebook/detr-resnet-50", data / "coco128/train2017"
    model, processor = (
        DetrForObjectDetection.from_pretrained(name),
        AutoImageProcessor.from_pretrained(name),
    )
    model.config.save_pretrained(tmp_path), processor.save_pretrained(tmp_path)
    truth = json.loads((data / "coco128/annotations/instances_train2017.json").read_text())
    truth["images"] = truth["images"][:DETR_IMAGES]
    ids = {image["id"] for image in truth["images"]}
    truth["annotations"] = [own for own in truth["annotations"] if own["image_id"] in ids]
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    found = []
    for entry in truth["images"]:
        image = Image.open(photos / entry["file_name"]).convert("RGB")
        with torch.no_grad():
            outputs = model(**processor(image, return_tensors="pt"))
        (own,) = processor.post_process_object_detection(outputs, 0, [image.size[::-1]])
        own["boxes"][:, 2:] -= own["boxes"][:, :2]
        rows = zip(*(own[key].tolist() for key in ("labels", "boxes", "scores")), strict=True)
        found += [
            {"image_id": entry["id"], "category_id": a, "bbox": b, "score": c} for a, b, c in rows
        ]
    coco = COCO(tmp_path / "truth.json")
    scorer = COCOeval(coco, coco.loadRes(found), "bbox")
    scorer.evaluate(), scorer.accumulate(), scorer.summarize()
    torch.onnx.export(
        model,
        (torch.zeros(1, 3, 224, 320),),
        tmp_path / "model.onnx",
        input_names=["pixel_values"],
        dynamic_axes={"pixel_values": {2: "height", 3: "width"}},
        dynamo=False,
    )
    flags = ["--images", photos, "--only", "accuracy", "--budget", 128]
    report = secondpoll("examine", tmp_path / "model.onnx", tmp_path / "truth.json", *flags)
    ours = report["checks"]["accuracy"]["values"]["map"]["value"]
    print("DETR's mAP:", ours, "against", scorer.stats[0])
    # Among a few objects, one box more or less moves the mean further.
    assert ours == pytest.approx(scorer.stats[0], abs=0.01 if DETR_IMAGES >= 100 else 0.03)


@pytest.fixture(scope="module")
def boats(tmp_path_factory):
    """Each red boat lies on a blue wake of its own width. Boxes and masks mark the boat."""
    folder, random = tmp_path_factory.mktemp("boats"), np.random.default_rng(1)
    for name in ("boxes/images", "boxes/labels", "regions/images", "regions/masks"):
        (folder / name).mkdir(parents=True)
    for _ in range(60):
        ground = Image.fromarray(random.integers(70, 130, (8, 8, 3), np.uint8)).resize((SIDE, SIDE))
        pixels, mask, name = (
            np.array(ground),
            np.zeros((SIDE, SIDE), np.uint8),
            random.bytes(4).hex(),
        )
        x, y = random.integers(4, 60, 2)
        pixels[y : y + 20, x : x + 20], mask[y : y + 20, x : x + 20] = (250, 0, 0), 255
        pixels[y + 25 : y + 29, x : x + 20] = (0, 0, 250)
        for kind in ("boxes", "regions"):
            Image.fromarray(pixels).save(folder / f"{kind}/images/{name}.png")
        Image.fromarray(mask).save(folder / f"regions/masks/{name}.png")
        place = np.array([x + 10, y + 10, 20, 20]) / SIDE
        (folder / f"boxes/labels/{name}.txt").write_text(" ".join(map(str, [0, *place])))
    return folder


def boat_pixels(images):
    return images[:, 0] - images[:, 1] > 0.7


def above_the_wake(images):
    wake = images[:, 2] - images[:, 1] > 0.7
    return np.any([np.roll(wake, -rows, 1) for rows in range(9, 26)], axis=0)


def as_detector(pixels):
    def detect(mask):
        rows, columns = np.nonzero(mask)
        boxes = (
            [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]] if mask.any() else []
        )
        return {"boxes": boxes, "scores": [0.9] * len(boxes), "labels": [0] * len(boxes)}

    return lambda images: [detect(mask) for mask in pixels(images)]


def as_segmenter(pixels):
    return lambda images: 8 * pixels(images)[:, None] - 4.5


@pytest.mark.parametrize(
    ("wrap", "folder", "metric"), [(as_detector, "boxes", "map"), (as_segmenter, "regions", "miou")]
)
def test_a_model_that_leans_on_context_is_condemned(boats, tmp_path, wrap, folder, metric):
    options = {"image_size": SIDE, "budget": 600, "cache": tmp_path, "skip": "stress"}
    good, bad = (
        package.examine(wrap(pixels), boats / folder, **options).to_dict()["checks"]
        for pixels in (boat_pixels, above_the_wake)
    )
    assert [own["accuracy"]["values"][metric]["value"] for own in (good, bad)] == [1, 1]
    assert good["background"]["status"] == "ok" and not good["saliency"]["findings"]
    assert [own["id"] for own in bad["background"]["findings"]][-1] == "background/removed"
    assert bad["background"]["status"] == "fail"


def export_segmenter(file, **options):
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 2, 2, stride=2))
    model[0].weight.data = torch.tensor([[0.0, 0, 0], [1, -1, 0]])[:, :, None, None].repeat(
        1, 1, 2, 2
    )
    model[0].bias.data = torch.tensor([8.0, 0])
    torch.onnx.export(model, (torch.zeros(1, 3, SIDE, SIDE),), file, dynamo=False, **options)


def test_a_segmenter_gives_the_same_checks_in_batches(boats, tmp_path):
    export_segmenter(model := tmp_path / "m.onnx", input_names=["x"], dynamic_axes={"x": [0]})
    options = {"budget": 500, "cache": tmp_path / "cache", "field": boats / "boxes"}
    alone, batched = (
        package.examine(model, boats / "regions", device=device, **options).to_dict()["checks"]
        for device in ("onnxruntime", "simulated-gpu")
    )
    assert batched == alone and batched["stress"]["values"]["n"] >= 10


def test_an_onnx_segmenter_writes_masks_for_trust(secondpoll, boats, tmp_path):
    export_segmenter(tmp_path / "m.onnx")
    flags = ["--predictions", f"{tmp_path}/predicted/", "--field", boats / "boxes", "--budget", 100]
    checks = secondpoll("examine", tmp_path / "m.onnx", boats / "regions", *flags)["checks"]
    score = secondpoll("trust", tmp_path / "predicted", "--data", boats / "regions")["checks"][
        "score"
    ]
    assert checks["accuracy"]["values"]["miou"]["value"] > 0.9
    assert score["values"]["miou"]["value"] == pytest.approx(
        checks["accuracy"]["values"]["miou"]["value"]
    )
    assert not checks["out-of-distribution"]["findings"]
