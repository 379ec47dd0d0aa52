"""The Qini curve and coefficient: how well a ranking puts first those whom contact changes most.

Both are as scikit-uplift defines them for two classes. For amounts, a sum of amounts takes the place of a count of
responders. Weights extend both to groups that were not randomised.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.runtime.compat import trapezoid
from nearkin.runtime.types import BoolArray, FloatArray, IntArray
from nearkin.tables.groups import group_numbers

N_BOOTSTRAP_SAMPLES = 200


class Experiment(NamedTuple):
    """The rows of a campaign that had a control group."""

    outcomes: FloatArray  # amounts, or 1 for a response and 0 for none
    treated: BoolArray
    weights: FloatArray  # how much each row counts
    propensities: FloatArray  # each row's chance of being treated
    customers: IntArray  # numbered from 0; one customer's rows are not independent

    def take(self, rows: IntArray) -> "Experiment":
        customers = group_numbers(self.customers[rows])
        return Experiment(
            self.outcomes[rows], self.treated[rows], self.weights[rows], self.propensities[rows], customers
        )

    def balanced_weights(self) -> FloatArray:
        """Weights that make each group resemble all the rows. With equal propensities, they are just `weights`."""
        share = np.average(self.propensities, weights=self.weights)
        return self.weights * np.where(self.treated, share / self.propensities, (1 - share) / (1 - self.propensities))


class QiniRanking:
    """An experiment's rows sorted by score, highest first."""

    def __init__(self, experiment: Experiment, scores: FloatArray) -> None:
        order = np.argsort(-scores)
        self._last_of_ties = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
        self._customers = experiment.customers[order]
        weights, treated = experiment.balanced_weights(), experiment.treated
        totals = weights * experiment.outcomes
        self._terms = np.array([weights * treated, weights * ~treated, totals * treated, totals * ~treated])[:, order]

    def curve(self, times_drawn: IntArray | None = None) -> tuple[FloatArray, FloatArray]:
        """The rows down to each distinct score, and what the treated among them did beyond as many controls."""
        terms = self._terms if times_drawn is None else self._terms * times_drawn[self._customers]
        n_treated, n_controls, of_treated, of_controls = terms.cumsum(axis=1)[:, self._last_of_ties]
        ratio = np.divide(n_treated, n_controls, out=np.zeros(len(n_treated)), where=n_controls > 0)
        return np.append(0, n_treated + n_controls), np.append(0, of_treated - of_controls * ratio)

    def area(self, times_drawn: IntArray | None = None) -> float:
        """Between the curve and the straight line of a random ranking."""
        rows, extra = self.curve(times_drawn)
        return float(trapezoid(extra, rows) - rows[-1] * extra[-1] / 2)


def qini_coefficients(experiment: Experiment, rankings: list[FloatArray], seed: int) -> tuple[FloatArray, FloatArray]:
    """The coefficient of each set of scores, and [sample, ranking] of the same on bootstrap samples of the customers.

    It is the area over that of the perfect ranking: first the treated who responded, and last the controls who did.
    """
    perfect = QiniRanking(experiment, np.where(experiment.treated, experiment.outcomes, -experiment.outcomes))
    ranked = [QiniRanking(experiment, scores) for scores in rankings]

    def coefficients(times_drawn: IntArray | None) -> FloatArray:
        return np.array([ranking.area(times_drawn) for ranking in ranked]) / (perfect.area(times_drawn) or np.inf)

    return coefficients(None), np.array([coefficients(drawn) for drawn in bootstrap_counts(experiment.customers, seed)])


def bootstrap_counts(customers: IntArray, seed: int) -> Iterator[IntArray]:
    """How many times each customer is drawn, in each bootstrap sample. The same seed gives the same samples."""
    n_customers = int(customers.max()) + 1
    rng = np.random.default_rng(seed)
    for _ in range(N_BOOTSTRAP_SAMPLES):
        yield np.bincount(rng.integers(n_customers, size=n_customers), minlength=n_customers)
