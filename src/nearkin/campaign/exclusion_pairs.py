"""Which columns of an exclusion table hold the same IDs or e-mail addresses as which columns of the prospects."""

import polars as pl

from nearkin.campaign.exclusion_files import shapes
from nearkin.campaign.identity import Identity
from nearkin.tables.headings import plain_words
from nearkin.tables.id_columns import NOT_A_CUSTOMER, IdRank, ValueSample, rank_heading
from nearkin.tables.ids import id_keys
from nearkin.tables.spelling import default_name

MIN_DIGITS_OF_ID = 3  # in a later column with no heading, where a shorter number is likelier a count or a flag


def pair_columns(columns: dict[str, pl.Series], identity: Identity) -> list[tuple[str, str]]:
    """Each pair is a column of the exclusion table, then one of the prospects."""
    main_id = identity.id_columns[:1]
    emails = [name for name, cells in columns.items() if ValueSample(cells).holds_emails]
    if len(columns) == 1:
        [name] = columns
        namesakes = _namesakes(name, list(identity.samples))
        if not emails and _describes_people(name, columns[name], namesakes, identity):
            return []
        if emails and not identity.email_columns + namesakes:
            return []
        return [(name, other) for other in dict.fromkeys((namesakes or main_id) + identity.email_columns)]
    emails += [name for name in columns if _namesakes(name, identity.email_columns) and name not in emails]
    pairs = [(name, other) for name in columns for other in _namesakes(name, identity.id_columns)]
    ranks = {name: rank_heading(name) for name in columns}
    # A namesake of another of the prospects' columns holds what that one holds.
    others = [other for other in identity.samples if other not in main_id]
    free = [name for name in columns if not _namesakes(name, others)]
    if any(ranks[name] > IdRank.PLAIN for name in free):  # beside which a plain "id" is the exclusion's own
        pairs = [(name, other) for name, other in pairs if ranks[name] != IdRank.PLAIN]
    if main_id and all(other not in main_id for _, other in pairs):
        has_other_pairs = bool(pairs or (emails and identity.email_columns))
        usable = [name for name in free if ranks[name] > IdRank.PLAIN or not _counts_up(columns[name], has_other_pairs)]
        best = max((ranks[name] for name in usable), default=IdRank.NONE)
        found = [name for name in usable if ranks[name] == best]
        if not best:
            found = [name for name in found if _is_written_like(name, columns, identity)][:1]
        pairs = [(name, main_id[0]) for name in found] + pairs
    return pairs + [(name, other) for name in emails for other in identity.email_columns]


def unpaired_columns(columns: dict[str, pl.Series], pairs: list[tuple[str, str]], identity: Identity) -> list[str]:
    """Those with a heading and no pair that may still hold the main ID."""
    if not identity.id_columns:
        return []
    paired, others = {name for name, _ in pairs}, [name for name in identity.samples if name != identity.id_columns[0]]
    return [
        name
        for position, (name, cells) in enumerate(columns.items())
        if name not in (*paired, default_name(position))
        and not (_namesakes(name, others) or NOT_A_CUSTOMER.search(plain_words(name)))
        and not _counts_up(cells, has_other_pairs=True)
        and len(_keys_like_ids(cells, identity))
    ]


def may_hold_ids(cells: pl.Series, identity: Identity) -> bool:
    """Whether any cell has the form of the prospects' IDs or addresses."""
    names = identity.id_columns[:1] + identity.email_columns
    return any(shapes(id_keys(cells)) & shapes(id_keys(identity.samples[name].values)) for name in names)


def _describes_people(name: str, cells: pl.Series, namesakes: list[str], identity: Identity) -> bool:
    """Whether a lone column is plainly no ID: the model learns from it, or it has a few values that many share."""
    if any(other in identity.id_columns + identity.email_columns for other in namesakes):
        return False
    if namesakes:
        return any(other in identity.features or identity.samples[other].is_shared for other in namesakes)
    return not rank_heading(name) and ValueSample(cells).is_shared


def _keys_like_ids(cells: pl.Series, identity: Identity) -> pl.Series:
    """The keys that have the form of the main ID. There are none unless most have it, and differ from one another."""
    keys = id_keys(cells).drop_nulls()
    forms = id_keys(identity.samples[identity.id_columns[0]].values).str.replace_all(r"\d+", "9")
    alike = keys.filter(keys.str.replace_all(r"\d+", "9").is_in(forms.implode()))
    return alike if 2 * alike.n_unique() > len(keys) else alike.clear()


def _is_written_like(name: str, columns: dict[str, pl.Series], identity: Identity) -> bool:
    """Whether a column whose heading does not say so holds the main ID. Under a heading, a number may be anything."""
    alike = _keys_like_ids(columns[name], identity)
    if alike.is_empty():
        return False
    if not alike.str.contains(r"^-?\d+$").all():
        return True
    position = list(columns).index(name)
    return name == default_name(position) and (position == 0 or (alike.str.len_chars() >= MIN_DIGITS_OF_ID).all())


def _counts_up(cells: pl.Series, has_other_pairs: bool) -> bool:
    """Whether a column may just number its rows.

    Without other pairs the file is then refused. With them it would be passed over, so it must start at 0 or 1.
    """
    numbers = id_keys(cells).cast(pl.Int64, strict=False)
    is_telling = numbers.first() in (0, 1) if has_other_pairs else len(cells) > 2
    return is_telling and numbers.diff()[1:].eq_missing(1).all()


def _namesakes(name: str, others: list[str]) -> list[str]:
    return [other for other in others if plain_words(name).replace(" ", "") == plain_words(other).replace(" ", "")]
