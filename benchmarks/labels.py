"""Wrong crowd labels among the first suspects, beside cleanlab on the same embeddings."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
from cleanlab.rank import get_label_quality_scores
from measure import PROGRAM, measure
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize, scale


def compare(table: pd.DataFrame, features: NDArray[np.float32], scratch: Path) -> str:
    """Each tool may name as many suspects as there are wrong labels."""
    wrong = set(table.file[table.label != table.original])
    table[["file", "label"]].to_csv(scratch / "labels.csv", index=False)
    np.save(scratch / "features.npy", features)
    options = ["--embeddings", str(scratch / "features.npy"), "--only", "label-errors"]
    options += ["--json", "-", "--cache", str(scratch / "cache")]
    report = json.loads(measure(PROGRAM, "audit", scratch / "labels.csv", *options).output)
    values = report["checks"]["label-errors"]["values"]
    rankings, labels = [values["suspects"]], pd.factorize(table.label)[0]
    for points, cost in [(scale(features), 1), (scale(features), 0.01), (normalize(features), 1)]:
        probe = LogisticRegression(C=cost, max_iter=1000)
        chances = cross_val_predict(probe, points, labels, method="predict_proba")
        rankings.append(list(table.file.iloc[get_label_quality_scores(labels, chances).argsort()]))
    hits = " | ".join(str(len(wrong & set(ranked[: len(wrong)]))) for ranked in rankings)
    share = "{value:.1%} ({low:.1%} to {high:.1%})".format(**values["wrong_share"])
    return f"| {len(wrong)} of {len(table)} | {share} | {hits} |"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        ZipFile(Path(sys.argv[1]) / "data/cifar10-sample.zip").extractall(scratch := Path(name))
        table = pd.read_csv(scratch / "noisy-labels.csv")
        embed: list[str | Path] = [PROGRAM.parent / "examples/embed", "dinov2", *table.file]
        lines = subprocess.check_output(embed, cwd=scratch).splitlines()
        features = np.array([json.loads(line) for line in lines], dtype=np.float32)
        print("| Wrong | Estimated | secondpoll | cleanlab, C=1 | C=0.01 | unit length |")
        for half in (0, 1):
            print(compare(table.iloc[half::2], features[half::2], scratch))


if __name__ == "__main__":
    main()
