"""`backtest`: from a model and a table with real outcomes to promised beside actual."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, get_args

from nearkin.backtesting.customers import ColumnChoices, read_customers
from nearkin.backtesting.listed_scores import ListedScores
from nearkin.backtesting.outcomes import is_contact_list
from nearkin.backtesting.result import Backtest
from nearkin.backtesting.schema import BacktestSummary
from nearkin.backtesting.summary import measure
from nearkin.backtesting.wording import conclusions, warnings
from nearkin.campaign.contact_list import LIST_DOCS
from nearkin.campaign.cutoff import Cutoff
from nearkin.campaign.scoring import Scoring, ScoringOptions, score_of
from nearkin.runtime.docstrings import shared_docs
from nearkin.runtime.errors import InputError, require_one_of
from nearkin.runtime.option_names import option
from nearkin.runtime.types import FilePath
from nearkin.storage.table_models import SavedTableModel
from nearkin.tables.io.source import TableSource
from nearkin.tables.raw import DateOrder, DecimalMark, ReadOptions, TableLike
from nearkin.tables.read import READ_OPTION_DOCS
from nearkin.tabular.blank_targets import BlankTarget
from nearkin.tabular.dates.as_of import DateLike
from nearkin.voting.targets import Label

if TYPE_CHECKING:
    from nearkin.estimators.table import TableEstimator


@shared_docs(READ_OPTION_DOCS, LIST_DOCS)
def backtest(
    model: TableEstimator | FilePath,
    table: FilePath | TableLike,
    *,
    target: str | None = None,
    top: int | None = None,
    cost: float | None = None,
    gain: float | None = None,
    budget: float | None = None,
    treatment: str | None = None,
    control: Label | None = None,
    by: str | Sequence[str] = (),
    blank_target: BlankTarget | None = None,
    rename: Mapping[str, str] | None = None,
    blank_bad_cells: bool = False,
    keep: str | Sequence[str] = (),
    positive: Label | None = None,
    as_of: DateLike | None = None,
    encoding: str = "utf-8",
    decimal: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    sheet: str | None = None,
) -> Backtest:
    """Hold a model against real outcomes: what it promised beside what happened, overall and by decile.

    Customers are ranked, and any list is cut, as `contact_list` would. A table that is a contact list already is judged
    whole, unless `top` or `budget` cuts it. With a control group, the promise is judged on those who were contacted,
    and what contact added is measured against the controls, who cost nothing.

    Parameters
    ----------
    model : table estimator or path-like
        A fitted model, or its file.
    table : path-like, frame or dict of columns
        The model's columns as they were before the campaign, and the outcome. It may be all the customers, or a
        contact list with the outcome added. A list's own scores are its promise.
    target : str, default=None
        The column of outcomes. By default, the one named as in training.
    {top}
    {cost}
    {gain}
    {budget}
    treatment : str, default=None
        The column that says who was contacted. By default a contact list's `control`, or an uplift model's own.
    control : label, default=None
        The value of `treatment` for those who were not contacted. By default, the one that plainly says so.
    by : str or list of str, default=()
        Columns for whose values to give the selection rate, and the promised and actual response rates. Numbers and
        dates are banded, and values that fewer than ten customers have are pooled.
    blank_target : {"zero", "skip"}, default=None
        Whether a blank outcome means 0 or no, or is unknown and left out. By default it is left out, but the table is
        refused if blanks are common, overall or among the contacts or the controls alone.
    {rename}
    {blank_bad_cells}
    keep : str or list of str, default=()
        Columns that are rightly blank, constant or out of range, as the region is in a file of one region.
    positive : label, default=None
        The class that counts as a response. By default, the model's own.
    as_of : date or str, default=None
        The day on which the model's columns were exported. By default, their dates tell. A list that has its scores
        needs none; given the date on which it was scored, those scores are checked against the model.
    {encoding}
    {decimal}
    {date_order}
    {sheet}

    Returns
    -------
    result : Backtest
        It prints with its verdict first, shows as a report in a notebook, and has `to_dict` and `to_html`.

    Raises
    ------
    ValueError
        If the outcome or a named column is missing, an outcome is none of the model's classes, no row is a control
        where one must be, a customer's rows have different amounts, or `contact_list` would refuse the table.

    Examples
    --------
    >>> from nearkin import TableClassifier, backtest
    >>> model = TableClassifier().fit({"age": range(20, 80)}, [age > 55 for age in range(20, 80)])
    >>> later = {"age": [22.5, 31.5, 64.5, 70.5, 75.5], "bought": ["N", "N", "Y", "N", "Y"]}
    >>> the_list = backtest(model, later, target="bought", cost=4, gain=10).to_dict()["selected"]
    >>> the_list["contacts"], the_list["actual"]["value"], the_list["profit"]["actual"]["value"]
    (3.0, 2.0, 8.0)
    """
    cutoff = Cutoff(top, cost, gain, budget)
    if blank_target is not None:
        require_one_of("blank_target", blank_target, get_args(BlankTarget))
    source = TableSource.of(table, ReadOptions(encoding, decimal, date_order, sheet), rename, scheduler=None)
    options = ScoringOptions(False, positive, as_of, keep, blank_bad_cells, note_drift=False)  # the result reports it
    saved = SavedTableModel.of(model)
    score = score_of(saved, positive, ranks=True)
    if is_list := is_contact_list(source, score):  # the best customers are often alike in a column
        options = replace(options, refuse_lost_columns=False)
    is_listed = ListedScores.are_needed(source, score, has_date=as_of is not None)
    try:
        scoring = ListedScores(score, source, options) if is_listed else Scoring.of(saved, source, options, ranks=True)
    except InputError as error:
        if is_list and option("as_of") in str(error):
            raise InputError(f"{error} For a list, that is the date that was printed when it was made.") from None
        raise
    choices = ColumnChoices(target, blank_target, treatment, control, by)
    figures = measure(read_customers(scoring, choices), scoring, cutoff, model)
    return Backtest(BacktestSummary(verdict=warnings(figures) + conclusions(figures), **figures))
