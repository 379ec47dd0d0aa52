"""Columns that say that a line is no sale: a status such as "cancelled", or a mark under such a heading."""

import re
from collections.abc import Collection

import polars as pl

from nearkin.campaign.marks import are_marks
from nearkin.campaign.orders.doubts import refuse_unless_kept
from nearkin.campaign.orders.ids import some_of
from nearkin.campaign.skips import ANYTHING, TICKS
from nearkin.runtime.option_names import option
from nearkin.tables.flags import DIGIT_OF_WORD
from nearkin.tables.spelling import name_words, value_keys

# As in `sales_export.status`.
EXPORTED_TABLE = re.compile(r"(?i)(?<=[\w -])export(?=\w*\.[a-z])|(?<=orders)[_ -]?export")
# The rest are matched against the `name_words` of a heading or a value.
NO_SALE = (
    r"(?:cancel(?!l?ab|\w*(?:fee|polic))\w*|refund(?:ed)?|return(?:ed)?|void(?:ed)?|fail(?:ed|ure)|declined|rejected"
    r"|reversed|bounced|unpaid|not (?:yet )?paid|charged? ?back|credit note"
    r"|storn\w+|erstattet|retoure|annulée?|remboursée?)"
)
UNFINISHED = (  # whole values, since a "bank draft" is a payment
    r"(?:wc )?(?:(?:checkout |auto )?draft|trash(?:ed)?|abandoned|uncollect[ia]ble)"
    r"|wc pending|(?:pending|awaiting) payment|payment pending|requires payment method"
)
NO_SALE_VALUE = re.compile(rf"\b{NO_SALE}\b|^(?:{UNFINISHED})$")
STILL_A_SALE = re.compile(rf"\b(?:part\w*|not?|non|not yet) {NO_SALE}\b")
MARK_NAME = re.compile(rf"^(?:(?:is|was|order|payment|date) ?)*{NO_SALE}(?: (?:at|on|date|time|flag|reason|y|n|utc))*$")
STATUS_NAME = re.compile(
    r"status\b|\bstatut\b|^(?:order |transaction |payment )?(?:state|type|stage|outcome|result)$|^payment$"
)
PAID_NAME = re.compile(r"^(?:(?:is|was|order|invoice) ?)*(?:paid|captured|payment received)(?: (?:flag|y|n|yes|no))*$")
OF_THE_ORDER = re.compile("order|payment|transaction|invoice")
OF_THE_CUSTOMER = re.compile(r"\b(?:customer|client|account(?!ing)|member|subscri|newsletter|kunden)")
MESSAGE = r"(?:e ?mail|sync|export)"
OF_A_MESSAGE = re.compile(
    rf"\b{MESSAGE}(?!.*(?:order|payment|transaction|invoice|financial|sale)s? ?(?:line |item )?status).*status"
    rf"|status of (?:the )?{MESSAGE}"
)
AGREEMENT_NAME = re.compile(r"\b(?:direct debit|dd|mandate|pledge|standing order|recurring|plan)\b")


def is_order_status(name: str) -> bool:
    """A subscription that has since been cancelled, or a receipt that bounced, leaves the payments standing."""
    words = name_words(EXPORTED_TABLE.sub("", name))
    if not STATUS_NAME.search(words) or OF_A_MESSAGE.search(words):
        return False
    return bool(OF_THE_ORDER.search(words) or not OF_THE_CUSTOMER.search(words))


def holds_marks(name: str) -> bool:
    """Whether the heading is one such as `is_cancelled` or `Cancelled at`."""
    return bool(MARK_NAME.search(name_words(name)))


def may_show_no_sales(name: str) -> bool:
    """Whether the heading is that of a status, of marks, or of answers to a question such as `Paid?`."""
    return is_order_status(name) or holds_marks(name) or bool(PAID_NAME.search(name_words(name)))


def refuse_no_sales(name: str, values: pl.Series, n_lines: pl.Series, keep: Collection[str]) -> None:
    """Refuse lines that would wrongly count as sales. Each of a column's tidy `values` has `n_lines` positive ones."""
    is_no_sale = (are_marks(name, values) if holds_marks(name) else _are_no_sales(name, values)) & (n_lines > 0)
    if not is_no_sale.any():
        return
    found = values.filter(is_no_sale).fill_null("").unique().sort()
    if holds_marks(name):
        which = f"marked in {name!r}"
        remedy = f"Leave them out with {option('skip', {name: ANYTHING})}, or with each mark, such as {found[0]!r}."
    else:
        which = f"whose {name!r} is {'one of ' * (len(found) > 1)}{some_of(found)}"
        remedy = f"Leave out each such value, as in {option('skip', {name: found[0]})}. A final * matches any ending."
        if len(others := values.filter(~is_no_sale & (n_lines > 0)).drop_nulls()):
            remedy += f" Check the other values too, which count as sales: {some_of(others)}."
    refuse_unless_kept(
        name,
        keep,
        f"Lines {which} would count as sales, since their amounts are positive: there are "
        f"{n_lines.filter(is_no_sale).sum():,}.",
        f"{remedy} But a partial refund, or one whose sale is on another line, needs a negative amount instead.",
    )


def _are_no_sales(name: str, values: pl.Series) -> pl.Series:
    words = [name_words(value) for value in values.fill_null("")]
    if AGREEMENT_NAME.search(name_words(name)) and not {"live", "active"}.isdisjoint(words):
        words = ["" if "cancel" in word else word for word in words]  # it has ended, but its payments were made
    says_so = pl.Series([bool(NO_SALE_VALUE.search(STILL_A_SALE.sub("", word))) for word in words])
    return says_so | _deny_payment(values) if PAID_NAME.search(name_words(name)) else says_so


def _deny_payment(values: pl.Series) -> pl.Series:
    """Under a heading such as `Paid`: a no, or a blank where other lines say yes."""
    keys = value_keys(values)
    digits = keys.replace_strict(DIGIT_OF_WORD | dict.fromkeys([*TICKS, "paid"], "1"), default=None)
    if digits.null_count() > keys.null_count():  # amounts or remarks, among which a blank says nothing
        return digits.eq_missing("0")
    return digits.eq_missing("0") | (keys.is_null() & digits.eq_missing("1").any())
