"""Columns that say that a line is no sale: a status such as "cancelled", or a mark under such a heading."""

import re
from collections.abc import Collection

import polars as pl

from nearkin.campaign.marks import are_marks
from nearkin.campaign.orders.doubts import refuse_unless_kept
from nearkin.campaign.orders.ids import some_of
from nearkin.campaign.skips import ANYTHING
from nearkin.runtime.option_names import option
from nearkin.tables.spelling import name_words

CROSS = "^[✗✘✖❌❎☐]"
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
REFUND_NAME = re.compile(
    r"^(?:order )?(?:(?:amount|amt|total|value) ?refund(?:ed|s)?|refund(?:ed)? ?(?:amount|amt|total|value))"
    r"(?: (?:amount|\w{3}))?$"  # such as a currency's code
)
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


def holds_payments(name: str) -> bool:
    """Whether the heading is one such as `Paid?`, under which a sale has a yes, a date or an amount."""
    return bool(PAID_NAME.search(name_words(name)))


def holds_refunds(name: str) -> bool:
    """Whether the heading is one such as `Amount Refunded`."""
    return bool(REFUND_NAME.search(name_words(name)))


def refuse_refunds(name: str, values: pl.Series, n_lines: pl.Series, amount: str, keep: Collection[str]) -> None:
    """Refuse refunds that stand beside the amounts. Each of the tidy `values` has `n_lines` positive amounts."""
    if n_refunds := n_lines.filter(are_marks(name, values)).sum():
        refuse_unless_kept(
            name,
            keep,
            f"The refunds in {name!r} would not be taken off {amount!r}: there are {n_refunds:,}.",
            f"Unless {amount!r} is already net of them, or has a negative line for each, subtract them from it and "
            f"delete the columns about refunds. If each was in full, {option('skip', {name: ANYTHING})} does as well.",
        )


def refuse_no_sales(name: str, values: pl.Series, n_lines: pl.Series, keep: Collection[str]) -> None:
    """Refuse lines that would wrongly count as sales. Each of a column's tidy `values` has `n_lines` positive ones."""
    is_no_sale = (are_marks(name, values) if holds_marks(name) else _are_no_sales(name, values)) & (n_lines > 0)
    if not is_no_sale.any():
        return
    found = values.filter(is_no_sale).fill_null("").unique().sort()
    if holds_marks(name):
        which = f"marked in {name!r}"
        remedy = f"Leave them out with {option('skip', {name: ANYTHING})}, or with each mark, such as {found[0]!r}."
    elif not found[0]:  # skipping blanks would also drop refunds, and an order's further lines
        which = f"that are blank or unpaid in {name!r}"
        remedy = f"Fill in each blank with yes or no, and leave out the unpaid, as in {option('skip', {name: 'no'})}."
    else:
        which = f"whose {name!r} is {'one of ' * (len(found) > 1)}{some_of(found)}"
        remedy = f"Leave out each such value, as in {option('skip', {name: found[0]})}. A final * matches any ending."
        if not holds_payments(name) and len(others := values.filter(~is_no_sale & (n_lines > 0)).drop_nulls()):
            remedy += f" Check the other values too, which count as sales: {some_of(others)}."
    refuse_unless_kept(
        name,
        keep,
        f"Lines {which} would count as sales, since their amounts are positive: there are "
        f"{n_lines.filter(is_no_sale).sum():,}.",
        f"{remedy} But a partial refund, or one whose sale is on another line, needs a negative amount instead.",
    )


def _are_no_sales(name: str, values: pl.Series) -> pl.Series:
    shapes = values.fill_null("").str.replace_all(r"\d+", "0")  # so that a column of times has few to read as words
    distinct = shapes.unique()
    words = [name_words(shape) for shape in distinct]
    if AGREEMENT_NAME.search(name_words(name)) and not {"live", "active"}.isdisjoint(words):
        words = ["" if "cancel" in word else word for word in words]  # it has ended, but its payments were made
    no_sales = distinct.filter([bool(NO_SALE_VALUE.search(STILL_A_SALE.sub("", word))) for word in words])
    says_so = shapes.is_in(no_sales.implode())
    return says_so | _deny_payment(name, values) if holds_payments(name) else says_so


def _deny_payment(name: str, values: pl.Series) -> pl.Series:
    """A no, a zero or a cross. So is a blank, unless nobody uses the column."""
    if values.null_count() == len(values):
        return values.is_not_null()
    return ~are_marks(name, values) | values.str.contains(CROSS)
