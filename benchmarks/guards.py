"""How often the leak and drift guards catch each trap, and raise false alarms: `python benchmarks/guards.py`.

Every table is simulated. A leak counts as caught only if all the leaking columns are named, and no others.
"""

import argparse
import itertools
import logging
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import polars as pl
from scipy import special

from nearkin.evaluation.guards.drift import detect_drift, is_sorted
from nearkin.tables.raw import ReadOptions
from nearkin.tabular.dataset import DatasetOptions, read_dataset
from nearkin.tabular.leaks.find import leaking_columns

SIZES = [200, 1000, 5000]
RATES = {"two classes": 0.25, "rare class": 0.02}
MIN_RESPONDERS = 15  # expected; a smaller table of a rare class gets a higher rate
AUCS = [0.5, 0.7, 0.8, 0.9]
R2S = [0, 0.3, 0.6, 0.8]
COUNTS_AND_AGE = {  # the count's heading and mean
    "a small count and age": ("orders", 3),
    "a large count headed `past_points`, and age": ("past_points", 200),
    "a large count headed `points`, and age": ("points", 200),
}
WORDS = [
    "called",
    "spoke",
    "left",
    "message",
    "about",
    "account",
    "offer",
    "asked",
    "price",
    "details",
    "morning",
    "evening",
]


def notes(rng, endings):
    starts = rng.choice(WORDS, (len(endings), 4))
    return np.array([" ".join([*start, ending]) for start, ending in zip(starts, endings, strict=True)])


def only(rows, values):
    """Blank but for these rows."""
    return pl.Series(values).set(pl.Series(~rows), None)


def outcome(rng, signal, kind, strength):
    """A target that this standard normal signal predicts with about this AUC, or R² for amounts."""
    n = len(signal)
    if kind in ("amount", "mostly 0"):
        latent = np.sqrt(strength) * signal + np.sqrt(1 - strength) * rng.normal(size=n)
        return 100 + 20 * latent if kind == "amount" else np.where(latent > 0.7, 30 * np.exp(latent), 0).round(2)
    rate = 0.2 if kind == "five classes" else max(RATES[kind], MIN_RESPONDERS / n)
    latent = correlation(strength, round(rate, 3))
    latent = latent * signal + np.sqrt(1 - latent**2) * rng.normal(size=n)
    if kind == "five classes":  # the first and last have that AUC
        return (special.ndtr(latent) * 5).astype(int)
    return (latent > np.quantile(latent, 1 - rate)).astype(int)


def correlation(auc, rate):
    """Between a normal signal and the normal whose top `rate` responds, for the signal to have this AUC."""
    signal = special.ndtri((np.arange(2000) + 0.5) / 2000)
    correlations = np.linspace(0, 0.98, 50)[:, None]
    chance = special.ndtr((correlations * signal + special.ndtri(rate)) / np.sqrt(1 - correlations**2))
    aucs = (chance * ((1 - chance).cumsum(axis=1) - (1 - chance) / 2)).sum(axis=1)
    return np.interp(auc, aucs / chance.sum(axis=1) / (1 - chance).sum(axis=1), correlations[:, 0])


