"""How often the guard finds repeated customers, and how often it sees them in clean tables.

Run `python benchmarks/repeats.py`. The tables are simulated, so the true customers are known.
"""

import argparse
import logging

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from nearkin import TableClassifier, evaluate
from nearkin.evaluation.guards.repeats import group_repeated_customers
from nearkin.tables.raw import ReadOptions
from nearkin.tabular.dataset import read_dataset

SIZES = (300, 1000, 3000, 10_000)
MIN_JOINED = 0.95  # of the rows that repeat a customer, for a draw to count as caught
MAX_LOST = 0.25  # of the customers, by merging with another


def people(rng, n):
    age = rng.integers(18, 85, n)
    return {
        "age": age,
        "income": rng.lognormal(10.5, 0.5, n).round(-1),
        "tenure": rng.integers(0, 200, n),
        "region": rng.choice(list("NSEW"), n),
    }


def outcome(rng, signal, target="binary"):
    noisy = signal + rng.logistic(size=len(signal))
    if target == "classes":
        return np.char.add("c", np.digitize(noisy, np.quantile(noisy, np.arange(1, 6) / 6)).astype(str))
    return noisy if target == "number" else (noisy > 1).astype(int)


def orders(rng, n, rows=4, key=None, varying=1, jitter=None, blanks=0, guest=None, target="binary", coarse=False):
    """A table of n orders, and the customer of each."""
    sizes = {
        "skewed": np.minimum(rng.zipf(2, n), n // 20),
        "some": np.where(rng.random(n) < 0.1, 3, 1),
    }.get(rows, np.full(n, rows))
    who = np.arange(n).repeat(sizes)[:n]
    n_guests = 0 if guest is None else n // 6
    who[n - n_guests :] = n - 1 - np.arange(n_guests)
    visit = np.arange(n) - np.maximum.accumulate(np.where(np.diff(who, prepend=-1) != 0, np.arange(n), 0))
    customers = people(rng, n)
    if coarse:
        del customers["income"], customers["tenure"]
        customers |= {f"answer{j}": rng.choice(list("abcde"), n) for j in range(4)}
    table = {name: values[who] for name, values in customers.items()}
    signal = (customers["age"] - 50) / 25
    if target == "per order":
        table["y"] = outcome(rng, (signal + rng.normal(0, 2.5, n))[who])
    else:
        table["y"] = outcome(rng, signal, target)[who]
    for j in range(varying):
        table[f"order{j}"] = [rng.lognormal(3, 1, n).round(2), rng.choice(list("abc"), n), rng.poisson(3, n)][j % 3]
    if jitter:
        table["age"] = table["age"] + (rng.random(n) < 0.3)
        table["tenure"] = table["tenure"] + visit
    if jitter == "all":
        table["income"] = table["income"] * rng.normal(1, 0.005, n)
    codes = rng.choice(10**8, n, replace=False)[who] + 1
    keys = {
        "email_address": [f"u{code}@example.com" for code in codes],
        "Contact": [
            f"U{code}@X.org" if upper else f"u{code}@x.org" for code, upper in zip(codes, visit % 2, strict=True)
        ],
        "tel": codes + 4_100_000_000,
        "holder": [f"Ann B{code} Lee" for code in codes],
        "ref": [f"K{code}" for code in codes],
        "customer_id": codes,
    }
    frame = pl.DataFrame(table | {name: keys[name] for name in (key or "").split()})
    if n_guests:
        frame = frame.with_columns(pl.when(pl.int_range(n) < n - n_guests).then(key).otherwise(pl.lit(guest)))
    for name in (key.split() if key else ["age", "income", "tenure"]) if blanks else []:
        frame = frame.with_columns(pl.when(pl.Series(rng.random(n) > blanks)).then(name))
    order = rng.permutation(n)
    return frame[order], who[order]


TRAPS = {
    "E-mail": {"key": "email_address"},
    "E-mail in mixed case, 2 rows each": {"key": "Contact", "rows": 2},
    "Phone as a number": {"key": "tel"},
    "Full name as text, 20 rows each": {"key": "holder", "rows": 20},
    "A code, skewed numbers of rows": {"key": "ref", "rows": "skewed"},
    "A code, outcome varies by order": {"key": "ref", "target": "per order"},
    "Guests share ID 0": {"key": "customer_id", "guest": 0},
    "Guests share an e-mail": {"key": "email_address", "guest": "guest@example.com"},
    "Two keys, each 20% blank": {"key": "customer_id email_address", "blanks": 0.2},
    "No key": {},
    "No key, 2 rows each": {"rows": 2},
    "No key, 20 rows each": {"rows": 20},
    "No key, skewed numbers of rows": {"rows": "skewed"},
    "No key, a tenth repeat": {"rows": "some"},
    "No key, 6 columns vary": {"varying": 6},
    "No key, age and tenure grow": {"jitter": "some"},
    "No key, every number jitters": {"jitter": "all"},
    "No key, 5% blanks": {"blanks": 0.05},
    "No key, age and 5 categories": {"coarse": True},
    "No key, regression": {"target": "number"},
    "No key, 6 classes": {"target": "classes"},
    "No key, outcome varies by order": {"target": "per order"},
}


def clean(rng, n, kind):
    """A table with one row for each customer."""
    table = people(rng, n)
    signal = (table["age"] - 50) / 25
    if kind == "Few distinct values":
        table = {f"answer{j}": rng.integers(0, 2 + j, n) for j in range(5)}
        signal = table["answer0"] + table["answer3"] / 2 - 1
    elif kind == "Correlated categories":
        trait = rng.normal(size=n)
        table = {f"q{j}": np.char.add("a", (trait + rng.normal(0, 0.7, n)).round().astype(str)) for j in range(10)}
        signal = 2 * trait
    elif kind == "Correlated numbers":
        traits = rng.normal(size=(n, 2))
        table = {f"x{j}": (traits @ rng.normal(size=2) + rng.normal(0, 0.1, n)).round(1) for j in range(8)}
        signal = 3 * traits[:, 0]
    elif kind == "Derived columns":
        day = rng.integers(0, 700, n)
        table |= {"tax": table["income"] * 0.2, "born": 2024 - table["age"], "decade": table["age"] // 10}
        table |= {"day": day, "weekday": day % 7, "month": day // 30 % 12, "rate": table["income"] / table["age"]}
        signal = 2 * signal + (day % 7 > 4)
    elif kind in ("Shops", "Postcodes", "Unnamed places"):
        name, n_places = {"Shops": ("shop", 30), "Postcodes": ("postcode", n // 5)}.get(kind, ("site", n // 10))
        place = rng.integers(0, n_places, n)
        wealth, density, effect = rng.normal(size=(3, n_places))[:, place]
        table |= {name: np.char.add("P", place.astype(str)), "wealth": wealth, "density": density}
        signal = signal + 0.4 * wealth + 0.4 * effect
    elif kind == "Namesakes":
        first, last = rng.integers(0, 200, n), rng.integers(0, 1000, n)
        table |= {"first": np.char.add("F", first.astype(str)), "last": np.char.add("L", last.astype(str))}
        table |= {"name": np.char.add(table["first"], table["last"]), "sex": first % 2}
    elif kind == "Mostly zeros and blanks":
        visits = rng.poisson(0.5, n)
        table |= {"visits": visits, "spent": (visits * rng.lognormal(3, 1, n)).round()}
        table["recency"] = np.where(visits, rng.integers(1, 365, n), np.nan)
        signal = signal + visits
    elif kind == "An outcome without noise":
        return pl.DataFrame(table | {"y": np.sin(table["age"] / 5) + table["tenure"] / 100})
    return pl.DataFrame(table | {"y": outcome(rng, signal)})


CLEAN = [
    "Independent columns",
    "Few distinct values",
    "Correlated categories",
    "Correlated numbers",
    "Derived columns",
    "Shops",
    "Postcodes",
    "Unnamed places",
    "Namesakes",
    "Mostly zeros and blanks",
    "An outcome without noise",
]


def guard(frame):
    return group_repeated_customers(read_dataset(frame, "y", ReadOptions()), n_folds=10)


def is_caught(frame, who):
    groups, findings = guard(frame)
    if not findings or groups is None:
        return False
    n_customers, n_pieces = len(np.unique(who)), len(np.unique(who * len(who) + groups))
    joined = (len(who) - n_pieces) / (len(who) - n_customers)
    return joined >= MIN_JOINED and groups.max() + 1 >= (1 - MAX_LOST) * n_customers


def print_rates(title, cases, trial, draws):
    print(f"\n| {title} | {' | '.join(f'{n:,} rows' for n in SIZES)} | All |\n|---|" + "---:|" * (len(SIZES) + 1))
    for case in cases:
        rates = [np.mean([trial(np.random.default_rng([n, draw]), n, case) for draw in range(draws)]) for n in SIZES]
        print(f"| {case} | {' | '.join(f'{rate:.0%}' for rate in [*rates, np.mean(rates)])} |", flush=True)


def print_scores(n=2000):
    print("\n| AUC | Rows split at random | Reported | By true customer | Fresh customers |\n|---|" + "---:|" * 4)
    for case in "E-mail", "Guests share ID 0", "No key", "No key, every number jitters":
        rng = np.random.default_rng(0)
        frame, who = orders(rng, n, **TRAPS[case])
        fresh, _ = orders(rng, 10_000, **TRAPS[case] | {"rows": 1})
        model = TableClassifier().fit(frame.drop("y"), frame["y"])
        scores = [
            reported(frame.with_columns(line=pl.int_range(n)), group="line"),
            reported(frame),
            reported(frame.with_columns(who=who), group="who"),
            roc_auc_score(fresh["y"], model.predict_proba(fresh)[:, 1]),
        ]
        print(f"| {case} | {' | '.join(f'{score:.3f}' for score in scores)} |", flush=True)


def reported(frame, **options):
    results = evaluate(frame, "y", cv="kfold", folds=5, **options).to_dict()["results"]
    return next(result for result in results if result["model"] == "tuned")["scores"]["roc_auc"]["mean"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10, help="for each kind and size of table")
    draws = parser.parse_args().draws
    logging.disable()
    print_rates("Caught", TRAPS, lambda rng, n, case: is_caught(*orders(rng, n, **TRAPS[case])), draws)
    print_rates("False alarms", CLEAN, lambda rng, n, case: bool(guard(clean(rng, n, case))[1]), draws)
    print_scores()
