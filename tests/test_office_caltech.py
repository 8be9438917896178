"""`compare` on Office-Caltech (Saenko et al. 2010, Griffin et al. 2007, Gong et al. 2012)."""

import random

import pytest


@pytest.mark.parametrize(
    ("features", "named", "drop"),
    [("dinov2", (0.80, 0.93), (0.0, 0.10)), ("classic", (0.72, 1.0), (0.35, 1.0))],
)
def test_the_known_biases_are_measured(secondpoll, data, features, named, drop):
    sources = sorted((data / "office-caltech").iterdir())
    report = secondpoll("compare", *sources, "--features", features)
    assert [dataset["images"] for dataset in report["datasets"]] == [958, 1123, 157, 295]
    check = report["checks"]["name-that-dataset"]
    assert named[0] <= check["values"]["accuracy"]["value"] <= named[1]
    assert abs(check["values"]["cues"]["shuffled"]["value"] - 0.25) < 0.04
    assert check["values"]["cues"]["headers"]["value"] >= 0.70
    assert "name-that-dataset/headers" in [finding["id"] for finding in check["findings"]]
    assert drop[0] < report["checks"]["cross-dataset"]["values"]["drop"] < drop[1]


@pytest.mark.parametrize("features", ["dinov2", "classic"])
@pytest.mark.parametrize("source", ["amazon", "caltech10", "webcam"])
def test_two_halves_of_one_source_are_indistinguishable(
    secondpoll, data, tmp_path, source, features
):
    files = sorted((data / "office-caltech" / source).glob("*/*.jpg"))
    random.Random(0).shuffle(files)
    halves = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for start, half in enumerate(halves):
        half.write_text("file,label\n" + "".join(f"{f},{f.parent.name}\n" for f in files[start::2]))
    checks = secondpoll("compare", *halves, "--features", features)["checks"]
    assert "indistinguishable" in checks["name-that-dataset"]["summary"]
    assert [finding for check in checks.values() for finding in check["findings"]] == []
    assert checks["shift"]["values"]["kinds"] == []


def test_the_sample_stops_growing_once_the_main_figures_are_settled(secondpoll, data, tmp_path):
    def findings(report):
        return {found["id"] for check in report["checks"].values() for found in check["findings"]}

    sources = [data / "office-caltech" / name for name in ("amazon", "caltech10")]
    early, whole = secondpoll("compare", *sources), secondpoll("compare", *sources, "--sample", 900)
    assert (early["settings"]["sample"], whole["settings"]["sample"]) == (400, 900)
    assert "name-that-dataset/distinguishable" in findings(early) & findings(whole)
    assert "rules out" in early["checks"]["negative-set"]["summary"]
    assert "rules out" not in whole["checks"]["negative-set"]["summary"]
    alone = secondpoll("compare", *sources, "--only", "negative-set")
    assert alone["checks"]["negative-set"] == early["checks"]["negative-set"]

    files = sorted(file for source in sources for file in source.glob("*/*.jpg"))
    random.Random(0).shuffle(files)
    halves = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for start, half in enumerate(halves):
        half.write_text("file,label\n" + "".join(f"{f},{f.parent.name}\n" for f in files[start::2]))
    alike = secondpoll("compare", *halves)
    assert alike["settings"]["sample"] == 400 and not findings(alike)
    assert "rules out any cue" in alike["checks"]["name-that-dataset"]["summary"]
