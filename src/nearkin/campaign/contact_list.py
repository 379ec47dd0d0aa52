"""Ranking scored prospects, and keeping the best of them as a contact list."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from nearkin.campaign.economics import Economics
from nearkin.runtime.errors import InputError, require_count
from nearkin.runtime.option_names import option
from nearkin.runtime.text import format_number
from nearkin.tabular.model import TableModel
from nearkin.voting.targets import BinaryTarget, Target

MAX_CONTACTS = 2**31  # keeps a vast budget within what polars can count
ROUNDING_ALLOWANCE = 1 + 1e-12  # 0.3 pays for three contacts at 0.1, though 0.3 / 0.1 is just under 3


@dataclass(frozen=True)
class Cutoff:
    """Where a ranked list ends: after the `top` rows, when the `budget` is spent, or at break-even, if that is sooner.

    A budget needs the `cost` of a contact. Break-even needs that and the `gain` from a response.
    """

    top: int | None = None
    cost: float | None = None
    gain: float | None = None
    budget: float | None = None

    def __post_init__(self) -> None:
        if self.top is not None:
            require_count("top", self.top)
        if self.budget is not None:
            has_cost = self.cost is not None and 0 < self.cost < math.inf
            if not (has_cost and 0 <= self.budget < math.inf):
                raise InputError(
                    f"{option('budget')} must be 0 or more, and needs the {option('cost')} of a contact, above 0."
                )
        self._economics()  # refuses a bad cost or gain before any row is scored

    def _economics(self) -> Economics | None:
        if self.budget is not None and self.gain is None:  # the cost serves only the budget
            return None
        return Economics.from_options(self.cost, self.gain)

    def _max_contacts(self) -> int | None:
        limits = [] if self.top is None else [self.top]
        if self.budget is not None and self.cost is not None:
            limits.append(int(min(self.budget / self.cost * ROUNDING_ALLOWANCE, MAX_CONTACTS)))
        return min(limits, default=None)

    def select(self, frames: Iterable[pl.DataFrame], model: TableModel) -> pl.DataFrame:
        """The rows of the scored `frames` to contact, best first. Equal scores stay in file order.

        Only the best so far are held in memory.
        """
        economics = self._economics()
        if economics is not None and _is_multiclass(model.target):
            raise InputError(
                f"{option('cost')} and {option('gain')} need a model of two classes or of an amount, "
                "not of many classes."
            )
        score = _score_column(model.target)
        max_contacts = self._max_contacts()
        kept: list[pl.DataFrame] = []
        for frame in frames:
            kept.append(frame if economics is None else frame.filter(pl.col(score) >= economics.break_even))
            if max_contacts is not None:
                kept = [_ranked(kept, score).head(max_contacts).rechunk()]
        return _ranked(kept, score)

    def describe_expected(self, contacts: pl.DataFrame, model: TableModel) -> str:
        """What to expect from contacting a list, in words."""
        target = model.target
        n_contacts = len(contacts)
        if _is_multiclass(target):
            return f"The list has the {n_contacts:,} surest predictions."
        total = float(contacts[_score_column(target)].sum())
        if target.task == "regression":
            expected = f"a total {target.name} of {format_number(total)}"
        else:
            expected = f"{total:,.0f} responses"
        if self.cost is not None:
            expected += f", a cost of {format_number(self.cost * n_contacts)}"
        if (economics := self._economics()) is not None:
            expected += f" and a profit of {format_number(economics.profit(n_contacts, total))}"
        return f"The list has {n_contacts:,} contacts. Expect {expected}."


def _is_multiclass(target: Target) -> bool:
    return target.task == "classification" and not isinstance(target, BinaryTarget)


def _score_column(target: Target) -> str:
    """The column of a scored frame that it is ranked by."""
    return "prediction" if target.task == "regression" else "probability"


def _ranked(frames: list[pl.DataFrame], score: str) -> pl.DataFrame:
    return pl.concat(frames).sort(score, descending=True, maintain_order=True)
