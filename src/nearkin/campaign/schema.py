"""The lift and profit of a ranking, as plain data: the "campaign" part of a report's JSON.

A *depth* is a share of the ranked list, from its top. A *gain* is the share of all responders within a depth.
"""

from typing import NotRequired, TypedDict


class Decile(TypedDict):
    """A tenth of the ranked list."""

    decile: int  # 1 holds the best scores
    predicted: float  # the mean probability
    observed: float  # the response rate
    lift: float  # that, over the response rate of the whole list
    gain: float  # down to the end of this decile


class ThresholdSummary(TypedDict):
    """What comes of contacting everyone whose probability is `threshold` or more."""

    threshold: float
    contacted: float  # a depth
    precision: float | None  # None if nobody is contacted
    recall: float


class GainsCurve(TypedDict):
    """Values at evenly spaced depths. The ROC and precision-recall curves follow from them."""

    depth: list[float]
    gain: list[float]
    profit: NotRequired[list[float]]


class ProfitAtDepth(TypedDict):
    depth: float
    contacts: int
    responses: int
    profit: float


class ProfitSummary(TypedDict):
    """What four ways of cutting the list would have earned on the whole table, or on those whom it stands for."""

    cost: float  # of a contact
    gain: float  # from a response: money, not a share
    threshold: float  # the break-even probability
    break_even: ProfitAtDepth
    half: ProfitAtDepth  # at a probability of 0.5
    everyone: ProfitAtDepth
    best: ProfitAtDepth  # in hindsight


class CampaignSummary(TypedDict):
    rows: int  # how many were scored
    response_rate: float
    thresholds: list[ThresholdSummary]
    deciles: list[Decile]
    curve: GainsCurve
    profit: NotRequired[ProfitSummary]  # given a cost and a gain
