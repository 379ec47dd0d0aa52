"""From scored rows to what is written: every row in order, or a ranked list with each customer once."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.campaign.cutoff import Cutoff
from nearkin.campaign.distinct import RepeatCounter
from nearkin.campaign.exclusion_files import Excluded
from nearkin.campaign.exclusions import Removals
from nearkin.campaign.headings import find_headings
from nearkin.campaign.identity import Identity, id_order, row_text
from nearkin.campaign.linked_rows import linking_emails
from nearkin.campaign.scoring import ScoredBatch, Scoring
from nearkin.campaign.skips import SkippedValues
from nearkin.runtime.errors import require
from nearkin.runtime.text import format_number
from nearkin.tables.hashing import splitmix64
from nearkin.tables.ids import as_text, id_keys, note_padding
from nearkin.tables.io.output import with_results
from nearkin.tables.placeholders import without_words
from nearkin.tables.result_columns import CONTROL, RANK
from nearkin.tabular.model import TableModel

# Working columns; no tidy name begins with a space.
CUSTOMER = " customer"  # `Identity.keys`
NAME = " name"  # the same, or all the cells of a row that has no key
ADDRESS = " address"  # the e-mail address, where customers go by something else


@dataclass(frozen=True)
class ListOptions:
    """What the user says about cutting and cleaning a list. `contact_list` describes each field."""

    cutoff: Cutoff = field(default_factory=Cutoff)
    exclude: Sequence[Excluded] = ()
    skip: Mapping[str, SkippedValues] = field(default_factory=dict)
    holdout: float | None = None
    columns: str | Sequence[str] | None = None

    def __post_init__(self) -> None:
        is_share = self.holdout is None or (isinstance(self.holdout, Real) and 0 <= self.holdout < 1)
        require(is_share, "holdout", "a share from 0 to under 1, such as 0.1 for 10%", self.holdout)
        require(isinstance(self.skip, Mapping), "skip", "a dict from column to value", self.skip)

    @property
    def ranks(self) -> bool:
        """Whether any option asks for a ranked list."""
        return self.cutoff != Cutoff() or bool(self.exclude or self.skip) or self.holdout is not None


class ContactList(NamedTuple):
    rows: pl.DataFrame  # best first
    counts: str  # what each step removed, in words
    expectation: str


class ListBuilder:
    """Makes the output of one `Scoring`."""

    def __init__(self, scoring: Scoring, options: ListOptions) -> None:
        self.scoring, self.options = scoring, options
        source = scoring.source
        self.written = source.head  # tells a writer what kind of file the cells come from
        self._columns = None
        if options.columns is not None:
            self._columns = find_headings(source, options.columns)
            if find_text_cells := source.head.find_text_cells:
                positions = [source.head.frame.columns.index(name) for name in self._columns]
                self.written = replace(source.head, find_text_cells=lambda: find_text_cells()[:, positions])

    def every_row(self) -> Iterator[pl.DataFrame]:
        """The rows in their order, each with its results."""
        return map(self._output, self.scoring.batches())

    def ranked(self) -> ContactList:
        """The customers to contact. Equal scores go by ID. Only the best so far are held in memory."""
        score, source, options = self.scoring.score, self.scoring.source, self.options
        identity = Identity.of(source, score.model)
        removals = Removals(options.exclude, options.skip, source, identity)
        lowest = options.cutoff.min_score()
        best: list[pl.DataFrame] = []
        with RepeatCounter() as repeats:
            for batch in self.scoring.batches():
                keys = identity.keys(batch.cells)
                is_kept = removals.kept(batch.cells)
                repeats.add(keys.filter(is_kept))
                is_candidate = is_kept & (batch.results[score.column].to_numpy() >= lowest)
                best.append(self._candidates(batch, keys, is_candidate, identity))
                if options.cutoff.top is not None or options.cutoff.budget is not None:
                    rows, is_full = self._cut(best)
                    best = [rows]
                    if is_full and len(rows):
                        lowest = rows[score.column][-1]
            n_repeats = repeats.counts().n_repeats
        removals.check_matched(self.scoring.keep)
        rows = self._cut(best)[0]
        if identity.column is not None:
            note_padding(identity.column, rows[CUSTOMER])
        addresses = without_words(id_keys(rows.get_column(ADDRESS, default=pl.Series(dtype=pl.String)))).drop_nulls()
        rows = rows.drop(CUSTOMER, NAME, ADDRESS, strict=False).with_columns(pl.int_range(1, pl.len() + 1).alias(RANK))
        counts = dict(removals.counts)
        if identity.finds_repeats:
            counts[f"repeats of a customer ({identity})"] = n_repeats
        counts["below the cut"] = self.scoring.n_rows - sum(counts.values()) - len(rows)
        removed = ", ".join(f"{n_rows:,} {reason}" for reason, n_rows in counts.items())
        summary = f"Of {self.scoring.n_rows:,} rows read: {removed}, and {len(rows):,} on the list."
        if not identity.finds_repeats:
            summary += " The table has no ID or e-mail address, so each row counts as a customer."
        if n_shared := len(addresses) - addresses.n_unique():
            summary += (
                f" Listed under another ID with the e-mail address of someone higher up: {n_shared:,}. "
                "If they are the same people, give each one ID."
            )
        return ContactList(rows, summary, self._expectation(rows))

    def _output(self, batch: ScoredBatch, *more: pl.Series) -> pl.DataFrame:
        cells = batch.cells if self._columns is None else pl.DataFrame([batch.cells[name] for name in self._columns])
        given = replace(self.written, frame=cells, first_row=batch.first_row)
        return with_results(given, [*batch.results, *more])

    def _candidates(
        self, batch: ScoredBatch, keys: pl.Series, is_candidate: np.ndarray, identity: Identity
    ) -> pl.DataFrame:
        """These rows of a batch, with all the columns of the list."""
        n_rows = len(batch.cells)
        names = keys.alias(NAME)
        if len(unnamed := np.flatnonzero(is_candidate & keys.is_null().to_numpy())):
            names = names.clone().scatter(unnamed, row_text(batch.cells[unnamed]))
        more = [pl.zeros(n_rows, pl.Int64, eager=True).alias(RANK), keys.alias(CUSTOMER), names]
        more += [as_text(batch.cells[name]).alias(ADDRESS) for name in linking_emails(identity)[:1]]
        if self.options.holdout is not None:
            rows = np.flatnonzero(is_candidate)
            names = names.gather(rows).str.strip_chars_start("0")  # which a spreadsheet may drop between two runs
            if not identity.finds_repeats:  # identical rows are different customers, and each needs its own draw
                names += pl.Series(rows + batch.first_row).cast(pl.String)
            is_control = np.zeros(n_rows, bool)
            is_control[rows] = _draws(names, self.scoring.score.model) < self.options.holdout
            more.append(pl.Series(CONTROL, is_control))
        return self._output(batch, *more).filter(is_candidate)

    def _cut(self, frames: list[pl.DataFrame]) -> tuple[pl.DataFrame, bool]:
        """Each customer's best row, best first, as far as `top` and the budget go; and whether they left any out."""
        order = self.scoring.score.column, *id_order(NAME)
        rows = pl.concat(frames).sort(order, descending=[True, False, False], maintain_order=True)
        rows = rows.filter(rows[CUSTOMER].is_first_distinct() | rows[CUSTOMER].is_null())
        n_kept = self.options.cutoff.n_kept(rows[self.scoring.score.column].to_numpy(), self._is_contacted(rows))
        return rows.head(n_kept).rechunk(), n_kept < len(rows)

    def _is_contacted(self, rows: pl.DataFrame) -> np.ndarray:
        return np.ones(len(rows), bool) if self.options.holdout is None else ~rows[CONTROL].to_numpy()

    def _expectation(self, rows: pl.DataFrame) -> str:
        """What to expect from contacting the list, in words."""
        score, cutoff = self.scoring.score, self.options.cutoff
        contacts = rows.filter(self._is_contacted(rows))
        size = f"The list has {len(contacts):,} contacts"
        if self.options.holdout is not None:
            size += (
                f", and {len(rows) - len(contacts):,} more as a control group. Do not contact those marked {CONTROL}"
            )
        total = float(contacts[score.column].sum())
        expected = score.promise(total)
        if expected is None:
            return " ".join([f"{size}.", *score.caveats(contacts)])
        if cutoff.cost is not None:
            expected += f", a cost of {format_number(cutoff.cost * len(contacts))}"
        if (economics := cutoff.economics()) is not None:
            expected += f" and a profit of {format_number(economics.profit(len(contacts), total))}"
        return "\n".join([f"{size}. Expect {expected}.", *score.caveats(contacts)])


def _draws(names: pl.Series, model: TableModel) -> np.ndarray:
    """For each text, a number from 0 to 1 that is as good as random, and the same for this model on every run.

    The seed is from what training measured, which differs between campaigns and outlasts saving and `forget`.
    """
    measured = np.r_[model.validation.scores, model.validation.far_distance, model.distance.weights]
    seed = zlib.crc32(model.target.name.encode() + np.nan_to_num(measured).astype("<f4").tobytes())
    words = np.fromiter(map(zlib.crc32, names.cast(pl.Binary).to_list()), np.uint64, len(names))
    return splitmix64(words + np.uint64(seed << 32)) / 2.0**64
