"""Forecasts for real shifts, whose true error is known."""

import itertools

import numpy as np
import pandas as pd
import pytest

SOURCES = ["amazon", "caltech10", "dslr", "webcam"]


def judged(report, field, prediction):
    """The forecast's miss, whether its interval covers the truth, and its width."""
    truth = (field["label"] != field[prediction]).mean()
    error = report["checks"]["field"]["values"]["error"]
    covers = error["low"] <= truth <= error["high"]
    return abs(error["value"] - truth), covers, error["high"] - error["low"]


@pytest.mark.parametrize(("models", "covered"), [(["classic", "resnet18"], 22), (["dinov2"], 10)])
def test_the_second_opinion_on_office_caltech(secondpoll, data, tmp_path, models, covered):
    results = []
    for model, (source, other) in itertools.product(models, itertools.permutations(SOURCES, 2)):
        table = pd.read_csv(data / f"predictions/office-caltech/{model}-trained-on-{source}.csv")
        table[table.source == source].to_csv(tmp_path / "test.csv")
        table[table.source == other].drop(columns="label").to_csv(tmp_path / "field.csv")
        options = ["--field", tmp_path / "field.csv", "--images", data / "office-caltech"]
        report = secondpoll("trust", tmp_path / "test.csv", *options, "--only", "field")
        results.append(judged(report, table[table.source == other], "prediction"))
    miss, cover, width = np.mean(results, axis=0)
    print(f"{models}: mean miss {miss:.3f}, {cover:.0%} covered, mean width {width:.3f}")
    assert miss <= 0.025 and cover >= covered / len(results) and width < 0.2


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
