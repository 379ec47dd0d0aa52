"""Reading CSV and TSV. Python's `csv` finds the layout from the head, and Arrow streams the body.

Where Arrow stops, or may have misread a cell, Python takes over: it reads on, or names the line that is at fault.
"""

import atexit
import codecs
import functools
import re
import time
import weakref
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import Literal

import polars as pl
import pyarrow
import pyarrow.csv

from nearkin.runtime.errors import InputError
from nearkin.tables.io.body import Body
from nearkin.tables.io.footers import FOOTER, FOOTER_MARK
from nearkin.tables.io.header import N_HEAD_ROWS, Row, find_header, has_content
from nearkin.tables.io.records import Record, TextFile
from nearkin.tables.raw import MAX_QUOTED_CHARS, NoRowsError, RawBatch

SEPARATORS = "\t;|,"  # on equal evidence the comma loses, because it also occurs inside numbers
MIN_SPLIT_SHARE = 0.25  # a separator must split more of the head's rows than this alike
BLOCK_BYTES = 1 << 21  # the size of a batch; Arrow reads 32 of them ahead
MAX_FOOTER_LINES = 10
WORDS_COMMA_WORDS = re.compile(r"[^\d,]+, [^\d,]+")  # Smith, Maria

# Arrow takes a quotation mark after a space for text, and loses the LF of a quoted CRLF that two blocks share.
MISREAD_BY_ARROW = r'^ +"|\r(?:[^\n]|$)'
MAY_BE_MISREAD = r'["\r\n]'  # quicker to look for

MAX_EXIT_WAIT_SECONDS = 1
EXIT_POLL_SECONDS = 0.02

# The Python callbacks that Arrow still holds.
_callbacks_held_by_arrow: weakref.WeakSet[Callable[[pyarrow.csv.InvalidRow], str]] = weakref.WeakSet()


@atexit.register
def _wait_for_arrow() -> None:
    """One of Arrow's threads releases each callback. If Python is shutting down by then, the process aborts."""
    deadline = time.monotonic() + MAX_EXIT_WAIT_SECONDS
    while _callbacks_held_by_arrow and time.monotonic() < deadline:
        time.sleep(EXIT_POLL_SECONDS)


