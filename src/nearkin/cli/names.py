"""`nearkin names`. polars is imported only to read or write a table, so that looking a name up is instant."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from nearkin.cli.console import print_json, print_result
from nearkin.names.gender import Answer, counts_for

if TYPE_CHECKING:
    import polars as pl


class NameOptions(NamedTuple):
    output: Path | None
    json: bool
    min_probability: float
    table: Path | None
    encoding: str


def _answers(names: list[str], options: NameOptions) -> list[Answer]:
    return counts_for(options.table, options.encoding).answers(names, options.min_probability)


def _as_line(answer: Answer) -> str:
    verdict = f"{answer['name']}: {answer['gender'] or 'unknown'}"
    if answer["source"] is None:
        return verdict
    basis = f"{answer['count']:,} records" if answer["count"] else f"similar names: {', '.join(answer['neighbours'])}"
    return f"{verdict} (probability {answer['probability']:.2f}, from {basis})"


def _as_columns(answers: list[Answer]) -> "list[pl.Series]":
    import polars as pl

    return [
        pl.Series("gender", [answer["gender"] or "unknown" for answer in answers], pl.String),
        pl.Series("probability", [answer["probability"] for answer in answers], pl.Float64),
        pl.Series("count", [answer["count"] for answer in answers], pl.Int64),
        pl.Series("source", [answer["source"] for answer in answers], pl.String),
        pl.Series("neighbours", [" ".join(answer.get("neighbours", ())) for answer in answers], pl.String),
    ]


def answer_names(names: list[str], options: NameOptions) -> None:
    """For names on the command line."""
    answers = _answers(names, options)
    if options.output:
        import polars as pl

        from nearkin.tables.io.output import writer_for

        write = writer_for(options.output)
        write([pl.DataFrame([pl.Series("name", names), *_as_columns(answers)])])
    elif options.json:
        print_json(answers)
    else:
        print_result("\n".join(map(_as_line, answers)))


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
    column = column or (headings[0] if len(headings) == 1 else "name")
    names = batch.column(find_column(column, headings)).cast(pl.String).fill_null("")
    distinct = names.unique()
    answers = _answers(distinct.to_list(), options)
    answer_of_row = names.cast(pl.Enum(distinct)).to_physical()
    if options.json:
        print_json([answers[position] for position in answer_of_row])
    else:
        write([with_results(batch, [series.gather(answer_of_row) for series in _as_columns(answers)])], batch)
