"""Finding the prospects who are already buyers: by ID or e-mail address, or else as identical rows."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import bdtrc

from nearkin.campaign.distinct import KeySet
from nearkin.campaign.identity import Identity, row_text
from nearkin.campaign.linked_rows import MAX_IDS_OF_AN_ADDRESS, find_people, linking_emails
from nearkin.campaign.lookalike.buyers import Buyers
from nearkin.campaign.lookalike.prospects import Prospects
from nearkin.runtime.types import BoolArray, IntArray
from nearkin.tables.id_columns import IdRank, rank_heading
from nearkin.tables.ids import id_keys
from nearkin.tables.placeholders import without_words
from nearkin.tables.raw import RawBatch
from nearkin.tables.table import CONTACT_DETAIL, Column, Table

MIN_DENSITY_OF_A_RUN = 0.9  # of the numbers from the least to the greatest
MAX_CHANCE_OF_AGREEMENT = 0.02  # for a column to show that rows with one ID are one person
MAX_SHARE_OF_TWINS = 0.05  # of the identical rows, that chance would give
MAX_COPIES = 3  # more identical prospects than this are different people


class Overlap(NamedTuple):
    rows: IntArray  # of the prospects, ascending
    notes: list[str]


class _Match:
    """The prospects whose key is a buyer's. Give it every batch."""

    def __init__(self, keys: pl.Series) -> None:
        self.keys, self._known = keys, KeySet.of(keys)
        self._parts: list[pl.DataFrame] = []

    def add(self, batch: RawBatch, keys: pl.Series, cells: pl.DataFrame | None = None) -> None:
        rows = np.flatnonzero(self._known.holds(keys))
        found = pl.DataFrame({"row": rows + batch.first_row, "key": keys.gather(rows)})
        self._parts.append(found if cells is None else found.hstack(cells[rows]))

    def found(self) -> pl.DataFrame:
        return pl.concat(self._parts)


def find_overlap(buyers: Buyers, features: Table, prospects: Prospects, sample: Table) -> Overlap:
    """`features` are the buyers' columns that are recorded as the prospects' are, and `respelled`."""
    head = prospects.source.head.frame
    identity = Identity(prospects.source, buyers.table.types)
    id_pairs = _id_pairs(buyers.identity, identity)
    email_pairs = [(own, other) for own in buyers.identity.own_emails for other in identity.own_emails]
    keep_case = buyers.identity.keep_case and identity.keep_case  # or one of the files has lost it
    matches = {
        pair: _Match(_keys(buyers.cells, pair[0], buyers.identity, keep_case)) for pair in id_pairs + email_pairs
    }
    doubtful = [(own, other) for own, other in id_pairs if _is_doubtful(buyers.cells[own], head[other])]
    details = [column.name for column in buyers.table.types if column.reason == CONTACT_DETAIL]
    of_buyers = _comparable(list(features.columns.values()), buyers.cells, details)
    identical = _Match(row_text(of_buyers))
    for batch in prospects.batches():
        table = prospects.read(batch)
        cells = _comparable([table.columns[name] for name in features.columns], batch.frame, details)
        identical.add(batch, row_text(cells))
        owners = pl.DataFrame({"owner": identity.links(batch.frame)})
        for pair, match in matches.items():
            match.add(batch, _keys(batch.frame, pair[1], identity, keep_case), cells if pair in doubtful else owners)

    found, notes = {}, []
    for pair, match in matches.items():
        rows = match.found()
        if pair not in id_pairs:
            rows = rows.filter(pl.col("owner").n_unique().over("key") <= MAX_IDS_OF_AN_ADDRESS)
        if len(rows):
            if pair not in doubtful or _are_same_people(rows, of_buyers.with_columns(key=match.keys)):
                found[pair] = rows["row"].to_numpy()
            else:
                notes.append(f"Rows with the same {pair[1]} differ between the files, so they count as other people.")
    ways = " or ".join(dict.fromkeys(other for _, other in found))
    if found:
        way, numbers = f"by {ways}", np.unique(np.concatenate(list(found.values())))
    else:
        twins = identical.found().filter(pl.len().over("key") <= MAX_COPIES)
        way, numbers = "as identical rows", twins["row"].to_numpy()
        by_chance = prospects.n_rows * len(buyers.customers) * _chance_of_twins(of_buyers, sample, features)
        if by_chance > MAX_SHARE_OF_TWINS * max(1, len(numbers)):
            numbers = numbers[:0]
            if not matches:
                notes.append(
                    "The files share no ID or e-mail address, and too few columns to tell people apart, "
                    "so any buyers among the prospects stay on the list."
                )
    if len(numbers):
        if identity.column is not None and (ways != identity.column or linking_emails(identity)):
            numbers = _with_other_rows(numbers, prospects, identity)
        notes.append(
            f"Of {prospects.n_rows:,} prospects, {len(numbers):,} are already buyers ({way}) and are left out."
        )
    return Overlap(numbers, notes)


