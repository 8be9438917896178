"""A classifier's scores against scikit-learn: curves, prevalence, anomalies and abstaining."""

import subprocess

import numpy as np
import pandas as pd
import pytest
from conftest import BUILD
from pytest import approx
from scipy import special, stats
from sklearn import calibration, metrics


@pytest.fixture
def trust(secondpoll, tmp_path):
    """Runs `trust` on a table, and returns the checks."""

    def run(table, *flags, status=0):
        table.to_csv(tmp_path / "test.csv", index=False)
        return secondpoll("trust", tmp_path / "test.csv", *flags, status=status)["checks"]

    return run


@pytest.fixture
def screen(tmp_path):
    def run(table, *flags):
        table.to_csv(tmp_path / "test.csv", index=False)
        command = [BUILD / "secondpoll", "trust", tmp_path / "test.csv", *flags]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.stdout + done.stderr

    return run


def values(metrics):
    return {name: estimate["value"] for name, estimate in metrics.items()}


def screening(rows=800, sharpness=1.0):
    """A model whose probabilities are calibrated unless they are sharpened."""
    random = np.random.default_rng(0)
    label = (random.random(rows) < 0.3).astype(int)
    logit = 2 * (random.normal(size=rows) + 2 * label - 1) + special.logit(0.3)
    score = special.expit(sharpness * logit).round(3)
    return pd.DataFrame({"label": label, "score": score, "w": random.uniform(0.5, 3, rows)})


def inspection():
    random = np.random.default_rng(1)
    label = np.repeat(["scratch", "good", "dent"], [80, 240, 80])
    shift = pd.Series(label).map({"good": 0, "scratch": 1.5, "dent": 4})
    return pd.DataFrame({"label": label, "anomaly_score": 10 + shift + random.normal(size=400)})


def answering(rows=4000):
    random = np.random.default_rng(2)
    label = random.integers(3, size=rows)
    confidence = np.where(random.random(rows) < 0.1, 0.4, 0.99) + random.uniform(0, 0.01, rows)
    prediction = np.where(random.random(rows) < confidence, label, (label + 1) % 3)
    return pd.DataFrame({"label": label, "prediction": prediction, "confidence": confidence})


def test_one_score_matches_scikit_learn(trust):
    table = screening()
    label, score, weights = table.label, table.score, table.w
    found = trust(table, "--weight", "w")["score"]["values"]
    expected = {
        "auc": metrics.roc_auc_score(label, score, sample_weight=weights),
        "average_precision": metrics.average_precision_score(label, score, sample_weight=weights),
        "f1": metrics.f1_score(label, score >= 0.5, sample_weight=weights),
        "sensitivity": metrics.recall_score(label, score >= 0.5, sample_weight=weights),
        "npv": metrics.precision_score(label, score >= 0.5, pos_label=0, sample_weight=weights),
    }
    assert {name: values(found["metrics"])[name] for name in expected} == approx(expected, abs=1e-5)
    cells = ["true_negatives", "false_positives", "false_negatives", "true_positives"]
    matrix = metrics.confusion_matrix(label, score >= 0.5)
    assert [found["table"][cell] for cell in cells] == list(matrix.ravel())
    alarms, hits, _ = metrics.roc_curve(
        label, score, sample_weight=weights, drop_intermediate=False
    )
    for point in found["curve"]:
        gaps = np.hypot(1 - alarms - point["specificity"], hits - point["sensitivity"])
        assert gaps.min() < 1e-5


def test_the_interval_of_the_auc_is_delongs_on_the_logit_scale(trust):
    table = screening()
    sides = [table.score[table.label == side].to_numpy() for side in (1, 0)]
    wins = (np.sign(sides[0][:, None] - sides[1]) + 1) / 2
    variance = sum(wins.mean(axis).var(ddof=1) / len(sides[1 - axis]) for axis in (0, 1))
    auc = wins.mean()
    margin = stats.norm.ppf(0.975) * np.sqrt(variance) / (auc * (1 - auc))
    found = trust(table)["score"]["values"]["metrics"]["auc"]
    expected = special.expit(special.logit(auc) + np.array([-margin, margin]))
    assert [found["low"], found["high"]] == approx(expected, abs=3e-4)
    # Copies of an image within its cluster add nothing.
    copies = pd.concat([table.assign(patient=table.index)] * 3)
    assert trust(copies)["score"]["values"]["metrics"]["auc"] == approx(found, abs=1e-5)


