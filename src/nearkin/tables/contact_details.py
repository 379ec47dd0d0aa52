"""Knowing a column of people's names, street addresses, phone numbers or e-mail addresses.

Its cells decide, and its heading says how much they must show. Values that many rows share, such as the names of a few
sales reps or the addresses of a chain's shops, are categories instead.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from nearkin.tables.contact_patterns import (
    ACCOUNT_HEADING,
    ACCOUNT_NUMBER,
    ADDRESS,
    ADDRESS_HEADING,
    ADDRESS_SHAPE,
    ANY_PHONE,
    BARE_PHONE,
    CODE_HEADING,
    CONTACT_WORD,
    EMAIL,
    EMAIL_HEADING,
    FIRST_NAME_HEADING,
    HOUSE_HEADING,
    LATER_ADDRESS_LINE,
    LONG_NUMBER,
    ONE_EMAIL,
    PHONE_HEADING,
    PHONE_IN_TEXT,
    PHONE_LABELS,
    PLACEHOLDERS,
    STREET_IN_TEXT,
    STREET_NAME,
    SURNAME_HEADING,
    THING_HEADING,
    TOWN_AND_ZIP,
    VAGUE_NAME_HEADING,
    WHOLE_NAME_HEADING,
    WRITTEN_PHONE,
)
from nearkin.tables.conventions import sample_step
from nearkin.tables.headings import (
    ID_NAME,
    PERSON,
    PLAIN_LETTERS,
    QUANTITY,
    STAFF,
    THING,
    identified_thing,
    plain_words,
)
from nearkin.tables.person_names import are_names, shaped_like_names
from nearkin.tables.spelling import narrow, trim

N_CELLS_FOR_A_QUICK_LOOK = 500

# What share of the filled cells must be of a kind.
MIN_SHARE = 0.6
MIN_SHARE_UNDER_HEADING = 0.3
MIN_SHARE_AMONG_IDS = 0.1
MIN_SHARE_OF_KNOWN_STREETS = 0.2  # among cells that are shaped like addresses
MIN_SHARE_OF_BARE_PHONES = 0.95
N_ACCOUNTS_CHECKED = 50
MAX_WORDS_OF_DETAILS = 16  # longer cells are notes
MIN_BARE_PHONES = 30  # fewer could keep to a numbering plan by chance

# Values that rows share.
MAX_LEVELS_UNDER_HEADING = 5  # as with yes and no under "Surname", or urban and rural under "Address"
MAX_HANDFUL = 25
MIN_ROWS_PER_SHARED_VALUE = 3
MAX_FEW = 100
WIDELY_SHARED = MAX_FEW, 30  # at most so many values, with so many rows each
SHARED_UNDER_HEADING = 2000, 10


@dataclass(frozen=True)
class ColumnSample:
    """A column, with some of its filled cells as text."""

    series: pl.Series
    words: str  # of its heading
    cells: pl.Series

    @classmethod
    def of(cls, series: pl.Series) -> Self | None:
        """None if the column is blank, or of a type that holds neither text nor codes."""
        if series.dtype.is_numeric():
            filled = series.drop_nulls().drop_nans() if series.dtype.is_float() else series.drop_nulls()
        elif series.dtype in (pl.String, pl.Categorical, pl.Enum):
            filled = series.filter(series.cast(pl.String) != "")
        else:
            return None
        cells = filled.gather_every(sample_step(len(filled))).cast(pl.String)
        cells = trim(cells).str.strip_suffix(".0")
        cells = cells.filter(~cells.str.to_lowercase().is_in(PLACEHOLDERS))
        return cls(filled, plain_words(series.name), cells) if len(cells) else None

    @cached_property
    def plain(self) -> pl.Series:
        """The cells in lower case and without accents, less any one that fills many, as "no e-mail" might."""
        cells = self.cells
        commonest = cells.filter(cells == cells.mode().min())
        if len(cells) > len(commonest) > max(2, len(cells) / 5):
            cells = cells.filter(cells != commonest[0])
        cells = narrow(cells).str.to_lowercase().str.normalize("NFKD").str.replace_all("[\u0300-\u036f]", "")
        cells = cells.str.replace_many(list(PLAIN_LETTERS), list(PLAIN_LETTERS.values()))
        return cells.str.replace_all(r"\s*\n\s*", ", ").str.replace_all(r"\s+", " ")

    @cached_property
    def phones(self) -> pl.Series:
        return self.plain.str.replace_all(PHONE_LABELS, "")

    @cached_property
    def n_values(self) -> int:
        """How many different cells the whole column has, whatever their case."""
        return self.series.unique().cast(pl.String).str.strip_chars().str.to_lowercase().n_unique()

    def is_shared(self, max_values: int, min_rows: int = MIN_ROWS_PER_SHARED_VALUE) -> bool:
        """Whether the column has at most so many values, with so many rows each on average."""
        if self.cells.str.to_lowercase().n_unique() > max_values:
            return False
        return self.n_values <= max_values and len(self.series) >= min_rows * self.n_values


def holds_contact_details(sample: ColumnSample, headings: Iterable[str]) -> bool:
    """Whether a column holds names, addresses, phones or e-mails. `headings` are those of its whole table.

    >>> def holds(heading, *cells):
    ...     return holds_contact_details(ColumnSample.of(pl.Series(heading, cells)), [heading])
    >>> holds("x", "4 Mill Lane", "Hauptstraße 12"), holds("Tel.", 2079460958), holds("revenue", 2079460958)
    (True, True, False)
    """
    words = sample.words
    if HOUSE_HEADING.search(words):
        return True
    if _is_shared_by_customers(sample):
        return False
    if _is_as_headed(sample, headings):
        return not sample.is_shared(MAX_LEVELS_UNDER_HEADING) or _share(sample.plain, ADDRESS) >= MIN_SHARE
    if sample.is_shared(MAX_HANDFUL):
        return False
    # Many customers may share a first name or a surname, but not a whole name, an address, a phone or an e-mail.
    if sample.is_shared(*WIDELY_SHARED) and not ID_NAME.search(sample.series.name):
        is_one_word = _share(sample.plain, " ") < MIN_SHARE
        return is_one_word and _are_names(sample)
    if _share(sample.plain, f"{EMAIL}|{TOWN_AND_ZIP}") >= MIN_SHARE or _mix_details(sample):
        return True
    if THING_HEADING.search(words) and not CONTACT_WORD.search(words):
        return _share(sample.plain, ADDRESS) >= MIN_SHARE
    return _are_phones_or_emails(sample) or _are_addresses(sample) or _are_names(sample)


def may_be_contact_numbers(series: pl.Series) -> bool:
    """A quick look at a column of numbers, which rules out nearly all that are no phones or house numbers."""
    if series.dtype.is_temporal():
        return False
    words = plain_words(series.name)
    if PHONE_HEADING.search(words) or HOUSE_HEADING.search(words):
        return True
    cells = series.gather_every(1 + len(series) // N_CELLS_FOR_A_QUICK_LOOK).cast(pl.String)
    return cells.str.contains(LONG_NUMBER).any()


def may_hold_contact_details(sample: ColumnSample) -> bool:
    """The same for a column of IDs. Nothing is learned from those anyway, so less evidence will do."""
    if ACCOUNT_HEADING.search(sample.words) or _are_account_numbers(sample.plain):
        return True
    if sample.cells.str.contains(r"^\d+$").all():
        return PHONE_HEADING.search(sample.words) is not None
    cells = sample.plain
    if _share(cells, f"{ONE_EMAIL}|{ADDRESS}") + _share(sample.phones, WRITTEN_PHONE) >= MIN_SHARE_AMONG_IDS:
        return True
    if _hints_at_names(sample.words):
        return len(shaped_like_names(cells)) >= MIN_SHARE * len(cells)
    return are_names(cells, is_hinted=True)


def _share(cells: pl.Series, pattern: str) -> float:
    return int(cells.str.contains(pattern).sum()) / len(cells)


def _are_account_numbers(cells: pl.Series) -> bool:
    """Whether most are IBANs or card numbers, by their check digits."""
    numbers = cells.filter(cells.str.contains(ACCOUNT_NUMBER)).head(N_ACCOUNTS_CHECKED).str.replace_all("[ -]", "")
    is_usual = _share(cells, ACCOUNT_NUMBER) >= MIN_SHARE
    return is_usual and sum(map(_has_right_check_digits, numbers)) >= MIN_SHARE * len(numbers)


def _has_right_check_digits(number: str) -> bool:
    """By Luhn's rule for a card, or by ISO 13616's for an IBAN."""
    if number.isdecimal():
        return sum(sum(divmod(int(digit) << place % 2, 10)) for place, digit in enumerate(number[::-1])) % 10 == 0
    return number.isascii() and int("".join(str(int(sign, 36)) for sign in number[4:] + number[:4])) % 97 == 1


def without_details(text: pl.Series) -> pl.Series:
    """Free text, less any e-mail addresses and phone numbers in it.

    >>> without_details(pl.Series(["ring 07700 900123 or write to zoe@x.org", "order 1234 was late"])).to_list()
    ['ring … or write to …', 'order 1234 was late']
    """
    return text.str.replace_all(ONE_EMAIL, "…").str.replace_all(PHONE_IN_TEXT, "${before}…")


def _describes_a_thing(words: str) -> bool:
    return not CONTACT_WORD.search(words) and bool(
        THING_HEADING.search(words) or (THING.search(words) and not (PERSON.search(words) or STAFF.search(words)))
    )


def _is_shared_by_customers(sample: ColumnSample) -> bool:
    """Whether the heading is about staff, shops or the like, and the rows bear that out: an owner may be a customer."""
    words = sample.words
    if not (STAFF.search(words) or _describes_a_thing(words)):
        return False
    is_part_of_a_name = FIRST_NAME_HEADING.search(words) or SURNAME_HEADING.search(words)
    return sample.is_shared(MAX_FEW) or (not is_part_of_a_name and sample.is_shared(*SHARED_UNDER_HEADING))


def _is_as_headed(sample: ColumnSample, headings: Iterable[str]) -> bool:
    """Whether the heading names a contact detail outright, and the cells could be that."""
    words = sample.words
    if EMAIL_HEADING.search(words):
        return _share(sample.plain, EMAIL) >= MIN_SHARE_UNDER_HEADING
    if PHONE_HEADING.search(words) and not QUANTITY.search(words):
        numbers = sample.phones.filter(sample.phones.str.contains(r"\d"))
        n_phones = (numbers.str.contains(ANY_PHONE) & ~numbers.str.contains(r"^\d+[.,]\d+$")).sum()
        return n_phones >= max(MIN_SHARE * len(numbers), MIN_SHARE_UNDER_HEADING * len(sample.phones))
    if ADDRESS_HEADING.search(words):
        may_be_towns = LATER_ADDRESS_LINE.search(words) and sample.is_shared(MAX_FEW)
        is_headed = not (may_be_towns or QUANTITY.search(words))
    elif _describes_a_thing(words):
        return False
    elif WHOLE_NAME_HEADING.search(words):
        is_headed = not sample.is_shared(MAX_FEW) or _are_names(sample)  # a few large customers may be firms
    elif words in ("name", "nom", "naam"):  # beside a first name, it is the surname
        is_headed = any(FIRST_NAME_HEADING.search(plain_words(heading)) for heading in headings)
        is_headed = is_headed or _share(sample.plain, r"^[\P{Latin}]+$") >= MIN_SHARE  # names that cannot be looked up
    else:
        is_headed = bool(FIRST_NAME_HEADING.search(words) or SURNAME_HEADING.search(words))
    return is_headed and _share(sample.plain, r"\pL") >= MIN_SHARE_UNDER_HEADING


def _hints_at_names(words: str) -> bool:
    return bool(VAGUE_NAME_HEADING.search(words) or WHOLE_NAME_HEADING.search(words)) and not _describes_a_thing(words)


def _are_names(sample: ColumnSample) -> bool:
    return not _describes_a_thing(sample.words) and are_names(sample.plain, _hints_at_names(sample.words))


def _are_phones_or_emails(sample: ColumnSample) -> bool:
    """By the cells alone, which may mix the two."""
    name, words = sample.series.name, sample.words
    if QUANTITY.search(words) or CODE_HEADING.search(words):
        return False
    written = _share(sample.phones, WRITTEN_PHONE) + _share(sample.plain, EMAIL)
    if written >= MIN_SHARE_UNDER_HEADING:
        return _share(sample.phones, ANY_PHONE) + _share(sample.plain, EMAIL) >= MIN_SHARE
    if ID_NAME.search(name) or identified_thing(name) or sample.n_values < MIN_BARE_PHONES:
        return False
    return written + _share(sample.phones, BARE_PHONE) >= MIN_SHARE_OF_BARE_PHONES


def _mix_details(sample: ColumnSample) -> bool:
    """Whether most cells are short and hold an e-mail, a phone or a street among other things, such as a name."""
    cells = sample.plain
    has_detail = cells.str.contains(f"{ONE_EMAIL}|{PHONE_IN_TEXT}|{STREET_IN_TEXT}") & cells.str.contains(r"\pL")
    return (has_detail & (cells.str.count_matches(" ") < MAX_WORDS_OF_DETAILS)).sum() >= MIN_SHARE * len(cells)


def _are_addresses(sample: ColumnSample) -> bool:
    """Most cells must be shaped like one, and some must name a kind of street: "12 pack cola" has the shape too."""
    cells = sample.plain
    is_known = cells.str.contains(ADDRESS)
    is_shaped = is_known | cells.str.contains(ADDRESS_SHAPE)
    has_enough_streets = is_known.sum() >= MIN_SHARE_OF_KNOWN_STREETS * len(cells)
    return (has_enough_streets and is_shaped.sum() >= MIN_SHARE * len(cells)) or _share(cells, STREET_NAME) >= MIN_SHARE
