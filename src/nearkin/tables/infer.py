"""Inferring the type of each column, and which columns are of no use to a model."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note
from nearkin.tables.bad_cells import BadCells
from nearkin.tables.categories import labeled_column
from nearkin.tables.cells import DistinctCells
from nearkin.tables.contact_details import (
    ColumnSample,
    holds_contact_details,
    may_be_contact_numbers,
    may_hold_contact_details,
    without_details,
)
from nearkin.tables.conventions import DATES, NUMBERS, sample_step
from nearkin.tables.date_columns import are_compact_dates, may_be_sheet_days
from nearkin.tables.dates import blank_placeholders
from nearkin.tables.flags import are_flags
from nearkin.tables.headings import ID_NAME, PERSON, THING, identified_thing
from nearkin.tables.id_columns import rank_heading
from nearkin.tables.numbers import NUMBER_BLANKS, cast_numbers
from nearkin.tables.parse import ColumnParser
from nearkin.tables.postcodes import ZIP_PLUS_FOUR, digit_count, holds_postcodes, is_postcode_heading
from nearkin.tables.raw import ColumnKind, RawBatch, ReadOptions, is_unusable
from nearkin.tables.result_columns import result_columns
from nearkin.tables.spelling import BLANKS, blanks_to_null, find_column, tidy, value_keys
from nearkin.tables.style import Style
from nearkin.tables.table import CONSTANT, CONTACT_DETAIL, DROPPED, EMPTY, IDENTIFIER, Column, ColumnType, Table
from nearkin.tables.times import may_be_minutes, share_of_times

# Numbers and dates. The rest of such a column's cells are refused when it is read.
MIN_READABLE_SHARE = 0.5
MIN_SHARE_OF_TIMES = 0.95  # higher, since scores and ratios look like times too
N_CELLS_TO_TRY_DATES = 20
COMPACT_DATE = r"^(?:(?:19|20)\d{6}|0+|9999\d{4}|00010101)(?:\.0)?$"  # or what stands for none
DIGITS = r"^\d+$"
DIGITS_OF_A_CODE = r"^(?:0\d+|\d{16,})$"  # leading zeros, or more digits than a float keeps

# Categories that are partly numbers, such as 1, 2 and 3+.
MAX_LEVELS = 12
MIN_CELLS_PER_LEVEL = 3  # a rarer word among numbers is more likely a slip
MAX_NUMERIC_SHARE_OF_LEVELS = 0.95

# Free text, which also has over `MAX_LEVELS` distinct cells.
MIN_MEAN_WORDS = 2.8
MIN_DISTINCT_SHARE_OF_TEXT = 0.05

# IDs, known by the column's name.
MIN_DISTINCT_IDS = 10
MAX_ROWS_PER_ID = 30  # a code that is shared more widely, such as a shop's, is a category
MIN_SHARE_IN_LARGE_GROUPS = 1 / 3  # so is one with this share of its rows under such values, though most are rare
MIN_ROWS_PER_THING = 2  # for the ID of an area or a product to be a category

# IDs, known by their cells.
MIN_ROWS_FOR_UNIQUE_LABELS = 20
MIN_DISTINCT_SHARE_OF_IDS = 0.9
MIN_ROWS_FOR_ROW_NUMBERS = 50

# The ID that `customer_table` writes first, under any name, is known by the columns beside it.
CUSTOMER_TABLE_COLUMNS = frozenset({"recency_days", "tenure_days", "orders_90d"})


def infer_table(
    batch: RawBatch,
    options: ReadOptions,
    skip: Collection[str] = (),
    for_model: bool = True,
    bad_cells: BadCells | None = None,
) -> Table:
    """Every column but those to `skip`, as the type that `options` give it or that its name and cells suggest.

    Each column is removed from `batch` once it is typed, so that a large table is not held twice. Unless the table is
    `for_model`, numbers and dates keep their type even if nothing could be learned from them, and
    postcodes, names and addresses are read like any other column. With `bad_cells`, a cell that does not fit is
    recorded there and read as a blank.

    >>> frame = pl.DataFrame({"customer_id": ["1", "2", "3"], "spent": ["$5", "$7", ""], "shop": ["A", "A", "A"]})
    >>> [(column.kind, column.reason) for column in infer_table(RawBatch(frame), ReadOptions()).types]
    [('ignored', 'an ID'), ('number', None), ('ignored', 'constant')]
    """
    names = batch.frame.columns
    n_rows = len(batch.frame)
    parser = ColumnParser(batch, options, bad_cells=bad_cells)
    given_kinds = {find_column(name, names): kind for name, kind in options.types.items()}
    if for_model and (results := [own for own in result_columns(batch.frame) if own not in (*skip, *given_kinds)]):
        note(
            f"These columns are ignored, since nearkin wrote them and new prospects lack them: {', '.join(results)}. "
            f"To learn from one, give its type with {option('types')}."
        )
        given_kinds |= dict.fromkeys(results, "ignored")
    columns = {}
    for name in names:
        if name in skip:
            continue
        if kind := given_kinds.get(name):
            columns[name] = parser.read(ColumnType(name, kind, reason=DROPPED if kind == "ignored" else None))
        else:
            columns[name] = _infer_column(parser, name, names, for_model)
        batch.frame.drop_in_place(name)
    return Table(columns, n_rows)


def guess_kind(series: pl.Series) -> ColumnKind:
    """The type that the form of the cells suggests. Codes, such as IDs, are categories here.

    >>> guess_kind(pl.Series(["$1,200", "35", "n/a"])), guess_kind(pl.Series(["31 Jan 2024", "2024-02-01"]))
    ('number', 'date')
    >>> guess_kind(pl.Series(["Bern", "Basel"])), guess_kind(pl.Series(["01234", "56789"]))
    ('category', 'category')
    >>> guess_kind(pl.Series([f"asked about order {number}" for number in range(20)]))
    'text'
    """
    if is_unusable(series.dtype):
        return "ignored"
    if series.dtype in (pl.Date, pl.Datetime):
        return "date"
    if series.dtype.is_numeric() or series.dtype.is_temporal():
        return "number"
    if series.dtype == pl.String:
        return _guess_kind_of_text(series)
    return "category"


def _guess_kind_of_text(series: pl.Series) -> ColumnKind:
    sample = _sample_of_filled_cells(series)
    if sample.is_empty():
        return "category"
    if cast_numbers(sample) is not None and not sample.str.contains("[a-zA-Z]").any():  # "inf" casts too
        return "category" if _are_digit_codes(sample, series) else "number"
    is_number = NUMBERS.read(sample).by_either().is_not_null()
    numeric_share = is_number.sum() / len(sample)
    if numeric_share >= MIN_READABLE_SHARE:
        if _are_digit_codes(sample.filter(is_number), series) or (numeric_share < 1 and _are_flags(sample)):
            return "category"
        if numeric_share < MAX_NUMERIC_SHARE_OF_LEVELS and _has_few_common_levels(sample):
            mix = "a few numbers with words, such as 1, 2 and 3+"
            note(f"Column {series.name!r} mixes {mix}, so it is read as categories.")
            return "category"
        return "number"
    if DATES.share_readable(blank_placeholders(sample)) >= MIN_READABLE_SHARE:
        return "date"
    return "text" if _is_free_text(sample) else "category"


def _sample_of_filled_cells(series: pl.Series) -> pl.Series:
    """Tidy cells from all along the column, less any that may stand for a blank."""
    filled = series.filter(series.str.len_bytes() > 0)
    sample = tidy(filled.gather_every(sample_step(len(filled))))
    return blanks_to_null(sample, NUMBER_BLANKS).drop_nulls()


def _are_digit_codes(numbers: pl.Series, series: pl.Series) -> bool:
    """Whether a column's `numbers` are all digits, and some would be changed by reading them so, or one is a ZIP+4."""
    if not numbers.str.contains(DIGITS).all():
        return False
    if numbers.str.contains(DIGITS_OF_A_CODE).any():
        return True
    may_be_zip_codes = numbers.str.len_bytes().is_between(3, 5).all()
    return may_be_zip_codes and series.str.strip_chars().str.contains(ZIP_PLUS_FOUR).any()