@pytest.mark.parametrize("form", ["beside answers", "of the other class", "logit", "confidence"])
def test_each_form_of_a_score_gives_the_same_auc(trust, form):
    table = screening().assign(score=lambda table: table.score.clip(0.001, 0.999))
    label, score, said = table.label, table.score, (table.score >= 0.5).astype(int)
    columns = {
        "beside answers": {"prediction": said, "score": score},
        "of the other class": {"prediction": said, "p_0": 1 - score},
        "logit": {"logit": special.logit(score)},
        "confidence": {"prediction": said, "confidence": np.maximum(score, 1 - score)},
    }
    found = trust(pd.DataFrame({"label": label, **columns[form]}))["score"]["values"]["metrics"]
    assert found["auc"]["value"] == approx(metrics.roc_auc_score(label, score), abs=1e-4)
    assert found["brier"]["value"] == approx(metrics.brier_score_loss(label, score), abs=1e-5)


@pytest.mark.parametrize("prefix", ["p_", "logit_"])
def test_means_over_classes_match_scikit_learn(trust, prefix):
    random = np.random.default_rng(3)
    label = random.integers(4, size=600)
    logits = random.normal(size=(600, 4)) + 1.5 * np.eye(4)[label]
    chances = special.softmax(logits, axis=1)
    table = pd.DataFrame(chances if prefix == "p_" else logits).add_prefix(prefix)
    found = trust(table.assign(label=label))["score"]["values"]
    expected = {
        "auc": metrics.roc_auc_score(label, chances, multi_class="ovr"),
        "average_precision": metrics.average_precision_score(np.eye(4)[label], chances),
        "f1": metrics.f1_score(label, chances.argmax(1), average="macro"),
    }
    assert {name: values(found["metrics"])[name] for name in expected} == approx(expected, abs=1e-5)
    top_2 = metrics.top_k_accuracy_score(label, chances, k=2)
    assert found["top_k"]["2"]["value"] == approx(top_2, abs=1e-5)


def test_only_a_clear_and_large_miscalibration_is_a_finding(trust):
    assert not trust(screening())["score"].get("findings")
    table = screening(20_000, sharpness=0.3)
    found = trust(table)["score"]
    assert "score/miscalibrated" in [finding["id"] for finding in found["findings"]]
    observed, stated = calibration.calibration_curve(table.label, table.score, n_bins=10)
    bins = found["values"]["reliability"]
    assert [row["observed"]["value"] for row in bins] == approx(observed, abs=2e-3)
    plain = np.average(abs(observed - stated), weights=[row["n"] for row in bins])
    assert found["values"]["metrics"]["ece"]["value"] == approx(plain, abs=2e-3)


def test_predictive_values_follow_bayes_rule_everywhere(trust):
    table = screening().assign(site=lambda table: np.where(table.index % 2, "a", "b"))
    flags = ["--prevalence", "2%", "--by", "site", "--require", "ppv>=60%"]
    checks = trust(table, *flags, status=1)
    for found in [checks["score"]["values"], *checks["groups"]["values"]["rows"]]:
        found = values(found["metrics"])
        hits, alarms = 0.02 * found["sensitivity"], 0.98 * (1 - found["specificity"])
        assert found["ppv"] == approx(hits / (hits + alarms), abs=1e-4)
        assert found["npv"] == approx((0.98 - alarms) / (1 - hits - alarms), abs=1e-4)
    assert "at a prevalence of 2%" in checks["verdict"]["values"]["requirements"][0]["text"]


def test_each_defect_is_set_against_the_good_images(trust):
    table = inspection()
    found = trust(table, "--threshold", "11")["score"]["values"]
    score, is_defect = table.anomaly_score, table.label != "good"
    assert found["metrics"]["auc"]["value"] == approx(metrics.roc_auc_score(is_defect, score), 1e-5)
    assert found["error"]["value"] == approx(((score >= 11) != is_defect).mean())
    classes = {row["class"]: values(row["metrics"]) for row in found["classes"]}
    for kind in ["scratch", "dent"]:
        kept = table.label.isin(["good", kind])
        auc = metrics.roc_auc_score(is_defect[kept], score[kept])
        assert classes[kind]["auc"] == approx(auc, abs=1e-5)
        assert classes[kind]["sensitivity"] == approx((score[table.label == kind] >= 11).mean())


