"""The options that cut and clean a ranked list, for every command that makes one."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nearkin.cli.console import print_note, print_result, showing_progress
from nearkin.runtime.errors import InputError

if TYPE_CHECKING:
    from nearkin.campaign.list_builder import ListOptions
    from nearkin.campaign.scoring import Scoring
    from nearkin.tables.io.output import Writer

Top = Annotated[int | None, Option("--top", metavar="N", help="Keep the N best, ranked.")]
Budget = Annotated[
    float | None, Option("--budget", metavar="B", help="Keep as many as B pays for, ranked. Needs --cost.")
]
Exclude = Annotated[
    list[Path] | None,
    Option("--exclude", metavar="FILE", help="Leave out the customers in this file, by ID or e-mail. Repeatable."),
]
Skip = Annotated[
    list[str] | None, Option("--skip", metavar="COL=VALUE", help="Leave out the customers with this value. Repeatable.")
]
Holdout = Annotated[
    float | None, Option("--holdout", metavar="SHARE", help="Flag a random share, such as 0.1, as a control group.")
]
Columns = Annotated[
    list[str] | None, Option("--columns", metavar="A,B,...", help="The input columns to write. By default all.")
]
Rename = Annotated[list[str] | None, Option("--rename", metavar="OLD=NEW", help="Mend a changed heading. Repeatable.")]
BlankBadCells = Annotated[bool, Option("--blank-bad-cells", help="Score cells that cannot be read as blanks.")]
Keep = Annotated[
    list[str] | None,
    Option("--keep", metavar="COL", help="Accept this column as it is, though it was queried. Repeatable."),
]
Reasons = Annotated[bool, Option("--reasons", help="Add each row's main reasons.")]


def parse_list_options(
    top: int | None,
    cost: float | None,
    gain: float | None,
    budget: float | None,
    exclude: list[Path] | None,
    skip: list[str] | None,
    holdout: float | None,
    columns: list[str] | None,
) -> "ListOptions":
    from nearkin.campaign.cutoff import Cutoff
    from nearkin.campaign.list_builder import ListOptions

    names = [name for row in csv.reader(columns or (), skipinitialspace=True) for name in row if name.strip()]
    if columns and not names:
        raise InputError("--columns takes headings, as in --columns id,name,address.")
    return ListOptions(Cutoff(top, cost, gain, budget), exclude or (), parse_skip(skip), holdout, names or None)


def parse_skip(pairs: list[str] | None) -> dict[str, list[str]]:
    skipped: dict[str, list[str]] = {}
    for column, value in _pairs(pairs, "--skip takes COL=VALUE, as in --skip opted_out=yes"):
        skipped.setdefault(column, []).append(value)
    return skipped


def parse_rename(pairs: list[str] | None) -> dict[str, str]:
    return dict(_pairs(pairs, "--rename takes OLD=NEW, as in --rename 'Annual income=income'"))


def _pairs(pairs: list[str] | None, usage: str) -> list[tuple[str, str]]:
    for pair in pairs or ():
        if "=" not in pair:
            raise InputError(f"{usage}, not {pair!r}.")
    return [(key, value) for key, _, value in (pair.partition("=") for pair in pairs or ())]


def write_list(scoring: "Scoring", options: "ListOptions", ranks: bool, write: "Writer", output: Path | None) -> None:
    """Write the ranked list and say what to expect of it or, unless it `ranks`, write every row with its score."""
    from nearkin.campaign.list_builder import ListBuilder

    builder = ListBuilder(scoring, options)
    with showing_progress():
        contacts = builder.ranked() if ranks else None
        write(builder.every_row() if contacts is None else [contacts.rows], builder.written)
    if output:
        print_note(f"Wrote {output}.")
    if contacts is not None:
        show = print_result if output else print_note  # standard output may hold the list itself
        show(f"{contacts.counts}\n{contacts.expectation}")
