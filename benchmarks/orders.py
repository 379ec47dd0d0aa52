"""`nearkin customers`: what its lists earn on CDNOW, and its speed. `python benchmarks/orders.py --data DIR`."""

import resource
from pathlib import Path

from harness import command, run_parts

# isort: split
import numpy as np
import polars as pl
import pyarrow.parquet

COLUMNS = ["--customer", "customer_id", "--date", "date", "--amount", "amount"]
# The training date, the horizon and the date of the list. The table's columns were chosen on other dates.
PERIODS = [
    ("1997-03-31", 180, "1997-09-30"),
    ("1997-06-30", 90, "1997-09-30"),
    ("1997-06-30", 180, "1997-12-31"),
    ("1997-09-30", 90, "1997-12-31"),
    ("1997-09-30", 90, "1998-03-31"),
    ("1997-12-31", 90, "1998-03-31"),
]
DEPTHS = [500, 2000, 5000]


def peer_scores(training, later):
    from catboost import CatBoostRegressor

    features = training.columns[1:-1]
    catboost = CatBoostRegressor(verbose=False, allow_writing_files=False)
    catboost.fit(training[features].to_numpy(), training["spent"].to_numpy())
    alone = {"Recency": -later["recency_days"], "Frequency": later["orders"], "Value": later["value"]}
    r, f, m = (np.ceil(5 * column.rank().to_numpy() / len(later)) for column in alone.values())
    return {
        "CatBoost": catboost.predict(later[features].to_numpy()),
        "RFM sum": r + f + m,
        "RFM code": 100 * r + 10 * f + m,
    } | {name: column.to_numpy() for name, column in alone.items()}


def chance_of_contact(scores, depth):
    """For each customer, if the `depth` best are contacted and ties are drawn by lot."""
    cut = np.sort(scores)[-depth]
    return (scores > cut) + (scores == cut) * (depth - (scores > cut).sum()) / (scores == cut).sum()


def revenue(data):
    """What each list's customers really spent. After each peer's is the standard error of its gap to nearkin's."""
    log = data / "cdnow-orders.csv.gz"
    rows = []
    for first, horizon, second in PERIODS:
        command("nearkin", "customers", log, *COLUMNS, "--as-of", first, "--horizon", horizon, "-o", "training.csv")
        command("nearkin", "train", "training.csv", "--target", "spent", "-o", "model")
        command("nearkin", "customers", log, *COLUMNS, "--as-of", second, "-o", "later.csv")
        command("nearkin", "predict", "model", "later.csv", "--top", max(DEPTHS), "-o", "list.csv")
        command("nearkin", "customers", log, *COLUMNS, "--as-of", second, "--horizon", horizon, "-o", "truth.csv")
        truth, ranked = pl.read_csv("truth.csv"), pl.read_csv("list.csv")["customer_id"]
        spent, peers = truth["spent"].to_numpy(), peer_scores(pl.read_csv("training.csv"), truth)
        if not rows:
            print(f"| Trained | Days | Listed | Top | nearkin | {' | '.join(peers)} |\n|{'---:|' * (5 + len(peers))}")
        for depth in DEPTHS:
            ours = truth["customer_id"].is_in(ranked.head(depth).implode()).to_numpy() * spent
            theirs = [chance_of_contact(scores, depth) * spent for scores in peers.values()]
            rows.append([ours.sum() / peer.sum() for peer in theirs])
            cells = [f"{peer.sum():,.0f} ± {np.std(ours - peer) * len(spent) ** 0.5:,.0f}" for peer in theirs]
            print(f"| {first} | {horizon} | {second} | {depth} | {ours.sum():,.0f} | {' | '.join(cells)} |", flush=True)
    print(f"| nearkin's mean ratio | | | | | {' | '.join(f'{ratio:.3f}' for ratio in np.mean(rows, axis=0))} |")


def write_logs(n_millions=20, n_customers=2_000_000):
    """In random order, with times of day, refunds, and two columns that are not needed."""
    rng, n = np.random.default_rng(0), 1_000_000
    writer = None
    with Path("orders.csv").open("wb") as file:
        for part in range(n_millions):
            lines = pl.DataFrame(
                {
                    "order": np.arange(n) + part * n,
                    "customer_id": "C" + pl.Series(rng.integers(n_customers, size=n)).cast(pl.String).str.zfill(8),
                    "date": pl.Series(rng.integers(1_600_000_000, 1_700_000_000, n) * 1000).cast(pl.Datetime("ms")),
                    "product": rng.integers(5000, size=n),
                    "amount": (rng.lognormal(3, 1, n) * rng.choice([1, -1], n, p=[0.97, 0.03])).round(2),
                }
            )
            lines.write_csv(file, include_header=part == 0, datetime_format="%Y-%m-%d %H:%M:%S")
            writer = writer or pyarrow.parquet.ParquetWriter("orders.parquet", lines.to_arrow().schema)
            writer.write_table(lines.to_arrow())
    writer.close()


def speed(data):
    """20 million lines of 2 million customers."""
    write_logs()
    print("| Format | Seconds | CPU seconds | Peak MB |\n|---|---:|---:|---:|")
    for suffix in "csv", "parquet":
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run = command("nearkin", "customers", f"orders.{suffix}", *COLUMNS, "--horizon", 90, "-o", f"out.{suffix}")
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        print(f"| {suffix} | {run.seconds:.0f} | {cpu:.0f} | {run.peak_megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    run_parts(__doc__, revenue, speed)
