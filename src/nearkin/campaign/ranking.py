"""What comes of contacting customers in order of score: gains, lift, precision and profit."""

import numpy as np

from nearkin.campaign.economics import Economics
from nearkin.campaign.schema import CampaignSummary, Decile, GainsCurve, ProfitAtDepth, ProfitSummary, ThresholdSummary
from nearkin.runtime.types import BoolArray, FloatArray

N_DECILES = 10
N_CURVE_POINTS = 101
THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9)


class Ranking:
    """Customers sorted by score, highest first, held as running totals.

    `scores` are the distinct scores. `contacts[i]` counts the customers with the first i of them, and `responses[i]`
    the responders among those, so both start at 0. A cut inside a group of tied customers takes its responders in
    proportion, and so no figure depends on the order of the rows.
    """

    def __init__(self, responded: BoolArray, scores: np.ndarray) -> None:
        order = np.argsort(-scores)
        sorted_scores = scores[order]
        last_of_ties = np.append(np.flatnonzero(np.diff(sorted_scores)), len(order) - 1)
        self.n_rows = len(order)
        self.n_responders = int(responded.sum())
        self.scores = sorted_scores[last_of_ties]
        self.contacts = np.append(0, last_of_ties + 1)
        self.responses = np.append(0, responded[order].cumsum()[last_of_ties])

    @property
    def response_rate(self) -> float:
        return self.n_responders / self.n_rows

    def responses_in_top(self, contacts: float | FloatArray) -> FloatArray:
        """The responders among this many of the best customers."""
        return np.asarray(np.interp(contacts, self.contacts, self.responses))

    def gain(self, depth: float | FloatArray) -> FloatArray:
        """The share of all responders that is in this top share of the list."""
        return self.responses_in_top(depth * self.n_rows) / self.n_responders

    def average_precision(self) -> float:
        precisions = self.responses[1:] / self.contacts[1:]
        return float(np.diff(self.responses) @ precisions / self.n_responders)

    def at_threshold(self, threshold: float) -> tuple[int, int]:
        """How many customers score this or more, and how many of them responded."""
        n_scores = np.count_nonzero(self.scores >= threshold)
        return int(self.contacts[n_scores]), int(self.responses[n_scores])


def summarize_campaign(responded: BoolArray, probabilities: FloatArray, economics: Economics | None) -> CampaignSummary:
    """Hold predicted probabilities against what the customers really did. At least one must have responded."""
    ranking = Ranking(responded, probabilities)
    summary = CampaignSummary(
        rows=ranking.n_rows,
        response_rate=ranking.response_rate,
        thresholds=[_threshold_summary(ranking, threshold) for threshold in THRESHOLDS],
        deciles=_deciles(ranking),
        curve=_gains_curve(ranking, economics),
    )
    if economics is not None:
        summary["profit"] = _profit_summary(ranking, economics)
    return summary


def _threshold_summary(ranking: Ranking, threshold: float) -> ThresholdSummary:
    n_contacts, n_responses = ranking.at_threshold(threshold)
    return ThresholdSummary(
        threshold=threshold,
        contacted=n_contacts / ranking.n_rows,
        precision=n_responses / n_contacts if n_contacts else None,
        recall=n_responses / ranking.n_responders,
    )


def _deciles(ranking: Ranking) -> list[Decile]:
    edges = np.linspace(0, ranking.n_rows, N_DECILES + 1)
    decile_size = ranking.n_rows / N_DECILES
    expected_responses = np.append(0, (np.diff(ranking.contacts) * ranking.scores).cumsum())  # a running total
    predicted = np.diff(np.interp(edges, ranking.contacts, expected_responses)) / decile_size
    observed = np.diff(ranking.responses_in_top(edges)) / decile_size
    return [
        Decile(
            decile=i + 1,
            predicted=predicted[i],
            observed=observed[i],
            lift=observed[i] / ranking.response_rate,
            gain=float(ranking.gain((i + 1) / N_DECILES)),
        )
        for i in range(N_DECILES)
    ]


def _gains_curve(ranking: Ranking, economics: Economics | None) -> GainsCurve:
    depths = np.linspace(0, 1, N_CURVE_POINTS)
    curve = GainsCurve(depth=depths.tolist(), gain=ranking.gain(depths).tolist())
    if economics is not None:
        contacts = depths * ranking.n_rows
        curve["profit"] = economics.profit(contacts, ranking.responses_in_top(contacts)).tolist()
    return curve


def _profit_summary(ranking: Ranking, economics: Economics) -> ProfitSummary:
    def profit_at(n_contacts: int, n_responses: int) -> ProfitAtDepth:
        return ProfitAtDepth(
            depth=n_contacts / ranking.n_rows,
            contacts=n_contacts,
            responses=n_responses,
            profit=economics.profit(n_contacts, n_responses),
        )

    best = economics.profit(ranking.contacts, ranking.responses).argmax()
    return ProfitSummary(
        cost=economics.cost,
        gain=economics.gain,
        threshold=economics.break_even,
        break_even=profit_at(*ranking.at_threshold(economics.break_even)),
        half=profit_at(*ranking.at_threshold(0.5)),
        everyone=profit_at(ranking.n_rows, ranking.n_responders),
        best=profit_at(int(ranking.contacts[best]), int(ranking.responses[best])),
    )
