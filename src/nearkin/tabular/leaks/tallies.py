"""Tallies: numbers that pile up while the outcome is being decided, as the length of a sales call does.

No single cell of one is a telltale, and past spending can predict just as well. So strength is never enough: a tally
is suspected only if its heading or its shape also says that it is a length of time.
"""

import re

import numpy as np

from nearkin.runtime.types import FloatArray
from nearkin.tables.headings import plain_words
from nearkin.tables.table import Column
from nearkin.tabular.leaks.screening import STANDARD_ERRORS, Screen, number_bins

MIN_VARIATION = 0.75  # the standard deviation over the mean
MAX_LOG_SKEW = -0.25  # of a length of time
MIN_Z_BESIDE_TALLY = 2.5  # for another column to tell something that it does not

LENGTH_OF_TIME = re.compile(
    r"duration|dauer|\b(dur|duree|duracion|duracao|durata|duur|elapsed|seconds|secs?|minutes|mins"
    r"|(call|talk|chat|contact|conversation|session|visit|meeting|handle|handling) ?(length|len|time|min)"
    r"|length of (the )?(call|chat|contact|conversation|session|visit|meeting)|time (spent|on))\b"
)
THE_PAST = re.compile(
    r"\b(past|prev|previous|prior|earlier|before|history|historic|historical|lifetime|tenure|since|average|avg|mean"
    r"|monthly|yearly|annual|(last|per) (\d+ ?)?(day|week|month|quarter|year)s?)\b"
)


def is_tally(column: Column, screen: Screen) -> bool:
    """Whether a column is never negative, is skewed, is higher for responders, and is not headed as history."""
    if column.type.kind != "number" or THE_PAST.search(plain_words(column.type.name)):
        return False
    values, classes = column.values[~column.missing], screen.classes[~column.missing]
    if len(np.unique(classes)) < 2 or len(np.unique(values)) <= 2 or values.min() < 0:
        return False
    is_higher = values[classes == 1].mean() > values[classes == 0].mean()
    return bool(is_higher and values.std() >= MIN_VARIATION * values.mean())


def is_headed_as_time(tally: Column) -> bool:
    return LENGTH_OF_TIME.search(plain_words(tally.type.name)) is not None


def is_shaped_as_time(tally: Column) -> bool:
    """Whether its logs are skewed to the left, beyond chance. Those of money and of small counts seldom are."""
    logs = np.log(tally.values[tally.values > 0])
    centered = logs - logs.mean()
    skewness = (centered**3).mean() / logs.std() ** 3 if np.ptp(logs) else 0
    return bool(skewness < min(MAX_LOG_SKEW, -STANDARD_ERRORS * np.sqrt(6 / len(logs))))


def others_add(tally: Column, predictions: list[FloatArray], screen: Screen) -> bool:
    """Whether any of these predictions tells the outcome among rows that are alike in the tally."""
    bins = number_bins(tally.values)

    def within_bins(values: FloatArray) -> FloatArray:
        return values - np.bincount(bins, values)[bins] / np.bincount(bins)[bins]

    outcomes = within_bins(screen.outcomes[:, 0])
    products = (outcomes * within_bins(predicted[:, 0]) for predicted in predictions)
    return any(terms.sum() > MIN_Z_BESIDE_TALLY * np.linalg.norm(terms) for terms in products)
