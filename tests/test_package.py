"""The Python package gives the command line's numbers, from what Python users have."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
import threading
import time

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import secondpoll as sp
import torchvision
from conftest import ROOT, SCHEMA
from PIL import Image

EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SECONDPOLL_CACHE", str(tmp_path / "cache"))


def test_the_manuals_example_runs_from_images_to_a_verdict(tmp_path):
    exec(EXAMPLES[0], {})
    assert "conditional" in (tmp_path / "verdict.html").read_text().lower()


def test_the_manuals_pytorch_backbone_agrees_with_the_built_in_one(secondpoll, data, tmp_path):
    for name, source in [("lab", "amazon"), ("field", "dslr")]:
        for file in sorted((data / "office-caltech" / source).glob("[bc]*/frame_001*.jpg")):
            (tmp_path / name / file.parent.name).mkdir(parents=True, exist_ok=True)
            (tmp_path / name / file.parent.name / file.name).symlink_to(file)
    exec(EXAMPLES[1], names := {})
    ours, built_in = (
        each["checks"]["leave-one-out"]["values"]["scores"]["field"]["value"]
        for each in (
            names["report"].to_dict(),
            secondpoll("compare", tmp_path / "lab", tmp_path / "field"),
        )
    )
    assert ours == pytest.approx(built_in, abs=0.1) and ours > 0.85


def test_every_command_is_a_function():
    usage = subprocess.check_output([sys.executable, "-m", "secondpoll", "--help"], text=True)
    commands = set(re.findall(r"^  ([a-z]+)  ", usage, re.MULTILINE)) - {
        "help",
        "completions",
        "fix",
    }
    assert len(commands) > 10 and commands <= set(sp.__all__)
    assert sp.schema() == SCHEMA and sp.explain("leakage").startswith("# leakage")
    assert sp.plan(max_error="1%").to_dict()["checks"]["sample-size"]["values"]["trials"] == 299


def test_expectations_may_be_a_dictionary():
    report = sp.plan(
        require=["sensitivity>=90%", "specificity>=85%"],
        expect={"sensitivity": 0.95, "specificity": "90%"},
    )
    enriched = report.to_dict()["checks"]["sample-size"]["values"]["enriched"]
    assert enriched == {"positives": 239, "negatives": 371}


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_tables_give_the_files_numbers(secondpoll, tmp_path, form):
    random = np.random.default_rng(0)
    columns = {"label": random.integers(0, 2, 500), "light": random.choice(["day", "night"], 500)}
    columns["prediction"] = columns["label"] ^ (random.random(500) < 0.1)
    pd.DataFrame(columns).to_csv("table.csv", index=False)
    expected = secondpoll(
        "trust", tmp_path / "table.csv", "--by", "light", "--max-error", "5%", status=1
    )
    report = sp.trust(form(columns), by=["light"], max_error=0.05)
    # The verdict names the source of its population.
    checks = json.loads(json.dumps(expected["checks"]).replace("table.csv", "data.jsonl"))
    assert (report.exit_status, report.to_dict()["checks"]) == (1, checks)


def test_datasets_in_memory_give_the_folders_findings(shapes):
    folder = torchvision.datasets.ImageFolder(shapes / "studio")
    images = np.stack([np.asarray(image) for image, _ in folder])
    labels = [folder.classes[label] for label in folder.targets]
    hub = datasets.Dataset.from_dict(
        {"image": [file for file, _ in folder.samples], "label": labels}
    )
    hub = hub.cast_column("image", datasets.Image())
    tensors = [(torchvision.transforms.ToTensor()(image), folder.classes[n]) for image, n in folder]
    expected = sp.audit(shapes / "studio", only="capture,class-balance,duplicates")
    for dataset in (folder, (images, labels), tensors, hub, datasets.DatasetDict(train=hub)):
        report = sp.audit(dataset, only=["capture", "class-balance", "duplicates"])
        assert (
            report.to_dict()["datasets"][0]["classes"]
            == expected.to_dict()["datasets"][0]["classes"]
        )
        assert (
            report.to_frame()["id"].dropna().tolist() == expected.to_frame()["id"].dropna().tolist()
        )


def test_arrays_of_vectors_are_compared():
    random, labels = np.random.default_rng(0), np.arange(400) % 2
    vectors = [
        random.normal(size=(400, 8)) + shift + 3 * labels[:, None] * np.eye(8)[0]
        for shift in (0, 2)
    ]
    frames = {name: pd.DataFrame({"label": labels}) for name in ("lab", "field")}
    report = sp.compare(frames, embeddings=vectors, only="name-that-dataset").to_dict()
    assert [dataset["name"] for dataset in report["datasets"]] == ["lab", "field"]
    assert report["checks"]["name-that-dataset"]["values"]["accuracy"]["value"] > 0.97


def tinted(count=120):
    images = np.random.default_rng(0).integers(0, 150, (count, 24, 16, 3), dtype=np.uint8)
    images[::2, ..., 0] += 60
    images[1::2, ..., 2] += 60
    return images, ["red", "blue"] * (count // 2)


def test_a_callable_is_examined_in_batches():
    shapes = []

    def redder(images):
        shapes.append(images.shape)
        time.sleep(0.005)
        return 40 * images.mean((2, 3))[:, [0, 2]]

    options = {"classes": ["red", "blue"], "image_size": (24, 16), "batch_size": 8, "budget": 1000}
    checks = sp.examine(redder, tinted(), skip="background,saliency", **options).to_dict()["checks"]
    assert checks["accuracy"]["values"]["accuracy"]["value"] == 1
    assert checks["neuron-coverage"]["status"] == "skipped"
    assert {shape[1:] for shape in shapes} == {(3, 24, 16)} and max(shapes)[0] == 8


def test_a_callable_takes_the_preprocessing_options():
    seen = []

    def first_channel(images):
        seen.append(images.shape[2:])
        return 40 * images.mean((2, 3))[:, [0, 2]]

    options = {"classes": ["blue", "red"], "only": "accuracy", "resize": "crop", "bgr": True}
    for size in [(12, 8), "8x12"]:
        checks = sp.examine(first_channel, tinted(), size=size, **options).to_dict()["checks"]
        assert checks["accuracy"]["values"]["accuracy"]["value"] == 1 and set(seen) == {(12, 8)}


def test_only_the_same_callable_shares_cached_embeddings():
    def decoded(features):
        return sp.scan(tinted(40), features=features, image_size=8).to_dict()["scan"]["decoded"]

    assert decoded(lambda x: x.mean((2, 3))) == 40
    assert decoded(lambda x: x.mean((2, 3))) == 0
    assert decoded(lambda x: x[:, ::-1].mean((2, 3))) == 40
    # No trial image shows this difference.
    assert decoded(lambda x: x.mean((2, 3)) * (x.max() > 0)) == 40


def test_errors_have_their_classes():
    with pytest.raises(sp.UsageError, match="'colour'"):
        sp.demo(colour=True)
    with pytest.raises(sp.InputError, match="no such file"):
        sp.audit("nowhere")
    with pytest.raises(sp.InputError, match="normalisation"):
        sp.audit(np.full((2, 3, 8, 8), -1.5))
    with pytest.raises(ZeroDivisionError):
        sp.audit(tinted(), features=lambda images: 1 / 0)
    with pytest.raises(sp.InputError, match="shape"):
        sp.audit(tinted(), features=lambda images: np.zeros((99, 4)))


def test_a_report_asserts_saves_and_shows_itself(tmp_path):
    images, labels = tinted()
    report = sp.audit((images, labels), only="shortcuts")
    with pytest.raises(AssertionError, match="colour"):
        report.assert_ok()
    sp.audit((images, labels), only="shortcuts", baseline=report).assert_ok()
    sp.audit((images, labels), only="duplicates").assert_ok()
    for name in ("page.html", "report.json", "screen.txt"):
        sp.audit((images, labels), only="duplicates").save(tmp_path / name)
        report.save(tmp_path / name)
    assert "data:image/jpeg" in (tmp_path / "page.html").read_text()
    assert (
        report._repr_html_().startswith("<iframe sandbox") and "<html" not in report._repr_html_()
    )


def test_other_threads_run_and_ctrl_c_ends_a_run(tmp_path):
    (tmp_path / "data").mkdir()
    Image.effect_noise((2000, 2000), 60).save(tmp_path / "large.png")
    for number in range(3000):
        (tmp_path / f"data/{number}.png").symlink_to(tmp_path / "large.png")
    # The timer can only fire if the run has let go of the GIL.
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        sp.audit("data", json="report.json")
    assert not (tmp_path / "report.json").exists()


def test_a_full_disk_leaves_the_earlier_report(tmp_path):
    report, limits = sp.plan(max_error="1%"), resource.getrlimit(resource.RLIMIT_FSIZE)
    (tmp_path / "plan.html").write_text("earlier")
    with pytest.raises(sp.InputError, match="force"):
        report.save("plan.html")
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match=r"plan\.html"):
            report.save("plan.html", force=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
