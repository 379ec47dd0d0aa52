"""An orders log as arrays, at 16 bytes a line however wide the file is."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.campaign.orders.cells import NO_DAY, AmountCells, DateCells, IdCells
from nearkin.campaign.orders.ids import CustomerIds, read_spellings, some_of
from nearkin.campaign.orders.period import settle_day
from nearkin.campaign.orders.skipping import without_skipped
from nearkin.campaign.orders.sums import OtherColumns, refuse_repeated_totals
from nearkin.campaign.skips import SkippedValues
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note, start_task
from nearkin.runtime.types import BoolArray, FilePath, FloatArray, IntArray
from nearkin.tables.io.source import TableSource
from nearkin.tables.raw import RawBatch, ReadOptions, TableLike
from nearkin.tables.spelling import find_column

MAX_DECIMALS = 6
MIN_DECIMALS = 2
MAX_SUM = 2.0**62  # which an int64 holds with room to spare
MAX_UNDATED_SHARE = 0.1  # of the customers' lines; more would leave every total short


@dataclass(frozen=True)
class OrderLog:
    """Each array has an entry for each line. Amounts are integers, so that their sums are exact in any order."""

    id_name: str
    id_type: pl.DataType | None  # None for a text file or workbook, whose cells have no type
    ids: CustomerIds
    spellings: np.ndarray  # indices into `ids`
    days: np.ndarray  # since 1970, or `NO_DAY`
    amounts: IntArray  # 0 for a blank
    scale: int  # what an amount of 1 is held as
    as_of: int  # the last day whose orders count


def read_log(
    orders: FilePath | TableLike,
    customer: str,
    date: str,
    amount: str,
    options: ReadOptions,
    as_of: int | None,
    horizon: int | None,
    skip: Mapping[str, SkippedValues] | None,
    keep: str | Iterable[str],
) -> OrderLog:
    """Read these three columns, settle the as-of date, and note the lines that cannot be used in full."""
    source = TableSource.of(orders, options, None, None)
    customer, date, amount = _find_columns(source.head, customer=customer, date=date, amount=amount)
    kept = [source.find_column(name) for name in ([keep] if isinstance(keep, str) else keep or ())]
    wanted = without_skipped(source, skip, customer, date, amount) if skip else source.map(iter)
    batches = (batch for batch in wanted if len(batch.frame))
    first = next(batches, None)
    if first is None:
        raise InputError("The table has no rows.")
    id_cells, date_cells, amount_cells = IdCells(customer, first), DateCells(date, first), AmountCells(amount, first)
    others = OtherColumns(first, amount)
    advance = start_task("Reading order lines")
    for batch in itertools.chain([first], batches):
        for cells in id_cells, date_cells, amount_cells, *others.cells:
            cells.add(batch.column(cells.name))
        advance(len(batch.frame))

    days = date_cells.days(options, kept)
    amounts = amount_cells.amounts(options, kept)
    distinct, spellings = id_cells.distinct()
    texts, keys = read_spellings(distinct)
    is_known = keys.is_not_null().to_numpy()[spellings]
    _require_customers(is_known, customer)
    first_order = int(days.min(where=is_known & ~(amounts < 0), initial=NO_DAY))
    if first_order == NO_DAY:
        raise InputError("The log holds no dated order of a customer. Negative amounts count as refunds.")
    day = settle_day(days, first_order, as_of, horizon)
    ids = CustomerIds.of(customer, texts, keys, np.bincount(spellings[days <= day], minlength=len(keys)))
    is_known = (ids.customers >= 0)[spellings]
    _require_customers(is_known, customer)
    if not is_known.all():
        guests = some_of(ids.spellings.filter(ids.customers < 0))
        note(f"Left out {_lines(~is_known, first.locate)} of guests, whose {customer!r} is one of: {guests}.")
    is_undated = is_known & (days == NO_DAY)
    if (is_undated & (np.abs(amounts) > 0)).sum() > max(1, MAX_UNDATED_SHARE * is_known.sum()):
        raise InputError(
            f"Column {date!r} has no date in {_lines(is_undated, first.locate)}. Fill in or remove them. "
            f"To leave out the blank ones, add {option('skip', {date: ''})}."
        )
    if is_undated.any():
        note(f"Left out {_lines(is_undated, first.locate)} with no date in {date!r}.")
    is_blank = np.isnan(amounts)
    if (is_used_blank := is_blank & is_known & ~is_undated).any():
        note(f"Counted {_lines(is_used_blank, first.locate)} with no amount in {amount!r} as adding nothing.")
    amounts[is_blank | ~is_known] = 0
    others.check(amounts, kept)
    refuse_repeated_totals(amount, ids.customers, spellings, days, amounts, first.locate, kept)

    scale = _scale(amounts, spellings, ids)
    if scale is None:
        place = first.locate(int(np.abs(amounts).argmax()))
        raise InputError(f"Column {amount!r}, {place}: the amount is too large to be added up. Correct or empty it.")
    amounts *= scale
    id_type = None if first.separator or first.from_workbook else id_cells.dtype
    integers = np.rint(amounts, out=amounts).astype(np.int64)
    return OrderLog(customer, id_type, ids, spellings, days, integers, scale, day)


def _require_customers(is_known: BoolArray, name: str) -> None:
    if not is_known.any():
        raise InputError(f"Column {name!r} holds no customer IDs, only blanks or placeholders. Choose another.")


def _find_columns(batch: RawBatch, **wanted: str) -> list[str]:
    """The batch's name for the column that each parameter asks for."""
    found = {role: find_column(name, batch.frame.columns, f"{role} column") for role, name in wanted.items()}
    for one, other in itertools.combinations(found, 2):
        if found[one] == found[other]:
            raise InputError(f"{option(one)} and {option(other)} both name {found[one]!r}. Give each its own column.")
    return list(found.values())


def _lines(is_chosen: BoolArray, locate: Callable[[int], str]) -> str:
    """How many lines are chosen, and where to find one."""
    n_lines, place = int(is_chosen.sum()), locate(int(is_chosen.argmax()))
    return f"1 line ({place})" if n_lines == 1 else f"{n_lines:,} lines (the first is {place})"


def _scale(amounts: FloatArray, spellings: np.ndarray, ids: CustomerIds) -> int | None:
    """The largest power of ten at which no customer's sum overflows, or None if cents would be lost."""
    largest = np.bincount(ids.customers + 1, np.bincount(spellings, np.abs(amounts))).max()
    scales = (10**decimals for decimals in range(MAX_DECIMALS, MIN_DECIMALS - 1, -1))
    return next((scale for scale in scales if largest < MAX_SUM / scale), None)
