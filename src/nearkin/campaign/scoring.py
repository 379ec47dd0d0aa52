"""Scoring a table of prospects a batch at a time, and checking it on the way."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from nearkin.campaign.drift import DriftMeter, Profiles, add_profiles
from nearkin.campaign.headings import require_columns
from nearkin.campaign.scores import Reasons, Score, choose_score
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.progress import note, start_task
from nearkin.runtime.threads import slices
from nearkin.storage.table_models import SavedTableModel
from nearkin.tables.bad_cells import BadCells
from nearkin.tables.conventions import SettledConventions
from nearkin.tables.io.source import TableSource
from nearkin.tables.parse import read_as
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.result_columns import OUT_OF_RANGE
from nearkin.tables.spelling import name_key
from nearkin.tables.table import Table
from nearkin.tabular.dataset import find_columns
from nearkin.tabular.dates.as_of import DateLike, to_date
from nearkin.tabular.dates.wording import as_of_sentence
from nearkin.tabular.model import TableModel
from nearkin.tabular.rescoring import with_inputs_restored
from nearkin.tabular.vote import Prediction
from nearkin.voting.targets import Label

MAX_ROWS_EXPLAINED = 4096  # at a time, since each has an effect for every column and class


@dataclass(frozen=True)
class ScoringOptions:
    """What the user says about scoring. `contact_list` describes each field but the last two."""

    reasons: bool = False
    positive: Label | None = None
    as_of: DateLike | None = None
    keep: str | Iterable[str] = ()
    blank_bad_cells: bool = False
    refuse_lost_columns: bool = True  # those that the model leans on, and that are blank, constant or out of range
    note_drift: bool = True


class ScoredBatch(NamedTuple):
    """Some consecutive rows."""

    cells: pl.DataFrame  # as they were
    first_row: int  # its index in the whole table
    results: pl.DataFrame  # those of the `Score`, `out_of_range`, and `reasons` if they are asked for


class Checks(NamedTuple):
    """What was seen of some rows."""

    bad_cells: BadCells
    profiles: Profiles


class Scoring:
    """One table's scores from one model. Once `batches` has run out, the counts and `profiles` are of all its rows."""

    def __init__(self, score: Score, source: TableSource, options: ScoringOptions, n_jobs: int | None = None) -> None:
        """The score's model must be on the table's day already: see `on_day_of`."""
        self.score, self.source, self.options = score, source, options
        names = {name_key(name): name for name in (*source.head.frame.columns, *score.model.column_types)}
        self.keep = find_columns(options.keep, list(names.values()))
        self.drift = DriftMeter(score.model)
        self._scorer = _BatchScorer(score, self.drift, source.options, options, n_jobs)
        self.n_rows = self.n_out_of_range = 0
        self.profiles: Profiles = {}

    @classmethod
    def of(cls, saved: SavedTableModel, source: TableSource, options: ScoringOptions, ranks: bool) -> "Scoring":
        """`ranks` says whether the scores are to order a list."""
        score = score_of(saved, options.positive, ranks)
        require_columns(source, score.model)
        settings = {} if saved.is_from_file else saved.parameters  # a file's were for another day and machine
        score = replace(score, model=on_day_of(score.model, source, options.as_of, settings.get("as_of")))
        return cls(score, source, options, settings.get("n_jobs"))

    def batches(self) -> Iterator[ScoredBatch]:
        """The table may be refused after its last batch, so commit nothing until this has run out."""
        bad_cells = BadCells()
        advance = start_task("Scoring rows")
        for part in self.source.map(self._scorer):
            if isinstance(part, Checks):
                bad_cells.extend(part.bad_cells)
                self.profiles = add_profiles(self.profiles, part.profiles)
                continue
            self.n_rows += len(part.cells)
            self.n_out_of_range += int((part.results[OUT_OF_RANGE] != "").sum())
            advance(len(part.cells))
            yield part
        if blanked := settle_bad_cells(bad_cells, self.options.blank_bad_cells):
            note(f"{blanked} The output has each as it was.\n{bad_cells.counts()}")
        if self.options.refuse_lost_columns:
            self.drift.refuse_lost_columns(self.profiles, self.keep)
        if self.options.note_drift:
            self.drift.note_changes(self.profiles)
        if meaning := self.score.meaning():
            note(meaning)
        unusual = f", {self.n_out_of_range:,} of them out of range" if self.n_out_of_range else ""
        note(f"Scored {self.n_rows:,} rows{unusual}.")


def settle_bad_cells(bad_cells: BadCells, as_blanks: bool) -> str | None:
    """Refuse any such cells or, if they may count `as_blanks`, give the sentence that says so."""
    if not bad_cells.n_cells:
        return None
    cells = "1 cell" if bad_cells.n_cells == 1 else f"{bad_cells.n_cells:,} cells"
    if not as_blanks:
        raise InputError(
            f"{cells} cannot be read, so nothing was written.\n{bad_cells.counts()}\n{bad_cells.first_error()}\n"
            f"Or score such cells as blanks, with {option('blank_bad_cells', True)}."
        )
    return f"{cells} could not be read, and counted as blank."


@dataclass(frozen=True)
class _BatchScorer:
    """The part of scoring that a Dask worker can do."""

    score: Score
    drift: DriftMeter
    read_options: ReadOptions
    options: ScoringOptions
    n_jobs: int | None

    @functools.cached_property
    def _reasons(self) -> Reasons:
        return self.score.reason_finder()

    def __call__(self, batches: Iterable[RawBatch]) -> Iterator[ScoredBatch | Checks]:
        model = self.score.model
        types, settled, bad_cells = model.required_columns, SettledConventions(), BadCells()
        profiles: Profiles = {}
        for batch in batches:
            table = read_as(with_inputs_restored(batch, model), types, self.read_options, settled, bad_cells)
            if bad_cells.n_cells and not self.options.blank_bad_cells:
                continue  # the table will be refused, so only its other bad cells matter
            results = []
            for part, prediction in model.predict_in_parts(table, self.n_jobs):
                results.append(self._results(part, prediction))
                profiles = add_profiles(profiles, self.drift.profiles(part))
            if results:
                yield ScoredBatch(batch.frame, batch.first_row, pl.concat(results))
        yield Checks(bad_cells, profiles)

    def _results(self, table: Table, prediction: Prediction) -> pl.DataFrame:
        results = [*self.score.results(prediction), self.score.model.out_of_range(table, prediction, self.n_jobs)]
        if self.options.reasons:
            values = self.score.values_to_explain(prediction)
            chunks = slices(table.n_rows, MAX_ROWS_EXPLAINED)
            results.append(pl.concat(self._reasons(table.span(rows), values[rows]) for rows in chunks))
        return pl.DataFrame(results)


def score_of(saved: SavedTableModel, positive: Label | None, ranks: bool) -> Score:
    return choose_score(saved.model, positive, saved.parameters.get("positive"), ranks)


def on_day_of(
    model: TableModel, source: TableSource, as_of: DateLike | None, usual: DateLike | None = None
) -> TableModel:
    """The model with its dates counted from the table's as-of date. `usual` is the estimator's own `as_of`."""
    day = model.date_finder.find_in(source, as_of, usual)
    if day is not None:
        note(as_of_sentence(to_date(day)))
    return model.on_day(day)
