"""`nearkin names`. polars is imported only to read or write a table, so that looking a name up is instant."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nearkin.cli.console import print_json, print_note, print_result
from nearkin.names.countries import WITH_FIGURES, read_country
from nearkin.names.gender import as_answers, verdicts_on
from nearkin.names.judge import Verdict
from nearkin.runtime.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from nearkin.tables.raw import RawBatch

MAX_ITEMS_SHOWN = 12
NO_FIRST_NAMES = re.compile(r"middle|\bm ?name|nick|initial|voorletters|user|account|household")  # in a heading


class NameOptions(NamedTuple):
    output: Path | None
    json: bool
    min_probability: float
    table: Path | None
    encoding: str
    country: str | None
    country_column: str | None


def _verdicts(
    names: Sequence[str], countries: list[str] | None, options: NameOptions
) -> tuple[list[Verdict], list[int]]:
    country = options.country if countries is None else countries
    verdicts = verdicts_on(names, country, options.min_probability, options.table, options.encoding)
    asked = sorted({read_country(cell) for cell in set(countries or [options.country or ""])})
    if unknown := [country.text for country in asked if country.text and not country.code]:
        print_note(f"These are not known as countries, so the world list answers: {_some(unknown)}.")
    if lacking := [country.text for country in asked if country.code and country.code not in WITH_FIGURES]:
        others = ", ".join(WITH_FIGURES)
        print_note(f"There are no figures for {_some(lacking)}, so the world list answers. There are for {others}.")
    return verdicts


def _some(items: list[str]) -> str:
    return ", ".join(items[:MAX_ITEMS_SHOWN]) + (" and others" if items[MAX_ITEMS_SHOWN:] else "")


def _basis(verdict: Verdict) -> str:
    if verdict.source == "title":
        return "the title"
    if verdict.source == "neighbours":
        return f"similar names: {', '.join(verdict.neighbours)}"
    if verdict.figures_from:
        return f"{verdict.n_records:,} records in {verdict.figures_from}"
    return f"{verdict.n_records:,} records" if verdict.n_records else "the world list"


def _as_line(name: str, verdict: Verdict) -> str:
    line = f"{name}: {verdict.gender or 'unknown'}"
    details = [verdict.note] if verdict.note else []
    if verdict.source:  # 0.999 must not be shown as 1.00
        details.insert(0, f"probability {min(verdict.probability, 0.99):.2f}, from {_basis(verdict)}")
    return f"{line} ({'; '.join(details)})" if details else line


def _as_columns(verdicts: list[Verdict], positions: list[int]) -> "list[pl.Series]":
    import polars as pl

    columns = [
        pl.Series("gender", [verdict.gender or "unknown" for verdict in verdicts], pl.String),
        pl.Series("probability", [verdict.probability for verdict in verdicts], pl.Float64),
        pl.Series("count", [verdict.n_records for verdict in verdicts], pl.Int64),
        pl.Series("source", [verdict.source for verdict in verdicts], pl.String),
        pl.Series("neighbours", [" ".join(verdict.neighbours) for verdict in verdicts], pl.String),
        pl.Series("figures_from", [verdict.figures_from for verdict in verdicts], pl.String),
        pl.Series("note", [verdict.note for verdict in verdicts], pl.String),
    ]
    return pl.DataFrame(columns)[pl.Series(positions, dtype=pl.UInt32)].get_columns()


def answer_names(names: list[str], options: NameOptions) -> None:
    """For names on the command line."""
    verdicts, positions = _verdicts(names, None, options)
    if options.output:
        import polars as pl

        from nearkin.tables.io.output import writer_for

        write = writer_for(options.output)
        write([pl.DataFrame([pl.Series("name", names), *_as_columns(verdicts, positions)])])
    elif options.json:
        print_json(as_answers(names, verdicts, positions))
    else:
        print_result(
            "\n".join(_as_line(name, verdicts[position]) for name, position in zip(names, positions, strict=True))
        )


def _with_first_name(batch: "RawBatch") -> "RawBatch":
    """A list of one column, with what was read as its header put back if that is a listed name."""
    import numpy as np
    import polars as pl

    heading = batch.frame.columns[0]
    (verdict,), _ = verdicts_on([heading], None, 0, None)
    if verdict.source not in ("records", "title"):
        if verdict.source:
            print_note(f"The first row, {heading!r}, is read as the header. If it is a name, put `name` above it.")
        return batch
    print_note(f"The first row, {heading!r}, is read as a name. If it is the header, give it as --column.")
    names = pl.concat([pl.Series([heading]), batch.column(heading).cast(pl.String)])
    find_below = batch.find_text_cells
    find_text_cells = (lambda: np.vstack([[True], find_below()])) if find_below else None
    return replace(batch, frame=names.to_frame("name"), find_text_cells=find_text_cells)


def _column_of_names(headings: list[str]) -> str:
    """The only column, or `name`, or the only one that is headed as first names or whole names are."""
    from nearkin.tables.contact_patterns import FIRST_NAME_HEADING, WHOLE_NAME_HEADING
    from nearkin.tables.headings import plain_words
    from nearkin.tables.spelling import name_key

    if len(headings) == 1:
        return headings[0]
    if "name" in map(name_key, headings):
        return "name"
    found = [
        heading
        for heading, words in zip(headings, map(plain_words, headings), strict=True)
        if (FIRST_NAME_HEADING.search(words) or WHOLE_NAME_HEADING.search(words)) and not NO_FIRST_NAMES.search(words)
    ]
    if len(found) != 1:
        raise InputError(f"Say which column holds the names with --column: {_some(found or headings)}.")
    print_note(f"The names are read from column {found[0]!r}. Choose another with --column.")
    return found[0]


def _beside_scores(batch: "RawBatch", results: "list[pl.Series]") -> "list[pl.Series]":
    """A scored list keeps all its headings, since `train` and `backtest` go by them. So the results give way."""
    from nearkin.tables.result_columns import NAME_PREFIX, result_columns
    from nearkin.tables.spelling import name_key

    taken = set(map(name_key, batch.frame.columns)) if result_columns(batch.frame) else set()
    if renamed := [NAME_PREFIX + series.name for series in results if series.name in taken]:
        print_note(f"The list's columns keep their headings, so these are new: {', '.join(renamed)}.")
    return [series.alias(NAME_PREFIX + series.name) if series.name in taken else series for series in results]


def answer_file(file: Path, column: str | None, sheet: str | None, options: NameOptions) -> None:
    """For a column of a table."""
    import polars as pl

    from nearkin.tables.io.files import read_raw
    from nearkin.tables.io.output import with_results, writer_for
    from nearkin.tables.raw import ReadOptions
    from nearkin.tables.spelling import find_column

    write = writer_for(options.output)
    batch = read_raw(file, ReadOptions(options.encoding, sheet=sheet))
    if not column and batch.frame.width == 1 and (batch.separator or batch.from_workbook):
        batch = _with_first_name(batch)
    headings = batch.frame.columns

    def cells(heading: str) -> list[str]:
        return batch.column(find_column(heading, headings)).cast(pl.String).fill_null("").to_list()

    names = cells(column or _column_of_names(headings))
    verdicts, positions = _verdicts(names, cells(options.country_column) if options.country_column else None, options)
    if options.json:
        print_json(as_answers(names, verdicts, positions))
    else:
        write([with_results(batch, _beside_scores(batch, _as_columns(verdicts, positions)))], batch)
