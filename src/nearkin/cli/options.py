"""Options that several commands share.

The choices of an option are spelled out here, because the modules that define them import NumPy, which would slow
`--help`. The type checker sees to it that they agree.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

from typer import Argument, Option

from nearkin.runtime.errors import InputError

if TYPE_CHECKING:
    from nearkin.tables.raw import ColumnKind

File = Annotated[
    Path, Argument(metavar="FILE", help="CSV or TSV (also gzipped), Parquet (a file or a folder) or xlsx.")
]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file written by `nearkin train`.")]
Json = Annotated[bool, Option("--json", help="Print everything as JSON.")]
Report = Annotated[Path | None, Option("--report", metavar="FILE.html", help="Write the full report here.")]
Output = Annotated[
    Path | None,
    Option(
        "-o",
        "--output",
        metavar="OUT",
        help="A .csv, .tsv, .parquet or .xlsx file. By default, CSV on standard output.",
    ),
]

# What to learn
Target = Annotated[str, Option("--target", metavar="COL", help="The column to predict.")]
Drop = Annotated[list[str] | None, Option("--drop", metavar="COL", help="Leave a column out. Repeatable.")]
Keep = Annotated[
    list[str] | None,
    Option("--keep", metavar="COL", help="Learn from a column although it looks like a leak. Repeatable."),
]
BlankTarget = Annotated[
    Literal["zero", "skip"] | None,
    Option("--blank-target", metavar="zero|skip", help="A blank target means 0 or no, or its row is left out."),
]
Task = Annotated[
    Literal["classification", "regression"] | None,
    Option(
        "--task",
        metavar="classification|regression",
        help="By default, a numeric target with over 10 values, or of amounts, is regression.",
    ),
]
Positive = Annotated[
    str | None,
    Option(
        "--positive", metavar="VALUE", help="The class of interest. By default the one that says yes, else the rarer."
    ),
]
Group = Annotated[
    str | None,
    Option("--group", metavar="COL", help="Rows with one value of this column stay on one side of every split."),
]
Weight = Annotated[str | None, Option("--weight", metavar="COL", help="The column that says how much each row counts.")]
BaseRate = Annotated[
    float | None,
    Option(
        "--base-rate", metavar="R", help="The true response rate, such as 0.05, if FILE holds more or fewer responders."
    ),
]
Treatment = Annotated[
    str | None,
    Option(
        "--treatment",
        metavar="COL",
        help="The column that says who was contacted. Model the change that contact makes.",
    ),
]
Control = Annotated[
    str | None, Option("--control", metavar="VALUE", help="The value of --treatment for those who were not contacted.")
]
Schemes = Annotated[
    list[str] | None,
    Option("--cv", metavar="kfold|subsample|loo|5x2|time", help="Repeatable. By default the first two."),
]
Seed = Annotated[int, Option("--seed", metavar="N", help="The same seed gives the same result.")]

AsOf = Annotated[
    str | None,
    Option("--as-of", metavar="DATE", help="The day on which FILE was exported. By default inferred from its dates."),
]

# The table model
Scaling = Annotated[
    Literal["rank", "standard", "minmax", "robust"],
    Option("--scaling", metavar="rank|standard|minmax|robust", help="How numbers are scaled."),
]
Learn = Annotated[bool, Option("--learn/--no-learn", help="Learn a weight for each column.")]
ScoreCoordinate = Annotated[
    bool, Option("--score-coordinate/--no-score-coordinate", help="Adjust each neighbour's outcome by a model's score.")
]
Pca = Annotated[int | None, Option("--pca", metavar="N", help="Search in N principal components.")]
MaxRows = Annotated[
    int | None, Option("--max-rows", metavar="N", help="Condense the training rows to N weighted ones.")
]

# Reading a file
Types = Annotated[
    list[str] | None,
    Option("--type", metavar="COL=TYPE", help="Read a column as number, category, date, text or ignored. Repeatable."),
]
Encoding = Annotated[str, Option("--encoding", metavar="NAME", help="Of a text file, such as cp1252 or utf-16.")]
Decimal = Annotated[
    Literal[".", ","] | None,
    Option("--decimal", metavar=".|,", help="The decimal mark, where the file leaves it unclear."),
]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None, Option("--date-order", metavar="dmy|mdy", help="For dates such as 01/02/2024.")
]
Sheet = Annotated[
    str | None, Option("--sheet", metavar="NAME", help="Of a workbook. By default the longest visible one.")
]

# A campaign
Cost = Annotated[float | None, Option("--cost", metavar="X", help="What one contact costs.")]
Gain = Annotated[float | None, Option("--gain", metavar="Y", help="What one response brings.")]

Scheduler = Annotated[str | None, Option("--scheduler", metavar="ADDRESS", help="Spread the work over a Dask cluster.")]


def parse_types(pairs: list[str] | None) -> "dict[str, ColumnKind]":
    """The values of `--type`, as `ReadOptions.types`, which checks each type's name."""
    types = {}
    for pair in pairs or ():
        column, equals, kind = pair.rpartition("=")
        if not equals:
            raise InputError(f"--type takes COL=TYPE, as in --type zip=category, not {pair!r}.")
        types[column] = cast("ColumnKind", kind.strip().lower())
    return types
