"""Telling people's names from those of towns, firms and products, by the first names and surnames among them."""

import functools
import lzma

import polars as pl

from nearkin.runtime.bundled import FIRST_NAMES

MIN_BIRTHS_OF_A_COMMON_NAME = 5000  # nearly any town or brand has been given to a few children

# All patterns match cells in lower case and without accents.
TITLE = (
    r"(?:mr|mrs|ms|miss|mx|dr|prof|rev|sir|dame|master|herr|frau|mme|mlle|monsieur|madame|sr|sra|srta|sig|sig\.ra"
    r"|dott|dhr|mevr|pan|pani|ing|dipl)"
)
TITLES = rf"^(?:dear )?(?:{TITLE}(?:\.-?|\b) ?)+"
INITIALS = r"^(?:\pL(?:\. ?| )){1,3}\pL{2}|, (?:\pL\. ?){0,2}\pL\.?$"  # as in J. Smith, or Smith, J.
NAME_SHAPE = r"""^\pL[\pL\pM'’.-]*(?:,? ?[\pL("][\pL\pM'’.()"-]*){0,7}$"""
FIRM_OR_PLACE = (
    r"\b(?:ltd|limited|inc|llc|plc|corp|co|group|gmbh|ag|kg|sarl|srl|spa|bv|s[./]a|lda|sons|fils|school|college|university|hospital"
    r"|hotel|park|center|centre|store|shop|bank|county|city|beach|springs|heights)\b"
    r"|^(?:new|san|saint|st\.?|fort|lake|port|mount|los|las|north|south|east|west) |ville\b|, [b-df-hj-np-tv-xz]{2}$"
)
MAX_WORDS = 6
MIN_SHARE_SHAPED = 0.75

# Some of the commonest surnames of each language, and endings that few other words have.
RARELY_A_PLACE = (
    r"m(?:u|ue)ller|schmi(?:dt?|tt|tz)|schneider|fischer|weber|m[ae][iy]er|wagner|becker|schulze?|koch|bauer|richter"
    r"|klein|wolf|schro?e?der|schwarz|braun|kru?e?ger|lange|krause|werner|huber|kaiser|fuchs|scholz|jung|hahn|vogel"
    r"|bernard|dubois|durand|dupont|leroy|moreau|petit|lefeb?vre|roux|fournier|girard|bonnet|lambert|rousseau|mercier"
    r"|laurent|michel|bertrand|morel|legrand|garnier|faure|blanc|guerin|roussel|perrin|gauthier|chevalier|boyer"
    r"|garcia|ruiz|diaz|moreno|munoz|romero|torres|alonso|navarro|ramos|gil|serrano|molina|blanco|castro|ortiz|rubio"
    r"|silva|ferreira|pereira|oliveira|costa|rodrigues|sou[sz]a|martins|fernandes|goncalves|gomes|lopes|alves|ribeiro"
    r"|rossi|russo|ferrari|esposito|bianchi|romano|colombo|ricci|greco|conti|de jong|de vries|bakker|visser|smit|mulder"
    r"|nowak|patel|singh|khan|kumar|sharma|gupta|shah|nguyen|kim|chen|wang|li|zhang|liu"
    r"|\pL{2,}(?:[nrls]sen|sson|mann|ez|[sc]ki|czyk|czuk|iak|enko|escu|poulos|[ae]lli|etti|ucci)|van de[nr]? \pL+"
)
ALSO_A_PLACE = (
    r"smith|jones|williams|brown|taylor|davies|davis|miller|evans|thomas|roberts|walker|wright|white|green|hall|hughes"
    r"|edwards|lewis|harris|clarke?|moore|martin|young|allen|king|scott|baker|adams|hill|turner|cooper|ward|morris"
    r"|campbell|stewart|murphy|kelly|ryan|walsh|lee|santos|\pL{2,}(?:son|ov|ev|ini)|(?:mc|o['’])\pL+"
)
MIN_DIFFERENT_NAMES = 8

