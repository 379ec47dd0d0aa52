"""Large tables, condensed models and Dask: `python benchmarks/large.py --data DIR`."""

import pickle

from harness import command, race, run_parts, seconds

# isort: split
import dask.array as da
import numpy as np
import polars as pl
from datasets import split
from distributed import Client, LocalCluster
from sklearn.metrics import roc_auc_score

import nearkin
from nearkin import cluster


def write_customers(path, rows):
    """Twenty numbers and an outcome that depends on six of them."""
    with open(path, "wb") as file:
        for part in range(max(1, rows // 500_000)):
            rng = np.random.default_rng(part)
            X = rng.normal(size=(min(rows, 500_000), 20)).round(4)
            odds = X[:, :4].sum(axis=1) / 2 + X[:, 4] * X[:, 5] - 2
            pl.DataFrame(X).with_columns(y=1 * (rng.logistic(size=len(X)) < odds)).write_csv(
                file, include_header=not part
            )


def memory(folder):
    print(
        "\n### Millions of rows, 20 columns, "
        "from CSV\n\n| Command | Rows | Seconds | Peak memory |\n|---|---:|---:|---:|"
    )
    for name, rows in ("small", 20_000), ("1m", 10**6), ("5m", 5 * 10**6), ("10m", 10**7):
        write_customers(f"{name}.csv", rows)
    command("nearkin", "train", "small.csv", "--target", "y", "--k", 50, "-o", "model")
    command("nearkin", "predict", "model", "small.csv")
    for name, rows in ("1m", 10**6), ("10m", 10**7):
        run = command("nearkin", "predict", "model", f"{name}.csv", "-o", "out.csv")
        print(
            "| `predict`, "
            f"with 20,000 training rows and k=50 | {rows:,} | {run.seconds:.0f} | {run.peak_megabytes:,.0f} MB |",
            flush=True,
        )
    run = command("nearkin", "train", "5m.csv", "--target", "y", "-o", "model")
    times = run.peak_megabytes / (5 * 21 * 8)
    print(
        f"| `train` | 5,000,000 | {run.seconds:.0f} | {run.peak_megabytes:,.0f} MB, {times:.1f}× the table as float64 |"
    )


def condensed(folder):
    results = []
    for seed in range(3):
        train, test, y, truth = split(folder, "Bank", seed)
        whole, tenth = (nearkin.TableClassifier(max_rows=most).fit(train, y) for most in (None, len(y) // 10))
        fast, slow, _ = race(lambda: tenth.predict_proba(test), {"whole": lambda: whole.predict_proba(test)})
        aucs = [roc_auc_score(truth, model.predict_proba(test)[:, 1]) for model in (whole, tenth)]
        results.append([*aucs, tenth.condensed_["score"] - tenth.condensed_["score_of_random"], slow / fast])
    before, after, lead, faster = np.mean(results, axis=0)
    print(
        f"\nBank condensed to a tenth: AUC {before:.3f} becomes {after:.3f}, which is {lead:.3f} above a random tenth."
    )
    print(f"It predicts {faster:.1f}× faster.")


def sharded(folder):
    X = da.random.default_rng(0).standard_normal((2_000_000, 64), dtype="float32", chunks=(500_000, 64))
    Q = np.random.default_rng(1).standard_normal((75_000, 64), dtype="float32")
    local, results = nearkin.NearestNeighbors(n_neighbors=10, n_jobs=2).fit(X.compute()), []
    local.kneighbors(Q[:2000])
    alone = seconds(lambda: results.append(local.kneighbors(Q)))
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as workers,
        Client(workers),
    ):
        model = cluster.NearestNeighbors(n_neighbors=10).fit(X)
        model.kneighbors(Q[:2000])
        together = seconds(lambda: results.append(model.kneighbors(Q)))
        answer = model._sharded_index.shards[0].nearest(Q[:1000], 10, False, False).compute()
    np.testing.assert_array_equal(*results)
    print(f"\n2,000,000 × 64 rows in 4 shards, {len(Q):,} queries, k=10: two threads take {alone:.1f} s.")
    print(f"Two one-thread workers take {together:.1f} s, which is {alone / together:.0%} of the speed.")
    out, back = (len(pickle.dumps(part)) / 1000 for part in (Q[:1000], answer))
    print(f"Each query sends {out:.0f} bytes to each worker, and gets {back:.0f} bytes from each shard.")
    core_seconds = 2 * together / len(Q) * 1e9 / len(X)
    print(
        f"\n**An estimate, not a measurement:** a billion such rows make 2,000 shards. On 100 workers, one query would "
        f"send {out / 10:.0f} kB, bring back {back / 500:.1f} MB and cost {core_seconds:.2f} core-seconds."
    )


if __name__ == "__main__":
    run_parts(__doc__, memory, condensed, sharded)
