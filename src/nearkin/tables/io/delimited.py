"""CSV and TSV. Python's `csv` reads the head and counts lines; Arrow streams the body."""

import atexit
import codecs
import csv
import gzip
import itertools
import re
import time
import weakref
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow
import pyarrow.csv

from nearkin.runtime.errors import InputError
from nearkin.tables.io.header import HEAD_ROWS, find_header, has_content, named
from nearkin.tables.raw import RawBatch

SEPARATORS = "\t;|,"  # on equal evidence the comma loses, because it also occurs inside numbers
BLOCK_BYTES = 1 << 21  # Arrow reads 32 of them ahead
LONGEST_LINE = 2_000_000
LONGEST_CELL = 1_000_000

_lent_to_arrow: weakref.WeakSet = weakref.WeakSet()


@atexit.register
def _wait_for_arrow() -> None:
    """A thread of Arrow's lets go of our function. If Python is shutting down by then, the process aborts."""
    deadline = time.monotonic() + 1
    while _lent_to_arrow and time.monotonic() < deadline:
        time.sleep(0.02)


class Delimited:
    def __init__(self, path: Path, encoding: str) -> None:
        try:
            "".encode(encoding)
        except LookupError:
            raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
        self.path, self.encoding = path, codecs.lookup(encoding).name
        self.gzipped = path.suffix.lower() == ".gz"
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
        self.separator = max(SEPARATORS, key=self._evidence)
        records = list(itertools.islice(self._records(self.separator), HEAD_ROWS))
        self.header = find_header([row for _, _, row in records])
        self.skipped_lines = records[self.header.body - 1][1] if self.header.body else 0
        self.head = [row for _, _, row in records[self.header.body :] if has_content(row)]
        self.width = self._body_width()
        self._refuse_split_values([row for _, _, row in records])

    def _lines(self) -> Iterator[str]:
        opener: Any = gzip.open if self.gzipped else open
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with opener(self.path, "rt", encoding=encoding, newline="") as file:
            while line := file.readline(LONGEST_LINE):
                if len(line) == LONGEST_LINE:
                    raise InputError(f"A line has over {LONGEST_LINE:,} characters, the limit. Is this a table?")
                if "\0" in line:
                    raise UnicodeError("It holds NUL characters, as UTF-16 and binary files do.")
                yield line

    def _records(self, separator: str, strict: bool = False) -> Iterator[tuple[int, int, list[str]]]:
        """Each row, with its first and last line."""
        reader, line = csv.reader(self._lines(), delimiter=separator, strict=strict, skipinitialspace=not strict), 0
        try:
            for row in reader:
                yield line + 1, reader.line_num, row
                line = reader.line_num
        except csv.Error as error:
            raise InputError(
                f"Line {line + 1} has a stray quotation mark, or a cell of over {LONGEST_CELL:,} characters ({error}). "
                'Close the quotation, or double the mark ("").'
            ) from None

    def _evidence(self, separator: str) -> tuple[int, int]:
        """How many of the first rows it cuts into one same number of fields, and that number."""
        try:
            rows = [row for _, _, row in itertools.islice(self._records(separator), HEAD_ROWS) if row]
        except InputError:
            return 0, 0
        cut = Counter(len(row) for row in rows if len(row) > 1)
        count, width = max(((count, width) for width, count in cut.items()), default=(0, 0))
        return (count, width) if 4 * count > len(rows) else (0, separator == ",")

    def _body_width(self) -> int:
        """The header's width, give or take a separator at the end of every line."""
        names = self.header.names
        last_named = max(number for number, name in enumerate(names) if name) + 1
        widths = {len(row) for row in self.head}
        if (
            len(widths) == 1
            and min(widths) >= last_named
            and not any("".join(row[len(names) :]).strip() for row in self.head)
        ):
            return widths.pop()
        return len(names)

    def _refuse_split_values(self, rows: list[list[str]]) -> None:
        """A heading over a list of "Smith, Maria" looks just like a title over a table of two columns."""
        at = self.header.body - 1
        if self.separator != "," or self.width != 2 or at != 1 or len(rows[0]) != 1 or not has_content(rows[0]):
            return
        lines = [line for line in itertools.islice(self._lines(), 1, HEAD_ROWS) if line.strip()]
        if all(re.fullmatch(r"[^\d,]+, [^\d,]+", line) for line in lines):
            raise InputError(
                f"Line 1 may be a title, or the heading of one column of values such as {lines[0].strip()!r}. "
                "Delete it if it is a title; otherwise put quotation marks around each value."
            )

    def _body(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        rows = self._records(self.separator, strict)
        return ((line, row) for line, _, row in rows if line > self.skipped_lines and has_content(row))

    def locate(self, row: int) -> str:
        return f"line {next(itertools.islice(self._body(), row, None), (row + 2,))[0]}"

    def _refuse_bad_rows(self) -> None:
        """Read the file slowly, to name the line that is wrong."""
        for line, row in self._body(strict=True):
            if len(row) != self.width:
                raise InputError(
                    f"Line {line} has {len(row)} fields, but the table has {self.width}: "
                    f"{self.separator.join(row)[:60]!r}. "
                    f"Add or remove the cells, and put quotation marks around any that hold {self.separator!r}."
                )

    def _arrow_options(self) -> dict[str, Any]:
        def on_wrong_width(row: Any) -> str:
            return "error" if row.text.strip(self.separator + ' \t"') else "skip"

        _lent_to_arrow.add(on_wrong_width)
        columns = [str(number) for number in range(self.width)]
        return {
            "read_options": pyarrow.csv.ReadOptions(
                use_threads=False,
                block_size=BLOCK_BYTES,
                skip_rows=self.skipped_lines,
                column_names=columns,
                encoding=self.encoding,
            ),
            "parse_options": pyarrow.csv.ParseOptions(
                delimiter=self.separator, newlines_in_values=True, invalid_row_handler=on_wrong_width
            ),
            "convert_options": pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pyarrow.string())),
        }

    def __iter__(self) -> Iterator[RawBatch]:
        if not self.head:
            raise InputError("The file has a header but no rows.")
        first_row, quoting_checked = 0, False
        try:
            with pyarrow.input_stream(str(self.path), compression="gzip" if self.gzipped else None) as stream:
                for batch in pyarrow.csv.open_csv(stream, **self._arrow_options()):
                    frame = pl.DataFrame(batch)
                    # Arrow lets a stray quotation mark swallow the lines that follow it.
                    if (
                        not quoting_checked
                        and frame.select(pl.any_horizontal(pl.all().str.contains("[\r\n]")).any()).item()
                    ):
                        self._refuse_bad_rows()
                        quoting_checked = True
                    frame = named(frame, self.header.names, self.head)
                    yield RawBatch(frame, first_row, self.locate, self.separator)
                    first_row += len(frame)
        except pyarrow.ArrowInvalid:
            self._refuse_bad_rows()
            raise
