"""What comes of contacting customers in order of score: gains, lift, precision and profit."""

import math
from typing import NamedTuple

import numpy as np

from nearkin.campaign.economics import Count, Economics
from nearkin.campaign.schema import CampaignSummary, Decile, GainsCurve, ProfitAtDepth, ProfitSummary, ThresholdSummary
from nearkin.runtime.compat import trapezoid
from nearkin.runtime.types import BoolArray, FloatArray

N_DECILES = 10
N_CURVE_POINTS = 101
THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9)


class Ranking:
    """Customers sorted by score, highest first, held as running totals.

    `scores` are the distinct scores. `contacts[i]` counts the customers with the first i of them, and `responses[i]`
    the responders among those, so both start at 0. A cut inside a group of tied customers takes its responders in
    proportion, and so no figure depends on the order of the rows. With `weights`, each row counts as that many.
    Given amounts in place of `responded`, the responses are their sums.
    """

    def __init__(
        self, responded: BoolArray | FloatArray, scores: np.ndarray, weights: FloatArray | None = None
    ) -> None:
        order = np.argsort(-scores)
        sorted_scores = scores[order]
        last_of_ties = np.append(np.flatnonzero(np.diff(sorted_scores)), len(order) - 1)
        self.scores = sorted_scores[last_of_ties]
        self.contacts = np.append(0, last_of_ties + 1 if weights is None else weights[order].cumsum()[last_of_ties])
        responses = responded if weights is None else responded * weights
        self.responses = np.append(0, responses[order].cumsum()[last_of_ties])
        self.n_rows: float = self.contacts[-1].item()
        self.n_responders: float = self.responses[-1].item()

    def responses_in_top(self, contacts: float | FloatArray) -> FloatArray:
        """The responders among this many of the best customers."""
        return np.asarray(np.interp(contacts, self.contacts, self.responses))

    def gain(self, depth: float | FloatArray) -> FloatArray:
        """The share of all responders that is in this top share of the list."""
        return self.responses_in_top(depth * self.n_rows) / self.n_responders

    def roc_auc(self) -> float:
        """The share of pairs of a responder and another in which the responder ranks higher. A tie counts half."""
        others = np.diff(self.contacts - self.responses)
        pairs_won = others @ (self.responses[:-1] + self.responses[1:]) / 2
        return float(pairs_won / (self.n_responders * (self.n_rows - self.n_responders)))

    def mean_advantage(self) -> float:
        """The responses for each customer beyond those of a random order, averaged over all depths."""
        return float(trapezoid(self.responses, self.contacts) / self.n_rows - self.n_responders / 2) / self.n_rows

    def average_precision(self) -> float:
        precisions = self.responses[1:] / self.contacts[1:]
        return float(np.diff(self.responses) @ precisions / self.n_responders)

    def at_threshold(self, threshold: float) -> tuple[float, float]:
        """How many customers score this or more, and how many of them responded."""
        n_scores = np.count_nonzero(self.scores >= threshold)
        return self.contacts[n_scores].item(), self.responses[n_scores].item()


class Audience(NamedTuple):
    """The whole table, or those whom its weighted rows stand for, of which the scored customers may be only a part."""

    n_rows: int
    n_responders: float  # or the sum of the amounts
    n_scored: int
    is_weighted: bool = False
    nonzero_share: float | None = None  # given only for amounts

    @property
    def has_amounts(self) -> bool:
        return self.nonzero_share is not None


class _Campaign:
    """Several rankings that are all cut at the same depth, or at the same score.

    Two fitted models' scores are never ranked against each other. A model that was denied many responders scores
    everyone lower, and so one list of all the scores would put those very responders last.
    """

    def __init__(self, rankings: list[Ranking]) -> None:
        self.rankings = rankings
        self.n_rows = sum(ranking.n_rows for ranking in rankings)
        self.n_responders = sum(ranking.n_responders for ranking in rankings)
        self.response_rate = self.n_responders / self.n_rows

    def responses(self, depths: FloatArray) -> FloatArray:
        return np.sum([ranking.responses_in_top(depths * ranking.n_rows) for ranking in self.rankings], axis=0)

    def expected_responses(self, depths: FloatArray) -> FloatArray:
        """The sum of the scores down to each depth."""
        totals = np.zeros(len(depths))
        for ranking in self.rankings:
            running_total = np.append(0, (np.diff(ranking.contacts) * ranking.scores).cumsum())
            totals += np.interp(depths * ranking.n_rows, ranking.contacts, running_total)
        return totals

    def at_threshold(self, threshold: float) -> tuple[float, float]:
        contacts, responses = zip(*(ranking.at_threshold(threshold) for ranking in self.rankings), strict=True)
        return sum(contacts), sum(responses)

    def cuts(self) -> tuple[FloatArray, FloatArray]:
        """The contacts and the responses at every depth where a score changes."""
        depths = np.unique(np.concatenate([ranking.contacts / ranking.n_rows for ranking in self.rankings]))
        return depths * self.n_rows, self.responses(depths)

    def scaled_to(self, audience: Audience, contacts: Count, responses: Count) -> tuple[Count, Count]:
        """The contacts and responses that reach the same shares of the audience's responders, and of its others."""
        per_responder = audience.n_responders / self.n_responders
        if audience.has_amounts:
            return contacts * audience.n_rows / self.n_rows, per_responder * responses
        per_other = (audience.n_rows - audience.n_responders) / (self.n_rows - self.n_responders or 1)
        return per_responder * responses + per_other * (contacts - responses), per_responder * responses