def _are_flags(sample: pl.Series) -> bool:
    return are_flags(set(value_keys(sample.unique())))


def _has_few_common_levels(sample: pl.Series) -> bool:
    counts = sample.unique_counts()
    return len(counts) <= MAX_LEVELS and (counts >= MIN_CELLS_PER_LEVEL).all()


def _is_free_text(sample: pl.Series) -> bool:
    """Whether the cells are varied, and of about three words or more."""
    mean_words = sample.str.count_matches(r"\s+").to_numpy().mean() + 1
    is_varied = sample.n_unique() > max(MAX_LEVELS, MIN_DISTINCT_SHARE_OF_TEXT * len(sample))
    return mean_words >= MIN_MEAN_WORDS and is_varied


def _kind_of_feature(series: pl.Series) -> ColumnKind:
    """`guess_kind`, but with 20200131 as a date and 13:45 as a number. A target's classes stay as they are written."""
    if _holds_compact_dates(series):
        return "date"
    kind = guess_kind(series)
    if kind in ("category", "text") and series.dtype == pl.String:
        sample = _sample_of_filled_cells(series)
        if share_of_times(sample) >= MIN_SHARE_OF_TIMES and not may_be_minutes(series.str.strip_chars()):
            return "number"
    if kind == "date" and series.dtype == pl.String and share_of_times(_sample_of_filled_cells(series)) == 1:
        return "number"  # a workbook's times, which it puts on a day in 1899
    return kind


