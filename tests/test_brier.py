"""The Brier score against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss


@pytest.mark.parametrize("classes", [2, 4])
def test_the_brier_score_matches_scikit_learn(secondpoll, tmp_path, classes):
    random = np.random.default_rng(classes)
    chances = random.dirichlet(np.full(classes, 0.4), 500)
    labels = np.array([random.choice(classes, p=row) for row in chances])
    weights = random.uniform(0.5, 3, len(labels))
    table = pd.DataFrame(chances).add_prefix("p").assign(label=labels, w=weights)
    table.to_csv(tmp_path / "test.csv", index=False)
    report = secondpoll("trust", tmp_path / "test.csv", "--weight", "w", "--only", "score")
    found = report["checks"]["score"]["values"]["metrics"]["brier"]
    expected = brier_score_loss(labels, chances, sample_weight=weights)
    assert found["value"] == pytest.approx(expected, abs=1e-5)
    assert found["low"] < expected < found["high"]
