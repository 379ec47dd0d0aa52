"""IDs that an exclusion holds but does not match, since they stand beside a prefix, a remark or another ID."""

import polars as pl

from nearkin.campaign.exclusion_files import shape_of, shapes
from nearkin.campaign.mismatches import MAX_FIXED_SHAPES, NUMBERED
from nearkin.tables.ids import as_text, id_keys, without_padding
from nearkin.tables.placeholders import are_suspects
from nearkin.tables.spelling import tidy

WORD = r"""[^\s,;:/|()\[\]<>#"]+"""
ADDRESS_OR_DATE = r"\S+@\S+|\b\d{4}-\d\d-\d\d\b|\b\d\d?[./]\d\d?[./]\d{2,4}\b"
COUNT_OR_YEAR = r"\pL{3,}[\s:_(]*(?:\d\d?|(?:19|20)\d\d)\b"  # after a word, as in "Total: 30" and "Opt-outs 2025"


class BuriedIds:
    """Looks for the parts of some `entries` in one column of the prospects, of whose values `held` is a sample."""

    def __init__(self, entries: pl.Series, spare: pl.Series, held: pl.Series, are_addresses: bool) -> None:
        """`spare` are cells further along the lines, under no heading. They count only as a whole."""
        forms = shapes(id_keys(held))
        self._by_number = not are_addresses and len(forms) <= MAX_FIXED_SHAPES
        entries = tidy(entries).drop_nulls()
        keys = id_keys(entries)
        if are_addresses:
            parts = entries.str.extract_all(f"{WORD}@{WORD}")
        else:
            is_odd = ~(shape_of(keys).is_in(list(forms)) | are_suspects(keys)) | entries.str.contains(r"\s")
            entries, keys = entries.filter(is_odd), keys.filter(is_odd)
            text = entries.str.replace_all(ADDRESS_OR_DATE, " ").str.replace_all(COUNT_OR_YEAR, " ")
            parts = text.str.extract_all(WORD)
            if self._by_number:
                parts = parts.list.concat(text.str.extract_all("[0-9]+"))
        table = pl.DataFrame({"entry": entries, "key": keys, "part": parts}).filter(pl.col("part").list.len() > 0)
        table = table.explode("part")
        table = table.with_columns(part=id_keys(table["part"]))
        if are_addresses:
            self._parts = table.filter(pl.col("part") != pl.col("key"))
        else:
            spare = tidy(spare).filter(spare.str.contains(r"\d{3}|\pL.*\d"))  # a short number is likelier a count
            whole = pl.DataFrame({"entry": spare, "key": id_keys(spare), "part": id_keys(spare)})
            self._parts = pl.concat([table, whole.filter(shape_of(whole["key"]).is_in(list(forms)))])
        self._found: list[pl.DataFrame] = []

    def look_in(self, cells: pl.Series) -> None:
        """Give it the cells of the prospects whom the exclusion does not match."""
        if len(self._parts):
            keys = id_keys(cells)
            spellings = [keys, without_padding(keys.str.extract(NUMBERED, 2))] if self._by_number else [keys]
            for parts in spellings:
                self._found.append(self._parts.join(pl.DataFrame({"part": parts, "held": as_text(cells)}), "part"))

    def found(self, matched: pl.Series) -> list[tuple[str, str]]:
        """Each such entry with a prospect's cell. One whose key `matched` is a whole ID, as "1 001" may be."""
        is_buried = ~pl.col("key").is_in(matched.implode()) | pl.col("part").str.contains("@")
        return [row for table in self._found for row in table.filter(is_buried).select("entry", "held").rows()]
