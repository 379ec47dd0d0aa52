"""Reading a user's own list of names, such as a national register."""

import numpy as np
import polars as pl

from nearkin.names.alphabets import plain
from nearkin.runtime.errors import InputError
from nearkin.runtime.types import FilePath, FloatArray
from nearkin.tables.io.files import read_raw
from nearkin.tables.parse import ColumnParser
from nearkin.tables.raw import RawBatch, ReadOptions, TableLike
from nearkin.tables.spelling import name_key
from nearkin.tables.table import ColumnType

HEADINGS = {  # for each role, in order of preference
    "name": ("name", "first_name", "firstname", "given_name"),
    "gender": ("gender", "sex"),
    "count": ("count", "n", "number", "frequency"),
    "female": ("female", "f", "women"),
    "male": ("male", "m", "men"),
}
FEMALE, MALE, NEITHER = 0, 1, -1
SPELLINGS = dict.fromkeys(["f", "female", "w", "woman", "girl"], FEMALE) | dict.fromkeys(
    ["m", "male", "man", "boy"], MALE
)


def read_counts(table: FilePath | TableLike, encoding: str) -> dict[str, tuple[int, int]]:
    """The numbers of women and men with each name, by its `plain` spelling."""
    batch = read_raw(table, ReadOptions(encoding))
    columns = _columns_by_role(batch.frame.columns)
    if "gender" in columns:
        counts = np.eye(2)[_read_genders(batch, columns["gender"])]
        if "count" in columns:
            counts *= _read_whole_numbers(batch, columns["count"])[:, None]
    else:
        counts = np.column_stack([_read_whole_numbers(batch, columns[role]) for role in ("female", "male")])

    names = batch.column(columns["name"]).cast(pl.String).fill_null("")
    totals: dict[str, tuple[int, int]] = {}
    for name, (women, men) in zip(map(plain, names), counts.tolist(), strict=True):
        if name and women + men:
            women_before, men_before = totals.get(name, (0, 0))
            totals[name] = women_before + int(women), men_before + int(men)
    if not totals:
        raise InputError("The list holds no names with a count above 0.")
    return totals


def _columns_by_role(names: list[str]) -> dict[str, str]:
    by_key = {name_key(name): name for name in names}
    columns = {}
    for role, headings in HEADINGS.items():
        if present := [heading for heading in headings if heading in by_key]:
            columns[role] = by_key[present[0]]
    if "name" not in columns or not ("gender" in columns or {"female", "male"} <= set(columns)):
        raise InputError(
            "A list of names needs the columns name, gender and optionally count; or name, female and male."
        )
    return columns


def _read_genders(batch: RawBatch, column: str) -> np.ndarray:
    words = batch.column(column).cast(pl.String).str.strip_chars().str.to_lowercase()
    genders = words.replace_strict(SPELLINGS, default=NEITHER).fill_null(NEITHER).to_numpy()
    if (unknown := genders == NEITHER).any():
        raise batch.cell_error(column, int(unknown.argmax()), "is neither female (f) nor male (m). Remove the row.")
    return genders


def _read_whole_numbers(batch: RawBatch, column: str) -> FloatArray:
    # Counts are whole, so either mark in 1,234 or 1.234 groups thousands.
    cells = batch.column(column)
    dotted = cells.dtype == pl.String and cells.str.contains(r"\.\d{3}\b").any()
    parser = ColumnParser(batch, ReadOptions(decimal="," if dotted else "."))
    values = np.nan_to_num(parser.read(ColumnType(column, "number")).values)
    if (wrong := (values < 0) | (values % 1 > 0)).any():
        raise batch.cell_error(column, int(wrong.argmax()), "is not a count of people. Use whole numbers of 0 or more.")
    return values
