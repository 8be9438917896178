"""Forecasts for real shifts, whose true error is known."""

import itertools

import numpy as np
import pandas as pd

SOURCES = ["amazon", "caltech10", "dslr", "webcam"]


def judged(report, field, prediction):
    """The forecast's miss, whether it covers the truth, and its width. Bounds only cover."""
    truth = (field["label"] != field[prediction]).mean()
    values = report["checks"]["field"]["values"]
    if "error" not in values:
        return np.nan, values["bounds"]["low"] <= truth <= values["bounds"]["high"], np.nan
    error = values["error"]
    covers = error["low"] <= truth <= error["high"]
    return abs(error["value"] - truth), covers, error["high"] - error["low"]


def test_the_second_opinion_on_office_caltech(secondpoll, data, tmp_path):
    results = {"classic": [], "resnet18": [], "dinov2": []}
    for model, (source, other) in itertools.product(results, itertools.permutations(SOURCES, 2)):
        table = pd.read_csv(data / f"predictions/office-caltech/{model}-trained-on-{source}.csv")
        table[table.source == source].to_csv(tmp_path / "test.csv")
        table[table.source == other].drop(columns="label").to_csv(tmp_path / "field.csv")
        options = ["--field", tmp_path / "field.csv", "--images", data / "office-caltech"]
        report = secondpoll("trust", tmp_path / "test.csv", *options, "--only", "field")
        results[model].append(judged(report, table[table.source == other], "prediction"))
    for model, own in results.items():
        miss, cover, width = np.nanmean(own, axis=0)
        print(f"{model}: mean miss {miss:.3f}, {cover:.0%} covered, mean width {width:.3f}")
        assert miss <= 0.025 and cover >= 11 / 12 and width < 0.2
    misses = [miss for own in results.values() for miss, _, _ in own]
    assert np.isfinite(misses).mean() >= 0.75


def test_only_photos_of_another_source_are_told_apart(secondpoll, data, tmp_path):
    table = pd.read_csv(data / "predictions/office-caltech/resnet18-trained-on-dslr.csv")
    amazon, caltech = (table[table.source == name].drop(columns="source") for name in SOURCES[:2])

    def is_told_apart(test, field):
        test.to_csv(tmp_path / "test.csv")
        field[["file", "prediction"]].to_csv(tmp_path / "field.csv")
        options = ["--field", tmp_path / "field.csv", "--images", data / "office-caltech"]
        report = secondpoll("trust", tmp_path / "test.csv", *options, "--only", "field")
        return "difference" in report["checks"]["field"]["values"]

    splits = (amazon.sample(500, random_state=seed) for seed in range(20))
    assert sum(is_told_apart(photos[:250], photos[250:]) for photos in splits) <= 1
    assert is_told_apart(amazon[::4], caltech[::4])


def test_other_models_on_cifar_10_1(secondpoll, oracles):
    test, field = (oracles / f"tables/cifar10_{name}30models.csv" for name in ("", "1_v6_"))
    table = pd.read_csv(field)
    models, results = table.columns[2:], []
    for model in models:
        options = ["--prediction", model, "--opinions", ",".join(models.drop(model))]
        results.append(judged(secondpoll("trust", test, "--field", field, *options), table, model))
    miss, cover, width = np.mean(results, axis=0)
    print(f"mean miss {miss:.3f}, {cover:.0%} covered, mean width {width:.3f}")
    assert miss <= 0.015 and cover >= 0.9
