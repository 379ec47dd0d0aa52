"""Telling a report's footer, such as "Page 1 of 3", from a customer whose other cells are blank."""

import re

import polars as pl

from nearkin.tables.io.header import NUMBER_OR_DATE, Row, filled_cells

SEVERAL_WORDS = r"^[^@]*(?:\pL\S* +){3}\S[^@]*$"  # four or more, since fewer may be a name or "not yet known"
MIN_WORDS_OF_PROSE = 4
MAX_WIDTH_OF_TEXTS = 3  # of a table of texts and their labels, where a text may say anything
CODE = re.compile(r"\S*[\d@]\S*")  # an ID or an email address

_ROWS = r"(?:rows?|records?|results?|entries|customers|contacts|leads|items)(?:\(s\))?"
_MADE = "generated|exported|printed|created|prepared|produced|downloaded|extracted|run|updated|refreshed|erstellt"
_SECRET = r"(?:strictly |company |highly |private (?:and|&) )?(?:confidential|vertraulich|confidentiel)"
_PHRASES = (
    r"(?:page|seite|p[aá]gina) \d+(?: ?(?:of|von|sur|de|/) ?\d+.*)?",
    rf"(?:total:? |showing |exported )?\d[\d,.' ]* {_ROWS}(?: (?:\w+ed|found|in total)\b.*)?",
    rf"(?:total |number of )?{_ROWS}(?: count| \w+ed)?:[ ,]*\d[\d,.' ]*",
    rf"(?:(?:report|data|last) )?(?:{_MADE})(?:(?: (?:by|on|at|from|with|am|von)\b| date|:| \d).*)",
    rf"{_SECRET}(?: information| and proprietary)?(?:(?: [-–—|]|[:.]) .*)?",
    r"(?:for )?internal use only.*|.*\b(?:do not distribute|all rights reserved)\b.*",
    r"(?:©|copyright (?:©|\(c\)|\d)).*|end of (?:report|file|data|list|export)",
    r"(?:(?:data )?source|notes?|filters?(?: applied)?|applied filters):.*",
)
FOOTER = rf"(?is)^\W*(?:{'|'.join(_PHRASES)})\W*$"
FOOTER_MARK = "\0footer"  # a reader's cell for a line that it knows to be one; no text file holds a NUL
# "Printed by:" with its value, or "1,204 rows" or "May 1, 2024" split at its comma.
TWO_CELLS = r"^[^,]*:,|^\d+,\d{3} |\d, \d{4}"
SPLIT_PHRASE = r":$|^\d{3} |^ \d{4}"  # a cell of those, which is quicker to look for


class Footers:
    """Finds rows of one cell that is a footer's phrase, or is several words where every customer has a number or ID.

    >>> footers = Footers([["C1", "Ann"], ["C2", "Bob"]])
    >>> rows = [["C3", ""], ["", "Page Industries"], ["", "Page 1 of 3"], ["Ask Jo for more", ""]]
    >>> footers.find(pl.DataFrame(rows, orient="row"))
    [2, 3]
    """

    def __init__(self, head: list[Row]) -> None:
        """`head` holds the first rows under the header."""
        others = [row for row in head if any(row) and not re.match(FOOTER, ",".join(row))]
        records = [row for row in others if len(filled_cells(row)) > 1] or others
        self._columns = [filled_cells(list(cells)) for cells in zip(*records, strict=False)]

    def find(self, frame: pl.DataFrame) -> list[int]:
        """The rows of a batch of text that are footers."""
        n_filled = frame.select(pl.sum_horizontal((pl.all() != "") & (pl.all() != " "))).to_series()
        rows = n_filled.is_between(1, 2).arg_true()
        is_split = frame[rows].select(pl.any_horizontal(pl.all().str.contains(SPLIT_PHRASE))).to_series()
        rows = rows.filter((n_filled.gather(rows) == 1) | is_split)
        if rows.is_empty():
            return []
        sparse = frame[rows]
        lines = sparse.select(
            pl.concat_str(pl.all().replace(["", " "], None), separator=",", ignore_nulls=True)
        ).to_series()
        is_lone = n_filled.gather(rows) == 1
        is_footer = lines == FOOTER_MARK
        has_phrase = (is_lone | lines.str.contains(TWO_CELLS)) & lines.str.contains(FOOTER)
        for column, series in enumerate(sparse):
            is_here = (series.str.strip_chars() != "").fill_null(False)
            known = self._columns[column] if column < len(self._columns) else []
            if not (frame.width <= MAX_WIDTH_OF_TEXTS and _is_prose(known)):
                is_footer |= is_here & has_phrase & ~lines.is_in(known)
            if known and all(CODE.fullmatch(cell) or NUMBER_OR_DATE.fullmatch(cell) for cell in known):
                is_footer |= is_here & is_lone & lines.str.contains(SEVERAL_WORDS)
        return rows.filter(is_footer).to_list()


def _is_prose(cells: list[str]) -> bool:
    return 2 * sum(len(cell.split()) >= MIN_WORDS_OF_PROSE for cell in cells) > len(cells)
