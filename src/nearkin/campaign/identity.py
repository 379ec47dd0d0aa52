"""Which rows of a table are one customer: by an ID, else by an e-mail address, else by being identical."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from nearkin.campaign.orders.ids import GUEST
from nearkin.tables.contact_patterns import ONE_EMAIL
from nearkin.tables.headings import ID_NAME, PEOPLE, STAFF, THING, plain_words
from nearkin.tables.ids import ROUNDED_ID, as_text, id_keys
from nearkin.tables.raw import is_unusable
from nearkin.tables.spelling import name_key, safely_named, tidy
from nearkin.tables.table import IDENTIFIER, ColumnType

ID_WORD = "id|key|no|nr|num|number|nummer|numero|code|ref|reference|urn|uuid|guid|#"
WHO = f"{PEOPLE}|supporter|constituent|shopper|crm"
CUSTOMER_ID = re.compile(rf"(?:{WHO})s? ?(?:{ID_WORD})|(?:{ID_WORD}) (?:d[eou] )?(?:{WHO})")  # in `plain_words`
PLAIN_ID = re.compile("id|uuid|guid|urn")
ACCOUNT = re.compile("account|household")  # which several customers may share
NOT_A_CUSTOMER = re.compile(r"^(?:index|row|rownames|record|unnamed|column)\b|order|invoice|transaction")

PLACEHOLDER = (
    rf"{GUEST}|{ROUNDED_ID}|^(?:nil|missing|new|tb[acd]|pending|test|temp|not.?(?:known|given)|#[a-z/0]+[!?])$"
    r"|^(?:no|n.?a|test|x+|dummy|refused)@"
)
MAY_BE_PLACEHOLDER = r"^(?:\D*0+|-\d+)$"
MIN_ROWS_OF_PLACEHOLDER = 30  # for an ID to be one by its frequency alone
PLACEHOLDER_SIZE_RATIO = 5  # to the commonest ID after the first ten
MAX_CHANCE_OF_TWIN = 0.01  # that a row equals another customer's, for identical rows to be one customer
MAX_SAMPLE_CELLS = 2000


def holds_emails(cells: pl.Series) -> bool:
    return cells.dtype in (pl.String, pl.Categorical) and _most(_sample(cells).str.contains(ONE_EMAIL))


def is_customer_id_heading(name: str) -> bool:
    return CUSTOMER_ID.fullmatch(plain_words(name)) is not None


class Identity:
    """How one table tells its customers apart, settled from its first rows and the model's column `types`."""

    def __init__(self, head: pl.DataFrame, types: Sequence[ColumnType]) -> None:
        by_key = {name_key(column.name): column for column in types}
        usable = {cells.name: safely_named(cells) for cells in head if not is_unusable(cells.dtype)}
        ranks = {name: _rank_as_id(name, cells, by_key.get(name_key(name))) for name, cells in usable.items()}
        self.id_columns = sorted((name for name in ranks if ranks[name]), key=lambda name: -ranks[name])
        self.email_columns = [name for name, cells in usable.items() if holds_emails(cells)]
        own_emails = [name for name in self.email_columns if not STAFF.search(plain_words(name))]
        self.column = next(iter(self.id_columns + own_emails), None)
        self._merges_rows = self.column is None and _are_distinctive(list(usable.values()), len(head))
        self._keep_case = False
        self._suspects: list[str] = []
        self._cleared: list[str] = []
        if self.column is not None:
            cells = usable[self.column]
            # Case is part of an ID such as 0035gAbC, but not of one that was merely typed in either case.
            is_mixed_case = _most(_sample(cells).str.contains("[a-z].*[A-Z]"))
            self._keep_case = is_mixed_case and self.column not in self.email_columns
            keys = id_keys(cells, self._keep_case).drop_nulls()
            self._suspects, self._cleared = _suspected_placeholders(keys), _ends_of_a_run(keys)

    def __str__(self) -> str:
        return f"by {self.column}" if self.column else "as identical rows"

    @property
    def finds_repeats(self) -> bool:
        return self.column is not None or self._merges_rows

    def keys(self, cells: pl.DataFrame) -> pl.Series:
        """Text that is equal for the rows of one customer, and null for a row that is never merged with another."""
        if self.column is None:
            return row_text(cells) if self._merges_rows else pl.repeat(None, len(cells), dtype=pl.String, eager=True)
        keys = id_keys(cells[self.column], self._keep_case)
        is_placeholder = keys.str.contains(PLACEHOLDER)
        is_suspect = keys.str.contains(MAY_BE_PLACEHOLDER) | keys.is_in(self._suspects)
        is_suspect &= ~keys.is_in(self._cleared)
        if is_suspect.any():  # such as 0, which may be a customer's ID too, so identical rows are still one
            rows = is_suspect.arg_true()
            keys = keys.clone().scatter(rows, row_text(cells[rows]))
        return keys.set(is_placeholder.fill_null(False), None) if is_placeholder.any() else keys


