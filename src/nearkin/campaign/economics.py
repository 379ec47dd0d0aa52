"""What a contact costs, and what a response brings."""

from typing import NamedTuple, Self, TypeVar

import numpy as np

from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option

Count = TypeVar("Count", float, np.ndarray)  # one number, or one for each of several lists

NO_CONTROL_GROUP = "It counts people who would have bought anyway: only a control group shows what contact adds."
WITH_CONTROL_GROUP = (
    "It counts people who would have bought anyway. When the results are in, add them to this list, the controls' too, "
    "and back-test it: that shows what contact adds."
)


class Economics(NamedTuple):
    """The two amounts that turn contacts and responses into profit."""

    cost: float  # of a contact
    gain: float  # from a response, or from each unit of a predicted amount

    @classmethod
    def from_options(cls, cost: float | None, gain: float | None) -> Self | None:
        """Check a user's `cost` and `gain`. None if neither is given."""
        if cost is None and gain is None:
            return None
        if cost is None or gain is None:
            raise InputError(
                f"Give {option('cost')} and {option('gain')} together: "
                "what a contact costs, and what a response brings."
            )
        if not (0 <= cost < np.inf and 0 < gain < np.inf):
            raise InputError(f"{option('cost')} must be 0 or more, and {option('gain')} above 0.")
        return cls(float(cost), float(gain))

    @property
    def break_even(self) -> float:
        """The chance of a response at which a contact pays for itself."""
        return self.cost / self.gain

    def profit(self, contacts: Count, responses: Count) -> Count:
        return self.gain * responses - self.cost * contacts
