"""Heavy tails: capping amounts so large that one row would move every prediction near it."""

from typing import NamedTuple

import numpy as np

from nearkin.runtime.types import FloatArray
from nearkin.tabular.sample import weighted_moments

MAX_DEVIATIONS = 6  # from the mean, both being those of the capped amounts
MIN_UNCAPPED_SHARE = 0.9  # of the distinct amounts, at each end
MIN_VARIANCE_REMOVED = 0.25  # as a share, for a cap to be worth a trial
N_EXTREMES = 3  # so few rows may be slips, and say little about the total
MAX_REFUNDED_SHARE = 0.5  # negative amounts, as a share of the net total, for a cap's excess to be spread by a factor
N_ROUNDS = 50


class Cap(NamedTuple):
    """Limits on amounts. What they cut off is spread over all the rows, so that predictions keep the right total."""

    low: float
    high: float
    factor: float

    def apply(self, amounts: np.ndarray) -> FloatArray:
        return self.factor * amounts.clip(self.low, self.high)


def find_cap(amounts: np.ndarray, weights: FloatArray) -> Cap | None:
    """A cap, if a few amounts hold much of the variance."""
    least_low, least_high = np.quantile(np.unique(amounts), [1 - MIN_UNCAPPED_SHARE, MIN_UNCAPPED_SHARE])
    low, high = -np.inf, np.inf
    stds = []
    for _ in range(N_ROUNDS):  # each lowers the deviation, and with it the cap
        (mean,), std = weighted_moments(amounts.clip(low, high)[:, None], weights)
        stds.append(std)
        low, high = min(mean - MAX_DEVIATIONS * std, least_low), max(mean + MAX_DEVIATIONS * std, least_high)
        if len(stds) > 1 and std > 0.99 * stds[-2]:
            break
    if stds[-1] ** 2 >= (1 - MIN_VARIANCE_REMOVED) * stds[0] ** 2:
        return None
    capped_total = amounts.clip(low, high) @ weights
    if amounts.clip(low, 0) @ weights <= -MAX_REFUNDED_SHARE * capped_total:  # scaling would not suit
        return Cap(float(low), float(high), 1.0)
    total = amounts.clip(low, max(high, np.sort(amounts)[:-N_EXTREMES][-1])) @ weights
    return Cap(float(low), float(high), float(total / capped_total))
