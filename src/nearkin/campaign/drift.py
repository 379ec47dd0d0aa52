"""How the columns of a table to score differ from those of the training rows: blank, constant or drifted."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl
from scipy.special import chdtri

from nearkin.campaign.aging import MOVED_BY_TIME, ORDER_SIZE, Aging
from nearkin.runtime.compat import weighted_quantiles
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.categories import match_keys
from nearkin.tables.table import Column, Table
from nearkin.tabular.explain.explainer import Explainer
from nearkin.tabular.model import TableModel

N_QUANTILES = 10
MAX_CATEGORIES = 15  # the commonest get a bin each, and the rest share one
BLANK_BIN, OTHER_BIN = 0, 1
MAX_ROWS_BINNED = 4096  # of each batch, evenly spread
MAX_REFERENCE_ROWS = 50_000  # of the training rows

MIN_PSI = 0.1  # the population stability index beyond what chance may give; by convention, less is no real shift
FALSE_ALARM_RATE = 1e-4  # for each column
MIN_ROWS_FOR_DRIFT = 30
PRIOR_ROWS = 5  # spread like the training rows, so that a bin that is empty by chance counts for little

MIN_ROWS_TO_REFUSE = 10
MAX_CHANCE_TO_REFUSE = 1e-6  # that so many training rows would all be blank, or all have the one value
MAX_CHANCE_TO_NOTE = 0.01
MIN_IMPORTANCE = 0.05  # for a model to lean on a column, unless the average column has less


@dataclass(frozen=True)
class Profile:
    """One column of some rows, in a size that does not grow with them."""

    counts: FloatArray  # in each bin of the training column
    values: frozenset[float | str]  # up to two that are not blank, which is enough to tell a constant
    n_beyond: int  # rows that are clearly outside the training range, unless time alone has taken them there
    n_unusual: int = 0  # rows far from the usual size, counted only for the `ORDER_SIZE` of a customer table

    def __add__(self, other: "Profile") -> "Profile":
        values = frozenset(list(self.values | other.values)[:2])
        n_unusual = self.n_unusual + other.n_unusual
        return Profile(self.counts + other.counts, values, self.n_beyond + other.n_beyond, n_unusual)


Profiles: TypeAlias = dict[str, Profile]


class Drift(NamedTuple):
    """A column whose distribution differs from training's by more than chance explains."""

    column: str
    psi: float  # the population stability index