def _holds_compact_dates(series: pl.Series) -> bool:
    if not (series.dtype == pl.String or series.dtype.is_numeric()):
        return False
    head = series.head(N_CELLS_TO_TRY_DATES).cast(pl.String)
    head = blanks_to_null(tidy(head), NUMBER_BLANKS).drop_nulls()
    if head.str.contains(COMPACT_DATE).sum() < len(head) / 2:  # which spares most columns a look at every cell
        return False
    return are_compact_dates(series.name, DistinctCells.of(series.unique()).with_nulls(BLANKS + NUMBER_BLANKS).text)


def _infer_column(parser: ColumnParser, name: str, all_names: list[str], for_model: bool) -> Column:
    """Read a column as the type that it seems to be, or as ignored if nothing should be learned from it."""
    series = parser.batch.column(name)
    kind = "category" if name in parser.batch.categorical and series.dtype.is_numeric() else _kind_of_feature(series)
    if kind == "ignored":
        return parser.read(ColumnType(name, kind))
    personal_type = _personal_type(series, kind, name, all_names) if for_model or kind == "number" else None
    if personal_type and (for_model or personal_type.reason == CONTACT_DETAIL):
        return _unless_constant(parser.read(personal_type))

    if name == all_names[0] and CUSTOMER_TABLE_COLUMNS.issubset(all_names[1:]):
        return read_identifier(parser, name)
    is_headed_as_id = ID_NAME.search(name) or rank_heading(name)
    if kind in ("number", "category") and is_headed_as_id and not _has_fractions(parser, name):
        if _has_few_rows_per_value(series) and not (for_model and _is_shared_code(series)):
            return read_identifier(parser, name)
        kind = "category"

    column = parser.read(ColumnType(name, kind))
    if not for_model and column.labels is None:
        return column
    column = _unless_constant(column)
    if column.type.kind == "ignored":
        return column
    if (
        for_model
        and kind == "text"
        and not (labels := without_details(column.distinct_labels)).equals(column.distinct_labels)
    ):
        return labeled_column(column.type, replace(column, labels=labels).series(), is_training=True)
    known = column.values[~column.missing]
    if kind == "category" and _are_nearly_all_distinct(known):
        return read_identifier(parser, name)
    has_other_features = parser.n_columns > 2  # besides this column and a target
    may_count_rows = kind == "number" and not series.dtype.is_float() and not column.type.style.time
    if may_count_rows and has_other_features and _are_row_numbers(known):
        return read_identifier(parser, name)
    if (
        kind == "number"
        and not (column.type.style.time or column.type.style.duration)
        and may_be_sheet_days(name, known)
    ):
        note(f"Column {name!r} is read as numbers. If they stand for dates, format them so in the spreadsheet.")
    return column


