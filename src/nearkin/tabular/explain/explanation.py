"""The `Explanation` of one prediction, as data and as a printed report."""

from dataclasses import asdict, dataclass
from typing import TypeAlias, TypedDict, cast

import numpy as np
import polars as pl

from nearkin.runtime.text import format_number, plain_table, printable, shortened
from nearkin.runtime.types import FloatArray
from nearkin.voting.targets import Label

Cell: TypeAlias = str | int | float | None  # dates are text, and a blank is None

MAX_NEIGHBORS_SHOWN = 10
MAX_COLUMNS_SHOWN = 4  # of each neighbour
MAX_EFFECTS_SHOWN = 5  # in each direction
MAX_CELL_LENGTH = 70
ADJUSTED_VOTES = """
"Votes for" is a neighbour's outcome, adjusted for how that customer differs from this one."""
ADJUSTED_SHARES = """
It starts from 100% for {label!r} and 0% otherwise, so it can pass either. Only the mean of the votes counts."""
UPLIFT_VOTES = """
A neighbour votes for a change, not for its outcome. One who was contacted votes for more if they did better than
expected, and a control if they did worse. Each shows one side only, so votes swing widely: their mean counts."""


class ColumnComparison(TypedDict):
    """One entry of `Explanation.columns`, which describes the keys."""

    column: str
    value: Cell
    neighbours: str
    everyone: str
    nearness: float


class ColumnEffect(TypedDict):
    """One entry of `Explanation.effects`, which describes the keys."""

    column: str
    value: Cell
    reason: str
    effect: float


class NeighborVote(TypedDict):
    """One entry of `Explanation.neighbours`, which describes the keys."""

    row: int
    id: Cell
    distance: float
    outcome: Label
    treated: bool | None
    vote: float
    adjusted: float
    contribution: float
    values: dict[str, Cell]


class ExplanationDict(TypedDict):
    """The attributes of an `Explanation`."""

    prediction: Label
    label: Label | None
    score: float
    base_rate: float
    typical: float
    smoothing: float
    out_of_range: str
    columns: list[ColumnComparison]
    neighbours: list[NeighborVote]
    effects: list[ColumnEffect]
    chance: float | None
    size: float | None
    treated_mean: float | None
    control_mean: float | None


