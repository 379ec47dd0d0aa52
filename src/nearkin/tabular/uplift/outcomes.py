"""Transformed outcomes: (y - m)(w - e) / (e(1 - e)), for an outcome y, and w of 1 if treated and else 0.

Here m is the outcome expected of such a customer in either group, and e their chance of being treated. The mean over
any customers is the change that treatment makes for them (Robinson, 1988; Nie and Wager, 2021). Taking m away only
removes noise. Both are cross-fitted, so that a row's own outcome and group have no part in them.
"""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.threads import serial_blas
from nearkin.runtime.types import FloatArray, IntArray
from nearkin.tables.table import Table
from nearkin.tabular.adjustment import Adjustment
from nearkin.tabular.distance import DistanceOptions
from nearkin.tabular.distance_learning import learn_distance
from nearkin.tabular.sample import draw_sample
from nearkin.tabular.tails import find_cap
from nearkin.tabular.uplift.target import UpliftTarget, outcome_numbers
from nearkin.tabular.uplift.treatment import Treatment
from nearkin.voting import scorers
from nearkin.voting.targets import BinaryTarget, RegressionTarget, Target

MIN_ROWS_PER_GROUP = 10
MIN_Z = 3.0  # of the AUC with which the columns tell the groups apart, for them not to look randomised
MIN_AUC = 0.52
PROPENSITY_MARGIN = 0.2  # no row's chance of a group is taken to be under this share of that group's overall share
SCORE_MODEL_ALONE = DistanceOptions("rank", learn=False, score_coordinate=True, pca=None)


class Rows(NamedTuple):
    """A table, with what is needed to cross-fit a model of any target on it."""

    table: Table
    groups: IntArray | None
    hashes: np.ndarray
    weights: FloatArray | None
    seed: int
    n_jobs: int | None

    def expected(self, target: Target) -> FloatArray:
        """Each row's amount, or its chance of the positive class, from a score model that did not see it."""
        with serial_blas:
            sample = draw_sample(self.table, target, self.groups, self.seed, self.hashes, self.weights)
            distance, _, score_fit = learn_distance(sample, SCORE_MODEL_ALONE, self.n_jobs)
        assert score_fit is not None
        scores = distance.locate_with(self.table, [score_fit.model], self.n_jobs)[1][0]
        scores[:, sample.rows] = score_fit.held_out
        column = target.positive if isinstance(target, BinaryTarget) else 0
        return Adjustment.fit(sample, scores, None).expected(scores)[:, column]


class Assignment(NamedTuple):
    """How the rows came to be in their groups."""

    propensities: FloatArray  # each row's chance of being treated: the same for all, if they look randomised
    auc: float  # with which the columns tell the groups apart
    looks_random: bool

    @property
    def warning(self) -> str:
        return (
            f"The treated and the control rows do not look randomised: their columns tell them apart with an AUC of "
            f"{self.auc:.2f}. The uplift allows for those columns, but not for anything else that decided who was "
            "contacted. If a column was recorded after the contact, leave it out."
        )


def check_experiment(outcomes: Target, treatment: Treatment) -> None:
    if outcomes.task == "classification" and not isinstance(outcomes, BinaryTarget):
        raise InputError(
            f"Uplift needs two classes or an amount, but {outcomes.name!r} has {len(outcomes.classes)} classes."
        )
    n_treated = int(treatment.treated.sum())
    n_controls = len(treatment.treated) - n_treated
    if min(n_treated, n_controls) < MIN_ROWS_PER_GROUP:
        raise InputError(
            f"Uplift needs at least {MIN_ROWS_PER_GROUP} rows in each group, but {n_treated:,} were treated and "
            f"{n_controls:,} are controls."
        )


def find_assignment(rows: Rows, treatment: Treatment) -> Assignment:
    treated = treatment.treated
    share = float(np.average(treated, weights=rows.weights))
    chances = rows.expected(BinaryTarget(treatment.name, treated.astype(np.int64), np.array([False, True]), 1))
    auc = float(scorers.roc_auc(treated, chances[:, None])[0])
    standard_error = np.sqrt((len(treated) + 1) / (12 * treated.sum() * (~treated).sum()))
    if auc < max(MIN_AUC, 0.5 + MIN_Z * standard_error):
        return Assignment(np.full(len(treated), share), auc, looks_random=True)
    return Assignment(chances.clip(PROPENSITY_MARGIN * share, 1 - PROPENSITY_MARGIN * (1 - share)), auc, False)


def uplift_target(rows: Rows, outcomes: Target, treatment: Treatment, propensities: FloatArray) -> UpliftTarget:
    """A few huge amounts are capped first, or the group that they happen to be in would decide everything."""
    numbers, learned = outcome_numbers(outcomes), outcomes
    if outcomes.task == "regression":
        responded = numbers != 0
        weights = np.ones(len(numbers)) if rows.weights is None else rows.weights
        if responded.any() and (cap := find_cap(numbers[responded], weights[responded])):
            numbers = responded * cap.apply(numbers)
        learned = RegressionTarget(outcomes.name, numbers)
    factors = (treatment.treated - propensities) / (propensities * (1 - propensities))
    transformed = (numbers - rows.expected(learned)) * factors
    return UpliftTarget(outcomes.name, transformed, outcomes, treatment.treated, treatment.name, treatment.control)
