"""Reading a user's own list of names, such as a national register."""

from typing import Any

import numpy as np
import polars as pl

from nearkin.names.parsing import fold
from nearkin.runtime.errors import InputError
from nearkin.tables.io.files import read_raw
from nearkin.tables.parse import ColumnParser
from nearkin.tables.raw import ReadOptions
from nearkin.tables.spelling import name_key
from nearkin.tables.table import ColumnType

HEADINGS = {
    "name": ("name", "first_name", "firstname", "given_name"),
    "gender": ("gender", "sex"),
    "count": ("count", "n", "number", "frequency"),
    "female": ("female", "f", "women"),
    "male": ("male", "m", "men"),
}
SPELLINGS = {"f": 0, "female": 0, "w": 0, "woman": 0, "girl": 0, "m": 1, "male": 1, "man": 1, "boy": 1}


def read_counts(table: Any, encoding: str) -> dict[str, tuple[int, int]]:
    cells = read_raw(table, ReadOptions(encoding))
    here = {name_key(name): name for name in cells.frame.columns}
    columns = {
        role: here[heading] for role, headings in HEADINGS.items() for heading in reversed(headings) if heading in here
    }
    if "name" not in columns or not ("gender" in columns or {"female", "male"} <= set(columns)):
        raise InputError(
            "A list of names needs the columns name, gender and optionally count; or name, female and male."
        )

    def numbers(name: str) -> np.ndarray:
        # Counts are whole, so either mark in 1,234 or 1.234 groups thousands.
        dotted = cells.frame[name].dtype == pl.String and cells.frame[name].str.contains(r"\.\d{3}\b").any()
        values = np.nan_to_num(
            ColumnParser(cells, ReadOptions(decimal="," if dotted else ".")).read(ColumnType(name, "number")).values
        )
        if (wrong := (values < 0) | (values % 1 > 0)).any():
            raise cells.refuse(name, int(wrong.argmax()), "is not a count of people. Use whole numbers of 0 or more.")
        return values

    if "gender" in columns:
        genders = (
            cells.frame[columns["gender"]]
            .cast(pl.String)
            .str.strip_chars()
            .str.to_lowercase()
            .replace_strict(SPELLINGS, default=-1)
            .fill_null(-1)
            .to_numpy()
        )
        if genders.min() < 0:
            raise cells.refuse(
                columns["gender"], int(genders.argmin()), "is neither female (f) nor male (m). Remove the row."
            )
        counts = np.eye(2)[genders] * (numbers(columns["count"])[:, None] if "count" in columns else 1)
    else:
        counts = np.column_stack([numbers(columns["female"]), numbers(columns["male"])])
    totals: dict[str, tuple[int, int]] = {}
    for name, (women, men) in zip(
        cells.frame[columns["name"]].cast(pl.String).fill_null(""), counts.tolist(), strict=True
    ):
        if (key := fold(name)) and women + men:
            before = totals.get(key, (0, 0))
            totals[key] = before[0] + int(women), before[1] + int(men)
    if not totals:
        raise InputError("The list holds no names with a count above 0.")
    return totals
