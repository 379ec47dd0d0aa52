"""Where a ranked list ends."""

import math
from dataclasses import dataclass

from nearkin.campaign.economics import Economics
from nearkin.runtime.errors import InputError, require_count
from nearkin.runtime.option_names import option
from nearkin.runtime.types import BoolArray, FloatArray

MAX_CONTACTS = 2**31  # keeps a vast budget a finite count
ROUNDING_ALLOWANCE = 1 + 1e-12  # 0.3 pays for three contacts at 0.1, though 0.3 / 0.1 is just under 3


@dataclass(frozen=True)
class Cutoff:
    """A list ends after the `top` rows, when the `budget` is spent, or at break-even, whichever comes first.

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
        self.economics()  # refuses a bad cost or gain before any row is scored

    def economics(self) -> Economics | None:
        if self.budget is not None and self.gain is None:  # the cost serves only the budget
            return None
        return Economics.from_options(self.cost, self.gain)

    def min_score(self) -> float:
        """The score at which a contact pays for itself, if the list is to end there."""
        economics = self.economics()
        return -math.inf if economics is None else economics.break_even

    def n_kept(self, scores: FloatArray, is_contact: BoolArray) -> int:
        """How many of these customers, best first, are on the list. Controls count towards `top`, but cost nothing."""
        n_kept = min(int((scores >= self.min_score()).sum()), self.top or len(scores))
        if self.budget is not None and self.cost is not None:
            n_affordable = int(min(self.budget / self.cost * ROUNDING_ALLOWANCE, MAX_CONTACTS))
            n_contacts_before = is_contact.cumsum() - is_contact
            n_kept = min(n_kept, int((n_contacts_before < n_affordable).sum()))
        return n_kept
