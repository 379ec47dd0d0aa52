"""`nearkin forget`: removing customers from a model file."""

import os
import stat
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from nearkin.cli import options
from nearkin.cli.console import print_note, print_result
from nearkin.runtime.errors import InputError

if TYPE_CHECKING:
    from nearkin.storage.table_models import SavedTableModel
    from nearkin.tables.raw import ReadOptions
    from nearkin.tables.table import Column


def forget(
    model: options.Model,
    ids: Annotated[list[str] | None, Option("--id", metavar="VALUE", help="A customer's ID. Repeatable.")] = None,
    file: Annotated[
        Path | None, Option("--file", metavar="FILE", help="A list of IDs, or a table with the model's ID column.")
    ] = None,
    column: Annotated[str | None, Option(metavar="COL", help="The IDs' column in --file, if named otherwise.")] = None,
    encoding: options.Encoding = "utf-8",
    sheet: options.Sheet = None,
) -> None:
    """Remove customers from a model file.

    If none of the IDs is found, the exit status is 1, unless the model is condensed.
    """
    if not ids and file is None:
        raise InputError("Say whom to forget, with --id VALUE or --file FILE.")
    import polars as pl

    from nearkin.storage.table_models import SavedTableModel
    from nearkin.tables.raw import ReadOptions
    from nearkin.tabular import forget as forgetting

    before = model.stat()
    saved = SavedTableModel.read(model)
    held = forgetting.id_column(saved.model)
    from_file = [] if file is None else _read_ids(file, column, held, ReadOptions(encoding, sheet=sheet))
    wanted = pl.Series([*(ids or []), *from_file], dtype=pl.String)
    remaining, result = forgetting.forget(saved.model, wanted, n_jobs=None)
    if result.n_customers:
        _replace(model, saved._replace(model=remaining), before)
    print_result(result)
    if result.n_customers:
        print_note(f"Rewrote {model}. Its copies, backups and hard links still hold them, as may lists made with it.")
    elif not result.is_condensed:
        raise Exit(1)


def _read_ids(file: Path, name: str | None, held: "Column", read_options: "ReadOptions") -> list[str | None]:
    """The cells of the column with this name, or with that of the `held` IDs, or of the file's only column."""
    import polars as pl

    from nearkin.tables.ids import as_text, find_ids
    from nearkin.tables.io.files import read_raw
    from nearkin.tables.raw import NoRowsError, RawBatch
    from nearkin.tables.spelling import default_name, find_column
    from nearkin.tabular.forget import held_ids

    try:
        batch = read_raw(file, read_options)
    except NoRowsError as error:  # its one line may be an ID
        if not error.names:
            raise InputError(f"{file} is empty, so it names nobody to forget.") from None
        batch = RawBatch(pl.DataFrame(schema=dict.fromkeys(error.names, pl.String)))
    names = batch.frame.columns
    if name is None and len(names) == 1:
        heading = names[0]
    else:
        try:
            heading = find_column(name or held.type.name, names, "ID column")
        except InputError as error:
            raise InputError(f"{file}: {error} Name the one that holds the IDs with --column.") from None
    # A file may have no header, and then its first ID was taken for one.
    looks_like_id = len(names) == 1 and heading[-1].isdigit() and heading != default_name(0)
    is_id = looks_like_id or bool(find_ids(pl.Series([heading]), held_ids(held)).n_ids)
    cells = as_text(batch.column(heading)).to_list()
    if is_id:
        cells.insert(0, heading)
    return [cell for cell in cells if cell != held.type.name]


def _replace(path: Path, saved: "SavedTableModel", before: os.stat_result) -> None:
    """Save over the file as it was `before`, for the same readers. Until those are restored, the new one is private."""
    if not os.path.samestat(before, path.stat()):
        raise InputError(f"{path} was replaced in the meantime, so nothing was removed. Run the command again.")
    saved.write(path)
    after = path.stat()
    try:
        if (after.st_uid, after.st_gid) != (before.st_uid, before.st_gid):
            os.chown(path, before.st_uid, before.st_gid)
        path.chmod(stat.S_IMODE(before.st_mode))
    except PermissionError:
        print_note(f"{path} could not be given its old owner and permissions, so only you can read it.")
