"""A back-test as plain data: its JSON."""

from typing import Literal, NotRequired, TypedDict

from nearkin.campaign.schema import Outcome
from nearkin.voting.targets import Label


class Estimate(TypedDict):
    """What happened, and the 95% interval for what such customers bring on average."""

    value: float
    low: float
    high: float


class Profit(TypedDict):
    """Of the contacts alone. Controls cost nothing."""

    cost: float
    promised: float
    actual: Estimate | None
    incremental: Estimate | None


class Results(TypedDict):
    """Some customers whose outcome is known. A total counts responses, or adds up amounts, over the contacts.

    Counts are fractional where equal scores straddle two deciles, or the cut. For an uplift model, what is promised
    and actual is the change that contact makes.
    """

    contacts: float  # everyone, unless there is a control group
    controls: float
    promised: float
    actual: Estimate | None
    promised_rate: float | None  # for each contact
    actual_rate: float | None
    beyond_chance: bool  # whether the promise lies outside the interval of `actual`
    contact_rate: float | None  # the contacts' response rate, or their mean amount
    control_rate: float | None
    incremental: Estimate | None  # the contacts' total, less what they would have brought at the controls' rate
    profit: NotRequired[Profit]  # given a cost and a gain


class Group(TypedDict):
    """The customers with one value of a column, or one band of values."""

    value: str
    customers: int  # with or without an outcome
    selection_rate: float  # the share that is on the list or, if no cut was asked for, in the top tenth
    results: Results | None  # None if they are of so few customers as to give one away


class Curve(TypedDict):
    """Totals down to evenly spaced depths of the ranking."""

    depth: list[float]
    promised: list[float]
    actual: list[float]  # for an uplift model, the Qini curve


class ControlGroup(TypedDict):
    column: str
    value: str


class DriftedColumn(TypedDict):
    column: str
    psi: float  # the population stability index


class Finding(TypedDict):
    kind: Literal[
        "training_rows",
        "other_scores",
        "own_scores",
        "drift",
        "not_randomised",
        "selection",
        "missing_target",
        "repeats",
    ]
    message: str


class Figures(TypedDict):
    """All that is measured."""

    source: str | None  # the file's name
    model: str | None
    date: str  # of the back-test
    target: str
    positive: Label | None  # None for an amount
    outcome: Outcome
    uplift: bool
    rows: int  # that were read
    repeats: int  # rows of a customer who has another
    blank_outcomes: int  # customers who are left out
    control_group: ControlGroup | None
    cost: float | None
    gain: float | None
    overall: Results
    selected: Results | None  # the list, if there is a cut, a cost or a gain
    deciles: list[Results]  # the best scores first
    auc: Estimate | None  # for responses
    top_tenth_share: float | None  # of all the contacts' responses or amount
    curve: Curve
    drift: list[DriftedColumn]
    by: dict[str, list[Group]]
    findings: list[Finding]


class BacktestSummary(Figures):
    verdict: list[str]
