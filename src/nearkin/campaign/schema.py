"""The lift and profit of a ranking, as plain data: the "campaign" and "uplift" parts of a report's JSON.

A *depth* is a share of the ranked list, from its top. A *gain* is the share of all responders within a depth.
For an amount, *responses* are the sum of the amounts, and a rate or a probability is a mean amount.
"""

from typing import Literal, NotRequired, TypeAlias, TypedDict, final

Outcome: TypeAlias = Literal["response", "amount"]


class Decile(TypedDict):
    """A tenth of the ranked list."""

    decile: int  # 1 holds the best scores
    predicted: float  # the mean probability
    observed: float  # the response rate
    lift: float  # that, over the response rate of the whole list
    gain: float  # down to the end of this decile
    contacts: int
    responses: float
    profit: NotRequired[float]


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
    responses: list[float]
    predicted: list[float]  # the mean score between each depth and the next
    profit: NotRequired[list[float]]


class ProfitAtDepth(TypedDict):
    depth: float
    contacts: int
    responses: float
    profit: float


class ProfitSummary(TypedDict):
    """What four ways of cutting the list would have earned on the whole table, or on those whom it stands for."""

    cost: float  # of a contact
    gain: float  # from a response: money, not a share
    threshold: float  # the break-even probability
    break_even: ProfitAtDepth
    half: NotRequired[ProfitAtDepth]  # at a probability of 0.5, so not for amounts
    everyone: ProfitAtDepth
    best: ProfitAtDepth  # in hindsight


@final
class CampaignSummary(TypedDict):
    outcome: Outcome
    rows: int  # how many were scored
    customers: int  # whom counts and profit are for
    response_rate: float  # for an amount, the share that are not 0
    thresholds: list[ThresholdSummary]  # none for an amount
    recommended: NotRequired[ThresholdSummary]  # at break-even, given a cost and a gain; not for an amount
    p_value: NotRequired[float | None]  # for an amount: of the ranking being no better than a random order
    deciles: list[Decile]
    curve: GainsCurve
    profit: NotRequired[ProfitSummary]  # given a cost and a gain


class Contrast(TypedDict):
    """The mean outcomes of some treated customers and of their controls. None where there are too few of either."""

    treated: float | None
    control: float | None
    uplift: float | None  # the first less the second
    low: float | None  # with `high`, its 95% interval
    high: float | None


class UpliftDecile(Contrast):
    """A tenth of a list that is ranked by uplift."""

    decile: int
    predicted: float  # the mean predicted uplift
    contacts: int
    responses: float | None  # those that contacting them all would add
    profit: NotRequired[float]


class IncrementalCurve(TypedDict):
    """What contacting everyone down to each depth would add."""

    depth: list[float]
    responses: list[float]
    predicted: list[float]  # the mean predicted uplift between each depth and the next
    profit: NotRequired[list[float]]


class QiniCurve(TypedDict):
    """The responses of the treated down to each depth, beyond those of as many controls. Chance is a straight line."""

    depth: list[float]
    uplift: list[float]
    response: NotRequired[list[float]]  # for a list that is ranked by response


class IncrementalProfit(TypedDict):
    """What contacting those whose predicted uplift pays for it would have added."""

    cost: float
    gain: float
    threshold: float  # the break-even uplift
    break_even: ProfitAtDepth
    everyone: ProfitAtDepth
    chosen: Contrast  # of those above break-even
    low: float | None  # with `high`, the 95% interval of their profit
    high: float | None
    counting_all_responses: float | None  # their profit, if nobody were thought to respond without contact


@final
class UpliftSummary(TypedDict):
    outcome: Outcome
    customers: int  # whom counts and profit are for
    overall: Contrast
    deciles: list[UpliftDecile]
    curve: IncrementalCurve
    qini_curve: QiniCurve
    profit: NotRequired[IncrementalProfit]  # given a cost and a gain