def row_text(cells: pl.DataFrame) -> pl.Series:
    """All the cells of each row as one text, whatever the order of the columns."""
    usable = [safely_named(cells[name]) for name in sorted(cells.columns) if not is_unusable(cells.schema[name])]
    return pl.select(pl.concat_str([as_text(column).fill_null("") for column in usable], separator="\x1f")).to_series()


def _sample(cells: pl.Series) -> pl.Series:
    return tidy(as_text(cells.gather_every(1 + len(cells) // MAX_SAMPLE_CELLS))).drop_nulls()


def _most(is_so: pl.Series) -> bool:
    return 2 * is_so.sum() > len(is_so)


def _rank_as_id(name: str, cells: pl.Series, trained: ColumnType | None) -> int:
    """How surely a column identifies customers: higher is surer, and 0 is not at all."""
    words = plain_words(name)
    is_models_id = trained is not None and trained.reason == IDENTIFIER
    is_feature = trained is not None and trained.kind != "ignored"
    if is_customer_id_heading(name) and not is_feature:
        sample = _sample(cells)
        if sample.is_empty() or (words.startswith("contact") and not is_models_id and "id" not in words):
            return 0  # a contact number is a telephone's
        return (3 if ACCOUNT.search(words) else 6) + is_models_id
    if is_feature or NOT_A_CUSTOMER.search(words) or THING.search(words) or STAFF.search(words):
        return 0
    if not (is_models_id or PLAIN_ID.fullmatch(words) or re.fullmatch(WHO, words)):
        return 0
    sample = _sample(cells)
    if PLAIN_ID.fullmatch(words):
        return 5 if len(sample) else 0
    # The heading leaves it open, so the cells must be codes, and not names or a few shared values.
    are_codes = _most(sample.str.contains(r"^\S*\d\S*$")) and sample.n_unique() > max(2, len(sample) / 10)
    return 1 + bool(ID_NAME.search(name)) if are_codes else 0


def _suspected_placeholders(keys: pl.Series) -> list[str]:
    """The IDs that far more rows have than any customer has, and runs of nines that stand above all the others."""
    counts = keys.value_counts(sort=True, name="rows")
    usual = counts["rows"][10] if len(counts) > 10 else 1
    common = counts.filter(pl.col("rows") >= max(MIN_ROWS_OF_PLACEHOLDER, PLACEHOLDER_SIZE_RATIO * usual))["id"]
    lengths = keys.filter(~keys.str.contains("^9+$")).str.len_chars().to_numpy()
    return common.to_list() + ["9" * length for length in range(max(3, int(lengths.max(initial=0))), 20)]


def _ends_of_a_run(keys: pl.Series) -> list[str]:
    """IDs such as 0 or 999 that are real, since 1 or 998 is an ID too, and they have no more rows than others do."""
    is_end = keys.str.contains(r"^(?:\D*0+|9+)$")
    others = keys.filter(~is_end)
    most_rows = others.unique_counts().to_numpy().max(initial=0)
    ends = keys.filter(is_end).value_counts().head(MAX_SAMPLE_CELLS).rows()
    return [
        key for key, n_rows in ends if n_rows <= most_rows and key[:-1] + ("1" if key[-1] == "0" else "8") in others
    ]


def _are_distinctive(columns: list[pl.Series], n_rows: int) -> bool:
    """Whether two customers are unlikely to agree in every column, as they would in a few such as age and region."""
    chance = float(n_rows)
    for cells in columns:
        counts = as_text(cells).unique_counts().to_numpy().astype(np.float64)
        chance *= counts @ (counts - 1) / max(1, n_rows * (n_rows - 1))
    return chance < MAX_CHANCE_OF_TWIN
