"""`lookalikes`: from buyers and prospects to a list that can be mailed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from nearkin.campaign.contact_list import LIST_DOCS
from nearkin.campaign.cutoff import Cutoff
from nearkin.campaign.exclusion_files import Excluded, exclusion_list
from nearkin.campaign.list_builder import ListBuilder, ListOptions
from nearkin.campaign.lookalike.compare import LookalikeOptions, check_cutoff, lookalike_scoring
from nearkin.campaign.scoring import ScoringOptions
from nearkin.campaign.skips import SkippedValues
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.progress import note
from nearkin.runtime.types import FilePath
from nearkin.tables.io.source import TableSource
from nearkin.tables.raw import SOURCE_ROW, ColumnKind, DateOrder, DecimalMark, ReadOptions, TableLike
from nearkin.tables.read import READ_OPTION_DOCS
from nearkin.tabular.dates.as_of import DateLike


@shared_docs(READ_OPTION_DOCS, LIST_DOCS)
def lookalikes(
    buyers: FilePath | TableLike,
    prospects: FilePath | TableLike,
    *,
    top: int | None = None,
    budget: float | None = None,
    cost: float | None = None,
    exclude: Excluded | Sequence[Excluded] = (),
    skip: Mapping[str, SkippedValues] | None = None,
    holdout: float | None = None,
    columns: str | Sequence[str] | None = None,
    reasons: bool = False,
    drop: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    types: Mapping[str, ColumnKind] | None = None,
    rename: Mapping[str, str] | None = None,
    blank_bad_cells: bool = False,
    as_of: DateLike | None = None,
    buyers_as_of: DateLike | None = None,
    encoding: str = "utf-8",
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    sheet: str | None = None,
) -> pl.DataFrame:
    """Rank prospects by how much they resemble the buyers, less those who are buyers already.

    They are compared by the columns that both tables have. A column that differs in how it was recorded is left out,
    and noted on the "nearkin" logger. No number of responses is promised.

    Parameters
    ----------
    buyers : path-like, frame or dict of columns
        Ten or more. The reading options serve both files; to read this one by others, pass `read_table(...)`.
    prospects : path-like, frame or dict of columns
        A file is read a batch at a time.
    {top}
    {budget}
    cost : float, default=None
        What one contact costs, for the `budget`.
    {exclude}
    {skip}
    {holdout}
    {columns}
    {reasons}
    drop : str or list of str, default=()
        Columns not to compare by, such as those that a purchase changes.
    keep : str or list of str, default=()
        Columns to compare by although they seem to be recorded differently, or have a value that no buyer has.
    {types}
    rename : dict, default=None
        Maps a heading of the prospects to that of the buyers.
    blank_bad_cells : bool, default=False
        Take a cell of either table that cannot be read as a blank, instead of refusing the table.
    as_of : date or str, default=None
        The day on which the prospects were exported. By default, their dates tell.
    buyers_as_of : date or str, default=None
        The same for the buyers.
    {encoding}
    {decimal}
    {date_order}
    {sheet}

    Returns
    -------
    contacts : polars.DataFrame
        The prospects' cells as they were, best first and each customer once; then `resemblance`, which is how many
        times as common such people are among the buyers as among the prospects; then the rest as in `contact_list`.

    Raises
    ------
    ValueError
        If the tables share no column to compare them by, either has under ten rows, cells cannot be read, or many
        prospects have a value that no buyer has, in a column that is named in neither `drop` nor `keep`.

    Examples
    --------
    >>> from nearkin import lookalikes
    >>> buyers = {"age": [55 + row % 25 for row in range(100)]}
    >>> prospects = {"age": [20 + row % 60 for row in range(600)]}
    >>> lookalikes(buyers, prospects, top=50)["age"].min() >= 55
    True
    """
    check_cutoff(cost, None, budget)
    cutoff = Cutoff(top, cost, None, budget)
    wanted = ListOptions(cutoff, exclusion_list(exclude), {} if skip is None else skip, holdout, columns)
    reading = ReadOptions(encoding, decimal, date_order, sheet)
    scoring = lookalike_scoring(
        buyers,
        TableSource.of(prospects, reading, rename, None),
        LookalikeOptions(replace(reading, types=types or {}), drop, buyers_as_of),
        ScoringOptions(reasons, None, as_of, keep, blank_bad_cells),
    )
    rows, *sentences = ListBuilder(scoring, wanted).ranked()
    note("\n".join(sentences))
    return rows.drop(SOURCE_ROW, strict=False)
