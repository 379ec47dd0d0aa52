"""Writing CSV and TSV, so that no cell can command a spreadsheet or a terminal."""

import codecs
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import polars as pl

from nearkin.runtime.progress import note
from nearkin.runtime.text import printable
from nearkin.tables.spelling import safe_frame

SIGN = "[-+=@＝＋－＠]"
# Text that a spreadsheet may run: a sign with more after it, or a leading tab, return or =.
FORMULA = rf"^(?:\s*{SIGN}\s*\S|[\t\r]|=)"
# Text such as -1,200.50, +$3 or -12 %, which starts like a formula but is only a number.
SIGNED_NUMBER = r"^\s*[-+]\s?\p{Sc}?[\d.,' \u00a0\u202f]*\d\.?(?:[eE][-+]?\d+)?\s?(?:%|\p{Sc})?\s*$"
# A line of a note such as "- called twice", which has nothing to run.
LIST_ITEM = r"^\s*[-+] +\pL[\pL\d .,'?]*$"

# For each separator, where else a spreadsheet may start a cell. One that expects semicolons sees our quotation marks
# in the middle of its fields, and ignores them. So quoting protects neither these characters nor line ends.
CELL_BREAKS = {",": r";\t\r\n", "\t": r",;\r\n"}


def write_delimited(frames: Iterable[pl.DataFrame], file: BinaryIO, separator: str, with_mark: bool) -> None:
    """Write UTF-8, after a byte-order mark if `with_mark`. A note counts the cells that had to be changed."""
    is_terminal = file.isatty()
    n_escaped = 0
    if with_mark:
        file.write(codecs.BOM_UTF8)
    for frame in _header_then_rows(frames):
        escaped, n_cells = _escape_formulas(frame, CELL_BREAKS[separator])
        n_escaped += n_cells
        unquoted_blanks = escaped.with_columns(pl.col(pl.String).replace("", None))
        text = unquoted_blanks.write_csv(include_header=False, separator=separator)
        file.write((printable(text) if is_terminal else text).encode())
    if n_escaped:
        file.flush()  # so that on a terminal the note follows the rows
        cells = "1 cell" if n_escaped == 1 else f"{n_escaped:,} cells"
        note(
            f"An apostrophe was put in {cells} that a spreadsheet could run as a formula. "
            "A .xlsx or .parquet file keeps such cells as they are."
        )


def _header_then_rows(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The header comes as a row, since a name may be a formula too."""
    for index, frame in enumerate(frames):
        if index == 0:
            yield pl.DataFrame([frame.columns], orient="row")
        yield safe_frame(frame)


def _escape_formulas(frame: pl.DataFrame, breaks: str) -> tuple[pl.DataFrame, int]:
    """The frame with an apostrophe before all that a spreadsheet would run, and the number of cells changed."""
    has_signs = frame.select(pl.col(pl.String).str.contains(rf'^[\t\r]|(?:^|[{breaks}])[\s"]*{SIGN}').any())
    suspects = [frame[flag.name] for flag in has_signs if flag.item()]  # most columns are spared the work
    escaped = [_escape_column(cells, breaks) for cells in suspects]
    n_changed = sum(int((after != before).sum()) for before, after in zip(suspects, escaped, strict=True))
    return frame.with_columns(escaped), n_changed


def _escape_column(cells: pl.Series, breaks: str) -> pl.Series:
    r"""Escape the start of each cell, and each piece that follows one of the `breaks`.

    >>> _escape_column(pl.Series(["=1+1", "x;=1+1;", "1;-2", "Notes:\n- called twice"]), r";\n").to_list()
    ["'=1+1", "x;'=1+1;", '1;-2', 'Notes:\n- called twice']
    """
    text = pl.when(_is_formula(pl.first())).then("'" + pl.first()).otherwise(pl.first())
    if cells.str.contains(f"[{breaks}]").any():
        piece = pl.element()
        is_formula = _is_formula(piece) & ~piece.str.contains(f"^[{breaks}]|{LIST_ITEM}")
        pieces = text.str.extract_all(rf'[{breaks}][ "]*|[^{breaks}]+')
        text = pieces.list.eval(pl.when(is_formula).then("'" + piece).otherwise(piece)).list.join("")
    return cells.to_frame().select(text).to_series().alias(cells.name)


def _is_formula(text: pl.Expr) -> pl.Expr:
    return text.str.contains(FORMULA) & ~text.str.contains(SIGNED_NUMBER)