# What share of the cells is enough.
MIN_SHARE_TITLED = 0.5
MIN_SHARE_OF_SURNAMES = 0.16
MIN_SHARE_OF_SURNAMES_THAT_ARE_NO_PLACES = 0.05
MIN_SHARE_OF_FIRST_NAMES = 0.55  # in which a rare name counts half
MIN_SHARE_IN_A_SHORT_LIST = 0.75  # the best-known towns, colours and cars are often first names too
MAX_SHORT_LIST = 80
MIN_SHARE_OF_COMMON_NAMES = 0.18
HINTED_SCALE = 0.65  # of all these, given a heading such as "name", or two words or more in nearly every cell


def are_names(cells: pl.Series, is_hinted: bool) -> bool:
    """Whether filled cells, in lower case and without accents, are first names, surnames or whole names.

    >>> are_names(pl.Series(["smith, maria", "dr john o'neill", "anne-marie dupont"]), is_hinted=False)
    True
    >>> are_names(pl.Series(["leeds", "san jose", "milton keynes", "bern"]), is_hinted=False)
    False
    """
    n_cells = len(cells)
    cells = shaped_like_names(cells)
    if len(cells) < MIN_SHARE_SHAPED * n_cells:
        return False
    is_hinted = is_hinted or cells.str.contains(" ").sum() >= 0.9 * len(cells)
    scale = HINTED_SCALE * n_cells if is_hinted else n_cells
    min_different = min(MIN_DIFFERENT_NAMES, n_cells / 3) if is_hinted else MIN_DIFFERENT_NAMES

    def are_enough(found: pl.Series, min_share: float) -> bool:
        return len(found) >= min_share * scale and found.n_unique() >= min_different

    def matching(pattern: str) -> pl.Series:
        return cells.filter(cells.str.contains(pattern))

    if (
        are_enough(matching(rf"{TITLES}\pL|, {TITLE}\b|{INITIALS}"), MIN_SHARE_TITLED)
        or are_enough(matching(f"^(?:{RARELY_A_PLACE}|{ALSO_A_PLACE})$"), MIN_SHARE_OF_SURNAMES)
        or are_enough(matching(f"^(?:{RARELY_A_PLACE})$"), MIN_SHARE_OF_SURNAMES_THAT_ARE_NO_PLACES)
    ):
        return True
    listed, common = _first_names()
    bare = cells.str.replace(TITLES, "")
    is_short_list = not is_hinted and cells.n_unique() <= min(MAX_SHORT_LIST, len(cells) / 2)
    min_share = MIN_SHARE_IN_A_SHORT_LIST if is_short_list else MIN_SHARE_OF_FIRST_NAMES
    for position in r"^(?:[^,]*, ?)?(\pL{3,})", r"[ ,](\pL{3,})[\pL-]*$":  # first, or after the surname
        words = bare.str.extract(position)
        common_words = words.filter(words.is_in(common))
        share = (len(words.filter(words.is_in(listed))) + len(common_words)) / 2 / scale
        if share >= min_share and are_enough(common_words, MIN_SHARE_OF_COMMON_NAMES):
            return True
    return False


def shaped_like_names(cells: pl.Series) -> pl.Series:
    """The cells that are a few words with no digits, and that name no firm, institution or place."""
    cells = cells.filter(cells.str.contains(NAME_SHAPE) & (cells.str.count_matches(" ") < MAX_WORDS))
    return cells.filter(~cells.str.contains(FIRM_OR_PLACE))


@functools.cache
def _first_names() -> tuple[pl.Series, pl.Series]:
    """All the bundled first names, and the common ones, each as one list."""
    births = pl.read_csv(lzma.decompress(FIRST_NAMES.read_bytes()))
    is_common = births["female"] + births["male"] >= MIN_BIRTHS_OF_A_COMMON_NAME
    return births["name"].implode(), births["name"].filter(is_common).implode()