def test_a_score_without_a_threshold_has_no_accuracy(trust, screen):
    found = trust(inspection())["score"]["values"]
    assert set(found["metrics"]) == {"auc", "average_precision"} and "accuracy" not in found
    assert found["chosen_threshold"]["n"] == 200
    assert "give --threshold" in screen(inspection(), "--max-error", "20%")
    flags = ["--require", "sensitivity>=60%", "--require", "specificity>=60%"]
    judged = trust(inspection(), *flags)["verdict"]["values"]["requirements"]
    assert sum(requirement["n"] for requirement in judged) == 200


@pytest.mark.parametrize("scale", [1, 100])
def test_cases_and_another_model_have_their_scores(trust, scale):
    table = screening().assign(exam=lambda table: table.index // 2)
    other = special.expit(special.logit(table.score) + np.random.default_rng(4).normal(0, 3, 800))
    table = table.assign(score=scale * table.score, old=scale * other)
    found = trust(table, "--per", "exam", "--versus", "old")["score"]["values"]
    exams = table.groupby("exam").max()
    ours, theirs = (metrics.roc_auc_score(exams.label, exams[name]) for name in ["score", "old"])
    assert found["metrics"]["auc"]["value"] == approx(ours, abs=1e-5)
    assert found["versus"]["differences"]["auc"]["value"] == approx(ours - theirs, abs=1e-5)
    assert found["versus"]["differences"]["auc"]["low"] > 0


def test_scores_are_among_the_answers(trust):
    table = answering()
    answers = table[table.confidence > 0.5]
    table["prediction"] = table.prediction.where(table.confidence > 0.5, -1)
    found = trust(table, "--abstain", "-1")["score"]["values"]
    assert found["metrics"]["coverage"]["value"] == approx(len(answers) / len(table))
    assert found["error"]["value"] == approx((answers.label != answers.prediction).mean(), 1e-4)
    assert found["missing"] == 0


def test_a_reader_is_compared_on_the_answers_alone(trust):
    table = answering()
    is_answered = table.confidence > 0.5
    table["reader"] = table.label.where(table.index % 10 > 0, table.prediction)
    table["reader"] = table.reader.where(table.index % 7 > 0, -1)
    table["prediction"] = table.prediction.where(is_answered, -1)
    both = table[is_answered & (table.reader != -1)]
    ours, theirs = (both[name] != both.label for name in ["prediction", "reader"])
    found = trust(table, "--abstain", "-1", "--versus", "reader")["score"]["values"]["versus"]
    assert (found["n"], found["unanswered"]) == (len(both), is_answered.sum() - len(both))
    assert found["differences"]["error"]["value"] == approx(ours.mean() - theirs.mean(), abs=1e-5)
    assert (len(found["lost"]), found["gained"]) == ((ours > theirs).sum(), (ours < theirs).sum())


def test_a_row_of_totals_is_no_kind_of_defect(trust):
    table = inspection()
    totals = pd.DataFrame([["Total", table.iloc[:, 1].sum()]], columns=table.columns[:2])
    clean, summed = (trust(each)["score"]["values"] for each in [table, pd.concat([table, totals])])
    assert (summed["n"], summed["metrics"]) == (clean["n"], clean["metrics"])


def test_the_confidence_cut_meets_both_requirements(trust):
    table = answering()
    checks = trust(table, "--require", "error<=2%", "--require", "coverage>=80%")
    cut = checks["score"]["values"]["confidence_cut"]
    kept = table[table.confidence >= cut]
    error, coverage = checks["verdict"]["values"]["requirements"]
    assert error["estimate"]["value"] == approx((kept.label != kept.prediction).mean(), 1e-4)
    assert coverage["estimate"]["value"] == approx(len(kept) / len(table), 1e-4)
    assert f"below a confidence of {cut}" in checks["verdict"]["summary"]
    trust(table, "--require", "error<=2%", "--require", "coverage>=98%", status=1)


def test_no_claim_passes_by_abstaining_on_nearly_everything(trust):
    table = answering()
    table["prediction"] = table.label.astype(str).where(table.index < 400, "unsure")
    verdict = trust(table, "--abstain", "unsure", "--max-error", "2%", status=3)["verdict"]
    assert "abstains on 90.0%" in verdict["values"]["blockers"][0]


def test_the_screen_leads_with_sensitivity_and_fits_40_lines(screen):
    for table, flags in [(screening(), []), (inspection(), ["--threshold", "11"])]:
        lines = screen(table, *flags).splitlines()
        assert len(lines) <= 40 and any("the sensitivity is" in line for line in lines)
        assert any("The 2x2 table" in line for line in lines)
