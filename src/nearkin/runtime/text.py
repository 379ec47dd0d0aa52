"""Numbers and tables as plain text."""

import re
from collections.abc import Sequence

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # all but tab and newline


def printable(text: str) -> str:
    """The text with its control characters replaced, since through them a file's cell could command a terminal."""
    return CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text)


def shortened(text: str, longest: int) -> str:
    """The text in at most `longest` characters, ending in an ellipsis if it was cut."""
    return text if len(text) <= longest else text[: longest - 1] + "…"


def format_number(value: float | None) -> str:
    """A number to four significant digits, or whole from 1,000 up. None is a dash.

    >>> format_number(3.14159), format_number(1234567.8)
    ('3.142', '1,234,568')
    """
    if value is None:
        return "–"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def plain_table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    """A table whose columns line up on a terminal, where some characters are twice as wide as others.

    >>> print(plain_table(["name", "age"], [["Maria", 31]]))
    name   age
    -----  ---
    Maria  31
    """
    from rich.cells import cell_len

    lines = [[printable(re.sub(r"[\t\r\n]+", " ", str(cell))) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])

    def aligned(cells: list[str]) -> str:
        padded = [cell + " " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)]
        return "  ".join(padded).rstrip()

    return "\n".join(map(aligned, lines))
