"""Promised beside actual, with intervals, for any part of the customers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit, logit

from nearkin.backtesting.schema import Curve, Estimate, Profit, Results
from nearkin.campaign.economics import Economics
from nearkin.campaign.qini import Experiment, QiniRanking
from nearkin.campaign.ranking import N_CURVE_POINTS, N_DECILES, Ranking
from nearkin.evaluation.statistics import Z, wilson_interval
from nearkin.runtime.ranks import average_ranks
from nearkin.runtime.types import BoolArray, FloatArray

ROUNDING_ERROR = 1e-9
MIN_AMOUNTS_SEEN = 30  # other than 0, to tell how large one may be


@dataclass(frozen=True)
class Campaign:
    """The customers whose outcome is known, best first. A *part* gives the share of each that belongs to it."""

    scores: FloatArray
    outcomes: FloatArray
    is_contact: BoolArray
    are_amounts: bool
    is_uplift: bool
    economics: Economics | None

    def results(self, part: FloatArray | BoolArray) -> Results:
        contacts, controls = 1.0 * part * self.is_contact, 1.0 * part * ~self.is_contact
        n_contacts, promised = float(contacts.sum()), float(contacts @ self.scores)
        of_contacts, of_controls = self._mean(contacts), self._mean(controls)
        change = of_contacts and of_controls and _difference(of_contacts, of_controls)
        rate = change if self.is_uplift else self._mean(contacts, given_scores=True)
        actual, incremental = _scaled(rate, n_contacts), _scaled(change, n_contacts)
        slack = ROUNDING_ERROR * abs(promised)
        results = Results(
            contacts=n_contacts,
            controls=float(controls.sum()),
            promised=promised,
            actual=actual,
            promised_rate=promised / n_contacts if n_contacts else None,
            actual_rate=None if rate is None else rate["value"],
            beyond_chance=actual is not None and not actual["low"] - slack <= promised <= actual["high"] + slack,
            contact_rate=None if of_contacts is None else of_contacts["value"],
            control_rate=None if of_controls is None else of_controls["value"],
            incremental=incremental,
        )
        if self.economics is not None:
            cost, gain = self.economics.cost * n_contacts, self.economics.gain
            results["profit"] = Profit(
                cost=cost,
                promised=self.economics.profit(n_contacts, promised),
                actual=_scaled(actual, gain, -cost),
                incremental=_scaled(incremental, gain, -cost),
            )
        return results

    def deciles(self) -> Iterator[FloatArray]:
        """Equal scores that straddle an edge are shared in proportion, so that the order of rows does not matter."""
        starts, ends = (np.searchsorted(-self.scores, -self.scores, side) for side in ("left", "right"))
        edges = np.arange(N_DECILES + 1) * len(self.scores) / N_DECILES
        edges = edges.round() if len(self.scores) >= N_DECILES else edges  # whole customers
        for start, end in pairwise(edges):
            yield (ends.clip(start, end) - starts.clip(start, end)) / (ends - starts)

    def curve(self) -> Curve:
        depths, n = np.linspace(0, 1, N_CURVE_POINTS), len(self.scores)
        promised, actual = (
            Ranking(values * self.is_contact, self.scores).responses_in_top(depths * n)
            for values in (self.scores, self.outcomes)
        )
        if self.is_uplift:
            shares = np.full(n, self.is_contact.mean())
            experiment = Experiment(self.outcomes, self.is_contact, np.ones(n), shares, np.arange(n))
            actual = np.interp(depths * n, *QiniRanking(experiment, self.scores).curve())
        return Curve(depth=depths.tolist(), promised=promised.tolist(), actual=actual.tolist())

    def auc(self) -> Estimate | None:
        """Among the contacts, with DeLong's interval on the logit scale."""
        scores, responded = self.scores[self.is_contact], self.outcomes[self.is_contact] == 1
        if self.are_amounts or self.is_uplift or min(responded.sum(), (~responded).sum()) < 2:
            return None
        ranks = average_ranks(scores)
        wins = [
            (ranks[in_class] - average_ranks(scores[in_class])) / (~in_class).sum()
            for in_class in (responded, ~responded)
        ]
        auc, error = float(wins[0].mean()), np.sqrt(sum(shares.var(ddof=1) / len(shares) for shares in wins))
        low, high = expit(logit(auc) + np.array([-Z, Z]) * error / (auc * (1 - auc))) if 0 < auc < 1 else (auc, auc)
        return Estimate(value=auc, low=float(low), high=float(high))

    def _large_deviation(self, part: FloatArray) -> float:
        """The outcomes' mean deviation, with each weighted by what it adds to the variance.

        Those who score above the part are left out as far as can be: the best customers' amounts are no guide to the
        worst's. An uplift says nothing of an amount's size.
        """
        enough = np.flatnonzero(self.outcomes)[-MIN_AMOUNTS_SEEN:]
        outcomes = self.outcomes
        if len(enough) and not self.is_uplift:
            outcomes = outcomes[self.scores <= self.scores[min(enough[0], (part > 0).argmax())]]
        deviations = outcomes - outcomes.mean()
        return float((deviations**3).sum() / ((deviations**2).sum() or 1))

    def _mean(self, part: FloatArray, given_scores: bool = False) -> Estimate | None:
        """The mean outcome, with a score interval: Wilson's for a rate, and its like for an amount.

        An amount's variance is taken to grow with its mean, as fast as its skew implies. With `given_scores`, what
        the scores foresaw is no part of chance.
        """
        n = part.sum()
        if not n:
            return None
        mean = float(part @ self.outcomes / n)
        if self.are_amounts:
            deviations = self.outcomes - self.scores * given_scores
            low, high = mean + _margins(deviations, part, self._large_deviation(part))
            # The mean is no lower than that of the refunds alone, which is 0 where there are none.
            refunds = self.outcomes.clip(max=0)
            low = max(low, part @ refunds / n + _margins(refunds, part, refunds.min())[0])
        else:
            low, high = wilson_interval(np.array([mean]), n, overlap=1)[:, 0]
        return Estimate(value=mean, low=min(mean, float(low)), high=max(mean, float(high)))


def _margins(amounts: FloatArray, part: FloatArray, unseen: float) -> FloatArray:
    """From the part's mean to each end of its interval.

    A sample often lacks the large amounts that count most, so it is allowed one more, which is `unseen` from the mean.
    """
    n = part.sum()
    deviations = amounts - part @ amounts / n
    squares = part @ deviations**2 + unseen**2
    skew = (part @ deviations**3 + unseen**3) / (squares or 1)
    return (Z**2 * skew / 2 + np.array([-Z, Z]) * np.sqrt(squares + (Z * skew / 2) ** 2)) / n


def _difference(a: Estimate, b: Estimate) -> Estimate:
    """Newcombe's interval: the margins of two independent estimates add in squares."""
    value = a["value"] - b["value"]
    below = float(np.hypot(a["value"] - a["low"], b["high"] - b["value"]))
    above = float(np.hypot(a["high"] - a["value"], b["value"] - b["low"]))
    return Estimate(value=value, low=value - below, high=value + above)


def _scaled(estimate: Estimate | None, factor: float, offset: float = 0) -> Estimate | None:
    if estimate is None:
        return None
    value, low, high = (factor * number + offset for number in (estimate["value"], estimate["low"], estimate["high"]))
    return Estimate(value=value, low=low, high=high)
