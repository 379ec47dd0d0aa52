"""Whole processes, beside the scripts that they replace: `python benchmarks/commands.py --data DIR`."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from harness import Table, command, run_parts

# isort: split
import pandas as pd
from datasets import load, split
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import nearkin
from nearkin.campaign.ranking import Audience, Ranking, summarize_rankings

IRIS = """
from sklearn.datasets import load_iris
from {} import KNeighborsClassifier
X, y = load_iris(return_X_y=True)
KNeighborsClassifier().fit(X, y).predict(X)
"""
LARGER = """
import numpy as np
from nearkin import KNeighborsClassifier
X = np.random.default_rng(0).normal(size=(100_000, 30))
KNeighborsClassifier().fit(X, X[:, 0] > 0).predict(X[:5000])
"""
SCORING = """
import pickle, sys, pandas as pd
model, frame = pickle.load(open("model.pickle", "rb")), pd.read_csv(sys.argv[1], sep=";")
frame["probability"] = model.predict_proba(frame)[:, 1]
frame["prediction"] = model.classes_[(frame["probability"] > 0.5).astype(int)]
frame.to_csv("theirs.csv", index=False)
"""


def pipeline(**options):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (encoder, make_column_selector(dtype_exclude="number")), remainder=StandardScaler()
    )
    return make_pipeline(columns, KNeighborsClassifier(**options))


def medians(*lines):
    """Of three alternating runs, after one to warm up."""
    runs = [[command(*line).seconds for line in lines] for _ in range(4)][1:]
    return [statistics.median(own) for own in zip(*runs, strict=True)]


def cold(*line):
    with tempfile.TemporaryDirectory() as empty:
        return command(*line, env=os.environ | {"NEARKIN_CACHE_DIR": empty, "NEARKIN_EAGER_COMPILE": ""}).seconds


def start_up(folder):
    print("\n### Starting up\n\n| Whole process | Seconds |\n|---|---:|")
    print(f"| `nearkin --help` | {medians(['nearkin', '--help'])[0]:.2f} |")
    print(f"| First ever fit and predict, iris | {cold('python', '-c', IRIS.format('nearkin')):.1f} |")
    print(f"| The same with scikit-learn | {medians(['python', '-c', IRIS.format('sklearn.neighbors')])[0]:.1f} |")
    print(f"| First ever fit and predict, 100,000 × 30 | {cold('python', '-c', LARGER):.1f} |")
    print(f"| First ever `nearkin demo` | {cold('nearkin', 'demo'):.0f} |")
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NEARKIN_CACHE_DIR": cache}
        print(f"| `nearkin compile` | {command('nearkin', 'compile', env=environment).seconds:.0f} |")
        compiled = set(Path(cache).rglob("*"))
        print(f"| `nearkin demo` after that | {command('nearkin', 'demo', env=environment).seconds:.0f} |", flush=True)
        command("python", "-c", LARGER, env=environment)
        assert set(Path(cache).rglob("*")) == compiled


def beside_scripts(folder):
    import pickle

    table, bank, (X, y) = Table("Whole processes"), folder / "bank-full.csv.gz", load(folder, "Bank")
    ours, theirs = medians(*(["python", "-c", IRIS.format(home)] for home in ("nearkin", "sklearn.neighbors")))
    table.add("Import, fit and predict on iris", ours, theirs, "scikit-learn")

    command("nearkin", "train", bank, "--target", "y", "--drop", "duration", "-o", "model")
    k = nearkin.load("model").n_neighbors_
    Path("model.pickle").write_bytes(pickle.dumps(pipeline(n_neighbors=k, n_jobs=-1).fit(X, y)))
    ours, theirs = medians(["nearkin", "predict", "model", bank, "-o", "ours.csv"], ["python", "-c", SCORING, bank])
    table.add(f"Load the Bank model and score 45,211 rows, k={k}", ours, theirs, "pandas and scikit-learn")


def cleaning(folder):
    """CPU time and peak memory of `predict`, with and without cleaning, as the file grows."""
    bank = folder / "bank-full.csv.gz"
    command("nearkin", "train", bank, "--target", "y", "--drop", "duration", "-o", "model")
    rows = pd.read_csv(bank, sep=";")
    pd.DataFrame({"customer_id": range(1, 100_000, 5)}).to_csv("gone.csv", index=False)
    cleaned = ["--exclude", "gone.csv", "--skip", "default=yes", "--holdout", 0.1, "--top", 10_000]
    print("\n### Cleaning a list\n\n| Rows | Options | CPU seconds | Peak MB |\n|---:|---|---:|---:|")
    for copies in 5, 20:
        prospects = pd.concat([rows] * copies, ignore_index=True)
        prospects.assign(customer_id=1 + prospects.index * 9 // 10).to_csv("prospects.csv", index=False)
        for name, options in ("None", []), ("Exclude, skip, hold out, top 10,000", cleaned):
            before = os.times()
            _, peak = command("nearkin", "predict", "model", "prospects.csv", "-o", "list.csv", *options)
            seconds = sum(os.times()[2:4]) - sum(before[2:4])  # of the child processes
            print(f"| {len(prospects):,} | {name} | {seconds:.1f} | {peak:.0f} |", flush=True)


def nested(folder):
    """One outer split of twenty is timed for the peer, since they are all one size and it takes many minutes."""
    table, (X, y) = Table("Comparative cross-validation"), load(folder, "Bank")
    ours = command("nearkin", "evaluate", folder / "bank-full.csv.gz", "--target", "y", "--drop", "duration").seconds
    grid = {
        "kneighborsclassifier__n_neighbors": [5, 12, 30, 80, 200, 500],
        "kneighborsclassifier__weights": ["uniform", "distance"],
    }
    search = GridSearchCV(pipeline(), grid, scoring="roc_auc", n_jobs=-1)
    began = time.perf_counter()
    cross_val_score(
        search, X, y, cv=list(StratifiedKFold(10, shuffle=True, random_state=0).split(X, y))[:1], scoring="roc_auc"
    )
    table.add(
        "`nearkin evaluate` on Bank, 20 splits",
        ours,
        20 * (time.perf_counter() - began),
        "nested `GridSearchCV`, 12 settings",
    )


def honesty(folder):
    sample = pd.read_csv(folder / "bank.csv", sep=";")
    results = (
        nearkin.evaluate(own, "y", drop="duration", cv="kfold").to_dict() for own in (sample, pd.concat([sample] * 3))
    )
    once, tripled = (own["results"][2]["scores"]["roc_auc"]["mean"] for own in results)
    print(f"\n`bank.csv` reports an AUC of {once:.3f}, and {tripled:.3f} when tripled.")
    train, test, y, truth = split(folder, "Bank", 0)
    chances = nearkin.TableClassifier().fit(train, y).predict_proba(test)[:, 1]
    ranking = Ranking((truth == "yes").to_numpy(), chances)
    deciles = summarize_rankings([ranking], Audience(len(truth), ranking.n_responders, len(truth)), None)["deciles"]
    gap = max(abs(own["predicted"] - own["observed"]) for own in deciles)
    print(f"On Bank's split, predicted and observed response differ by at most {100 * gap:.1f} points in a decile.")


if __name__ == "__main__":
    run_parts(__doc__, start_up, beside_scripts, cleaning, nested, honesty)
