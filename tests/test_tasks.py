"""The metrics of numbers and of several labels against scikit-learn and NumPy."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics


def score(secondpoll, table, folder):
    table.to_csv(folder / "test.csv", index=False)
    report = secondpoll("trust", folder / "test.csv", "--weight", "w", "--only", "score")
    return report["checks"]["score"]["values"]


def test_the_errors_of_numbers_match_scikit_learn(secondpoll, tmp_path):
    random = np.random.default_rng(0)
    truth, w = random.uniform(1, 90, 300), random.uniform(0.5, 3, 300)
    said = truth + random.lognormal(size=300) - 1
    found = score(secondpoll, pd.DataFrame({"age": truth, "pred_age": said, "w": w}), tmp_path)
    bias = np.average(said - truth, weights=w)
    deviation = np.sqrt(np.cov(said - truth, aweights=w))
    median = np.quantile(truth, 0.5, weights=w, method="inverted_cdf")
    pairs = [
        (found["metrics"]["mae"], metrics.mean_absolute_error(truth, said, sample_weight=w)),
        (found["metrics"]["rmse"], metrics.root_mean_squared_error(truth, said, sample_weight=w)),
        (found["metrics"]["bias"], bias),
        (found["agreement"]["lower"], bias - 1.96 * deviation),
        (found["agreement"]["upper"], bias + 1.96 * deviation),
    ]
    for estimate, expected in pairs:
        assert estimate["value"] == pytest.approx(expected, abs=1e-5)
        assert estimate["low"] < expected < estimate["high"]
    assert found["baselines"]["mae"] == pytest.approx(np.average(abs(truth - median), weights=w))
    spread = np.sqrt(np.cov(truth, aweights=w, ddof=0))
    assert found["baselines"]["rmse"] == pytest.approx(spread)


def test_each_label_matches_scikit_learn_where_it_is_known(secondpoll, tmp_path):
    random = np.random.default_rng(1)
    names, w = ["Edema", "Pleural Effusion", "Mass"], random.uniform(0.5, 3, 600)
    truths = (random.random((600, 3)) < [0.3, 0.2, 0.1]).astype(int)
    chances = 1 / (1 + np.exp(1.5 - 2.5 * truths - random.normal(size=(600, 3))))
    truths[:, 1:][random.random((600, 2)) < 0.2] = -1
    table = pd.DataFrame(truths, columns=names)
    table = table.join(pd.DataFrame(chances, columns=names).add_prefix("prob_")).assign(w=w)
    found = score(secondpoll, table, tmp_path)

    all_expected = []
    for row, truth, chance in zip(found["classes"], truths.T, chances.T, strict=True):
        known = truth >= 0
        y, p, weights = truth[known], chance[known], {"sample_weight": w[known]}
        expected = {
            "sensitivity": metrics.recall_score(y, p >= 0.5, **weights),
            "specificity": metrics.recall_score(y, p >= 0.5, pos_label=0, **weights),
            "ppv": metrics.precision_score(y, p >= 0.5, **weights),
            "npv": metrics.precision_score(y, p >= 0.5, pos_label=0, **weights),
            "f1": metrics.f1_score(y, p >= 0.5, **weights),
            "auc": metrics.roc_auc_score(y, p, **weights),
            "average_precision": metrics.average_precision_score(y, p, **weights),
            "brier": metrics.brier_score_loss(y, p, **weights),
        }
        values = {key: row["metrics"][key]["value"] for key in expected}
        assert values == pytest.approx(expected, abs=1e-6)
        assert row.get("unknown", 0) == (~known).sum()
        all_expected.append(expected)
    for key in ["auc", "average_precision", "f1"]:
        mean = np.mean([expected[key] for expected in all_expected])
        assert found["metrics"][key]["value"] == pytest.approx(mean, abs=1e-6)
    is_wrong = ((truths >= 0) & (truths != (chances >= 0.5))).any(axis=1)
    assert found["error"]["value"] == pytest.approx(np.average(is_wrong, weights=w))
