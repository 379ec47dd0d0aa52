"""An xlsx cell whose format pads it with zeros, such as the ZIP code 01638, is a code: it is read as it shows.

The file holds 1638, and fastexcel tells nothing of formats. So such cells are made text in a copy of the file's XML.
"""

import html
import re
import zipfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from operator import eq, ge, gt, le, lt, ne
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

STYLES = "xl/styles.xml"
MAX_CODE = 1e15  # a sheet keeps 15 digits
MIN_CELLS = 3  # of one format, for it to be their column's; fewer may be in a title

LITERAL = r'"[^"]*"|\\.|[-+() ]'  # a bare slash is none: it makes a fraction
UNSEEN = r"(?:_.|#(?=#*0))*"  # room for a character, or a digit's place that pads nothing
# 00000, 00000\-0000 or "C"0000. One first zero is too few: 0\ 000 groups thousands, and 0\.0000 scales an amount.
PADDED = re.compile(rf"{UNSEEN}(?P<shown>(?:{LITERAL})*0[0#](?:(?:{LITERAL})*[0#])*){UNSEEN}")
CONDITION = re.compile(r"\[(<>|[<>]=?|=)(-?\d+(?:\.\d+)?)\]")
COMPARISONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "=": eq, "<>": ne}
ALIGNING = ["0", "0"]  # which lines up small counts more often than it makes a code
UNFORMATTED = {"0": "General", "1": "0", "49": "@"}  # by their built-in numbers; a file may number them anew
# A cell that holds a number, perhaps from a formula. Its attributes meet the test that takes the place of %b.
NUMBER_CELL = (
    rb"""<(?P<prefix>\w+:|)c"""  # its attributes may come in any order
    rb"""%b"""
    rb"""(?=[^<>]*\ss=["'](?P<style>\d+)["']|)"""
    rb"""(?![^<>]*\st=["'][^n])"""  # no type but number
    rb"""(?=[^<>]*(?P<place>\sr=["'](?P<column>[A-Z]+)\d+["'])|)"""  # such as B7, which may be left out
    rb"""\s[^<>]*(?<!/)>\s*"""
    rb"""(?:<\1f\b[^<]*(?:</\1f>\s*)?)?"""  # the formula
    rb"""<\1v>(?P<number>\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)</\1v>"""
)
HAS_STYLE = rb"""(?=[^<>]*\ss=["'](?:%b)["'])"""
IS_IN_COLUMN = rb"""(?=[^<>]*\sr=["'](?:%b)\d)"""


class Section(NamedTuple):
    """One of the parts of a number format that semicolons divide."""

    condition: re.Match[str] | None
    pieces: list[str]  # each a digit's place or a literal; none unless it pads with zeros

    def applies_to(self, number: float) -> bool:
        return not self.condition or COMPARISONS[self.condition[1]](number, float(self.condition[2]))


def padding_editor(path: Path) -> Callable[[bytes], bytes] | None:
    """A function that makes text of the padded numbers in a sheet's XML. None if the workbook has no such format."""
    formats, general = _styles(path)
    return partial(_with_padding, formats, general) if formats else None


def _with_padding(formats: dict[bytes, list[Section]], general: set[bytes | None], xml: bytes) -> bytes:
    """Numbers with no format get that of their column, since rows that were added later often lack it."""
    counts: Counter[tuple[bytes, bytes]] = Counter()  # of the padded cells, by column and style

    def in_own_format(cell: re.Match[bytes]) -> bytes:
        counts[cell["column"], cell["style"]] += 1
        return _as_text(cell, formats[cell["style"]])

    def in_format_of_column(cell: re.Match[bytes]) -> bytes:
        return _as_text(cell, by_column[cell["column"]]) if cell["style"] in general else cell[0]

    xml = re.sub(NUMBER_CELL % (HAS_STYLE % b"|".join(formats)), in_own_format, xml)
    rarest_first = reversed(counts.most_common())
    by_column = {column: formats[style] for (column, style), count in rarest_first if column and count >= MIN_CELLS}
    return re.sub(NUMBER_CELL % (IS_IN_COLUMN % b"|".join(by_column)), in_format_of_column, xml) if by_column else xml


def _as_text(cell: re.Match[bytes], sections: list[Section]) -> bytes:
    text = _shown(float(cell["number"]), sections)
    if text is None:
        return cell[0]
    start = '<{0}c{1} t="inlineStr"><{0}is><{0}t>{2}</{0}t></{0}is>'
    return start.format(cell["prefix"].decode(), (cell["place"] or b"").decode(), html.escape(text)).encode()


def _styles(path: Path) -> tuple[dict[bytes, list[Section]], set[bytes | None]]:
    """The padding formats by the number of each cell style that has one, and the styles that have no format."""
    try:
        with zipfile.ZipFile(path) as archive:
            styles = ElementTree.fromstring(archive.read(STYLES))
    except (zipfile.BadZipFile, LookupError, ValueError, ElementTree.ParseError):  # not xlsx, or for fastexcel to judge
        return {}, set()
    codes = UNFORMATTED | {own.get("numFmtId"): own.get("formatCode", "") for own in styles.iterfind("{*}numFmts/*")}
    formats = {key: _sections(code) for key, code in codes.items()}
    padded = {key: sections for key, sections in formats.items() if any(section.pieces for section in sections)}
    keys = {b"%d" % index: style.get("numFmtId") for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))}
    general = {None, *(style for style, key in keys.items() if codes.get(key) in UNFORMATTED.values())}
    return {style: padded[key] for style, key in keys.items() if key in padded}, general


def _sections(number_format: str) -> list[Section]:
    sections = []
    for text in number_format.split(";"):
        bare = re.sub(r"\[[^]]*\]", "", text)  # without its condition, colour or locale
        padded = PADDED.fullmatch(bare)
        pieces = re.findall(f"{LITERAL}|[0#]", padded["shown"]) if padded else []
        sections.append(Section(CONDITION.search(text), [] if pieces == ALIGNING else pieces))
    return sections


def _shown(number: float, sections: list[Section]) -> str | None:
    r"""None if the number is not padded, or if its format would round it.

    >>> zip_code = _sections(r"[<=99999]00000;00000\-0000")
    >>> _shown(1638.0, zip_code), _shown(16381234.0, zip_code), _shown(16.5, zip_code)
    ('01638', '01638-1234', None)
    """
    pieces = next((section.pieces for section in sections if section.applies_to(number)), [])
    if not (pieces and number.is_integer() and number < MAX_CODE):
        return None
    n_places = pieces.count("0") + pieces.count("#")
    digits = f"{number:0{n_places}.0f}"
    places = iter([digits[: 1 - n_places], *digits[1 - n_places :]])  # the first takes any digits beyond the format's
    return "".join(next(places) if piece in "0#" else piece.removeprefix("\\").strip('"') for piece in pieces)
