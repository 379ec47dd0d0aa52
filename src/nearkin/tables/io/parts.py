"""Finding the files that are the parts of a Parquet folder, and the columns that their subfolders' names hold."""

import re
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import note

PARQUET_SUFFIXES = (".parquet", ".pq")
PARQUET_MAGIC = b"PAR1"  # begins every file; Hive and Athena give theirs no suffix
LEFTOVER_SUFFIXES = (".bak", ".old", ".tmp", ".part", ".inprogress")
BLANK_PARTITION = "__HIVE_DEFAULT_PARTITION__"

# These keep deleted and outdated rows in their files, and only their own records say which.
TABLE_FORMATS = {"Delta Lake": "_delta_log", "Iceberg": "metadata/*.metadata.json*", "Hudi": ".hoodie"}


def find_parts(path: Path) -> list[Path]:
    """The Parquet files at or under `path`, in the order of their rows."""
    import pyarrow.dataset  # slow to import

    files = [path]
    if path.is_dir():  # Arrow skips names that begin with . or _, and opens no file if it is given a schema
        dataset = pyarrow.dataset.dataset(path.resolve(), schema=pyarrow.schema([]))
        files = [path / Path(file).relative_to(path.resolve()) for file in dataset.files]
        _refuse_table_formats(path, files)
    parts = list(filter(_is_part, files))
    if not parts:
        raise InputError(f"{path} is neither a Parquet file nor a folder of them.")
    if others := set(files) - set(parts):
        note(f"Left out the files in {path} that are not Parquet, such as {min(others).name}.")
    return sorted(parts, key=_natural_sort_key)


def _is_part(file: Path) -> bool:
    suffix = file.suffix.lower()
    if suffix in PARQUET_SUFFIXES:
        return True
    if suffix in LEFTOVER_SUFFIXES or not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(len(PARQUET_MAGIC)) == PARQUET_MAGIC


def _natural_sort_key(file: Path) -> str:
    """Pad numbers with zeros, so that part.2 comes before part.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file))


def _refuse_table_formats(path: Path, files: list[Path]) -> None:
    """Refuse a folder that is such a table, holds one, or is a partition or the data folder of one."""
    folders = {path / folder for file in files for folder in file.relative_to(path).parents} | {path}
    outer = path.resolve()
    while "=" in outer.name or outer.name == "data":
        outer = outer.parent
        folders.add(outer)
    for folder in sorted(folders):
        for name, records in TABLE_FORMATS.items():
            if any(folder.glob(records)):
                raise InputError(
                    f"{folder} is a table in {name} format, whose files may hold deleted or outdated rows. "
                    "Export its current rows to Parquet, and give that."
                )


def partition_cells(path: Path, parts: list[Path]) -> list[dict[str, pl.Series]]:
    """For each part, the one cell of each column that its folders hold. Numbers are so only if none would change.

    >>> cells = partition_cells(Path("t"), [Path("t/year=2024/zip=01234/0.parquet")])[0]
    >>> cells["year"].item(), cells["zip"].item()
    (2024, '01234')
    """
    rows = []
    for part in parts:
        pairs = (folder.split("=", 1) for folder in part.relative_to(path).parent.parts if "=" in folder)
        rows.append({unquote(name): None if value == BLANK_PARTITION else unquote(value) for name, value in pairs})
    columns = {}
    for name in {name for row in rows for name in row}:
        text = pl.Series([row.get(name) for row in rows], dtype=pl.String)
        integers = text.cast(pl.Int64, strict=False)
        columns[name] = integers if integers.cast(pl.String).equals(text) else text
    return [{name: columns[name][index : index + 1] for name in row} for index, row in enumerate(rows)]
