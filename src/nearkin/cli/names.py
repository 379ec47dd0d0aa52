"""`nearkin names`. polars is imported only to read or write a table, so that looking a name up is instant."""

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


def answer_file(file: Path, column: str | None, sheet: str | None, options: NameOptions) -> None:
    """For a column of a table, which by default is its only one or else `name`."""
    import polars as pl

    from nearkin.tables.io.files import read_raw
    from nearkin.tables.io.output import with_results, writer_for
    from nearkin.tables.raw import ReadOptions
    from nearkin.tables.spelling import find_column, name_key

    write = writer_for(options.output)
    batch = read_raw(file, ReadOptions(options.encoding, sheet=sheet))
    if not column and batch.frame.width == 1 and (batch.separator or batch.from_workbook):
        batch = _with_first_name(batch)
    headings = batch.frame.columns
    if not column and len(headings) > 1 and "name" not in map(name_key, headings):
        raise InputError(f"There is no column 'name'. Say which holds the names with --column: {_some(headings)}.")

    def cells(heading: str) -> list[str]:
        return batch.column(find_column(heading, headings)).cast(pl.String).fill_null("").to_list()

    names = cells(column or (headings[0] if len(headings) == 1 else "name"))
    verdicts, positions = _verdicts(names, cells(options.country_column) if options.country_column else None, options)
    if options.json:
        print_json(as_answers(names, verdicts, positions))
    else:
        write([with_results(batch, _as_columns(verdicts, positions))], batch)
