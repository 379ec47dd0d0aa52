"""Table models beside gradient boosting: `python benchmarks/quality.py --data DIR`."""

import argparse
import logging
import time
from pathlib import Path

import numpy as np
import pandas as pd
from datasets import TABLES, split
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import train_test_split

from nearkin import TableClassifier, TableRegressor


def score(model, X, y):
    return roc_auc_score(y, model.predict_proba(X)[:, 1]) if y.nunique() == 2 else r2_score(y, model.predict(X))


def tuned(train, y):
    return (TableClassifier if y.nunique() == 2 else TableRegressor)().fit(train, y)


def boosting(train, test, y, truth, seed):
    """Up to 1,000 trees, with early stopping."""
    categories = {
        name: pd.CategoricalDtype(train[name].dropna().unique()) for name in train.select_dtypes(exclude="number")
    }
    kind = HistGradientBoostingClassifier if y.nunique() == 2 else HistGradientBoostingRegressor
    model = kind(max_iter=1000, early_stopping=True, random_state=seed).fit(train.astype(categories), y)
    return score(model, test.astype(categories), truth)


def resemblance(model, train, test):
    """The Gower distance to the ten nearest rows, over that to ten random rows."""
    test = test[:2000]
    nearest = model.kneighbors(test, 10)[1]

    def gower(rows):
        total = 0
        for name in train:
            theirs, own = train[name].to_numpy()[rows], test[name].to_numpy()[:, None]
            total += np.abs(theirs - own) / np.ptp(train[name]) if own.dtype.kind in "if" else theirs != own
        return total.mean()

    return gower(nearest) / gower(np.random.default_rng(0).integers(len(train), size=nearest.shape))


def main(folder, seeds):
    print("| Table | nearkin | Gradient boosting | Difference | k | Fit |\n|---|" + "---:|" * 5)
    means, ratios = {}, []
    for name in TABLES:
        runs = []
        for seed in seeds[:1] if name == "CoIL" else seeds:
            train, test, y, truth = split(folder, name, seed)
            began = time.perf_counter()
            model = tuned(train, y)
            facts = model.n_neighbors_, time.perf_counter() - began
            runs.append((score(model, test, truth), boosting(train, test, y, truth, seed), *facts))
            ratios += [resemblance(model, train, test)] if name == "Bank" else []
        ours, theirs = means[name] = np.mean(runs, axis=0)[:2]
        k, seconds = np.median(runs, axis=0)[2:]
        print(
            f"| {name} | {ours:.3f} | {theirs:.3f} | {ours - theirs:+.3f} | {k:.0f} | {seconds:.1f} s |",
            flush=True,
        )
    ours, theirs = np.mean(list(means.values()), axis=0)
    print(f"| **Mean** | **{ours:.3f}** | **{theirs:.3f}** | **{ours - theirs:+.3f}** | | |")

    splits = (split(folder, "Housing", seed, noise_columns=30) for seed in seeds)
    noisy = np.mean([score(tuned(train, y), test, truth) for train, test, y, truth in splits])
    print(f"\nHousing with 30 columns of noise: {noisy:.3f} ({noisy - means['Housing'][0]:+.3f}).")
    print(f"Resemblance ratio on Bank: {np.mean(ratios):.2f}.")

    frame = pd.read_csv(folder / "hillstrom.csv.gz")
    X, y = frame.drop(columns=["visit", "conversion", "spend"]), frame["conversion"]
    runs = []
    for seed in range(8):
        train, test, y_train, truth = train_test_split(X, y, test_size=0.25, random_state=seed, stratify=y)
        runs.append((score(tuned(train, y_train), test, truth), boosting(train, test, y_train, truth, seed)))
    (ours, theirs), (least, _) = np.mean(runs, axis=0), np.min(runs, axis=0)
    print(
        f"Hillstrom's `conversion`, which {y.mean():.1%} have, over eight splits: {ours:.3f}, and {least:.3f} at least."
    )
    print(f"Boosting gets {theirs:.3f} there.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    arguments = parser.parse_args()
    logging.disable()
    main(arguments.data, arguments.seeds)