def summarize_rankings(rankings: list[Ranking], audience: Audience, economics: Economics | None) -> CampaignSummary:
    """Hold each fitted model's ranking against what the customers did. Counts and profit are for the audience."""
    campaign = _Campaign(rankings)
    depths = np.linspace(0, 1, N_CURVE_POINTS)
    gains = campaign.responses(depths) / campaign.n_responders
    summary = CampaignSummary(
        outcome="amount" if audience.has_amounts else "response",
        rows=audience.n_scored,
        customers=audience.n_rows,
        response_rate=campaign.response_rate if audience.nonzero_share is None else audience.nonzero_share,
        thresholds=[] if audience.has_amounts else [_threshold_summary(campaign, cut) for cut in THRESHOLDS],
        deciles=_deciles(campaign, audience, economics),
        curve=GainsCurve(
            depth=depths.tolist(),
            gain=gains.tolist(),
            responses=(gains * audience.n_responders).tolist(),
            predicted=(np.diff(campaign.expected_responses(depths)) / np.diff(depths * campaign.n_rows)).tolist(),
        ),
    )
    if economics is not None:
        contacts, responses = campaign.scaled_to(audience, *campaign.cuts())
        profits = economics.profit(contacts, responses)
        summary["curve"]["profit"] = np.interp(depths * audience.n_rows, contacts, profits).tolist()
        best_cut = contacts[profits.argmax()], responses[profits.argmax()]
        summary["profit"] = _profit_summary(campaign, audience, economics, best_cut)
        if not audience.has_amounts:
            summary["recommended"] = _threshold_summary(campaign, economics.break_even)
    return summary


def _threshold_summary(campaign: _Campaign, threshold: float) -> ThresholdSummary:
    n_contacts, n_responses = campaign.at_threshold(threshold)
    return ThresholdSummary(
        threshold=threshold,
        contacted=n_contacts / campaign.n_rows,
        precision=n_responses / n_contacts if n_contacts else None,
        recall=n_responses / campaign.n_responders,
    )


def _deciles(campaign: _Campaign, audience: Audience, economics: Economics | None) -> list[Decile]:
    edges = np.linspace(0, 1, N_DECILES + 1)
    decile_size = campaign.n_rows / N_DECILES
    responses = campaign.responses(edges)
    predicted = np.diff(campaign.expected_responses(edges)) / decile_size
    observed = np.diff(responses) / decile_size
    contacts = np.diff((edges * audience.n_rows).round())
    totals = responses / campaign.n_responders * audience.n_responders
    totals = np.diff(totals if audience.has_amounts or audience.is_weighted else totals.round())
    deciles = [
        Decile(
            decile=i + 1,
            predicted=predicted[i],
            observed=observed[i],
            lift=observed[i] / campaign.response_rate,
            gain=responses[i + 1] / campaign.n_responders,
            contacts=int(contacts[i]),
            responses=totals[i],
        )
        for i in range(N_DECILES)
    ]
    if economics is not None:
        for decile in deciles:
            decile["profit"] = economics.profit(decile["contacts"], decile["responses"])
    return deciles


def _profit_summary(
    campaign: _Campaign, audience: Audience, economics: Economics, best_cut: tuple[float, float]
) -> ProfitSummary:
    def profit_at(contacts: float, responses: float) -> ProfitAtDepth:
        n_contacts, n_responses = round(contacts), responses if audience.has_amounts else round(responses)
        if not audience.is_weighted:  # weighted responders may be so few that rounding would distort the profit
            contacts, responses = n_contacts, n_responses
        breaks_even = math.isclose(economics.cost * contacts, economics.gain * responses)  # but for rounding errors
        return ProfitAtDepth(
            depth=contacts / audience.n_rows,
            contacts=n_contacts,
            responses=n_responses,
            profit=0.0 if breaks_even else economics.profit(contacts, responses),
        )

    break_even = profit_at(*campaign.scaled_to(audience, *campaign.at_threshold(economics.break_even)))
    summary = ProfitSummary(
        cost=economics.cost,
        gain=economics.gain,
        threshold=economics.break_even,
        break_even=break_even,
        everyone=profit_at(audience.n_rows, audience.n_responders),
        best=profit_at(*best_cut),
    )
    if not audience.has_amounts:
        summary["half"] = profit_at(*campaign.scaled_to(audience, *campaign.at_threshold(0.5)))
    summary["best"] = max(summary["best"], break_even, summary.get("half", break_even), key=lambda cut: cut["profit"])
    return summary
