"""Target leakage: columns that give the outcome away, perhaps because they were recorded after it.

`leaking_columns` takes out, in turn:

1. columns with `telltales`: blanks, values or words that belong to one class, or copies of the amount;
2. numbers with a range that belongs to one class;
3. `combinations` of columns that give the outcome away only together;
4. columns that predict better than honest ones do, where the rest predict far worse;
5. `tallies`, such as a call's length, on which a high score rests. Only here do headings play a part;
6. sets of columns that together predict better than honest ones do.

Strength alone counts for nothing where ordinary columns predict the outcome all but surely too.
Each step sees only what the earlier ones left, so that no leak hides another or casts suspicion on a neighbour.
"""

from dataclasses import dataclass

import numpy as np

from nearkin.runtime.threads import serial_blas
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.table import Column, Table
from nearkin.tabular.leaks.combinations import find_combinations
from nearkin.tabular.leaks.screening import Screen, rank_r2
from nearkin.tabular.leaks.tallies import is_headed_as_time, is_shaped_as_time, is_tally, others_add
from nearkin.tabular.leaks.telltales import has_telltale_range, is_telltale, presence_tells
from nearkin.voting.targets import Target

MIN_ROWS = 50

NEAR_PERFECT = 0.99  # a score that is a leak whatever the other columns can do
MIN_AUC_IN_SET = 0.8  # of each column by itself, in a set that is too good
MIN_R2_IN_SET = 0.6
MAX_ERROR_RATIO_IN_SET = 2.5  # of its weakest column to its strongest
MIN_ERROR_RATIO = 1.6  # without a leak, what the score lacks of 1 grows by more than this factor
MIN_SCORE_DROP = 0.05  # and the score falls by more than this

MIN_TALLY_AUC = 0.75
MIN_AUC_WITH_TALLY = 0.86
SURE_AUC_OF_HEADED_TALLY = 0.8  # by itself, whatever the other columns can do
MIN_R2_OF_TALLY_COPY = 0.9  # of the ranks


def leaking_columns(table: Table, target: Target, groups: IntArray | None, seed: int) -> list[str]:
    """The columns that look like leaks, in the table's order. It takes a bounded sample, and fits no k-NN model."""
    if not table.features or table.n_rows < MIN_ROWS or np.ptp(target.values) == 0:
        return []
    with serial_blas:
        screen = Screen.draw(table, target, groups, seed)
        leaks = {column.type.name for column in screen.sample.table.identifiers if presence_tells(column, screen)}
        if len(table.features) > 1:  # a lone column is meant to tell the outcome
            suspects = _Suspects.from_screen(screen)
            steps = _telltales, _ranges, _combinations, _too_good_alone, _tallies, _too_good_together
            repeated = _ranges, _tallies  # since a set of leaks may have made the outcome look easy
            for find in steps + repeated:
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
        """Whether the others predict far worse without these columns, and no better than is usual."""
        score_with, score_without = self.joint_score(), self.without(names).joint_score()
        return (
            1 - score_without > MIN_ERROR_RATIO * (1 - score_with)
            and score_with - score_without > MIN_SCORE_DROP
            and not self.screen.is_surely_high(score_without)
        )

    def above_honest_limit(self) -> list[str]:
        return [name for name in self.columns if self.scores[name] > self.screen.honest_limit]


def _telltales(suspects: _Suspects) -> list[str]:
    return [
        name
        for name, column in suspects.columns.items()
        if suspects.scores[name] >= NEAR_PERFECT or is_telltale(column, suspects.predictions[name], suspects.screen)
    ]


def _ranges(suspects: _Suspects) -> list[str]:
    """Where ordinary columns all but decide the outcome, as in a diagnosis, the best of them have such ranges too."""
    names = [name for name, column in suspects.columns.items() if has_telltale_range(column, suspects.screen)]
    if not names:
        return []
    ordinary = suspects.without([*names, *suspects.above_honest_limit()])
    return [] if suspects.screen.is_surely_high(ordinary.joint_score()) else names


def _combinations(suspects: _Suspects) -> list[str]:
    return find_combinations(list(suspects.columns.values()), suspects.scores, suspects.screen)


def _too_good_alone(suspects: _Suspects) -> list[str]:
    names = [name for name in suspects.columns if suspects.screen.is_surely_high(suspects.scores[name])]
    if not names:
        return []
    # One that passes the limit only narrowly is of the same kind, and would hide them.
    names = suspects.above_honest_limit()
    return names if suspects.rest_on(names) else []


def _too_good_together(suspects: _Suspects) -> list[str]:
    least = MIN_R2_IN_SET if suspects.screen.is_amount else MIN_AUC_IN_SET
    best = max((suspects.scores[name] for name in suspects.columns), default=0)
    least = max(least, 1 - MAX_ERROR_RATIO_IN_SET * (1 - best))
    names = [name for name in suspects.columns if suspects.scores[name] >= least]
    is_leak = len(names) > 1 and suspects.screen.is_surely_high(suspects.joint_score(names)) and suspects.rest_on(names)
    return names if is_leak else []


def _tallies(suspects: _Suspects) -> list[str]:
    screen = suspects.screen
    if not screen.sample.binary:
        return []
    strong = [column for name, column in suspects.columns.items() if suspects.scores[name] >= MIN_TALLY_AUC]
    tallies = [column for column in strong if is_tally(column, screen)]
    headed = [column for column in tallies if is_headed_as_time(column)]
    times = headed or [column for column in tallies if is_shaped_as_time(column)]
    names = [column.type.name for column in tallies if any(_rank_alike(column, time) for time in times)]
    if headed and suspects.scores[headed[0].type.name] >= SURE_AUC_OF_HEADED_TALLY:
        return names
    if not names or suspects.joint_score() < MIN_AUC_WITH_TALLY or not suspects.rest_on(names):
        return []
    # On its shape alone, a table's only predictor is spared: it is likelier to be what the table was made for.
    others = [suspects.predictions[name] for name in suspects.without(names).columns]
    return names if headed or others_add(times[0], others, screen) else []


def _rank_alike(first: Column, second: Column) -> bool:
    """Whether two tallies are one thing in two units, such as a call's length and its cost."""
    return rank_r2(np.nan_to_num(first.values), np.nan_to_num(second.values)) >= MIN_R2_OF_TALLY_COPY
