"""The countries for which the world list has national figures, and what people call them."""

import functools

from nearkin.names.alphabets import plain

OTHER_NAMES = {  # by ISO 3166 code
    "AT": "AUT, Austria, Österreich, Oesterreich, Autriche",
    "AU": "AUS, Australia, Australien, Australie",
    "BE": "BEL, Belgium, België, Belgique, Belgien, Bélgica, Belgio",
    "CA": "CAN, Canada, Kanada",
    "DE": "DEU, GER, Germany, Deutschland, Allemagne, Alemania, Germania, Duitsland",
    "DK": "DNK, Denmark, Danmark, Dänemark, Danemark, Dinamarca",
    "ES": "ESP, Spain, España, Spanien, Espagne, Spagna",
    "FI": "FIN, Finland, Suomi, Finnland, Finlande, Finlandia",
    "FR": "FRA, France, Frankreich, Francia, Frankrijk",
    "GB": "GBR, UK, United Kingdom, Great Britain, Britain, England, Scotland, Wales, Northern Ireland, "
    "Großbritannien, Royaume-Uni, Reino Unido, Regno Unito",
    "IE": "IRL, Ireland, Republic of Ireland, Éire, Irland, Irlande, Irlanda",
    "IS": "ISL, Iceland, Ísland, Islande, Islandia",
    "IT": "ITA, Italy, Italia, Italien, Italie",
    "NO": "NOR, Norway, Norge, Norwegen, Norvège, Noruega",
    "RU": "RUS, Russia, Russian Federation, Россия, Russland, Russie, Rusia",
    "SE": "SWE, Sweden, Sverige, Schweden, Suède, Suecia",
    "SI": "SVN, Slovenia, Slovenija, Slowenien, Slovénie",
    "US": "USA, United States, United States of America, America, États-Unis, Estados Unidos, Stati Uniti",
}
CODES = {plain(name): code for code, names in OTHER_NAMES.items() for name in [code, *names.split(",")]}


@functools.lru_cache(1024)
def code_with_figures(country: str) -> str | None:
    """The code of a country, given by code or name, if there are national figures for it.

    >>> code_with_figures("Deutschland"), code_with_figures("u.k."), code_with_figures("Japan")
    ('DE', 'GB', None)
    """
    return CODES.get(plain(country))
