"""Target leakage: columns that give the outcome away, perhaps because they were recorded after it.

`leaking_columns` judges from the table alone, and no column's name plays a part. It takes out, in turn:

1. columns with `telltales`: blanks, values, words or ranges that belong to one class, or copies of the amount;
2. `combinations` of columns that give the outcome away only together;
3. columns that predict better than honest ones do, alone or as a set, where the rest predict far worse;
4. tallies, such as a call's length, on which a high score rests.

Each step sees only what the earlier ones left, so that no leak hides another or casts suspicion on a neighbour.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import skew

from nearkin.runtime.threads import serial_blas
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.table import Column, Table
from nearkin.tabular.leaks.combinations import find_combinations
from nearkin.tabular.leaks.screening import Screen, number_bins
from nearkin.tabular.leaks.telltales import is_telltale, presence_tells
from nearkin.voting.targets import Target

MIN_ROWS = 50

NEAR_PERFECT = 0.99  # a score that is a leak whatever the other columns can do
MIN_AUC_IN_SET = 0.8  # of each column by itself, in a set that is too good
MIN_R2_IN_SET = 0.6
MAX_ERROR_RATIO_IN_SET = 2.5  # of its weakest column to its strongest
MIN_ERROR_RATIO = 1.6  # without a leak, what the score lacks of 1 grows by more than this factor
MIN_SCORE_DROP = 0.05  # and the score falls by more than this

# A tally is never negative, is skewed, and is higher for responders.
MIN_TALLY_AUC = 0.75
MIN_TALLY_VARIATION = 0.75  # its standard deviation over its mean
MIN_AUC_WITH_TALLY = 0.86
MIN_LOG_SKEW_OF_MONEY = -0.25  # counts and lengths of time pile up near 0, so their logs are skewed to the left
MIN_Z_BESIDE_TALLY = 2.5  # for another column to tell something that it does not


def leaking_columns(table: Table, target: Target, groups: IntArray | None, seed: int) -> list[str]:
    """The columns that look like leaks, in the table's order. It takes a bounded sample, and fits no k-NN model."""
    if not table.features or table.n_rows < MIN_ROWS or np.ptp(target.values) == 0:
        return []
    with serial_blas:
        screen = Screen.draw(table, target, groups, seed)
        leaks = {column.type.name for column in screen.sample.table.identifiers if presence_tells(column, screen)}
        if len(table.features) > 1:  # a lone column is meant to tell the outcome
            suspects = _Suspects.from_screen(screen)
            for find in _telltales, _combinations, _too_good_alone, _too_good_together, _tallies:
                found = find(suspects)
                leaks.update(found)
                suspects = suspects.without(found)
    return [name for name in table.columns if name in leaks]


@dataclass(frozen=True)
class _Suspects:
    """The features not yet found to leak, strongest first, and how each of them predicts by itself."""

    screen: Screen
    columns: dict[str, Column]
    predictions: dict[str, FloatArray]
    scores: dict[str, float]

    @classmethod
    def from_screen(cls, screen: Screen) -> "_Suspects":
        table = screen.sample.table
        predictions = {column.type.name: screen.predict(column) for column in table.features}
        scores = {
            name: max(screen.score(predicted), screen.straight_score(table.columns[name]))
            for name, predicted in predictions.items()
        }
        columns = {name: table.columns[name] for name in sorted(scores, key=lambda name: -scores[name])}
        return cls(screen, columns, predictions, scores)

    def without(self, names: list[str]) -> "_Suspects":
        columns = {name: column for name, column in self.columns.items() if name not in names}
        return _Suspects(self.screen, columns, self.predictions, self.scores)

    def joint_score(self, names: list[str] | None = None) -> float:
        """Of these columns, or by default of all."""
        return self.screen.joint_score(self.predictions[name] for name in (self.columns if names is None else names))

    def rest_on(self, names: list[str]) -> bool:
        """Whether the others predict far worse without these columns."""
        score_with, score_without = self.joint_score(), self.without(names).joint_score()
        return 1 - score_without > MIN_ERROR_RATIO * (1 - score_with) and score_with - score_without > MIN_SCORE_DROP


def _telltales(suspects: _Suspects) -> list[str]:
    return [
        name
        for name, column in suspects.columns.items()
        if suspects.scores[name] >= NEAR_PERFECT or is_telltale(column, suspects.predictions[name], suspects.screen)
    ]


def _combinations(suspects: _Suspects) -> list[str]:
    return find_combinations(list(suspects.columns.values()), suspects.scores, suspects.screen)


def _too_good_alone(suspects: _Suspects) -> list[str]:
    names = [name for name in suspects.columns if suspects.screen.is_surely_high(suspects.scores[name])]
    if not names:
        return []
    # One that passes the limit only narrowly is of the same kind, and would hide them.
    names = [name for name in suspects.columns if suspects.scores[name] > suspects.screen.honest_limit]
    return names if suspects.rest_on(names) else []


def _too_good_together(suspects: _Suspects) -> list[str]:
    least = MIN_R2_IN_SET if suspects.screen.is_amount else MIN_AUC_IN_SET
    best = max((suspects.scores[name] for name in suspects.columns), default=0)
    least = max(least, 1 - MAX_ERROR_RATIO_IN_SET * (1 - best))
    names = [name for name in suspects.columns if suspects.scores[name] >= least]
    is_leak = len(names) > 1 and suspects.screen.is_surely_high(suspects.joint_score(names)) and suspects.rest_on(names)
    return names if is_leak else []


def _tallies(suspects: _Suspects) -> list[str]:
    """Figures cannot tell these from honest predictors of that shape, so the bar is only that the score is high.

    A table's only predictor is spared if it looks like money, such as past spending.
    """
    if not suspects.screen.sample.binary:
        return []
    names = [
        name
        for name, column in suspects.columns.items()
        if suspects.scores[name] >= MIN_TALLY_AUC and _is_tally(column, suspects.screen)
    ]
    if not names or suspects.joint_score() < MIN_AUC_WITH_TALLY or not suspects.rest_on(names):
        return []
    is_money = all(_looks_like_money(suspects.columns[name]) for name in names)
    return [] if is_money and not _others_add(suspects, names) else names


def _looks_like_money(column: Column) -> bool:
    values = column.values[~column.missing]
    return bool((values % 1).any() or (values.min() > 0 and skew(np.log(values)) > MIN_LOG_SKEW_OF_MONEY))


def _others_add(suspects: _Suspects, names: list[str]) -> bool:
    """Whether another column predicts the outcome among rows that are alike in the strongest of these."""
    bins = number_bins(suspects.columns[names[0]].values)

    def within_bins(values: FloatArray) -> FloatArray:
        return values - np.bincount(bins, values)[bins] / np.bincount(bins)[bins]

    outcomes = within_bins(suspects.screen.outcomes[:, 0])
    products = (outcomes * within_bins(suspects.predictions[name][:, 0]) for name in suspects.without(names).columns)
    return any(terms.sum() > MIN_Z_BESIDE_TALLY * np.linalg.norm(terms) for terms in products)


def _is_tally(column: Column, screen: Screen) -> bool:
    if column.type.kind != "number":
        return False
    values, classes = column.values[~column.missing], screen.classes[~column.missing]
    if len(np.unique(classes)) < 2 or len(np.unique(values)) <= 2 or values.min() < 0:
        return False
    is_higher = values[classes == 1].mean() > values[classes == 0].mean()
    return bool(is_higher and values.std() >= MIN_TALLY_VARIATION * values.mean())