def customers(rng, n, kind, strength, source="several columns"):
    """A clean table, whose honest signal has this source."""
    z = rng.normal(size=(6, n))
    level = (special.ndtr(z[2]) * 12).astype(int)
    columns = {
        "age": (50 + 12 * z[0]).round(),
        "income": np.exp(10 + 0.5 * z[1]).round(2),
        "region": np.array(list("ABCDEFGHIJKL"))[level],
        "spend": np.exp(4 + z[3]).round(2),
        "joined": np.datetime64("2020-01-01") + rng.integers(1000, size=n),
        "last_visit": only(z[4] > 0, np.datetime64("2023-01-01") + rng.integers(300, size=n)),
        "member": z[5] > 0.5,
    }
    signal = {"one category": z[2], "one skewed amount": z[3], "several columns": z.sum(axis=0) / np.sqrt(6)}
    signal |= {"one whole amount": z[3], "one skewed count": z[3], "a skewed amount and age": 0.8 * z[3] + 0.6 * z[0]}
    signal |= dict.fromkeys(COUNTS_AND_AGE, signal["a skewed amount and age"])
    if source == "one whole amount":
        columns["spend"] = columns["spend"].round()
    if source == "one skewed count" or source in COUNTS_AND_AGE:
        heading, mean = COUNTS_AND_AGE.get(source, ("points", 200))
        del columns["spend"]
        columns[heading] = (-mean * special.log_ndtr(-z[3])).round()  # exponential, like the length of a call
    if source == "correlated columns":
        columns |= {name: z[1] + 0.4 * rng.normal(size=n) for name in ("wealth", "rent")}
    if source == "text":
        moods = np.array(["angry", "cold", "unsure", "polite", "curious", "keen"])
        columns["notes"] = notes(rng, moods[(special.ndtr(z[1]) * 6).astype(int)])
    return columns | {"y": outcome(rng, signal.get(source, z[1]), kind, strength)}


def responders(rng, y, low=1.0, high=1.0):
    """Between these shares of the rows with a response, or of the last class."""
    rows = np.flatnonzero(y > 0 if y.dtype.kind == "f" else y == y.max())
    return np.isin(np.arange(len(y)), rng.permutation(rows)[: round(rng.uniform(low, high) * len(rows))])


def some(rng, y):
    return responders(rng, y, 0.5, 0.9)


def amounts(rng, y):
    return rng.lognormal(4, 1, len(y)).round(2)


def hiding(rng, y):
    paid = some(rng, y)
    return {"paid": paid * amounts(rng, y), "items": paid * rng.integers(1, 6, len(y)), "shipped": some(rng, y)}


def balances(rng, y):
    before = rng.lognormal(9, 1, len(y)).round(2)
    return {"before": before, "after": before - (y if y.dtype.kind == "f" else responders(rng, y) * amounts(rng, y))}


def plans(rng, y):
    before, names = rng.integers(4, size=len(y)), np.array(["basic", "plus", "pro", "max"])
    return {"before": names[before], "after": names[(before + responders(rng, y) * rng.integers(1, 4, len(y))) % 4]}


def factors(rng, y):
    quantity = rng.integers(1, 10, len(y))
    return {"quantity": quantity, "price": y / quantity}


def parts(rng, y):
    first, second = rng.normal(0, 20, (2, len(y)))
    return {"first": first, "second": second, "third": y - first - second}


def statuses(rng, y):
    won, other = rng.choice(["won", "paid", "shipped"], len(y)), rng.choice(["new", "open", "cold"], len(y))
    return {"status": np.where(some(rng, y), won, other)}


def bands(rng, y):
    return {"band": np.array(["low", "middle", "high"])[np.digitize(y, np.quantile(y, [0.5, 0.8]))]}


def call_lengths(rng, y, heading):
    """They have an AUC of 0.88."""
    return {heading: rng.gamma(1.3 + 2.4 * y, 150).round()}


def noisy_copies(rng, y, names):
    """Each has an AUC of 0.98, or an R² of 0.96."""
    return {name: y + rng.normal(0, 0.2 * y.std() if y.dtype.kind == "f" else 0.35, len(y)) for name in names}


