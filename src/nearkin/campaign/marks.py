"""Whether a cell under a heading such as `Refunded` or `Opt out` says that the heading applies to its row."""

import re

import polars as pl

from nearkin.tables.flags import flags_to_digits
from nearkin.tables.numbers import ACCOUNTING_ZERO, CURRENCY, DASHES
from nearkin.tables.spelling import name_words

ZERO = rf"(?:{CURRENCY})?[\p{{Sc}}0 :.,/]+(?:{CURRENCY})?"  # with CHF 0.00, and a database's 0000-00-00
NO_MARK = rf"{ZERO}|{ACCOUNTING_ZERO}|none|nat|not (?:applicable|set|yet)"
# Only these can be denied with "no": "No refund" denies `Refunded`, but "No email" affirms `Email opt out`.
STATES = (
    *("block", "bounc", "cancel", "charged? ?back", "complain", "deceas", "declin", "dnc", "exclu", "fail"),
    *("gone ?away", "object", "opt(?:ed)? ?out", "refund", "reject", "restrict", "return", "revers", "suppress"),
    *("unsub", "void", "regist", "credit(?: note)?"),
)
CONTACT = r"(?:call|contact|(?:e ?)?mail|market(?:ing)?|phone|post|sms|solicit|text)s?"
# "Not registered" affirms `No longer registered` and `Unregistered`. `Yes/no`, `No. of` and `Do not call` negate
# nothing that follows them.
NEGATION = rf"(?<!yes )\b(?:(?:not?|never) (?!(?:of|{CONTACT}(?! registered))\b).*|non ?|un|de)"
# "No credit" denies `Credit` and `Credit note`, but affirms `Credit hold` and `Bad credit`.
NO_STATE = re.compile(
    r"\bcredit(?!ed| note| memo| amount| issued|$)|(?<=bad )credit|\bregistration (?!date|status|flag)"
)


def are_marks(column: str, values: pl.Series) -> pl.Series:
    """Which tidy values say something: all but blanks, dashes, zeros, words for no, and denials of the heading.

    >>> are_marks("Refunded", pl.Series(["$5.00", "No longer needed", "$0.00", "No refund", "no", None])).to_list()
    [True, True, False, False, False, False]
    """
    heading = name_words(column)
    denials = [NO_MARK, f"not {pl.escape_regex(heading.removeprefix('is '))}"]
    topic = NO_STATE.sub("", heading)
    states = [state for state in STATES if re.search(state, topic) and not re.search(NEGATION + state, topic)]
    denials += [rf"not? (?:yet )?{state}\w*(?: yet| issued)?" for state in states]
    words = flags_to_digits(values).str.replace_all("[_-]", " ")
    says_no = words.str.contains(rf"(?i)^(?:{'|'.join(denials)})\.?$")
    return ~(says_no | values.is_in(DASHES)).fill_null(True)
