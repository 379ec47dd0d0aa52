"""Recognising nearkin's own scores in a table, such as a contact list to which the outcomes were added."""

import polars as pl

from nearkin.tables.ids import as_text
from nearkin.tables.spelling import name_key

RANK, CONTROL, OUT_OF_RANGE = "rank", "control", "out_of_range"
SCORES = ("prediction", "probability", "expected_amount", "uplift", "resemblance")
NAME_RESULTS = ("gender", "probability", "count", "source", "neighbours", "figures_from", "note")  # of `names`
NAME_PREFIX = "name_"  # for those of them whose heading a list has already
INPUT_SUFFIX = " (input)"  # for an input column that gave up its heading to a result


def result_columns(cells: pl.DataFrame) -> list[str]:
    """The columns that `predict` or `lookalike` wrote, and that `names` added after them.

    One such heading alone may be the user's own.

    >>> result_columns(pl.DataFrame({"size": [4, 9, 2], "probability": [0.9, 0.5, 0.1], "rank": [1, 2, 3]}))
    ['probability', 'rank']
    >>> result_columns(pl.DataFrame({"probability": [0.5, 0.9, 0.1], "rank": [1, 2, 3]}))
    []
    """
    names = {name_key(name): name for name in cells.columns}

    def present(*wanted: str) -> list[str]:
        return [names[key] for key in map(name_key, wanted) if key in names]

    scores = present(*SCORES)
    is_ranked = any(_ranks_by(cells[rank], cells[score]) for rank in present(RANK) for score in scores)
    if not (is_ranked or (scores and present(OUT_OF_RANGE))):
        return []
    found = scores + present(OUT_OF_RANGE, "reasons") + present(RANK, CONTROL) * is_ranked
    # Only some models write a size, and then straight after the probability.
    found += [
        size
        for size in present("size")
        for chance in present("probability")
        if cells.get_column_index(size) == cells.get_column_index(chance) + 1
    ]
    found += present(*(name + INPUT_SUFFIX for name in found))
    if any(cells.get_column_index(name) > cells.get_column_index(scores[0]) for name in present("figures_from")):
        found += [name for result in NAME_RESULTS for name in present(NAME_PREFIX + result, result)[:1]]
    return [name for name in cells.columns if name in found]


def holds_ranks(cells: pl.Series) -> bool:
    """Whether these are places in a list, and not grades that many share."""
    places = _numbers(cells).drop_nulls()
    return bool((places % 1 == 0).all()) and 2 * places.n_unique() > len(cells)


def _ranks_by(ranks: pl.Series, scores: pl.Series) -> bool:
    rows = pl.DataFrame({"rank": _numbers(ranks), "score": _numbers(scores)}).drop_nulls().sort("rank")
    return len(rows) > 1 and holds_ranks(ranks) and rows["score"].is_sorted(descending=True)


def _numbers(cells: pl.Series) -> pl.Series:
    """Null for any other cell. A spreadsheet may have given them a decimal comma or a percent sign."""
    if not (cells.dtype.is_numeric() or cells.dtype == pl.String):
        return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
    return as_text(cells).str.strip_chars(" %").str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