TWO = ["two classes", "rare class"]
RESPONSES = [*TWO, "five classes", "mostly 0"]
LEAKS = {
    "Notes that tell": (
        RESPONSES,
        lambda rng, y: {"notes": notes(rng, np.where(responders(rng, y), "signed the contract", "not interested"))},
    ),
    "Notes that tell for 50–90%": (
        RESPONSES,
        lambda rng, y: {"notes": notes(rng, np.where(some(rng, y), "signed", rng.choice(WORDS, len(y))))},
    ),
    "Notes for 50–90% of responders": (
        RESPONSES,
        lambda rng, y: {"notes": only(some(rng, y), notes(rng, rng.choice(WORDS, len(y))))},
    ),
    "A date, category, number and ID, each for 50–90% of responders": (
        RESPONSES,
        lambda rng, y: {
            "delivered": only(some(rng, y), np.datetime64("2024-01-01") + rng.integers(90, size=len(y))),
            "paid_by": only(some(rng, y), rng.choice(["card", "cash", "bill"], len(y))),
            "rating": only(some(rng, y), rng.normal(size=len(y))),
            "order_id": only(some(rng, y), [f"A{number}" for number in rng.permutation(len(y))]),
        },
    ),
    "A reason for 60–90% of non-responders": (
        TWO,
        lambda rng, y: {"reason": only(responders(rng, 1 - y, 0.6, 0.9), rng.choice(["price", "timing"], len(y)))},
    ),
    "Statuses that 50–90% of responders have": (RESPONSES, statuses),
    "Three columns that are 0 but for 50–90% of responders": (RESPONSES, hiding),
    "One noisy copy": ([*TWO, "amount"], partial(noisy_copies, names=["copy"])),
    "Three noisy copies": ([*TWO, "amount"], partial(noisy_copies, names=["first", "second", "third"])),
    "A call's length, headed `seconds`": (TWO, partial(call_lengths, heading="seconds")),
    "A call's length, headed `x`": (TWO, partial(call_lengths, heading="x")),
    "A copy for 50–90% of rows": (
        ["five classes", "amount"],
        lambda rng, y: {"copy": only(rng.random(len(y)) < rng.uniform(0.5, 0.9), 1.2 * y)},
    ),
    "A band of the amount": (["amount"], bands),
    "Balance before and after": ([*RESPONSES, "amount"], balances),
    "Plan before and after": (RESPONSES, plans),
    "Price and quantity": (["amount"], factors),
    "Three parts of a sum": (["amount"], parts),
}
SOURCES = ["several columns", "one number", "one skewed amount", "one category", "correlated columns", "text"]
SOURCES += ["one whole amount", "one skewed count", "a skewed amount and age", *COUNTS_AND_AGE]


def drifting(rng, n, kind, shape, shift):
    """A target whose hidden normal moves by `shift` standard deviations."""
    time = np.linspace(0, 1, n)
    course = {"trend": time, "step": time > rng.uniform(0.25, 0.75), "season": np.sin(np.pi * time) ** 2}[shape]
    latent = rng.normal(size=n) + shift * (course - course.mean())
    if kind == "amount":
        return np.exp(latent)
    if kind == "one small class of six":
        return np.where(latent > np.quantile(latent, 0.92), 5, rng.integers(5, size=n))
    return (latent > np.quantile(latent, 1 - max(RATES[kind], MIN_RESPONDERS / n))).astype(int)


def read(columns, **options):
    return read_dataset(pl.DataFrame(columns), "y", ReadOptions(), DatasetOptions(**options))


def named(columns, seed):
    data = read(columns)
    return set(leaking_columns(data.table, data.target, None, seed))


def drifts(columns, **options):
    data = read({"x": np.arange(len(columns["y"])) % 7} | columns, **options)
    return detect_drift(data.target, data.times, data.repeats.groups) is not None


def pick(options, draw):
    return options[draw % len(options)]


def strength_for(kind, level):
    return pick(R2S if kind in ("amount", "mostly 0") else AUCS, level)


def leak_is_caught(name, rng, n, draw):
    kinds, make = LEAKS[name]
    kind = pick(kinds, draw)
    columns = customers(rng, n, kind, strength_for(kind, rng.integers(3)), pick(SOURCES[:2], rng.integers(2)))
    leaks = make(rng, columns["y"])
    return named(columns | leaks, draw) == set(leaks)


