"""Which of the rows and columns under a header are the table's.

Blank rows are left out, and so are a report's footers and repeats of the header and its titles, as where two exports
were joined. But a list of one column cannot tell a blank row from a blank cell, so it keeps every row up to its last
value.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import polars as pl

from nearkin.runtime.errors import InputError
from nearkin.runtime.progress import note
from nearkin.tables.io.footers import Footers
from nearkin.tables.io.header import CONTENT, Header, Row, has_content, heads_numbers
from nearkin.tables.spelling import default_name, name_key

ROW_HAS_CONTENT = pl.any_horizontal(pl.all().str.contains(CONTENT).fill_null(False))  # `has_content`, for a frame
NOT_COMPARED = r'[\s_"\ufeff]'  # between a cell and a column's name


class Body:
    """The rows under a header. A reader finds the *source rows*, those that `is_row`; `frames` makes the table of them.

    >>> rows = [["id", "", ""], ["7", "Bern", ""], ["ID", "", ""], ["8", "Basel", ""]]
    >>> body = Body(Header(rows[0], 1), rows, lambda row: f"line {row + 2}")
    >>> next(body.frames([pl.DataFrame(rows[1:], orient="row")])).to_dict(as_series=False)
    {'id': ['7', '8'], 'column_2': ['Bern', 'Basel']}
    >>> body.locate(1)
    'line 4'
    """

    def __init__(self, header: Header, head: list[Row], locate_source_row: Callable[[int], str]) -> None:
        self._locate_source_row = locate_source_row
        # A nameless column counts if it is filled in the head, which decides for all batches so that they are alike.
        filled = {index for row in head[header.body_start :] for index, cell in enumerate(row) if cell.strip()}
        named = {index: name for index, name in enumerate(header.names) if name}
        self.names = {index: named.get(index) or default_name(index) for index in sorted(filled | set(named))}
        self.is_list = len(self.names) == 1 and not _is_double_spaced(head)
        # In a list of words, which may have no header at all, a cell like the first is a value.
        is_word_list = len(self.names) == 1 and not heads_numbers([header.names, *head[header.body_start :]])
        headings = [] if is_word_list else head[: header.body_start]
        self._headings = {_keys(row) for row in headings if has_content(row)}
        self._heading_cells = _rough_keys(pl.Series(["", *chain.from_iterable(headings)])).to_list()
        self._header = _keys(header.names)
        self._footers = Footers(head[header.body_start :])
        self.left_out: set[int] = set()  # source rows that repeat a heading or are footers
        self._reasons_noted: set[str] = set()

    def is_row(self, row: Row) -> bool:
        return self.is_list or has_content(row)

    def source_rows(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Those rows of a batch of text that `is_row`."""
        if self.is_list or frame.to_series().str.contains(CONTENT).fill_null(False).all():  # usual, and quick to see
            return frame
        return frame.filter(ROW_HAS_CONTENT)

    def is_heading(self, row: Row) -> bool:
        """Whether a row says the same as the header, or as a title above it."""
        return _keys(row) in self._headings

    def frames(self, source_frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """The table's rows with their columns named, from batches of source rows."""
        frames = self._without_headings_or_footers(source_frames)
        return map(self._name_columns, _without_trailing_blanks(frames) if self.is_list else frames)

    def locate(self, row: int) -> str:
        """Where a row of the table is in the file, in words."""
        for left_out in sorted(self.left_out):
            row += left_out <= row
        return self._locate_source_row(row)

    def _name_columns(self, frame: pl.DataFrame) -> pl.DataFrame:
        columns = {}
        for index, series in enumerate(frame):
            if index in self.names:
                columns[self.names[index]] = series
            elif (series.str.strip_chars() != "").any():
                raise InputError(f"Column {index + 1} has no name, but has values further down. Name it or delete it.")
        return pl.DataFrame(columns)

    def _without_headings_or_footers(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        first_row = 0
        for frame in frames:
            repeats = self._find_repeats(frame, first_row) if self._headings else []
            footers = sorted(set(self._footers.find(frame)) - set(repeats)) if len(self.names) > 1 else []
            for rows, reason in (repeats, "repeats the header or a title"), (footers, "is a report's footer"):
                if rows and reason not in self._reasons_noted:
                    self._reasons_noted.add(reason)
                    where = self._locate_source_row(first_row + rows[0])
                    note(f"Left out {where}, which {reason}, and any more such rows.")
            self.left_out.update(first_row + row for row in repeats + footers)
            first_row += len(frame)
            yield _without_rows(frame, repeats + footers) if repeats or footers else frame

    def _find_repeats(self, frame: pl.DataFrame, first_row: int) -> list[int]:
        """The rows that repeat a heading. A header with its columns in another order is refused."""
        rows = {row: _keys(frame.row(row)) for row in self._rows_of_heading_cells(frame)}
        others = {row: keys for row, keys in rows.items() if keys not in self._headings}
        for row, keys in others.items():
            if sorted(keys) == sorted(self._header):
                raise InputError(
                    f"The header comes again at {self._locate_source_row(first_row + row)}, in another order. "
                    "Put the columns of both parts in one order, or save the parts as two files."
                )
        # Some surveys write a column's name in each box that was ticked, so that a full row looks like the header.
        repeats = [row for row in rows if row not in others]
        if repeats and self._names_are_values(_without_rows(frame, repeats)):
            return []
        return repeats

    def _names_are_values(self, frame: pl.DataFrame) -> bool:
        """Whether half of the columns, or more, have their own name for a cell."""
        names = _rough_keys(pl.Series(list(self.names.values())))
        found = [
            (_rough_keys(frame.to_series(index)) == name).any() for index, name in zip(self.names, names, strict=True)
        ]
        return 2 * sum(found) >= len(found)

    def _rows_of_heading_cells(self, frame: pl.DataFrame) -> pl.Series:
        """The rows whose every cell is blank or occurs in a heading. The first column rules out nearly all."""
        rows = pl.int_range(len(frame), eager=True)
        for series in frame:
            rows = rows.filter(_rough_keys(series.gather(rows)).is_in(self._heading_cells))
            if rows.is_empty():
                break
        return rows


def _is_double_spaced(head: list[Row]) -> bool:
    """Whether a blank row follows every row, as where Python's `csv` wrote to a text file on Windows."""
    return len(head) > 3 and all(map(has_content, head[::2])) and not any(map(has_content, head[1::2]))


def _without_rows(frame: pl.DataFrame, rows: list[int]) -> pl.DataFrame:
    return frame.filter(~pl.int_range(pl.len()).is_in(rows))


def _rough_keys(cells: pl.Series) -> pl.Series:
    return cells.fill_null("").str.replace_all(NOT_COMPARED, "").str.to_lowercase()


def _keys(row: Iterable[str | None]) -> tuple[str, ...]:
    """The form in which a row is compared with a heading. Quotation marks survive after a byte-order mark."""
    keys = [name_key(cell or "").strip('"_') for cell in row]
    while keys and not keys[-1]:
        keys.pop()
    return tuple(keys)


def _without_trailing_blanks(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    blank_heights: list[int] = []  # of the runs of blank rows that are held back until a value follows
    for frame in frames:
        filled = frame.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series().arg_true()
        n_kept = filled[-1] + 1 if len(filled) else 0
        if n_kept:
            yield from (frame.clear(height).fill_null("") for height in blank_heights if height)
            blank_heights.clear()
            yield frame[:n_kept]
        blank_heights.append(len(frame) - n_kept)
