"""IDs that an exclusion holds but does not match, since they stand beside a prefix, a remark or another ID."""

import polars as pl

from nearkin.campaign.distinct import KeySet
from nearkin.campaign.exclusion_files import shape_of, shapes
from nearkin.campaign.mismatches import MAX_FIXED_SHAPES, NUMBERED
from nearkin.tables.ids import as_text, id_keys, without_padding
from nearkin.tables.placeholders import are_suspects
from nearkin.tables.spelling import tidy

WORD = r"""[^\s,;:/|()\[\]<>#"]+"""
ADDRESS_OR_DATE = r"\S+@\S+|\b\d{4}-\d\d-\d\d\b|\b\d\d?[./]\d\d?[./]\d{2,4}\b"
COUNT_OR_YEAR = r"\pL{3,}[\s:_(]*(?:\d\d?|(?:19|20)\d\d)\b"  # after a word, as in "Total: 30" and "Opt-outs 2025"
QUARTER_OR_VERSION = r"(?i)\b[qv]\d\b"  # as in the headings "Q3 opt-outs" and R's "V1"


class BuriedIds:
    """Looks for the parts of some `entries` in one column of the prospects, of whose values `held` is a sample."""

    def __init__(self, entries: pl.Series, spare: pl.Series, held: pl.Series, are_addresses: bool) -> None:
        """`spare` are cells further along the lines, under no heading. They count only as a whole."""
        self._by_number = not are_addresses and len(shapes(id_keys(held))) <= MAX_FIXED_SHAPES
        entries = tidy(entries).drop_nulls()
        if are_addresses:
            parts = _one_row_each(entries, entries.str.extract_all(f"{WORD}@{WORD}"))
            self._parts = parts.filter(pl.col("part") != pl.col("key"))
        else:
            self._parts = pl.concat([_parts_of_odd_ids(entries, held, self._by_number), _spare_ids(spare, held)])
        self._wanted = KeySet.of(self._parts["part"])
        self._hits = [pl.DataFrame(schema={"part": pl.String, "held": pl.String})]

    def look_in(self, cells: pl.Series) -> None:
        """Give it the cells of the prospects whom the exclusion does not match."""
        if len(self._parts):
            keys = id_keys(cells)
            spellings = [keys, without_padding(keys.str.extract(NUMBERED, 2))] if self._by_number else [keys]
            for parts in spellings:
                rows = pl.DataFrame({"part": parts, "held": as_text(cells)})
                self._hits.append(rows.filter(self._wanted.holds(parts)))

    def found(self, matched: pl.Series) -> pl.DataFrame:
        """Each such "entry", sorted, with the cell that a prospect has "held".

        An entry whose key `matched` is a whole ID, as "1 001" may be.
        """
        is_buried = ~pl.col("key").is_in(matched.implode()) | pl.col("part").str.contains("@")
        hits = pl.concat(self._hits).group_by("part").agg(pl.max("held"))
        return self._parts.filter(is_buried).join(hits, "part").group_by("entry").agg(pl.max("held")).sort("entry")


def _parts_of_odd_ids(entries: pl.Series, held: pl.Series, by_number: bool) -> pl.DataFrame:
    """The words, and perhaps the numbers, in those entries that are not written as the `held` IDs are."""
    keys = id_keys(entries)
    has_odd_spaces = entries.str.contains(r"\s") & ~_is_shaped_like(entries, held)  # a key has none
    entries = entries.filter(has_odd_spaces | ~(_is_shaped_like(keys, id_keys(held)) | are_suspects(keys)))
    text = entries.str.replace_all(ADDRESS_OR_DATE, " ").str.replace_all(f"{COUNT_OR_YEAR}|{QUARTER_OR_VERSION}", " ")
    words = text.str.extract_all(WORD)
    return _one_row_each(entries, words.list.concat(text.str.extract_all("[0-9]+")) if by_number else words)


def _spare_ids(spare: pl.Series, held: pl.Series) -> pl.DataFrame:
    spare = tidy(spare).filter(spare.str.contains(r"\d{3}|\pL.*\d"))  # a short number is likelier a count
    keys = id_keys(spare)
    return pl.DataFrame({"entry": spare, "key": keys, "part": keys}).filter(_is_shaped_like(keys, id_keys(held)))


def _is_shaped_like(texts: pl.Series, examples: pl.Series) -> pl.Series:
    return shape_of(texts).is_in(list(shapes(examples)))


def _one_row_each(entries: pl.Series, parts: pl.Series) -> pl.DataFrame:
    """For each item in each entry's list of `parts`: the "entry", its "key", and the key of that "part"."""
    table = pl.DataFrame({"entry": entries, "key": id_keys(entries), "part": parts})
    table = table.filter(pl.col("part").list.len() > 0).explode("part")
    return table.with_columns(part=id_keys(table["part"]))
