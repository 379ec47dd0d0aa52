"""What a column's name says about its cells: that they are IDs, people, things that people share, or quantities."""

import re
import unicodedata

from nearkin.tables.spelling import name_words

ID_NAME = re.compile(
    r"""
    (?i:
        (?:^|[\W_]) (?:id|uuid|guid) (?:$|[\W_])            # id, Order ID, uuid_v4
      | ^(?:index|row|rownames|unnamed:\ \d+|e-?mail)$      # row numbers from pandas or R; an address
      | ^(?:customer|cust|client|account|user|member|contact|donor|row|record|order|phone)
        [\W_]? (?:id|key|no|nr|num|number|code|ref|\#) \.?$  # custno, Account No.
      | ^(?:customer|client|account|user|member|donor)$
    )
    | [a-z]I[Dd]$                                           # storeId, but not paid
    """,
    re.VERBOSE,
)
IDENTIFIED_THING = re.compile(r"((?:post |zip )?\w+) (?:id|key|no|nr|num|number|ref)$")  # in `name_words`

# The rest are looked for in `plain_words`.
PLAIN_LETTERS = {"ß": "ss", "ł": "l", "ø": "o", "æ": "ae", "ı": "i"}  # those that are no letter with an accent
PEOPLE = (
    "customer|cust|client[ei]?|contact[oe]?|member|donor|user|person|patient|guest|visitor|subscriber|passenger|student"
    "|holder|recipient|buyer|lead|prospect|account|household|kunden?|klant|kund|klienta?|kontakt|contatto|titular"
)
THINGS = (
    "product|item|sku|article|brand|make|model|company|employer|organi[sz]ation|business|supplier|vendor|merchant"
    "|campaign|offer|promotion|plan|package|category|segment|colou?r|variety|breed|team|school|hotel|station|route"
    "|store|shop|branch|outlet|office|city|town|village|suburb|county|state|province|region|country|area|district|zone"
    "|neighbou?rhood|borough|territory|destination"
    "|produkt|artikel|marken?|modell|firm[ae]n?|kampagnen?|farbe|filiale|stadt|(?:wohn)?ort|(?:bundes)?land|kreis"
    "|produit|marque|modele|societe|entreprise|campagne|couleur|magasin|ville|commune|departement|pays"
    "|producto|produto|prodotto|marca|modell?o|empresa|azienda|campan[h]?a|campagna|colore|tienda|loja|negozio"
    "|ciudad|cidade|citta|comune|municipio|localidad|poblacion|provincia|regione|pais"
    "|merk|bedrijf|kleur|stad|(?:woon)?plaats|gemeente|miasto|miejscowosc"
)
PERSON = re.compile(rf"\b(?:{PEOPLE})\b")
THING = re.compile(rf"\b(?:{THINGS})s?(?:name|naam)?\b")
STAFF = re.compile(
    r"\b(?:rep|representative|agent[e]?|manager|owner|advis[eo]r|consultant|broker|seller|cashier|staff|assigned|by"
    r"|sales ?(?:person|man|rep)|driver|doctor|physician|teacher|author|artist|director|designer"
    r"|\w*berater|\w*betreuer|verkaufer|vertreter|vendeur|conseiller|commercial|vendedor|venditore|verkoper)\b"
)
QUANTITY = re.compile(
    r"\b(?:amount|price|total|revenue|sales|turnover|income|salary|balance|cost|value|spend|spent|count|population"
    r"|mean|median|avg|average|per|by|in|distance|bytes|usage|time|timestamp|ts|epoch|date|at|years|months"
    r"|sessions|visits|views|clicks|users|betrag|umsatz|montant)\b"
)
# Words that may follow the one that says what a column holds, as in "Phone no. (home)" or "Adresse du client".
QUALIFIERS = (
    rf"{PEOPLE}|\d+|#|[a-z]|line|no|nr|num|number|numero|nummer|home|work|main|primary|secondary|other|alt|private|day"
    "|evening|billing|shipping|mailing|delivery|residence|full|raw|text|of|de|du|del|di|do|da|des|privat|fixe|fijo"
    "|fisso|domicile|ligne|zeile|livraison|facturation|completo|complet|complete"
)


def identified_thing(name: str) -> str | None:
    """What a column with an ID's name identifies, if the name says so.

    >>> identified_thing("from_area_id"), identified_thing("Invoice No."), identified_thing("id")
    ('area', 'invoice', None)
    """
    found = IDENTIFIED_THING.search(name_words(name))
    return found[1] if found else None


def plain_words(name: str) -> str:
    """`name_words` without accents, and with numbers as words of their own.

    >>> plain_words("Téléphone2"), plain_words("Straße/Nr.")
    ('telephone 2', 'strasse nr')
    """
    letters = unicodedata.normalize("NFKD", name_words(name)).translate(str.maketrans(PLAIN_LETTERS))
    return " ".join(re.findall(r"\d+|[^\d ]+", re.sub("[\u0300-\u036f]", "", letters)))


def ends_with(pattern: str) -> re.Pattern[str]:
    """Finds `pattern` as the last of a name's `plain_words`, but for any that only qualify it.

    >>> [bool(ends_with("phone").search(words)) for words in ("home phone", "phone no 2", "phone type")]
    [True, True, False]
    """
    return re.compile(rf"(?:{pattern})(?: (?:{QUALIFIERS}))*$")
