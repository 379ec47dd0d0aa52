"""`nearkin names`. polars is imported only to read or write a table, so that looking a name up is instant."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nearkin.cli.console import print_json, print_note, print_result
from nearkin.names.countries import OTHER_NAMES, code_with_figures
from nearkin.names.gender import Verdict, as_answers, verdicts_on

if TYPE_CHECKING:
    import polars as pl

MAX_COUNTRIES_SHOWN = 8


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
    asked = {cell.strip() for cell in set(countries or [options.country or ""])}
    if lacking := sorted(cell for cell in asked if cell and not code_with_figures(cell)):
        shown = ", ".join(lacking[:MAX_COUNTRIES_SHOWN]) + (" and others" if lacking[MAX_COUNTRIES_SHOWN:] else "")
        print_note(
            f"There are no figures for {shown}, so the world list answers. There are for {', '.join(OTHER_NAMES)}."
        )
    return verdicts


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


def answer_file(file: Path, column: str | None, sheet: str | None, options: NameOptions) -> None:
    """For a column of a table, which by default is its only one or else `name`."""
    import polars as pl

    from nearkin.tables.io.files import read_raw
    from nearkin.tables.io.output import with_results, writer_for
    from nearkin.tables.raw import ReadOptions
    from nearkin.tables.spelling import find_column

    write = writer_for(options.output)
    batch = read_raw(file, ReadOptions(options.encoding, sheet=sheet))
    headings = batch.frame.columns

    def cells(heading: str) -> list[str]:
        return batch.column(find_column(heading, headings)).cast(pl.String).fill_null("").to_list()

    names = cells(column or (headings[0] if len(headings) == 1 else "name"))
    verdicts, positions = _verdicts(names, cells(options.country_column) if options.country_column else None, options)
    if options.json:
        print_json(as_answers(names, verdicts, positions))
    else:
        write([with_results(batch, _as_columns(verdicts, positions))], batch)