@dataclass(frozen=True)
class Explanation:
    """One row's score, traced to the training rows behind it.

    The `explain` method of a table estimator returns these. Each prints as a report. It adds up: `score` equals
    `smoothing` plus the "contribution" of each of `neighbours`.

    Attributes
    ----------
    prediction : label or float
        What `predict` gives for the row.
    label : label or None
        The class that `score` is the probability of: the positive one of two, or the likeliest of more. None in
        regression.
    score : float
        That probability, or the predicted amount. In an uplift model, the change that contact makes to either.
    base_rate : float
        The share of the training rows that have that class, or their mean amount.
    typical : float
        The score that `effects` start from: that of a row which is typical in every column. It can differ from
        `base_rate`, as when a few high scores lift the average.
    smoothing : float
        The part of `score` that comes from smoothing, which is towards what is expected of the row without its
        neighbours: `base_rate` in a plain vote.
    out_of_range : str
        The columns in which the row is unlike the training rows, joined by "; ". Empty if there are none.
    columns : list of dict
        What the neighbours have in common: an entry for each column in use, by falling "nearness". A model saved by
        version 0.1 may have a last one named "(score)". The keys are:

        - "column": its name.
        - "value": the row's cell. A date is text, and a blank is None.
        - "neighbours", "everyone": in words, the same column among the neighbours and among all training rows.
        - "nearness": the column's part, from 0 to 1, in making the neighbours nearer than other rows are.
    neighbours : list of dict
        Every training row that votes, nearest first. The keys are:

        - "row": its number in the training table, counted from 1.
        - "id": its ID, or None if the table had no ID column.
        - "distance": from the row explained.
        - "outcome": its class or amount.
        - "treated": in an uplift model, whether it was contacted. Otherwise None.
        - "vote": its share of the vote. These add up to 1. One can be negative, where nearer rows repeat it.
        - "adjusted": what it votes for: its amount, or 1 if it has the class and else 0, corrected for how it differs
          from the row. In a plain vote there is no correction.
        - "contribution": what it adds to `score`.
        - "values": its cells in the columns in use, by name.
    effects : list of dict
        What raised and lowered the score: an entry for each column that is known to carry something, by falling
        "effect". The keys are:

        - "column", "value": as in `columns`.
        - "reason": the two in words, such as "region is North" or "note mentions refund".
        - "effect": how far that value moves `score`, against a typical training row.
    chance, size : float or None
        For an amount that is often 0: the probability that it is not, and the amount to expect then. `score` is their
        product, and `neighbours` are those who vote on the chance. Otherwise None.
    treated_mean, control_mean : float or None
        In an uplift model: the response rate or mean amount of the neighbours who were contacted, and of the controls
        among them, before any adjustment. Otherwise None.

    Examples
    --------
    >>> from nearkin import TableClassifier
    >>> model = TableClassifier(3, weights="uniform", smoothing=1)
    >>> model = model.fit({"age": [21, 25, 28, 61, 66]}, ["no", "no", "no", "yes", "yes"])
    >>> (explanation,) = model.explain({"age": [65]})
    >>> explanation.label, round(explanation.score, 2), explanation.smoothing
    ('yes', 0.6, 0.1)
    >>> [(neighbor["row"], round(neighbor["contribution"], 2)) for neighbor in explanation.neighbours]
    [(5, 0.25), (4, 0.25), (3, 0.0)]
    >>> print(explanation)  # doctest: +ELLIPSIS
    Probability of 'yes': 60.0%, against 40.0% for the average customer.
    ...
    The votes of 3 similar customers give 50.0%; smoothing adds 10.0%.
    ...
    """

    prediction: Label
    label: Label | None
    score: float
    base_rate: float
    typical: float
    smoothing: float
    out_of_range: str
    columns: list[ColumnComparison]
    neighbours: list[NeighborVote]
    effects: list[ColumnEffect]
    chance: float | None
    size: float | None
    treated_mean: float | None
    control_mean: float | None

    def to_dict(self) -> ExplanationDict:
        """Convert the explanation to plain dicts and lists, as `nearkin explain --json` prints it.

        Returns
        -------
        explanation : dict
            A copy of each attribute, under its name.

        Examples
        --------
        >>> from nearkin import TableRegressor
        >>> model = TableRegressor(1, smoothing=0).fit({"age": [21, 25, 61, 66]}, [5, 7, 40, 44])
        >>> nearest = model.explain({"age": [62]})[0].to_dict()["neighbours"][0]
        >>> nearest["values"], nearest["outcome"]
        ({'age': 61}, 40.0)
        """
        return cast(ExplanationDict, asdict(self))

    def __str__(self) -> str:
        sections = self._score_section(), *self._effect_sections(), self._columns_section(), self._neighbors_section()
        return printable("\n\n".join(sections))

    __repr__ = __str__

    @property
    def _is_uplift(self) -> bool:
        return self.neighbours[0]["treated"] is not None

    def _format_score(self, score: float) -> str:
        return format_number(score) if self.label is None else f"{score:z.1%}"

    def _score_section(self) -> str:
        subject = "Predicted value" if self.label is None else f"Probability of {self.label!r}"
        score = self._format_score(self.score)
        base_rate = self._format_score(self.base_rate)
        lines = [f"{subject}: {score}, against {base_rate} for the average customer."]
        if self._is_uplift:
            response = repr(self.label) if str(self.label)[:1].isalpha() else f"a response (outcome {self.label})"
            subject = "the amount" if self.label is None else f"the chance of {response}"
            change, usual = effect_words(np.array([self.score, self.base_rate]), is_amount=self.label is None)
            treated, controls = (
                "none" if m is None else self._format_score(m) for m in (self.treated_mean, self.control_mean)
            )
            lines = [
                f"Contact changes {subject} by {change}, against {usual} for the average customer.",
                f"Similar customers who were contacted: {treated}. Similar controls: {controls}.",
            ]
        if self.size is not None:
            lines.append(f"That is a {self.chance:.1%} chance of {format_number(self.size)}.")
        if self.out_of_range:
            lines.append(f"Trust this less: the row is unlike the training rows in {self.out_of_range}.")
        return "\n".join(lines)

    def _effect_sections(self) -> list[str]:
        sections, shown = [], []
        for title, sign in ("What raised it", 1), ("What lowered it", -1):
            entries = [entry for entry in self.effects[::sign] if sign * entry["effect"] > 0][:MAX_EFFECTS_SHOWN]
            sizes = effect_words(np.array([entry["effect"] for entry in entries]), is_amount=self.label is None)
            lines = [f"  {format_cell(entry['reason'])} ({size})" for entry, size in zip(entries, sizes, strict=True)]
            if lines:
                sections.append("\n".join([title, *lines]))
            shown += [entry["effect"] for entry in entries]
        return [*sections, self._sum_section(sum(shown))] if shown else []

    def _sum_section(self, of_shown: float) -> str:
        """From the average score to the row's. The steps are rounded so that they add up as printed."""
        stops = np.array([self.base_rate, self.typical, self.typical + of_shown, self.score])
        scale, decimals, unit, step_unit = 100, 1, "%", " points"
        if self.label is None:
            digits = int(np.floor(np.log10(np.abs(stops).max() or 1)))
            scale, decimals, unit, step_unit = 1, max(0, 3 - digits), "", ""
        stops = (scale * stops).round(decimals)
        to_typical, by_shown, by_rest = (f"{step:+z,.{decimals}f}{step_unit}" for step in np.diff(stops))
        lines = {
            "The average customer": f"{stops[0]:z,.{decimals}f}{unit}",
            "From the average to a customer with typical values": to_typical,
            "The values above": by_shown,
            "Weaker columns, and how the neighbours did": by_rest,
            "This row": f"{stops[-1]:z,.{decimals}f}{unit}",
        }
        width = max(map(len, lines))
        return "\n".join(["How that adds up", *(f"  {words:{width}}  {figure}" for words, figure in lines.items())])

    def _columns_section(self) -> str:
        header = ["Column", "This row", "Neighbours", "Everyone", "Part in nearness"]
        rows = [
            [
                comparison["column"],
                format_cell(comparison["value"]),
                comparison["neighbours"],
                comparison["everyone"],
                f"{comparison['nearness']:.0%}",
            ]
            for comparison in self.columns
        ]
        return f"What the neighbours have in common\n{plain_table(header, rows)}"

    def _neighbors_section(self) -> str:
        closest = self.neighbours[:MAX_NEIGHBORS_SHOWN]
        names = list(closest[0]["values"])[:MAX_COLUMNS_SHOWN]
        has_ids = any(neighbor["id"] is not None for neighbor in closest)
        rows = []
        for neighbor in closest:
            cells = [neighbor["id"]] if has_ids else []
            cells += [*(neighbor["values"][name] for name in names), neighbor["outcome"]]
            cells += ["contacted" if neighbor["treated"] else "control"] * self._is_uplift
            distance, vote = f"{neighbor['distance']:.3f}", f"{neighbor['vote']:.2%}"
            votes_for = self._format_score(neighbor["adjusted"])
            rows.append([neighbor["row"], *map(format_cell, cells), votes_for, distance, vote])
        if has_ids:
            names.insert(0, "Row's ID" if "id" in names else "id")
        total_vote = sum(neighbor["vote"] for neighbor in closest)
        table = plain_table(
            ["Row", *names, "Outcome", *["Group"] * self._is_uplift, "Votes for", "Distance", "Vote"], rows
        )
        from_votes, from_smoothing = map(self._format_score, (self.score - self.smoothing, self.smoothing))
        return (
            f"The votes of {len(self.neighbours):,} similar customers give {from_votes}; "
            f"smoothing adds {from_smoothing}.\n"
            f"The {len(closest)} closest, with {total_vote:.0%} of the vote\n{table}"
        ) + self._votes_note()

    def _votes_note(self) -> str:
        if self._is_uplift:
            return UPLIFT_VOTES
        if all(neighbor["adjusted"] in (0, 1, self.size, neighbor["outcome"]) for neighbor in self.neighbours):
            return ""
        return ADJUSTED_VOTES + ("" if self.label is None else ADJUSTED_SHARES.format(label=self.label))


def effect_words(effects: FloatArray, is_amount: bool) -> pl.Series:
    """With a sign and two significant figures. Those on a probability are in percentage points.

    >>> effect_words(np.array([0.0412, -0.01, 0.2]), is_amount=False).to_list()
    ['+4.1 points', '-1 point', '+20 points']
    """
    sizes = pl.Series(np.abs(effects) * (1 if is_amount else 100), dtype=pl.Float64).round_sig_figs(2).cast(pl.String)
    signed = pl.Series(np.where(effects < 0, "-", "+")) + sizes.str.strip_suffix(".0")
    return signed if is_amount else (signed + " points").str.replace(r"^(.1 point)s", "$1")


def format_cell(cell: Cell) -> str:
    """A cell as a report shows it."""
    if cell is None:
        return "blank"
    return shortened(format_number(cell) if isinstance(cell, float) else str(cell), MAX_CELL_LENGTH)
