"""From what the neighbours say to a prediction: the plain vote, or the adjusted one.

`TrainingSet.neighbor_stats` gives an array with a record for each query. Its fields are:

observed          [k, kernel, column]   the neighbours' mean amount, or their share of each class
expected          [k, kernel, column]   the mean that the score model expected of them
std               [k, kernel]           for amounts, the standard deviation of the one less the other
nearest_distance
kriged_observed   [covariance, column]  the same as sums under the kriging weights, which need not add up to 1
kriged_expected   [covariance, column]
kriged_weight     [covariance]          what they do add up to

In a plain vote, the prior is expected of everyone.
"""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import FloatArray
from nearkin.voting.count import ParamGrid
from nearkin.voting.rule import Weighting


class VoteParams(NamedTuple):
    """The hyperparameters of the vote."""

    k: int
    kernel: Weighting
    smoothing: float  # what is expected without the neighbours counts as this many of them
    kriging: tuple[float, ...] = ()  # the coefficients of `kriging_terms`, if it is used

    @property
    def grid(self) -> ParamGrid:
        """A grid of only this k and kernel."""
        return ParamGrid(ks=(self.k,), weights=(self.kernel,))


class Prediction(NamedTuple):
    """What the neighbours say about each query."""

    values: FloatArray  # [query, class] of probabilities, or [query, 1] of numbers
    expected: FloatArray  # the same without any neighbour: from the score model, or else the prior
    std: FloatArray  # the standard deviation of the neighbours' numbers; 0 for classes
    nearest_distance: FloatArray  # to the nearest training row
    chance: FloatArray | None = None  # for an amount that is often 0, the probability that it is not
    size: FloatArray | None = None  # and what it is then


def stats_dtype(n_ks: int, n_kernels: int, n_columns: int, n_expected: int, n_covariances: int) -> np.dtype:
    """The record that opens this file. `n_expected` is `n_columns` for an adjusted vote, and 0 for a plain one."""
    shapes = {
        "observed": (n_ks, n_kernels, n_columns),
        "expected": (n_ks, n_kernels, n_expected),
        "std": (n_ks, n_kernels),
        "nearest_distance": (),
        "kriged_observed": (n_covariances, n_expected),
        "kriged_expected": (n_covariances, n_expected),
        "kriged_weight": (n_covariances,),
    }
    return np.dtype([(name, np.float64, shape) for name, shape in shapes.items()])


def prior_share(k: float, smoothing: float) -> float:
    """The part of a prediction that comes from the smoothing. The rest comes from the k neighbours."""
    return smoothing / (k + smoothing)


def smoothed(means: FloatArray, prior: FloatArray, k: float, smoothing: float) -> FloatArray:
    """Additive smoothing: the means of k neighbours, as if `smoothing` more had voted for the prior."""
    return means + prior_share(k, smoothing) * (prior - means)


def kriging_terms(stats: np.ndarray, at: tuple[int, int], expected: FloatArray) -> FloatArray:
    """[term, query, column]: what kriging can add to the vote `at` this k and kernel, given what is `expected`.

    For each covariance there is a term for how far the kriged neighbours beat expectations, beyond all the voters. Then
    for each there is one for how much more is expected of them than of the query, which can take back some of the
    adjustment. Whatever weight kriging leaves over goes to all the voters, so that the votes still add up to 1.
    """
    of_voters = {name: stats[name][:, at[0], at[1]] for name in ("observed", "expected")}
    weight = stats["kriged_weight"].T[..., None]
    beyond = {name: stats[f"kriged_{name}"].swapaxes(0, 1) - weight * mean for name, mean in of_voters.items()}
    gap = beyond["expected"] + of_voters["expected"] - expected
    return np.concatenate([beyond["observed"] - beyond["expected"], gap])
