"""Whether rows that agree in some columns are one customer.

The rows of a shop, a product or a day agree in its columns too, and a model may rightly learn from those. What sets a
customer's rows apart, and what makes them flatter a score, is that they also share their outcome.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nearkin.tables.headings import identified_thing
from nearkin.tabular.repeats.cells import Cells, Pairs

# A key needs no telling name. One that suggests a person needs less evidence, and one of a shared thing is no key.
PERSON_NAME = re.compile(r"mail|phone|mobile|cust|client|member|donor|patient|user|full.?name|^name$", re.IGNORECASE)
SHARED_THING_NAME = re.compile(
    r"""
    (?<![a-z]) (?: zip | post.?code | postal | city | town | county | district | area | region | lat | lon | lng
                 | latitude | longitude | shop | store | branch | outlet | product | sku | item | model )
    (?: s | id | code | name )? (?![a-z])
    """,
    re.IGNORECASE | re.VERBOSE,
)

MAX_STABLE_GAP = 0.3  # between twins, as a share of the gap between other rows

# How much of the outcome twins must share, by how much else they share.
SHARE_WITH_MOST_COLUMNS = 0.1
SHARE_WITH_SOME_COLUMNS = 0.15
SHARE_BY_ITSELF = 0.5
MIN_Z_WITH_COLUMNS = 2.5
MIN_Z_BY_ITSELF = 4.5


class SharedOutcome(NamedTuple):
    """How much nearer the outcomes of twins are than those of control pairs."""

    share: float  # 0 if no nearer, and 1 if equal
    z: float  # the difference in standard errors

    @classmethod
    def of(cls, cells: Cells, twins: Pairs, controls: Pairs) -> Self:
        near, far = cells.outcome_gaps(twins), cells.outcome_gaps(controls)
        if not len(near) or not far.any():
            return cls(0.0, 0.0)
        error = np.sqrt(np.concatenate([near, far]).var() * (1 / len(near) + 1 / len(far)))
        return cls(1 - near.mean() / far.mean(), (far.mean() - near.mean()) / (error or 1))

    @property
    def is_enough_by_itself(self) -> bool:
        return self.share >= SHARE_BY_ITSELF and self.z >= MIN_Z_BY_ITSELF


def names_shared_thing(name: str) -> bool:
    """Whether a column seems to describe something that customers have in common.

    >>> [names_shared_thing(name) for name in ("Shop size", "postcode", "store_customer", "capacity")]
    [True, True, False, False]
    >>> names_shared_thing("home_branch_id"), names_shared_thing("branch_account_id")
    (True, False)
    """
    name = identified_thing(name) or name
    return bool(SHARED_THING_NAME.search(name)) and not PERSON_NAME.search(name)


def personal_columns(names: Sequence[str]) -> list[str]:
    return [name for name in names if not names_shared_thing(name)]


def are_customers(cells: Cells, stable: Sequence[str], outcome: SharedOutcome) -> bool:
    """Whether twins that agree in the `stable` columns share enough of their outcome."""
    n_personal = len(personal_columns(stable))
    if n_personal < 3:
        return n_personal > 0 and outcome.is_enough_by_itself
    is_most = 2 * n_personal > len(cells.names)
    share_needed = SHARE_WITH_MOST_COLUMNS if is_most else SHARE_WITH_SOME_COLUMNS
    return outcome.share >= share_needed and outcome.z >= MIN_Z_WITH_COLUMNS