def _unless_constant(column: Column) -> Column:
    """The column, marked as ignored if it is constant or empty."""
    known = column.values[~column.missing]
    if len(known) == 0:
        return replace(column, type=ColumnType(column.type.name, "ignored", reason=EMPTY))
    if len(known) == len(column.values) and known.min() == known.max():
        return replace(column, type=ColumnType(column.type.name, "ignored", reason=CONSTANT))
    return column


def _personal_type(series: pl.Series, kind: ColumnKind, name: str, all_names: list[str]) -> ColumnType | None:
    """The type of a column of postcodes or of contact details, or None for any other."""
    if kind == "date" or (kind == "number" and not (is_postcode_heading(name) or may_be_contact_numbers(series))):
        return None
    sample = ColumnSample.of(series)
    if sample and holds_postcodes(name, sample.cells):
        return ColumnType(name, "category").with_style(Style(postcode=digit_count(sample.cells)))
    if sample and holds_contact_details(sample, all_names):
        return ColumnType(name, "ignored", reason=CONTACT_DETAIL)
    return None


def read_identifier(parser: ColumnParser, name: str) -> Column:
    """Read a column of IDs. A model stores those, so one that may name people counts as a contact detail."""
    sample = ColumnSample.of(parser.batch.column(name))
    is_personal = sample is not None and may_hold_contact_details(sample)
    return parser.read(ColumnType(name, "ignored", reason=CONTACT_DETAIL if is_personal else IDENTIFIER))


def _has_fractions(parser: ColumnParser, name: str) -> bool:
    numbers = parser.plain_numbers(name)
    return numbers is not None and bool((numbers % 1 > 0).any())


def _has_few_rows_per_value(series: pl.Series) -> bool:
    n_distinct = series.n_unique()
    return n_distinct >= min(MIN_DISTINCT_IDS, len(series)) and len(series) <= MAX_ROWS_PER_ID * n_distinct


def _is_shared_code(series: pl.Series) -> bool:
    """Whether a column with an ID's name stands for what customers share, by that name or by its widely used values."""
    thing = identified_thing(series.name)
    if thing is None or PERSON.search(thing):
        return False
    sizes = np.sort(series.unique_counts().to_numpy())[:-1]  # the commonest may be a blank, or stand for all guests
    if THING.search(thing):
        return sizes.sum() >= MIN_ROWS_PER_THING * max(len(sizes), 1)
    return sizes[sizes > MAX_ROWS_PER_ID].sum() > MIN_SHARE_IN_LARGE_GROUPS * sizes.sum()


def _are_nearly_all_distinct(codes: np.ndarray) -> bool:
    """Whether nearly every row has a category of its own."""
    n_distinct = codes.max() + 1
    return len(codes) >= MIN_ROWS_FOR_UNIQUE_LABELS and n_distinct > MIN_DISTINCT_SHARE_OF_IDS * len(codes)


def _are_row_numbers(numbers: np.ndarray) -> bool:
    """Whether the numbers, in any order, are a run such as 1 to n."""
    n_rows = len(numbers)
    return n_rows >= MIN_ROWS_FOR_ROW_NUMBERS and np.ptp(numbers) == n_rows - 1 and len(np.unique(numbers)) == n_rows
