"""`nearkin names`."""

from pathlib import Path
from typing import Any

from nearkin.cli.console import say, say_json
from nearkin.names.gender import Answer, counts_for


def _line(answer: Answer) -> str:
    verdict = f"{answer['name']}: {answer['gender'] or 'unknown'}"
    if answer["source"] is None:
        return verdict
    basis = f"{answer['count']:,} records" if answer["count"] else f"similar names: {', '.join(answer['neighbours'])}"
    return f"{verdict} (probability {answer['probability']:.2f}, from {basis})"


def _columns(answers: list[Answer]) -> list[Any]:
    import polars as pl

    return [
        pl.Series("gender", [answer["gender"] or "unknown" for answer in answers], pl.String),
        pl.Series("probability", [answer["probability"] for answer in answers], pl.Float64),
        pl.Series("count", [answer["count"] for answer in answers], pl.Int64),
        pl.Series("source", [answer["source"] for answer in answers], pl.String),
        pl.Series("neighbours", [" ".join(answer.get("neighbours", ())) for answer in answers], pl.String),
    ]


def answer_names(
    names: list[str], output: Path | None, json: bool, min_probability: float, table: Path | None, encoding: str
) -> None:
    answers = counts_for(table, encoding).answers(names, min_probability)
    if output:
        import polars as pl

        from nearkin.tables.io.output import writer_for

        writer_for(output)([pl.DataFrame([pl.Series("name", names), *_columns(answers)])])
    else:
        say_json(answers) if json else say("\n".join(map(_line, answers)))


def answer_file(
    file: Path,
    column: str | None,
    output: Path | None,
    json: bool,
    min_probability: float,
    table: Path | None,
    encoding: str,
    sheet: str | None,
) -> None:
    import polars as pl

    from nearkin.tables.io.files import read_raw
    from nearkin.tables.io.output import with_results, writer_for
    from nearkin.tables.raw import ReadOptions
    from nearkin.tables.spelling import find_column

    write, cells = writer_for(output), read_raw(file, ReadOptions(encoding, sheet=sheet))
    headings = cells.frame.columns
    names = (
        cells.frame[find_column(column or (headings[0] if len(headings) == 1 else "name"), headings)]
        .cast(pl.String)
        .fill_null("")
    )
    distinct = names.unique()
    answers = counts_for(table, encoding).answers(distinct.to_list(), min_probability)
    numbers = names.cast(pl.Enum(distinct)).to_physical()
    if json:
        say_json([answers[number] for number in numbers])
    else:
        write([with_results(cells, [series.gather(numbers) for series in _columns(answers)])])
