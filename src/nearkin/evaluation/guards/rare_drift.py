"""Drift in a class that has too few rows for a test of means.

The evidence is the likelihood of where its rows fall, averaged over trends, steps and swings in its rate. It is judged
against that of as many rows placed at random.
"""

import numpy as np
from scipy import special

from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tables.groups import first_rows

MIN_ROWS = 8  # of the class
MAX_ROWS = 50
N_BLOCKS = 50
N_SHUFFLES = 4000
LOG_RATE_SPREADS = (0.75, 1.5)  # the standard deviations over time that are tried, up and down

# The chance of a false alarm, shared among the classes. A larger class shows its drift more clearly, and needs less.
MAX_P_VALUE = 0.04
ROWS_WITH_FULL_SHARE = 20
ROWS_TO_HALVE_SHARE = 4
MAX_P_VALUE_OF_RUNS = 0.05


def drifting_rare_class(classes: IntArray, groups: IntArray | None) -> int | None:
    """The smallest class whose rate changes down the rows by more than chance, if it is rare."""
    if groups is not None:  # a customer's rows are no more evidence than any one of them
        shuffled = np.random.default_rng(0).permutation(len(classes))
        classes = classes[np.sort(shuffled[first_rows(groups[shuffled])])]
    sizes = np.bincount(classes)
    labels = np.argsort(sizes, kind="stable")
    labels = labels[(sizes[labels] >= MIN_ROWS) & (sizes[labels] <= min(MAX_ROWS, len(classes) / 2))]
    shares = 0.5 ** ((sizes[labels] - ROWS_WITH_FULL_SHARE).clip(0) / ROWS_TO_HALVE_SHARE)
    for label, share in zip(labels, shares / max(1, shares.sum()), strict=True):
        if _p_value(_without_runs(classes == label)) < MAX_P_VALUE * share:
            return int(label)
    return None


def _without_runs(in_class: BoolArray) -> BoolArray:
    """Keep only the first of adjacent rows if the rate in each tenth cannot explain them: they may be one customer."""
    follows = in_class & np.append(False, in_class[:-1])
    counts = np.bincount(np.flatnonzero(in_class) * 10 // len(in_class))
    expected = counts @ (counts - 1) / (len(in_class) / 10)
    has_runs = follows.any() and special.pdtrc(follows.sum() - 1, expected) < MAX_P_VALUE_OF_RUNS
    return in_class & ~follows if has_runs else in_class


def _p_value(in_class: BoolArray) -> float:
    blocks = np.arange(len(in_class)) * N_BLOCKS // len(in_class)
    log_rates = _log_rates()
    evidence = np.exp(np.bincount(blocks, in_class, N_BLOCKS) @ log_rates).mean()
    if evidence < 1:  # a steady rate fits better
        return 1.0
    block_sizes = np.bincount(blocks, minlength=N_BLOCKS)
    shuffles = np.random.default_rng(0).multivariate_hypergeometric(block_sizes, in_class.sum(), N_SHUFFLES)
    return (1 + np.count_nonzero(np.exp(shuffles @ log_rates).mean(axis=1) >= evidence)) / (1 + N_SHUFFLES)


def _log_rates() -> FloatArray:
    """[block, course]: the log of the rate over its mean. Trends, steps and swings make up a third each."""
    time = (np.arange(N_BLOCKS)[:, None] + 0.5) / N_BLOCKS
    steps = time > np.linspace(0.15, 0.85, 8)
    swings = np.cos(2 * np.pi * (time - np.arange(8) / 16))
    shapes = np.hstack([time.repeat(8, axis=1), steps, swings])
    courses = np.hstack(
        [sign * spread * shapes / shapes.std(axis=0) for spread in LOG_RATE_SPREADS for sign in (1, -1)]
    )
    return courses - np.log(np.exp(courses).mean(axis=0))
