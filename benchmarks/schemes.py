"""k-fold beside repeated subsampling, on the bundled Bank data: `python benchmarks/schemes.py scores|seeds`."""

import logging
import sys
import time
from importlib.resources import files

import harness  # noqa: F401

# isort: split
import numpy as np
import polars.selectors as cs
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nearkin

SCHEMES = {"kfold": "k-fold", "subsample": "Subsampling"}
SCORES = ("accuracy", "precision", "recall")
N_SEEDS = 30
BANK = nearkin.read_table(files("nearkin") / "data" / "bank.csv.gz").drop("duration")


def scores():
    nearkin.evaluate(BANK.gather_every(4), "y", cv="kfold", folds=2)  # so that no timing includes loading kernels
    rows, seconds = [], {}
    for scheme, title in SCHEMES.items():
        began = time.perf_counter()
        results = nearkin.evaluate(BANK, "y", cv=scheme).to_dict()["results"]
        seconds[title] = time.perf_counter() - began
        for result in results:
            cells = ["{mean:.1%} ({low:.1%} to {high:.1%})".format(**result["scores"][name]) for name in SCORES]
            each = result["fit_seconds"] + result["predict_seconds"]
            rows.append([f"`{result['model']}`", title, f"{each:.2f}", *cells])
    print("| Model | Scheme | Seconds a split | Accuracy | Precision | Recall |\n|---|---|---:|---|---|---|")
    print("\n".join(f"| {' | '.join(row)} |" for row in sorted(rows, key=lambda row: row[0])))
    print("\nThe whole command takes {:.1f} s under k-fold and {:.1f} s under subsampling.".format(*seconds.values()))


def seeds():
    numbers = BANK.select(cs.numeric())
    X = np.hstack([numbers, BANK.drop("y", cs.numeric()).to_dummies()])
    scaler = make_column_transformer((StandardScaler(), slice(numbers.width)), remainder="passthrough")
    model = {"k-NN": make_pipeline(scaler, nearkin.KNeighborsClassifier(5))}
    means = {scheme: [] for scheme in SCHEMES}
    for seed in range(N_SEEDS):
        for result in nearkin.compare(model, X, BANK["y"], cv=list(SCHEMES), seed=seed).to_dict()["results"]:
            if result["model"] == "k-NN":
                means[result["scheme"]].append([result["scores"][name]["mean"] for name in SCORES])
    print(f"| Over {N_SEEDS} seeds: mean ± standard deviation | Accuracy | Precision | Recall |\n|---|---|---|---|")
    for scheme, title in SCHEMES.items():
        cells = [f"{values.mean():.2%} ± {values.std(ddof=1):.2%}" for values in np.transpose(means[scheme])]
        print(f"| {title} | {' | '.join(cells)} |")


if __name__ == "__main__":
    logging.getLogger("nearkin").setLevel(logging.ERROR)
    {"scores": scores, "seeds": seeds}[sys.argv[1]]()
