"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nearkin.runtime.errors import InputError

File = Annotated[
    Path, Argument(metavar="FILE", help="CSV or TSV (also gzipped), Parquet (a file or a folder) or xlsx.")
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file written by `nearkin train`.")]
Json = Annotated[bool, Option("--json", help="Print everything as JSON.")]

Target = Annotated[str, Option("--target", metavar="COL", help="The column to predict.")]
Drop = Annotated[list[str] | None, Option("--drop", metavar="COL", help="Leave a column out. Repeatable.")]
Task = Annotated[
    str | None,
    Option(
        "--task",
        metavar="classification|regression",
        help="By default, a numeric target with over 10 values is regression.",
    ),
]
Positive = Annotated[
    str | None,
    Option("--positive", metavar="VALUE", help="The class of interest. By default yes, true or 1, else the rarer."),
]
Group = Annotated[
    str | None,
    Option("--group", metavar="COL", help="Rows with one value of this column stay on one side of every split."),
]
Seed = Annotated[int, Option("--seed", metavar="N", help="The same seed gives the same result.")]

Scaling = Annotated[str, Option("--scaling", metavar="rank|standard|minmax|robust", help="How numbers are scaled.")]
Learn = Annotated[bool, Option("--learn/--no-learn", help="Learn a weight for each column.")]
ScoreCoordinate = Annotated[
    bool, Option("--score-coordinate/--no-score-coordinate", help="Add a model's score as a coordinate.")
]
Pca = Annotated[int | None, Option("--pca", metavar="N", help="Search in N principal components.")]
MaxRows = Annotated[
    int | None, Option("--max-rows", metavar="N", help="Condense the training rows to N weighted ones.")
]

Types = Annotated[
    list[str] | None,
    Option("--type", metavar="COL=TYPE", help="Read a column as number, category, date, text or ignored. Repeatable."),
]
Encoding = Annotated[str, Option("--encoding", metavar="NAME", help="Of a text file, such as cp1252 or utf-16.")]
Decimal = Annotated[
    str | None, Option("--decimal", metavar=".|,", help="The decimal mark, where the file leaves it unclear.")
]
DateOrder = Annotated[str | None, Option("--date-order", metavar="dmy|mdy", help="For dates such as 01/02/2024.")]
Sheet = Annotated[str | None, Option("--sheet", metavar="NAME", help="Of a workbook. By default the longest.")]

Cost = Annotated[float | None, Option("--cost", metavar="X", help="What one contact costs.")]
Gain = Annotated[float | None, Option("--gain", metavar="Y", help="What one response brings.")]
Scheduler = Annotated[str | None, Option("--scheduler", metavar="ADDRESS", help="Spread the work over a Dask cluster.")]
Output = Annotated[
    Path | None,
    Option(
        "-o",
        "--output",
        metavar="OUT",
        help="A .csv, .tsv, .parquet or .xlsx file. By default, CSV on standard output.",
    ),
]


def parse_types(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or ():
        if "=" not in pair:
            raise InputError(f"--type takes COL=TYPE, as in --type zip=category, not {pair!r}.")
    return {name: kind.strip().lower() for name, _, kind in (pair.rpartition("=") for pair in pairs or ())}
