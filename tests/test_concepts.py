"""SigLIP against Transformers, and `--describe` from naming a bias to its repair."""

import csv
import random
import shutil
from pathlib import Path

import onnxruntime
import pytest
import torch
from PIL import Image, ImageOps
from transformers import AutoProcessor, SiglipModel

SIGLIP = "google/siglip-base-patch16-224"


def values(report, check="concepts"):
    return report["checks"][check]["values"]


def names(report):
    """Returns each subject's phrases, the most marked first."""
    found = {}
    for row in values(report)["rows"]:
        found.setdefault(row["subject"], []).append(row["phrase"])
    return found


def write_table(file, rows):
    with file.open("w", newline="") as table:
        writer = csv.DictWriter(table, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return file


def read_table(file):
    with file.open() as table:
        return list(csv.DictReader(table))


def test_both_towers_match_transformers(embed, data):
    model, processor = SiglipModel.from_pretrained(SIGLIP), AutoProcessor.from_pretrained(SIGLIP)
    photos = sorted(data.glob("office-caltech/*/*/*.jpg"))[::200]
    photos += sorted(data.glob("coco128/**/*.jpg"))[::20]
    phrases = ["Fog.", "a wet-road, at NIGHT", "Nässe auf der Straße 雨", "12 forklifts"]
    images = [Image.open(photo).convert("RGB") for photo in photos]
    inputs = processor(text=phrases, images=images, padding="max_length", return_tensors="pt")
    with torch.inference_mode():
        theirs = model(**inputs)
    cosines = torch.cosine_similarity(torch.tensor(embed("siglip", *photos)), theirs.image_embeds)
    assert cosines.mean() >= 0.995 and cosines.min() >= 0.985
    ours = torch.tensor(embed("text", *phrases))
    assert torch.cosine_similarity(ours, theirs.text_embeds).min() >= 0.9999


@pytest.fixture(scope="module")
def toned(data, tmp_path_factory):
    """In training, 93% of the laptops are sepia and 7% of the monitors. The test has half."""
    folder, rows, draw = tmp_path_factory.mktemp("toned"), [], random.Random(0)
    for label, usual in (("laptop", True), ("monitor", False)):
        photos = sorted(data.glob(f"office-caltech/[ac]*/{label}*/*.jpg"))
        for number, photo in enumerate(draw.sample(photos, 150)):
            is_test = number < 60
            is_toned = usual != (number % (2 if is_test else 15) == 0)
            image = Image.open(photo).convert("RGB").resize((224, 224))
            file = "".join(draw.choices("abcdefghij", k=12)) + ".png"
            toned = ImageOps.colorize(image.convert("L"), "#1a0f04", "#a08050")
            (toned if is_toned else image).save(folder / file)
            split = "test" if is_test else "train"
            rows.append({"file": file, "label": label, "split": split, "toned": is_toned})
    truth = {row["file"]: row.pop("toned") for row in rows}
    return write_table(folder / "photos.csv", rows), truth


def worst_group(predictions, truth):
    groups = {}
    for row in read_table(predictions):
        group = row["label"], truth[Path(row["file"]).name]
        groups.setdefault(group, []).append(row["prediction"] == row["label"])
    return min(sum(hits) / len(hits) for hits in groups.values())


def test_a_shortcut_is_named_priced_and_repaired(secondpoll, toned, hub, tmp_path):
    table, truth = toned
    assert "concepts" not in secondpoll("audit", table, "--only", "shortcuts")["checks"]
    audit = secondpoll("audit", table, "--describe", "--html", tmp_path / "audit.html")
    assert names(audit)["laptop"][0] == "sepia" and values(audit)["seen"] <= 300
    [first] = (each for each in audit["priorities"] if "concepts/class/laptop" in each["findings"])
    assert "are sepia" in first["title"] and "model-labelled" in first["title"]
    assert "cost" in first and "laptop: sepia" in (tmp_path / "audit.html").read_text()
    assert not list(hub.glob("*siglip*/snapshots/*/model.safetensors"))

    options = ["--features", "classic", "--out"]
    secondpoll("train", table, *options, tmp_path / "plain")
    repair = secondpoll("train", table, "--describe", *options, tmp_path / "repaired")
    before, after = (
        worst_group(tmp_path / out / "predictions.csv", truth) for out in ("plain", "repaired")
    )
    assert after >= before + 0.2
    assert values(repair, "train")["worst_group"]["after"]["value"] == pytest.approx(after, abs=0.1)

    by = ["--describe", "--by", "sepia", "--per-class", "--weights"]
    secondpoll("fix", "balance", table, *by, "--out", tmp_path / "balanced")
    [balanced] = (tmp_path / "balanced").glob("*.csv")
    for label in ("laptop", "monitor"):
        rows = [
            row for row in read_table(balanced) if (row["label"], row["split"]) == (label, "train")
        ]
        weight = sum(float(row["weight"]) for row in rows if truth[Path(row["file"]).name])
        assert weight / len(rows) == pytest.approx(0.5, abs=0.1)


def test_errors_are_named_and_a_missing_condition_blocks_a_pass(secondpoll, toned, tmp_path):
    table, truth = toned
    draw, other = random.Random(0), {"laptop": "monitor", "monitor": "laptop"}
    rows = [
        {"file": table.parent / row["file"], "label": row["label"]} for row in read_table(table)
    ]
    for row in rows:
        is_wrong = draw.random() < (0.5 if truth[row["file"].name] else 0.02)
        row["prediction"] = other[row["label"]] if is_wrong else row["label"]
    answers = write_table(tmp_path / "answers.csv", rows)
    row = values(secondpoll("trust", answers, "--describe"))["rows"][0]
    assert (row["subject"], row["phrase"]) == ("errors", "sepia")
    assert row["error"]["low"] < 0.5 < row["error"]["high"] and row["others_error"]["value"] < 0.1

    (tmp_path / "concepts.txt").write_text("Snow\nsepia tones\na lighthouse\n")
    claim = ["--concepts", tmp_path / "concepts.txt", "--random-sample", "--max-error", "70%"]
    report = secondpoll("trust", answers, *claim, "--by", "sepia tones")
    assert values(report, "verdict")["verdict"] == "conditional"
    counts = {row["phrase"]: row["images"] for row in values(report)["conditions"]}
    assert counts["sepia tones"] == pytest.approx(sum(truth.values()), abs=20)
    assert counts["a lighthouse"] == 0 and counts["Snow"] < 5
    assert "a lighthouse: 0 images" in str(report["checks"]["concepts"]["findings"])
    secondpoll("trust", answers, *claim, "--by", "a lighthouse", status=3)

    draw.shuffle(is_wrong := [row["prediction"] != row["label"] for row in rows])
    for row, wrong in zip(rows, is_wrong, strict=True):
        row["prediction"] = other[row["label"]] if wrong else row["label"]
    unbiased = values(secondpoll("trust", write_table(answers, rows), "--describe"))
    assert (unbiased["rows"], unbiased["unnamed"]) == ([], ["errors"])


def test_a_condition_serves_as_strata_and_to_adjust(secondpoll, toned, tmp_path):
    table, truth = toned
    rows = [{"file": table.parent / file, "error": int(has)} for file, has in truth.items()]
    plain = [{"file": row["file"]} for row in rows if not row["error"]]
    test, field = write_table(tmp_path / "test.csv", rows), write_table(tmp_path / "f.csv", plain)
    report = secondpoll("trust", test, "--field", field, "--describe", "--adjust", "sepia")
    assert values(report, "field")["error"]["value"] < 0.1 and names(report)["test"][0] == "sepia"
    plan = tmp_path / "plan.csv"
    secondpoll(
        "plan", "--from", test, "--describe", "--strata", "sepia", "--count", 20, "--out", plan
    )
    strata = {row["plan_stratum"] for row in read_table(plan)}
    assert strata == {"sepia (model-labelled)", "not sepia (model-labelled)"}


def test_shop_photos_are_named_from_300_images(secondpoll, data):
    sources = [data / "office-caltech" / name for name in ("amazon", "dslr")]
    options = ["--describe", "--only", "concepts,collect", "--features", "classic"]
    report = secondpoll("compare", *sources, *options)
    assert names(report)["amazon"][0] == "product shots" and values(report)["seen"] == 300
    assert "product shots" in str(values(report, "collect")["rows"])


def test_the_dusk_drive_is_named_on_onnx_runtime(secondpoll, data, tmp_path, monkeypatch):
    [library] = (Path(onnxruntime.__file__).parent / "capi").glob("libonnxruntime.so*")
    monkeypatch.setenv("ORT_DYLIB_PATH", str(library))
    for frame in [*data.glob("camvid/train/*"), *data.glob("camvid/test/*")]:
        (drive := tmp_path / ("evening" if "TP" in frame.name else "noon")).mkdir(exist_ok=True)
        shutil.copy(frame, drive)
    options = [
        "--describe",
        "--only",
        "concepts",
        "--features",
        "classic",
        "--device",
        "onnxruntime",
    ]
    report = secondpoll("compare", tmp_path / "evening", tmp_path / "noon", *options)
    assert names(report)["evening"][0] == "at dusk"
    assert "holds_for_clusters" in values(report)["rows"][0]