class _Reference:
    """One training column, cut into bins."""

    def __init__(self, column: Column, weights: FloatArray) -> None:
        self.column, self.weights = column, weights
        known, known_weights = column.values[~column.missing], weights[~column.missing]
        self.edges = np.empty(0)
        self.bin_of_key = np.full(0 if column.keys is None else len(column.keys), OTHER_BIN)
        if column.type.kind == "category":
            commonest = np.argsort(-np.bincount(known, known_weights), kind="stable")[:MAX_CATEGORIES]
            self.bin_of_key[commonest] = OTHER_BIN + 1 + np.arange(len(commonest))
        elif column.keys is None and len(known):
            levels = np.arange(1, N_QUANTILES) / N_QUANTILES
            self.edges = np.unique(weighted_quantiles(known, levels, known_weights))
        self.n_bins = OTHER_BIN + 1 + max(2 * len(self.edges), MAX_CATEGORIES)
        self.shares = np.bincount(self._bins(column), weights, self.n_bins) / weights.sum()

    def _bins(self, column: Column) -> IntArray:
        if column.keys is None:  # an edge has a bin to itself, since most rows may have that value
            bins = OTHER_BIN + self.edges.searchsorted(column.values) + self.edges.searchsorted(column.values, "right")
        elif column.type.kind == "category":
            positions = match_keys(column.keys, self.column.distinct_keys).fill_null(-1).to_numpy()
            bins = np.append(self.bin_of_key, OTHER_BIN)[np.append(positions, -1)[column.values]]
        else:
            bins = np.full(len(column.values), OTHER_BIN)
        return np.where(column.missing, BLANK_BIN, bins)

    def profile(self, column: Column, n_beyond: int) -> Profile:
        n_rows = len(column.values)
        bins = self._bins(column.take(slice(None, None, 1 + n_rows // MAX_ROWS_BINNED)))
        known = column.values[~column.missing]
        ends = [known.min().item(), known.max().item()] if len(known) else []
        values = ends if column.keys is None else [column.keys[code] for code in ends]
        return Profile(np.bincount(bins, minlength=self.n_bins) * n_rows / len(bins), frozenset(values), n_beyond)

    def psi_beyond_chance(self, profile: Profile) -> float | None:
        n_rows = profile.counts.sum()
        n_trained = self.weights.sum() ** 2 / (self.weights @ self.weights)
        is_used = (self.shares > 0) | (profile.counts > 0)
        if n_rows < MIN_ROWS_FOR_DRIFT or is_used.sum() < 2:
            return None
        trained = (self.shares[is_used] * n_trained + 0.5) / (n_trained + 0.5 * is_used.sum())
        found = (profile.counts[is_used] + PRIOR_ROWS * trained) / (n_rows + PRIOR_ROWS)
        psi = float((found - trained) @ np.log(found / trained))
        by_chance = chdtri(is_used.sum() - 1, FALSE_ALARM_RATE) * (1 / min(n_rows, MAX_ROWS_BINNED) + 1 / n_trained)
        return psi if psi > MIN_PSI + by_chance else None

    def chance_of_no_variety(self, profile: Profile) -> float:
        """That as many training rows would hold only blanks and the profile's one value, if it has one."""
        is_alike = self.column.missing
        for value in profile.values:
            if isinstance(value, str):
                code = match_keys(pl.Series([value]), self.column.distinct_keys).fill_null(-1).item()
                is_alike = is_alike | (self.column.values == code)
            else:
                is_alike = is_alike | (self.column.values == value)
        return float(np.average(is_alike, weights=self.weights) ** profile.counts.sum())


class DriftMeter:
    """Compares rows with a model's training rows. Add up the `profiles` of a table's parts, then ask about the sum."""

    def __init__(self, model: TableModel) -> None:
        self.model = model
        names = [encoder.name for encoder in model.encoders]
        rows = slice(None, None, 1 + model.rows.n_rows // MAX_REFERENCE_ROWS)
        weights = model.training.sample_weight[rows]
        self._references = {name: _Reference(model.rows.columns[name].take(rows), weights) for name in names}
        self._aging = Aging(model.rows)

    def profiles(self, table: Table) -> Profiles:
        """For rows that have been through `calendar.prepare`."""
        has_aged = self._aging.explains(table)
        n_beyond = {
            name: int((rows & ~has_aged if name in MOVED_BY_TIME else rows).sum())
            for name, rows in self.model.ranges.exceeded(table).items()
        }
        profiles = {
            name: reference.profile(table.columns[name], n_beyond[name]) for name, reference in self._references.items()
        }
        if sizes := profiles.get(ORDER_SIZE):
            profiles[ORDER_SIZE] = replace(sizes, n_unusual=self._aging.count_unusual(table))
        return profiles

    def drifted(self, profiles: Profiles) -> list[Drift]:
        """The file's own columns that have drifted, the most first."""
        underived = {name: profile for name, profile in profiles.items() if not self._is_derived(name)}
        psis = {name: self._references[name].psi_beyond_chance(profile) for name, profile in underived.items()}
        return sorted((Drift(name, psi) for name, psi in psis.items() if psi), key=lambda drift: -drift.psi)

    def refuse_lost_columns(self, profiles: Profiles, keep: Collection[str]) -> None:
        """Refuse rows in which a column that the model leans on is blank, constant or mostly out of range."""
        lost = {
            name: problem
            for name, profile in profiles.items()
            if round(profile.counts.sum()) >= MIN_ROWS_TO_REFUSE
            and (problem := self._problem(name, profile))
            and set(self.model.calendar.sources(name)).isdisjoint(keep)
        }
        leaned_on = self._leaned_on() if lost else []
        # A new unit moves every money column, so it matters even if no one of them does.
        leaned_on += [name for name in lost if self._has_other_unit(profiles[name]) and name not in leaned_on]
        if names := [name for name in leaned_on if name in lost]:
            problems = [f"Column {name!r} {lost[name]}" for name in names]
            sources = dict.fromkeys(source for name in names for source in self.model.calendar.sources(name))
            raise InputError(
                f"{'. '.join(problems)}. That was not so in training, and the model leans on "
                f"{'it' if len(names) == 1 else 'them'}, so nothing was written. Export the table again. If it is "
                f"right, as a file of one region may be, name {' and '.join(map(repr, sources))} with {option('keep')}."
            )

    def note_changes(self, profiles: Profiles) -> None:
        blank = [
            name
            for name, profile in profiles.items()
            if not profile.values and self._chance_of_no_variety(name, profile) < MAX_CHANCE_TO_NOTE
        ]
        if blank:
            note(f"Blank in every row, unlike in training: {', '.join(blank)}. The scores deserve less trust.")
        if drifted := [drift.column for drift in self.drifted(profiles) if drift.column not in blank]:
            note(
                f"These columns have drifted from the training rows: {', '.join(drifted)}. "
                "Check that they are recorded as before; if the customers have changed, train again."
            )

    def _problem(self, name: str, profile: Profile) -> str | None:
        if self._chance_of_no_variety(name, profile) < MAX_CHANCE_TO_REFUSE:
            return f"{'has one value' if profile.values else 'is blank'} in every row"
        n_rows = round(profile.counts.sum())
        if 2 * profile.n_beyond > n_rows and not self._is_derived(name):  # a new month is no fault of the file
            return f"is out of range in {profile.n_beyond:,} of {n_rows:,} rows, as if its unit or codes had changed"
        if self._has_other_unit(profile):
            return f"is far from its usual size in {profile.n_unusual:,} of {n_rows:,} rows, as if its unit had changed"
        return None

    def _has_other_unit(self, profile: Profile) -> bool:
        return profile.n_unusual > max(round(profile.counts.sum()) / 2, self._aging.most_unusual)

    def _is_derived(self, name: str) -> bool:
        return self.model.calendar.sources(name) != [name]

    def _chance_of_no_variety(self, name: str, profile: Profile) -> float:
        """1 for a column that varies. Dates of one month or weekday vary enough."""
        varies = len(profile.values) > (0 if self._is_derived(name) else 1)
        return 1 if varies else self._references[name].chance_of_no_variety(profile)

    def _leaned_on(self) -> list[str]:
        importances = {driver["column"]: driver["importance"] for driver in Explainer(self.model).drivers}
        least = min(MIN_IMPORTANCE, 1 / len(self._references))
        return [name for name, share in (importances or self.model.column_shares).items() if share >= least]


def add_profiles(total: Profiles, more: Profiles) -> Profiles:
    return total | {name: total[name] + profile if name in total else profile for name, profile in more.items()}
