"""Scoring one row at a time, and pickling: `python benchmarks/serving.py`. It needs no data but the bundled."""

import pickle
import statistics
import time
from importlib.resources import files

import harness

# isort: split
import numpy as np
import polars as pl
import sklearn.neighbors

import nearkin

AS_OF = "2026-09-01"
N_QUERIES = 300


def bank():
    table = nearkin.read_table(files("nearkin") / "data" / "bank.csv.gz").drop("duration", strict=False)
    return table.drop("y"), table["y"]


def crm(n_rows=12_000):
    """A made-up export, with dates and money as text, postcodes and notes."""
    rng = np.random.default_rng(0)
    recency, areas = rng.exponential(150, n_rows).astype(int), rng.choice(["SW", "N", "M", "LS", "G", "EH"], n_rows)
    topics = rng.choice(["asked about the garden range", "complained of late delivery", "wants a catalogue"], n_rows)

    def dates(days_ago):
        return pl.Series(np.datetime64(AS_OF) - days_ago).dt.strftime("%d/%m/%Y")

    columns = {
        "Customer No": [f"{number:07}" for number in range(n_rows)],
        "Postcode": [
            f"{area}{rng.integers(1, 20)} {rng.integers(10)}{''.join(rng.choice(list('ABDEFGH'), 2))}" for area in areas
        ],
        "DOB": dates(rng.integers(19 * 365, 85 * 365, n_rows)),
        "Signup Date": dates(recency + rng.integers(1500, size=n_rows)),
        "Last Order": dates(recency),
        "Orders": 1 + rng.poisson(2.5, n_rows),
        "Total Spend": [f"£{amount:,.2f}" for amount in rng.lognormal(5, 1, n_rows)],
        "Channel": rng.choice(["Web", "Phone", "Store"], n_rows),
        "Notes": [f"{topic} on call {rng.integers(999)} with agent{rng.integers(50)}" for topic in topics],
    }
    log_odds = -3 + 2 * np.exp(-recency / 45) + (areas == "SW") + np.char.startswith(topics, "wants")
    return pl.DataFrame(columns), rng.random(n_rows) < 1 / (1 + np.exp(-log_odds))


def milliseconds(call, arguments):
    """The median and the 95th percentile, over rows that the model has not seen."""
    times = []
    for argument in arguments:
        began = time.perf_counter()
        call(argument)
        times.append(1e3 * (time.perf_counter() - began))
    return f"{statistics.median(times):.2f} ms ({np.quantile(times, 0.95):.2f})"


def one_row():
    print("\n### Scoring one row")
    print("\n| Model | Columns used | A dict: median (95%) | A polars frame of one row |\n|---|---:|---:|---:|")
    cases = {"Bank": (bank, {}), "CRM": (crm, {}), "CRM, every column": (crm, {"learn": False})}
    for name, (make, parameters) in cases.items():
        X, y = make()
        model = nearkin.TableClassifier(**parameters).fit(X[N_QUERIES:], y[N_QUERIES:])
        model.predict_proba(X.row(-1, named=True), as_of=AS_OF)
        forms = X[:N_QUERIES].to_dicts(), X[:50].iter_slices(1)
        times = [milliseconds(lambda row: model.predict_proba(row, as_of=AS_OF), rows) for rows in forms]
        print(f"| {name} | {sum(share > 0 for share in model.column_shares_.values())} | {' | '.join(times)} |")


def pickling():
    table, rng = harness.Table("Pickling and unpickling a classifier"), np.random.default_rng(0)
    for shape in (1000, 10), (200_000, 10), (100_000, 64):
        X = rng.normal(size=shape)
        ours, theirs = (library.KNeighborsClassifier().fit(X, X[:, 0] > 0) for library in (nearkin, sklearn.neighbors))
        peers = {"scikit-learn": lambda: pickle.loads(pickle.dumps(theirs))}
        table.add(f"{shape[0]:,} × {shape[1]}", *harness.race(lambda: pickle.loads(pickle.dumps(ours)), peers))


if __name__ == "__main__":
    one_row()
    pickling()
