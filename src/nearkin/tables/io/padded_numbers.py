"""An xlsx cell whose format pads it with zeros, such as the ZIP code 01638, is a code: it is read as it shows.

The file holds 1638, and fastexcel tells nothing of formats. So such cells are made text in a copy of the file's XML.
"""

import html
import re
import zipfile
from collections.abc import Callable
from operator import eq, ge, gt, le, lt, ne
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

STYLES = "xl/styles.xml"
MAX_CODE = 1e15  # a sheet keeps 15 digits

LITERAL = r'"[^"]*"|\\.|[-+() ]'  # a bare slash is none: it makes a fraction
UNSEEN = r"(?:_.|#(?=#*0))*"  # room for a character, or a digit's place that pads nothing
# 00000, 00000\-0000 or "C"0000. One first zero is too few: 0\ 000 groups thousands, and 0\.0000 scales an amount.
PADDED = re.compile(rf"{UNSEEN}(?P<shown>(?:{LITERAL})*0[0#](?:(?:{LITERAL})*[0#])*){UNSEEN}")
CONDITION = re.compile(r"\[(<>|[<>]=?|=)(-?\d+(?:\.\d+)?)\]")
COMPARISONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "=": eq, "<>": ne}
# A cell that holds a number, perhaps from a formula, in one of the styles that take the place of %b.
NUMBER_CELL = (
    rb"""<(?P<prefix>\w+:|)c"""  # its attributes may come in any order
    rb"""(?=[^<>]*\ss=["'](?P<style>%b)["'])"""
    rb"""(?![^<>]*\st=["'][^n])"""  # no type but number
    rb"""(?=[^<>]*(?P<place>\sr=["']\w+["'])|)"""  # such as B7, which may be left out
    rb"""\s[^<>]*(?<!/)>\s*"""
    rb"""(?:<\1f\b[^<]*(?:</\1f>\s*)?)?"""  # the formula
    rb"""<\1v>(?P<number>\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)</\1v>"""
)


class Section(NamedTuple):
    """One of the parts of a number format that semicolons divide."""

    condition: re.Match[str] | None
    pieces: list[str]  # each a digit's place or a literal; none unless it pads with zeros

    def applies_to(self, number: float) -> bool:
        return not self.condition or COMPARISONS[self.condition[1]](number, float(self.condition[2]))


def padding_editor(path: Path) -> Callable[[bytes], bytes] | None:
    """A function that makes text of the padded numbers in a sheet's XML. None if the workbook has no such format."""
    formats = _padded_formats(path)
    if not formats:
        return None

    def as_text(cell: re.Match[bytes]) -> bytes:
        text = _shown(float(cell["number"]), formats[cell["style"]])
        if text is None:
            return cell[0]
        start = '<{0}c{1} t="inlineStr"><{0}is><{0}t>{2}</{0}t></{0}is>'
        return start.format(cell["prefix"].decode(), (cell["place"] or b"").decode(), html.escape(text)).encode()

    pattern = re.compile(NUMBER_CELL % b"|".join(formats))
    return lambda xml: pattern.sub(as_text, xml)


def _padded_formats(path: Path) -> dict[bytes, list[Section]]:
    """By the number of each cell style that has one."""
    try:
        with zipfile.ZipFile(path) as archive:
            styles = ElementTree.fromstring(archive.read(STYLES))
    except (zipfile.BadZipFile, LookupError, ValueError, ElementTree.ParseError):  # not xlsx, or for fastexcel to judge
        return {}
    formats = {own.get("numFmtId"): _sections(own.get("formatCode", "")) for own in styles.iterfind("{*}numFmts/*")}
    padded = {key: sections for key, sections in formats.items() if any(section.pieces for section in sections)}
    keys = [style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf")]
    return {b"%d" % index: padded[key] for index, key in enumerate(keys) if key in padded}


def _sections(number_format: str) -> list[Section]:
    sections = []
    for text in number_format.split(";"):
        bare = re.sub(r"\[[^]]*\]", "", text)  # without its condition, colour or locale
        padded = PADDED.fullmatch(bare)
        pieces = re.findall(f"{LITERAL}|[0#]", padded["shown"]) if padded else []
        sections.append(Section(CONDITION.search(text), pieces))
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
