"""Reading CSV and TSV. Python's `csv` finds the layout from the head and counts lines; Arrow streams the body."""

import atexit
import codecs
import csv
import gzip
import re
import time
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple, TextIO

import polars as pl
import pyarrow
import pyarrow.csv

from nearkin.runtime.errors import InputError
from nearkin.tables.io.header import N_HEAD_ROWS, Row, drop_blank_rows, find_header, has_content, name_columns
from nearkin.tables.raw import MAX_QUOTED_CHARS, RawBatch

SEPARATORS = "\t;|,"  # on equal evidence the comma loses, because it also occurs inside numbers
MIN_SPLIT_SHARE = 0.25  # a separator must split more of the head's rows than this alike
BLOCK_BYTES = 1 << 21  # the size of a batch; Arrow reads 32 of them ahead
MAX_LINE_CHARS = 2_000_000
MAX_CELL_CHARS = 1_000_000
WORDS_COMMA_WORDS = re.compile(r"[^\d,]+, [^\d,]+")  # Smith, Maria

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


class Record(NamedTuple):
    """One row of the file. Lines count from 1, and a quoted cell may span several."""

    first_line: int
    last_line: int
    fields: Row


class DelimitedFile:
    """A CSV or TSV file, gzipped or not. Its separator, header and width are found when it is opened."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        self.encoding = _codec_name(encoding)
        self.is_gzipped = path.suffix.lower() == ".gz"
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))

        self.separator = max(SEPARATORS, key=self._separator_score)
        records = self._head_records(self.separator)
        self.header = find_header([record.fields for record in records])
        body_start = self.header.body_start
        self.n_lines_before_body = records[body_start - 1].last_line if body_start else 0
        self.body_head = [record.fields for record in records[body_start:] if has_content(record.fields)]
        self.width = self._body_width()
        self._refuse_split_values(records[0].fields)

    def batches(self) -> Iterator[RawBatch]:
        """The rows under the header, as text, a block of the file at a time."""
        if not self.body_head:
            raise InputError("The file has a header but no rows.")
        marked_encoding = self._has_marked_encoding()
        first_row = 0
        is_quoting_checked = False
        try:
            with self._open_bytes() as stream:
                for record_batch in self._arrow_reader(stream):
                    frame = pl.DataFrame(record_batch)
                    # Arrow lets a stray quotation mark swallow the lines that follow it.
                    if not is_quoting_checked and _has_line_breaks(frame):
                        self._refuse_bad_rows()
                        is_quoting_checked = True
                    frame = drop_blank_rows(name_columns(frame, self.header.names, self.body_head))
                    yield RawBatch(frame, first_row, self.locate, self.separator, marked_encoding=marked_encoding)
                    first_row += len(frame)
        except pyarrow.ArrowInvalid:
            self._refuse_bad_rows()
            raise

    def locate(self, row: int) -> str:
        """The line on which a row of the table starts, in words. This reads the file again, so it is for messages."""
        record = next(islice(self._body_records(), row, None), None)
        line = row + 2 if record is None else record.first_line  # failing that, assume a header and a line a row
        return f"line {line}"

    def _open_bytes(self) -> pyarrow.NativeFile:
        return pyarrow.input_stream(str(self.path), compression="gzip" if self.is_gzipped else None)

    def _has_marked_encoding(self) -> bool:
        """Whether the file begins with a byte-order mark, or is not UTF-8."""
        if self.encoding not in ("utf-8", "utf-8-sig"):
            return True
        with self._open_bytes() as stream:
            return bool(stream.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8)

    # Finding the layout

    def _separator_score(self, separator: str) -> tuple[int, int]:
        """How many rows of the head it splits into one same number of fields, then that number. Higher is better."""
        try:
            widths = [len(record.fields) for record in self._head_records(separator) if record.fields]
        except InputError:
            return 0, 0
        counts = Counter(width for width in widths if width > 1)
        n_rows, width = max(((count, width) for width, count in counts.items()), default=(0, 0))
        if n_rows > MIN_SPLIT_SHARE * len(widths):
            return n_rows, width
        return (0, 1) if separator == "," else (0, 0)  # a file of one column is taken for CSV

    def _body_width(self) -> int:
        """The number of fields in a row of data: the header's, give or take a separator at the end of every line."""
        names = self.header.names
        n_to_last_name = max(index for index, name in enumerate(names) if name) + 1
        widths = {len(row) for row in self.body_head}
        has_cells_beyond_header = any("".join(row[len(names) :]).strip() for row in self.body_head)
        if len(widths) == 1 and min(widths) >= n_to_last_name and not has_cells_beyond_header:
            return widths.pop()
        return len(names)

    def _refuse_split_values(self, first_row: Row) -> None:
        """A heading over a list of "Smith, Maria" looks just like a title over a table of two columns."""
        is_header_second = self.header.body_start == 2
        has_title = is_header_second and len(first_row) == 1 and has_content(first_row)
        if not (has_title and self.separator == "," and self.width == 2):
            return
        lines = [line for line in islice(self._lines(), 1, N_HEAD_ROWS) if line.strip()]
        if all(map(WORDS_COMMA_WORDS.fullmatch, lines)):
            raise InputError(
                f"Line 1 may be a title, or the heading of one column of values such as {lines[0].strip()!r}. "
                "Delete it if it is a title; otherwise put quotation marks around each value."
            )

    # Reading with Python, which is slow but knows the line

    def _open_text(self) -> TextIO:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding  # which skips a byte-order mark
        if self.is_gzipped:
            return gzip.open(self.path, "rt", encoding=encoding, newline="")
        return open(self.path, encoding=encoding, newline="")

    def _lines(self) -> Iterator[str]:
        with self._open_text() as file:
            while line := file.readline(MAX_LINE_CHARS):
                if len(line) == MAX_LINE_CHARS:
                    raise InputError(f"A line has over {MAX_LINE_CHARS:,} characters, the limit. Is this a table?")
                if "\0" in line:
                    raise UnicodeError("It holds NUL characters, as UTF-16 and binary files do.")
                yield line

    def _records(self, separator: str, strict: bool = False) -> Iterator[Record]:
        """Every row of the file. `strict` refuses bad quoting and, like Arrow, keeps the spaces after a separator."""
        reader = csv.reader(self._lines(), delimiter=separator, strict=strict, skipinitialspace=not strict)
        first_line = 1
        try:
            for fields in reader:
                yield Record(first_line, reader.line_num, fields)
                first_line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"Line {first_line} has a stray quotation mark, or a cell of over {MAX_CELL_CHARS:,} characters "
                f'({error}). Close the quotation, or double the mark ("").'
            ) from None

    def _head_records(self, separator: str) -> list[Record]:
        return list(islice(self._records(separator), N_HEAD_ROWS))

    def _body_records(self, strict: bool = False) -> Iterator[Record]:
        """The same rows that `batches` gives."""
        for record in self._records(self.separator, strict):
            if record.first_line > self.n_lines_before_body and has_content(record.fields):
                yield record

    def _refuse_bad_rows(self) -> None:
        """Name the first line with bad quoting or the wrong number of fields, if there is one."""
        for line, _, fields in self._body_records(strict=True):
            if len(fields) != self.width:
                raise InputError(
                    f"Line {line} has {len(fields)} fields, but the table has {self.width}: "
                    f"{self.separator.join(fields)[:MAX_QUOTED_CHARS]!r}. "
                    f"Add or remove the cells, and put quotation marks around any that hold {self.separator!r}."
                )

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
                encoding=self.encoding,
            ),
            parse_options=self._arrow_parse_options(),
            convert_options=pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pyarrow.string())),
        )

    def _arrow_parse_options(self) -> pyarrow.csv.ParseOptions:
        def on_wrong_width(row: pyarrow.csv.InvalidRow) -> Literal["error", "skip"]:
            is_blank = not row.text.strip(self.separator + ' \t"')
            return "skip" if is_blank else "error"

        _callbacks_held_by_arrow.add(on_wrong_width)
        return pyarrow.csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=True, invalid_row_handler=on_wrong_width
        )


def _codec_name(encoding: str) -> str:
    """Python's own name for a text encoding, such as "utf-8" for "UTF8"."""
    try:
        "".encode(encoding)  # unlike `codecs.lookup`, this refuses codecs that are not for text, such as "zip"
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    return codecs.lookup(encoding).name


def _has_line_breaks(frame: pl.DataFrame) -> bool:
    return frame.select(pl.any_horizontal(pl.all().str.contains("[\r\n]")).any()).item()
