"""`contact_list`: from a model and a table of prospects to a list that can be mailed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import polars as pl

from nearkin.campaign.cutoff import Cutoff
from nearkin.campaign.exclusion_files import Excluded, exclusion_list
from nearkin.campaign.list_builder import ListBuilder, ListOptions
from nearkin.campaign.scoring import Scoring, ScoringOptions
from nearkin.campaign.skips import SkippedValues
from nearkin.runtime.docstrings import entries, shared_docs
from nearkin.runtime.progress import note
from nearkin.runtime.types import FilePath
from nearkin.storage.table_models import SavedTableModel
from nearkin.tables.io.source import TableSource
from nearkin.tables.raw import SOURCE_ROW, DateOrder, DecimalMark, ReadOptions, TableLike
from nearkin.tables.read import READ_OPTION_DOCS
from nearkin.tabular.dates.as_of import DateLike
from nearkin.voting.targets import Label

if TYPE_CHECKING:
    from nearkin.estimators.table import TableEstimator

LIST_DOCS = entries("""
    top : int, default=None
        Keep this many customers, the best.
    cost : float, default=None
        What one contact costs. With `gain`, the list ends at break-even.
    gain : float, default=None
        What one response brings or, for an amount, each unit of it.
    budget : float, default=None
        Keep as many contacts as this pays for. It needs `cost`.
    exclude : path, frame, series or set, a list of them, or a list of IDs, default=()
        Customers to leave out, matched by ID or by e-mail address. A named pandas index counts as a column.
    skip : dict, default=None
        Maps a column to a value, or to a list of values. A customer who has one in any row is left out. None stands
        for a blank, a final "*" matches any ending, and "*" alone is anything but a blank, a no or a zero.
    holdout : float, default=None
        Set the column `control` on about this share of the list. The model and each customer's ID decide, so a second
        run agrees, and another model draws other people.
    columns : list of str, default=None
        The table's columns to keep in the list. By default, all.
    rename : dict, default=None
        Maps a heading in the table to the one that the model knows.
    blank_bad_cells : bool, default=False
        Score a cell that cannot be read as a blank, instead of refusing the table.
    reasons : bool, default=False
        Add the column `reasons`, with what raised each score.
""")


@shared_docs(READ_OPTION_DOCS, LIST_DOCS)
def contact_list(
    model: TableEstimator | FilePath,
    table: FilePath | TableLike,
    *,
    top: int | None = None,
    cost: float | None = None,
    gain: float | None = None,
    budget: float | None = None,
    exclude: Excluded | Sequence[Excluded] = (),
    skip: Mapping[str, SkippedValues] | None = None,
    holdout: float | None = None,
    columns: str | Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    blank_bad_cells: bool = False,
    reasons: bool = False,
    keep: str | Sequence[str] = (),
    positive: Label | None = None,
    as_of: DateLike | None = None,
    encoding: str = "utf-8",
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    sheet: str | None = None,
    scheduler: str | None = None,
) -> pl.DataFrame:
    """Rank a table's customers, best first and each once, less those who must not be contacted.

    The list is cleaned before it is cut. What each step removed, what to expect of the list, and any columns that have
    drifted since training are noted on the "nearkin" logger.

    Parameters
    ----------
    model : table estimator or path-like
        A fitted model, or its file.
    table : path-like, frame or dict of columns
        The prospects. A file is read a batch at a time. A named pandas index becomes a column of the list.
    {top}
    {cost}
    {gain}
    {budget}
    {exclude}
    {skip}
    {holdout}
    {columns}
    {rename}
    {blank_bad_cells}
    {reasons}
    keep : str or list of str, default=()
        Columns that are rightly blank, constant or out of range, as the region is in a file of one region. For a column
        of `skip`, it says that customers with its other values may be listed.
    positive : label, default=None
        The class to rank by. By default, the model's own.
    as_of : date or str, default=None
        The day on which the table was exported. By default, its dates tell.
    {encoding}
    {decimal}
    {date_order}
    {sheet}
    scheduler : str, default=None
        The address of a Dask scheduler, whose workers then score a Parquet file.

    Returns
    -------
    contacts : polars.DataFrame
        The table's cells as they were, which is as text if it is a CSV file or a workbook; then the scores; then
        `rank`, from 1, and with `holdout`, `control`.

    Raises
    ------
    ValueError
        If the list would be wrong: a column that the model leans on is missing, blank, constant or mostly out of
        range, cells cannot be read, an exclusion or a skip may miss someone, or it is unclear which class to rank by.

    Examples
    --------
    >>> from nearkin import TableClassifier, contact_list
    >>> model = TableClassifier().fit({"age": range(20, 80)}, [age > 55 for age in range(20, 80)])
    >>> prospects = {"id": [1, 2, 3, 3, 4], "age": [25, 70, 68, 30, 75], "opted_out": ["N", "N", "N", "N", "Y"]}
    >>> contacts = contact_list(model, prospects, exclude={"id": [2]}, skip={"opted_out": True})
    >>> contacts.select("rank", "id", "age").rows()
    [(1, 3, 68), (2, 1, 25)]
    """
    options = ListOptions(
        Cutoff(top, cost, gain, budget), exclusion_list(exclude), {} if skip is None else skip, holdout, columns
    )
    source = TableSource.of(table, ReadOptions(encoding, decimal, date_order, sheet), rename, scheduler)
    scoring_options = ScoringOptions(reasons, positive, as_of, keep, blank_bad_cells)
    scoring = Scoring.of(SavedTableModel.of(model), source, scoring_options, ranks=True)
    contacts = ListBuilder(scoring, options).ranked()
    note(contacts.counts)
    note(contacts.expectation)
    return contacts.rows.drop(SOURCE_ROW, strict=False)