def leak_alarm(source, rng, n, draw):
    kinds = [*RESPONSES, "amount"]
    kind = pick(kinds, draw)
    return bool(named(customers(rng, n, kind, strength_for(kind, draw // len(kinds)), source), draw))


def threshold_alarm(rng, n, draw):
    """Nobody responds in the lower 40% to 65% of incomes."""
    columns = customers(rng, n, "two classes", pick(AUCS[:2], draw))
    is_eligible = columns["income"] > np.quantile(columns["income"], rng.uniform(0.4, 0.65))
    return bool(named(columns | {"y": columns["y"] * is_eligible}, draw))


def price_alarm(rng, n, draw):
    """Everyone has a quote, and responders pay it."""
    columns = customers(rng, n, "two classes", pick(AUCS, draw))
    quote = amounts(rng, columns["y"])
    return bool(named(columns | {"quote": quote, "y": columns["y"] * quote}, draw))


def drift_is_caught(kind, has_times, rng, n, draw):
    y = drifting(rng, n, kind, pick(["trend", "step", "season"], draw), shift=2 if n < 1000 else 1.5)
    order = rng.permutation(n)
    return drifts({"y": y[order], "day": order // 5}, time="day") if has_times else drifts({"y": y})


def steady(rng, n, draw):
    kind = pick([*RESPONSES, "amount"], draw)
    return outcome(rng, rng.normal(size=n), kind, strength_for(kind, 0))


def sorting_is_noted(rng, n, draw):
    y = np.sort(steady(rng, n, draw))[:: pick([1, -1], draw)]
    return is_sorted(read({"x": rng.normal(size=n), "y": y}).target) and not drifts({"y": y})


def drift_alarm(layout, rng, n, draw):
    y = steady(rng, n, draw)
    if layout == "in random order":
        return drifts({"y": y})
    if layout == "sorted by the target within each of four days":
        return drifts({"y": np.sort(y), "day": rng.integers(4, size=n)}, time="day")
    who = np.arange(n).repeat(rng.integers(1, 8, n))[:n]
    y = steady(rng, who.max() + 1, draw)[who]
    return drifts({"y": y, "who": who}, group="who" if layout.endswith("grouped") else None)


CATCHES = {
    **{f"Leak: {name}": partial(leak_is_caught, name) for name in LEAKS},
    **{f"Drift: {kind}": partial(drift_is_caught, kind, False) for kind in [*TWO, "amount", "one small class of six"]},
    "Drift: by a time column, in a shuffled file": partial(drift_is_caught, "two classes", True),
    "Sorted by the target, up or down": sorting_is_noted,
}
LAYOUTS = [
    "in random order",
    "sorted by the target within each of four days",
    "of a customer adjacent, grouped",
    "of a customer adjacent, unrecognised",
]
ALARMS = {
    **{f"Leak: honest signal in {source}": partial(leak_alarm, source) for source in SOURCES},
    "Leak: an income below which nobody responds": threshold_alarm,
    "Leak: a quote that everyone has and responders pay": price_alarm,
    **{f"Drift: rows {layout}": partial(drift_alarm, layout) for layout in LAYOUTS},
}


def share(name, n, draws, seed):
    logging.disable()
    trial = (CATCHES | ALARMS)[name]
    return np.mean([trial(np.random.default_rng([seed, n, draw]), n, draw) for draw in range(draws)])


def main(sizes, draws, seed, workers):
    with ProcessPoolExecutor(workers) as pool:
        for title, cases, is_short in (
            ("Caught", CATCHES, lambda rate: rate < 0.95),
            ("False alarms", ALARMS, lambda rate: rate >= 0.05),
        ):
            print(f"\n| {title} | {' | '.join(f'{n:,} rows' for n in sizes)} |\n|---|{'---:|' * len(sizes)}")
            rates = pool.map(
                partial(share, draws=draws, seed=seed), *zip(*itertools.product(cases, sizes), strict=True)
            )
            for name in cases:
                row = itertools.islice(rates, len(sizes))
                cells = [f"**{rate:.0%}**" if is_short(rate) else f"{rate:.0%}" for rate in row]
                print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"\n{draws} draws a cell. Bold marks a catch rate under 95%, or false alarms of 5% or more.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    main(arguments.sizes, arguments.draws, arguments.seed, arguments.workers)
