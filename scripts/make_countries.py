"""Make the bundled table of what countries are called, from Unicode's CLDR as the PyPI package `babel` holds it.

uv run --with babel==2.19.0 python scripts/make_countries.py
"""

from babel import Locale, localedata
from babel.core import get_global
from babel.languages import get_official_languages

from nearkin.names.countries import COUNTRIES

COMMON_LANGUAGES = ["en", "de", "es", "fr", "it", "nl", "pt"]
NOT_COUNTRIES = {"EU", "EZ", "QO", "UN", "XA", "XB", "ZZ"}
OTHER_NAMES = {  # in common use, but not CLDR's first choice
    "AE": "UAE",
    "AT": "Oesterreich",
    "BA": "Bosnia|Bosnia and Herzegovina",
    "BO": "Bolivia, Plurinational State of",
    "CD": "DRC|DR Congo|Democratic Republic of the Congo",
    "CG": "Congo|Republic of the Congo",
    "CI": "Ivory Coast",
    "CN": "PRC|People's Republic of China",
    "CV": "Cabo Verde",
    "CZ": "Czech Republic",
    "DE": "GER",
    "GB": "UK|Great Britain|Britain|England|Scotland|Wales|Northern Ireland",
    "GR": "EL|Hellas",
    "HK": "Hong Kong",
    "IE": "Republic of Ireland",
    "IR": "Iran, Islamic Republic of",
    "KR": "Korea|Republic of Korea|Korea, Republic of",
    "MK": "Macedonia",
    "MM": "Myanmar|Burma",
    "MO": "Macao|Macau",
    "NL": "Holland|The Netherlands",
    "PS": "Palestine",
    "RU": "Russian Federation",
    "SZ": "Swaziland",
    "TR": "Turkey",
    "TT": "Trinidad and Tobago",
    "US": "United States of America|America",
}


def names_of(code: str) -> list[str]:
    """The English name comes first."""
    languages = filter(localedata.exists, [*COMMON_LANGUAGES, *get_official_languages(code, de_facto=True)])
    names = [Locale.parse(language).territories.get(code, "") for language in languages]
    aliases = get_global("territory_aliases").items()
    names += [alias for alias, codes in aliases if codes == [code] and len(alias) == 3 and alias.isalpha()]
    return list(dict.fromkeys(filter(None, names + OTHER_NAMES.get(code, "").split("|"))))


if __name__ == "__main__":
    codes = sorted(code for code in Locale("en").territories if code.isalpha() and code not in NOT_COUNTRIES)
    COUNTRIES.write_text("".join("\t".join([code, *names_of(code)]) + "\n" for code in codes), encoding="utf-8")
