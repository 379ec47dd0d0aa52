"""Reading a text file with Python's `csv`, which is slow, but takes any quoting and knows each row's line."""

import codecs
import csv
import gzip
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from nearkin.runtime.errors import InputError
from nearkin.tables.io.header import Row

MAX_LINE_CHARS = 2_000_000
MAX_CELL_CHARS = 1_000_000
N_LINES_TRIED = 1000  # of those with a space before a quotation mark


class Record(NamedTuple):
    """One row of the file. Lines count from 1, and a quoted cell may span several."""

    first_line: int
    last_line: int
    fields: Row


class TextFile:
    """A text file, gzipped or not, which each call reads from the start."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        self.encoding = _codec_name(encoding)
        self.is_gzipped = path.suffix.lower() == ".gz"
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARS))

    def lines(self) -> Iterator[str]:
        """Every line with its end, less the byte-order mark that begins a file, or each of several joined."""
        with self._open() as file:
            while line := file.readline(MAX_LINE_CHARS + len("\r\n")):
                if len(line) > MAX_LINE_CHARS and len(line.rstrip("\r\n")) > MAX_LINE_CHARS:
                    raise InputError(f"A line has over {MAX_LINE_CHARS:,} characters, the limit. Is this a table?")
                if "\0" in line:
                    raise UnicodeError("It holds NUL characters, as UTF-16 and binary files do.")
                yield line.removeprefix("\ufeff")

    def records(self, separator: str, skip_spaces: bool, strict: bool = True) -> Iterator[Record]:
        """Every row. `strict` refuses a stray quotation mark that swallows the lines after it."""
        well_quoted = _well_quoted_row(separator)
        row_lines: list[str] = []

        def remembered_lines() -> Iterator[str]:
            for line in self.lines():
                row_lines.append(line)
                yield line
            row_lines.append("")  # a row that asks for a line beyond the last has an open quotation

        reader = csv.reader(remembered_lines(), delimiter=separator, skipinitialspace=skip_spaces)
        first_line = 1
        try:
            for fields in reader:
                if strict and len(row_lines) > 1 and not well_quoted.fullmatch("".join(row_lines)):
                    raise csv.Error("it is not closed at the end of a cell")
                row_lines.clear()
                yield Record(first_line, reader.line_num, fields)
                first_line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"Line {first_line} has a stray quotation mark, or a cell of over {MAX_CELL_CHARS:,} characters "
                f'({error}). Close the quotation, or double the mark ("").'
            ) from None

    def head(self, separator: str, n_rows: int, strict: bool = True) -> list[Record]:
        """The first rows."""
        return list(islice(self.records(separator, self.has_spaces_before_quotes(separator, n_rows), strict), n_rows))

    def has_spaces_before_quotes(self, separator: str, n_lines: int | None = None) -> bool:
        """Whether the file is written like `"Smith", "Bern"`, and does not just have a cell such as ` "big" one`."""
        opening = f'(?:^|{re.escape(separator)}) +"'
        lines = list(islice(filter(re.compile(opening).search, islice(self.lines(), n_lines)), N_LINES_TRIED))
        whole_cell = re.compile(rf'{opening}(?:[^"]++|"")*+" *(?:{re.escape(separator)}|[\r\n]|$)')
        if not lines or any(map(whole_cell.search, lines)):
            return bool(lines)
        # The marks may open cells of several lines. They do not, if the lines are whole rows as they stand.
        rows = islice(self.records(separator, skip_spaces=False, strict=False), n_lines)
        return len({len(row.fields) for row in rows if row.fields}) > 1

    def _open(self) -> TextIO:
        if self.is_gzipped:
            return gzip.open(self.path, "rt", encoding=self.encoding, newline="")
        return open(self.path, encoding=self.encoding, newline="")


def _well_quoted_row(separator: str) -> re.Pattern[str]:
    """Matches a row in which every quotation ends where its cell does, spaces aside."""
    separator = re.escape(separator)
    cell = rf'(?: *+"(?:[^"]++|"")*+" *+|(?! *+")[^{separator}\r\n]*+)'
    return re.compile(rf"{cell}(?:{separator}{cell})*+[\r\n]*")


def _codec_name(encoding: str) -> str:
    """Python's own name for a text encoding, such as "utf-8" for "UTF8"."""
    try:
        "".encode(encoding)  # unlike `codecs.lookup`, this refuses codecs that are not for text, such as "zip"
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    return codecs.lookup(encoding).name