def _keys(cells: pl.DataFrame, name: str, identity: Identity, keep_case: bool) -> pl.Series:
    """A column's IDs or addresses, with null for a placeholder."""
    keys = identity.links(cells) if name == identity.column else without_words(id_keys(cells[name], keep_case))
    return keys if keep_case and name not in identity.email_columns else keys.str.to_lowercase()


def _id_pairs(buyers: Identity, prospects: Identity) -> list[tuple[str, str]]:
    """The two files' main IDs with each other, and each with its namesake."""
    main = buyers.id_columns[:1] + prospects.id_columns[:1]
    pairs = [(name, name) for name in main if name in buyers.id_columns and name in prospects.id_columns]
    return list(dict.fromkeys(pairs + ([(main[0], main[1])] if len(main) == 2 else [])))


def _is_doubtful(buyers: pl.Series, prospects: pl.Series) -> bool:
    """Whether equal IDs may be a coincidence, since each file may have numbered its own rows."""
    is_plain = rank_heading(prospects.name) == IdRank.PLAIN
    is_numbered = (is_plain or buyers.name != prospects.name) and _serial_numbers(prospects).count() > 0
    numbers = _serial_numbers(buyers).drop_nulls().unique().to_numpy()
    return is_numbered or (len(numbers) > 0 and len(numbers) > MIN_DENSITY_OF_A_RUN * np.ptp(numbers))


def _serial_numbers(ids: pl.Series) -> pl.Series:
    return id_keys(ids).str.extract(r"^\D*(\d{1,9})$").cast(pl.Int64, strict=False)


def _comparable(features: list[Column], cells: pl.DataFrame, details: list[str]) -> pl.DataFrame:
    """The features and contact details in a form that is the same in both files, under numbers for headings."""
    columns = [*map(_comparable_column, features), *(id_keys(cells[name]) for name in details)]
    return pl.DataFrame({str(position): column for position, column in enumerate(columns)})


def _comparable_column(column: Column) -> pl.Series:
    if column.keys is not None:
        return column.keys.extend_constant(None, 1).gather(column.values)
    return pl.Series(np.floor(column.values) if column.type.kind == "date" else column.values, nan_to_null=True)


def _are_same_people(prospects: pl.DataFrame, buyers: pl.DataFrame) -> bool:
    """Whether, in some column, rows with one key agree far more often than others do."""
    order = [pl.col("key").str.len_bytes(), *buyers.columns[::-1]]
    pairs = prospects.join(buyers.sort(order).unique("key", keep="first"), "key", suffix="b").sort(order)
    for name in buyers.columns[:-1]:
        known = pairs.drop_nulls([name, f"{name}b"])
        if known.is_empty():
            continue
        theirs, ours, counts = known[name], known[f"{name}b"], buyers[name].drop_nulls().value_counts()
        n_alike = theirs.replace_strict(counts[name], counts["count"], default=0).to_numpy()
        at_random = n_alike.mean() / buyers[name].count()
        with_next = (theirs == ours.shift()).sum() / len(known)  # which is higher if both files are sorted by it
        chance, n_agree = max(at_random, with_next), int((theirs == ours).sum())
        is_most = n_agree / len(known) > (1 + chance) / 2
        if is_most and bdtrc(n_agree - 1, len(known), chance) < MAX_CHANCE_OF_AGREEMENT:
            return True
    return False


def _chance_of_twins(buyers: pl.DataFrame, sample: Table, features: Table) -> float:
    """That two people agree in every column. The prospects' `sample` shows it for the features."""
    columns = [_comparable_column(sample.columns[name]) for name in features.columns]
    columns += buyers.get_columns()[len(columns) :]
    chance = 1.0
    for cells in columns:
        counts = cells.unique_counts().to_numpy().astype(np.float64)
        chance *= (counts @ (counts - 1) + 1) / (len(cells) * (len(cells) - 1) + 1)
    return chance


def _with_other_rows(rows: IntArray, prospects: Prospects, identity: Identity) -> IntArray:
    """These rows, and all the others of the same customers."""
    n_seen = 0

    def mark(cells: pl.DataFrame) -> BoolArray:
        nonlocal n_seen
        n_seen += len(cells)
        return np.isin(np.arange(n_seen - len(cells), n_seen), rows)

    [people] = find_people(identity, (batch.frame for batch in prospects.batches()), [mark])
    is_theirs = [people.own(batch.frame, identity.links(batch.frame)) for batch in prospects.batches()]
    return np.union1d(rows, np.flatnonzero(np.concatenate(is_theirs)))
