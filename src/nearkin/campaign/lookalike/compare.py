"""From the two files to a model: which rows and columns it learns from, and what the user is told of that."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from nearkin.campaign.lookalike.buyers import Buyers, read_buyers
from nearkin.campaign.lookalike.model import LookalikeModel, fit_one, held_out_auc
from nearkin.campaign.lookalike.overlap import find_overlap
from nearkin.campaign.lookalike.prospects import Prospects, SourceWithout, sample_rows
from nearkin.campaign.lookalike.recording import (
    MAX_AUC,
    SEPARATES,
    labels_that_no_buyer_has,
    possible_other_unit,
    recording_difference,
    with_even_blanks,
)
from nearkin.campaign.lookalike.resemblance import LookalikeScoring
from nearkin.campaign.lookalike.stacking import as_of_days, respelled, stacked
from nearkin.campaign.scoring import Scoring, ScoringOptions
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note, start_task, without_notes
from nearkin.runtime.types import BoolArray, FilePath
from nearkin.tables.hashing import row_hashes
from nearkin.tables.io.source import TableSource
from nearkin.tables.raw import ReadOptions, TableLike
from nearkin.tables.table import EMPTY, Table
from nearkin.tabular.dataset import find_columns
from nearkin.tabular.dates.as_of import DateLike, counted_from, table_day, to_date

MIN_PROSPECTS = 10
MAX_LISTED_LABELS = 5
MIN_Z = 2  # of the held-out AUC, for the buyers to differ from the prospects


@dataclass(frozen=True)
class LookalikeOptions:
    """What the user says about the comparison. `lookalikes` describes each field."""

    buyers_reading: ReadOptions
    drop: str | Collection[str] = ()
    buyers_as_of: DateLike | None = None


def check_cutoff(cost: float | None, gain: float | None, budget: float | None) -> None:
    """Refuse a `Cutoff` that needs a chance of response."""
    if gain is not None or (cost is not None and budget is None):
        raise InputError(
            f"Buyers alone cannot tell how many will respond, so there is no break-even, and no {option('gain')}. "
            f"Cut the list with {option('top')}, or with {option('budget')} and {option('cost')}."
        )


def lookalike_scoring(
    buyers: FilePath | TableLike, source: TableSource, options: LookalikeOptions, scoring: ScoringOptions
) -> Scoring:
    """Learn what the buyers are like, and make ready to score the prospects who are not among them."""
    start_task("Comparing the buyers with the prospects")
    known = read_buyers(buyers, options.buyers_reading, source, options.drop, scoring.blank_bad_cells)
    keep = find_columns(scoring.keep, list(dict.fromkeys([*known.table.columns, *source.head.frame.columns])))
    with without_notes():  # the pass that scores the rows makes them
        prospects = Prospects(source, known.types_of_prospects)
        sample = prospects.sample()
        days = as_of_days(known.table, sample, options.buyers_as_of, scoring.as_of)
        table, is_buyer = _training_table(known, sample, days)
        problems = _find_problems(table, is_buyer, keep)
        table = _usable(table, problems)
        features = respelled(known.table, sample.without(*(sample.columns.keys() - table.columns.keys())))
        overlap = find_overlap(known, features, prospects, sample)
        if (n_left := prospects.n_rows - len(overlap.rows)) < MIN_PROSPECTS:
            raise InputError(
                f"It takes {MIN_PROSPECTS} prospects or more who are not buyers already, and there are {n_left}. "
                "Give the buyers first, and then the prospects."
            )
        if len(overlap.rows):
            table, is_buyer = _training_table(known, prospects.sample(without=overlap.rows), days)
            table = _usable(table, problems)
    for sentence in *overlap.notes, *_problem_sentences(problems):
        note(sentence)
    _note_columns(known, table, days)
    _ask_about_unbought(table, is_buyer, keep)
    _note_units(table, is_buyer, keep)
    model = LookalikeModel.fit(_with_even_blanks(table, is_buyer, keep), is_buyer)
    _note_strength(model, is_buyer)
    remaining = SourceWithout(source.table, source.options, source.rename, left_out=overlap.rows)
    return LookalikeScoring(model, remaining, scoring)


def _training_table(known: Buyers, sample: Table, days: tuple[int | None, int | None]) -> tuple[Table, BoolArray]:
    """Some buyers and then the sample, with dates as ages, and which rows are the buyers."""
    buyers = respelled(known.table, sample).take(known.customers)
    buyers = buyers.take(sample_rows(row_hashes(buyers)))
    table = stacked(counted_from(buyers, days[0]), counted_from(sample, days[1]))
    return table, np.arange(table.n_rows) < buyers.n_rows


def _find_problems(table: Table, is_buyer: BoolArray, keep: Collection[str]) -> dict[str, str]:
    problems = {}
    for name, column in table.columns.items():
        problem = recording_difference(column, is_buyer)
        may_separate = problem is None and (column.type.kind == "text" or column.type.style.postcode)
        if may_separate and held_out_auc(fit_one(Table({name: column}, table.n_rows), is_buyer)) >= MAX_AUC:
            problem = SEPARATES
        if problem and name not in keep:
            problems[name] = problem
    return problems


def _problem_sentences(problems: dict[str, str]) -> list[str]:
    return [
        f"Column {name!r} {problem}. That may be only how it was recorded, so it is left out. "
        f"If the difference is real, use it with {option('keep', name)}."
        for name, problem in problems.items()
    ]


def _usable(table: Table, problems: dict[str, str]) -> Table:
    constants = [name for name, column in table.columns.items() if len(np.unique(column.values)) == 1]
    table = table.without(*problems, *constants)
    if not table.columns:
        raise InputError("\n".join(["No column is left to compare the two files by.", *_problem_sentences(problems)]))
    return table


def _with_even_blanks(table: Table, is_buyer: BoolArray, keep: Collection[str]) -> Table:
    columns, hashes = dict(table.columns), row_hashes(table)
    for name, column in table.columns.items():
        if name not in keep and (evened := with_even_blanks(column, is_buyer, hashes)):
            columns[name] = evened
            note(f"Column {name!r} has blanks only among the prospects, so a blank does not count against anyone.")
    return Table(columns, table.n_rows)


def _note_columns(known: Buyers, table: Table, days: tuple[int | None, int | None]) -> None:
    for column in known.table.types:
        if column.reason == EMPTY:
            note(f"Column {column.name!r} is blank for every buyer, so it is left out.")
    note(f"Comparing {len(known.customers):,} buyers with the prospects by: {', '.join(table.columns)}.")
    if unshared := [name for name in known.cells.columns if name not in known.table.columns]:
        note(f"These columns of the buyers are dropped, or the prospects lack them: {', '.join(unshared)}.")
    if table_day(table) is not None and days[0] is not None and days[1] is not None:
        note(
            f"Dates count as ages as of {to_date(days[0])} for the buyers and {to_date(days[1])} for the prospects. "
            f"If they were exported on other days, set {option('buyers_as_of')} and {option('as_of')}."
        )


def _ask_about_unbought(table: Table, is_buyer: BoolArray, keep: Collection[str]) -> None:
    """A new code and people who never buy look the same in the two files, and either guess can spoil the list."""
    questions = []
    for name, column in table.columns.items():
        labels, share = labels_that_no_buyer_has(column, is_buyer)
        if labels and name not in keep:
            listed = " or ".join(map(repr, labels[:MAX_LISTED_LABELS]))
            if len(labels) > MAX_LISTED_LABELS:
                listed += " or others"
            questions.append(
                f"In column {name!r}, {share:.0%} of the prospects have {listed}, but no buyer does. "
                f"Is that a new code, or do such people not buy? If it is new, leave the column out with "
                f"{option('drop', name)}. If they do not buy, rank them low with {option('keep', name)}."
            )
    if questions:
        raise InputError("\n".join(questions))


def _note_units(table: Table, is_buyer: BoolArray, keep: Collection[str]) -> None:
    for name, column in table.columns.items():
        if name not in keep and (ratio := possible_other_unit(column, is_buyer)):
            note(
                f"In column {name!r}, the {'buyers' if ratio > 1 else 'prospects'} have {max(ratio, 1 / ratio):.1f} "
                "times the values of the others, from the small to the large. That may be real, so it is used. If the "
                f"files have different units, convert one, or leave the column out with {option('drop', name)}."
            )


def _note_strength(model: LookalikeModel, is_buyer: BoolArray) -> None:
    auc = (held_out_auc(model) + held_out_auc(model.second)) / 2
    standard_error = np.sqrt((len(is_buyer) + 1) / (12 * is_buyer.sum() * (~is_buyer).sum()))
    if auc >= MAX_AUC:
        note(
            "The columns together tell the buyers from the prospects almost perfectly, "
            f"{next(iter(model.column_shares))!r} most of all. Check that both files record them alike."
        )
    elif auc < 0.5 + MIN_Z * standard_error:
        note("The buyers hardly differ from the prospects in these columns, so the ranking may be down to chance.")