class DelimitedFile:
    """A CSV or TSV file, gzipped or not. Its separator, header and width are found when it is opened."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.file = TextFile(path, encoding)
        self.separator = max(SEPARATORS, key=self._separator_score)
        records = self.file.head(self.separator, N_HEAD_ROWS)
        head = [record.fields for record in records]
        self.header = find_header(head)
        body_start = self.header.body_start
        self.n_lines_before_body = records[body_start - 1].last_line if body_start else 0
        self.width = self._body_width(head)
        self.body = Body(self.header, [row[: self.width] for row in head], self._locate)
        self._refuse_split_values(head[0])

    def batches(self) -> Iterator[RawBatch]:
        """The rows under the header, as text, a block of the file at a time."""
        marked_encoding = self._has_marked_encoding()
        first_row = 0
        for frame in self.body.frames(self._source_frames()):
            yield RawBatch(frame, first_row, self.body.locate, self.separator, marked_encoding=marked_encoding)
            first_row += len(frame)
        if not first_row:
            raise NoRowsError("The file has a header but no rows.", list(self.body.names.values()))

    def _source_frames(self) -> Iterator[pl.DataFrame]:
        """The body's source rows, from Arrow for as long as it can be trusted."""
        n_rows = 0
        is_quoting_checked = False
        with suppress(pyarrow.ArrowInvalid), self._open_bytes() as stream:
            for record_batch in self._arrow_reader(stream):
                frame = pl.DataFrame(record_batch)
                if _any_cell_has(frame, MAY_BE_MISREAD):
                    if _any_cell_has(frame, MISREAD_BY_ARROW):
                        break
                    if not is_quoting_checked and _any_cell_has(frame, "\n"):
                        if not self._suits_arrow():
                            break
                        is_quoting_checked = True
                frame = self.body.source_rows(frame)
                n_rows += len(frame)
                yield frame
            else:
                return
        yield from self._python_frames(n_rows)

    def _suits_arrow(self) -> bool:
        """Check a file whose cells span lines, since Arrow lets a stray quotation mark swallow the lines after it.

        That is refused. The answer is no if an LF follows a CRLF, where the loss of one would leave no trace.
        """
        return not any("\r\n\n" in "".join(record.fields) for record in self._body_records())

    def _locate(self, row: int) -> str:
        """The line on which a source row starts, in words. This reads the file again, so it is for messages."""
        record = next(islice(self._body_records(), row, None), None)
        line = row + 2 if record is None else record.first_line  # failing that, assume a header and a line a row
        return f"line {line}"

    def _open_bytes(self) -> pyarrow.NativeFile:
        file = pyarrow.OSFile(bytes(self.file.path))  # as bytes, since a file's name need not be UTF-8
        return pyarrow.input_stream(file, compression="gzip" if self.file.is_gzipped else None)

    def _has_marked_encoding(self) -> bool:
        """Whether the file begins with a byte-order mark, or is not UTF-8."""
        if self.file.encoding not in ("utf-8", "utf-8-sig"):
            return True
        with self._open_bytes() as stream:
            return bool(stream.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8)

    # Finding the layout

    def _separator_score(self, separator: str) -> tuple[int, int]:
        """How many rows of the head it splits into one same number of fields, then that number. Higher is better."""
        try:
            head = self.file.head(separator, N_HEAD_ROWS, strict=False)
            widths = [len(record.fields) for record in head if record.fields]
        except InputError:
            return 0, 0
        counts = Counter(width for width in widths if width > 1)
        n_rows, width = max(((count, width) for width, count in counts.items()), default=(0, 0))
        if n_rows > MIN_SPLIT_SHARE * len(widths):
            return n_rows, width
        return (0, 1) if separator == "," else (0, 0)  # a file of one column is taken for CSV

    def _body_width(self, head: list[Row]) -> int:
        """The number of fields in a row of data: the header's, give or take a separator at the end of every line."""
        names, body_start = self.header
        n_to_last_name = max(index for index, name in enumerate(names) if name) + 1
        rows = [row for row in head[body_start:] if has_content(row) and row not in head[:body_start]]
        rows = [row for row in rows if not re.match(FOOTER, self.separator.join(row))] or rows
        widths = {len(row) for row in rows}
        has_cells_beyond_header = any("".join(row[len(names) :]).strip() for row in rows)
        if len(widths) == 1 and min(widths) >= n_to_last_name and not has_cells_beyond_header:
            return widths.pop()
        return len(names)

    def _refuse_split_values(self, first_row: Row) -> None:
        """A heading over a list of "Smith, Maria" looks just like a title over a table of two columns."""
        is_header_second = self.header.body_start == 2
        has_title = is_header_second and len(first_row) == 1 and has_content(first_row)
        if not (has_title and self.separator == "," and self.width == 2):
            return
        lines = [line for line in islice(self.file.lines(), 1, N_HEAD_ROWS) if line.strip()]
        if all(map(WORDS_COMMA_WORDS.fullmatch, lines)):
            raise InputError(
                f"Line 1 may be a title, or the heading of one column of values such as {lines[0].strip()!r}. "
                "Delete it if it is a title; otherwise put quotation marks around each value."
            )

    # Reading with Python, which is slow but knows the line

    @functools.cached_property
    def _has_spaces_before_quotes(self) -> bool:
        return self.file.has_spaces_before_quotes(self.separator)

    def _body_records(self) -> Iterator[Record]:
        """The body's source rows. One with the wrong number of fields is refused."""
        records = self.file.records(self.separator, skip_spaces=self._has_spaces_before_quotes)
        is_set_apart = False  # by a blank row or a footer's phrase
        for record in records:
            if record.first_line <= self.n_lines_before_body or not self.body.is_row(record.fields):
                is_set_apart = not has_content(record.fields)
            elif len(record.fields) == self.width:
                is_set_apart = False
                yield record
            else:
                yield self._fit_to_width(record, is_set_apart)
                is_set_apart = not self.body.is_heading(record.fields)

    def _fit_to_width(self, record: Record, is_set_apart: bool) -> Record:
        """Only a blank row, a repeated heading or a footer may have another number of fields than the table."""
        fields = record.fields
        if has_content(fields) and not self.body.is_heading(fields):
            if self.width > 1 and (
                self._is_phrase(record) or (is_set_apart and record.first_line in self._closing_lines)
            ):
                return record._replace(fields=[FOOTER_MARK] + [""] * (self.width - 1))
            raise InputError(
                f"Line {record.first_line} has {len(fields)} fields, but the table has {self.width}: "
                f"{self.separator.join(fields)[:MAX_QUOTED_CHARS]!r}. "
                f"Add or remove the cells, and put quotation marks around any that hold {self.separator!r}."
            )
        return record._replace(fields=(fields + [""] * self.width)[: self.width])

    @functools.cached_property
    def _closing_lines(self) -> list[int]:
        """The last few lines, as far back as each is a lone cell or a footer's phrase, if any is such a phrase."""
        records = self.file.records(self.separator, skip_spaces=self._has_spaces_before_quotes, strict=False)
        last = reversed(deque(records, MAX_FOOTER_LINES))
        block = list(takewhile(lambda record: len(record.fields) <= 1 or self._is_phrase(record), last))
        return [record.first_line for record in block] if any(map(self._is_phrase, block)) else []

    def _is_phrase(self, record: Record) -> bool:
        return re.match(FOOTER, self.separator.join(record.fields)) is not None

    def _python_frames(self, first_row: int) -> Iterator[pl.DataFrame]:
        """The source rows from this one on, in batches of about a block."""
        schema = dict.fromkeys(map(str, range(self.width)), pl.String)
        rows: list[Row] = []
        n_chars = 0
        for record in islice(self._body_records(), first_row, None):
            rows.append(record.fields)
            n_chars += len("".join(record.fields)) + self.width
            if n_chars >= BLOCK_BYTES:
                yield pl.DataFrame(rows, schema, orient="row")
                rows, n_chars = [], 0
        yield pl.DataFrame(rows, schema, orient="row")

    # Reading with Arrow, which is fast

    def _arrow_reader(self, stream: pyarrow.NativeFile) -> pyarrow.csv.CSVStreamingReader:
        """A reader of the body, which leaves every cell as text."""
        columns = [str(index) for index in range(self.width)]
        return pyarrow.csv.open_csv(
            stream,
            read_options=pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=BLOCK_BYTES,
                skip_rows=self.n_lines_before_body,
                column_names=columns,
                encoding=self.file.encoding,
            ),
            parse_options=self._arrow_parse_options(),
            convert_options=pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pyarrow.string())),
        )

    def _arrow_parse_options(self) -> pyarrow.csv.ParseOptions:
        def on_wrong_width(row: pyarrow.csv.InvalidRow) -> Literal["error", "skip"]:
            is_blank = not row.text.strip(self.separator + ' \t"')
            return "skip" if is_blank and not self.body.is_list else "error"

        _callbacks_held_by_arrow.add(on_wrong_width)
        return pyarrow.csv.ParseOptions(
            delimiter=self.separator,
            newlines_in_values=True,
            ignore_empty_lines=not self.body.is_list,
            invalid_row_handler=on_wrong_width,
        )


def _any_cell_has(frame: pl.DataFrame, pattern: str) -> bool:
    return frame.select(pl.any_horizontal(pl.all().str.contains(pattern)).any()).item()
