"""How contact details are headed and written, in the main European languages."""

import re

from nearkin.tables.headings import PEOPLE, THINGS, ends_with
from nearkin.tables.spelling import BLANKS

# Headings, as `plain_words`.
FIRST_NAME_HEADING = ends_with(
    r"(?:first|given|fore|christian|middle|nick|preferred|\bf|\bm) ?names?|vorname|prenoms?|voornaam|voorletters"
    r"|for(?:namn|navn)|etunimi|\bimie|primeiro nome|middle initial|\binitials"
)
SURNAME_HEADING = ends_with(
    r"(?:last|family|sur|maiden|\bl) ?names?|(?:nach|familien|zu)name|nom de famille|apellidos?|cognome|sobrenome"
    r"|apelido|achternaam|e[ft]ter(?:namn|navn)|sukunimi|nazwisko"
)
WHOLE_NAME_HEADING = ends_with(
    rf"(?:full|\b(?:{PEOPLE})) ?names?|\bnom(?:e|bre)? complet[oe]?"
    rf"|\b(?:nom|nome|nombre|naam|name) (?:\w\w\w? )?(?:{PEOPLE})"
)
VAGUE_NAME_HEADING = ends_with(
    rf"\b(?:name|nom|nome|nombre|naam|namn|navn|nominativo|first|last|salutation|addressee|{PEOPLE})"
)
ADDRESS_HEADING = ends_with(
    r"add?ress?e?|\baddr|\badd (?=\d)\d|street(?: name)?|strasse|\bstr|anschrift|adresszusatz|\brue|\bvoie|direccion"
    r"|domicilio|\bcalle|indirizzo|\bmorada|endereco|\brua|straat(?:naam)?|\bulica|osoite"
)
LATER_ADDRESS_LINE = re.compile(r" [3-9]$")  # which is often the town or the county
HOUSE_HEADING = ends_with(r"\b(?:house|street|flat|apartment|apt|haus|huis) ?(?:number|num|no|nr|nummer)|\bcivico")
PHONE_HEADING = ends_with(
    r"phone|mobile?|\bmob|\bcell|\btel|\btlf|\bfax|telefon[eo]?|telefoon|landline|msisdn|whats ?app|\bgsm|\bhandy"
    r"|portable|movil|celular|cellulare|telemovel|mobiel|puhelin|(?:phone|mobile?|tel|telefoo?n|handy|ruf|contact )"
    r"(?:no|nr|num|number|nummer)"
)
EMAIL_HEADING = ends_with(r"mail|mail ?add?ress?e?|courriel|correo(?: electronico)?|e ?post")
THING_HEADING = re.compile(
    rf"\b(?:{THINGS}|note|comment|description|subject)s?(?: ?(?:name|naam))?(?: \d+| (?:of|de) \w+)?$"
)
CONTACT_WORD = re.compile(r"^(?:address|adresse|contact name)\b")  # outweighs a thing, as in "Address (Office)"
CODE_HEADING = re.compile(r"\b(?:code|isbn|ean|upc|barcode|serial|iban)\b")

# Cells, in lower case and without accents.
PLACEHOLDERS = [*BLANKS, "none", "unknown", "-", "--", "?", ".", "0", "x", "tbc", "tbd"]
ONE_EMAIL = r"[^\s@<>]+ ?@ ?[^\s@<>]+[.,]\pL{2,}"
EMAIL = rf"^(?:[^@<]*<{ONE_EMAIL}>|{ONE_EMAIL})(?:[ ,;/|]+{ONE_EMAIL})*[.,;]?$"
PHONE_LABELS = r"^(?:'|\pL{1,9}[.:]+ ?)| ?(?:x|ext\.? ?|#)\d{1,6}$| ?\(?\pL{4,6}\)?$"  # Tel: ... ext. 12, or (home)
ANY_PHONE = r"^[+(]*(?:\d[ ()./,;+-]*){7,24}$|^\d[.,]\d+e\+?(?:09|1[0-3])$"  # or as a spreadsheet shortens it
PHONE_IN_TEXT = (
    r"(?P<before>^|[ (/:])(?:(?:\+[1-9]|\(\d{2,5}\))(?:[ ().-]*\d){7,12}|0[1-9](?: ?\d){8,10}|[2-9]\d\d-\d{3}-\d{4})\b"
)
LONG_NUMBER = r"^[ +(']*(?:\d[ ()-]*){9}"
WRITTEN_PHONE = (
    r"^(?:\(?(?:\+|00) ?[1-9]\d{0,2}[ ()-]+(?:\d[ ().-]*){6,12}"  # with the country
    r"|\+[1-9]\d{9,13}"
    r"|\(\d{2,6}\) ?(?:\d[ .-]?){5,9}"  # with the area in brackets
    r"|0[1-9]\d{0,4}[ ./-]+(?:\d[ .-]?){5,8}\d"  # with a trunk prefix
    r"|(?:1[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}"
    r"|[2-9]\d{1,2}(?: \d\d){3})$"
)
# Amounts and timestamps do not keep to a numbering plan: North America's, or that of some countries' mobiles.
BARE_PHONE = (
    r"^(?:0[1-9]\d{8,9}|1?[2-9]\d\d[2-9]\d{6}|(?:44)?7\d{9}|33[67]\d{8}|491[5-7]\d{8,9}|34[67]\d{8}|393\d{9}|316\d{8}"
    r"|614\d{8}|91[6-9]\d{9})$"
)
STREET = (
    r"(?:street|st|road|rd|avenue|ave?|lane|ln|drive|dr|way|close|court|ct|place|pl|boulevard|blvd|crescent|terrace"
    r"|square|gardens?|grove|hills?|park|parkway|pkwy|highway|hwy|circle|trail|row|walk|mews|green|view|heights|loop)"
)
STREET_FIRST = (
    r"(?:rue|avenue|av|avda|boulevard|bd|chemin|allee|impasse|place|route|quai|calle|c|avenida|paseo|plaza|camino|ronda"
    r"|via|viale|vicolo|piazza|corso|strada|rua|r|travessa|largo|praca|alameda|ul|ulica|al|aleja|plac)"
)
STREET_ENDING = (
    r"(?:strasse|str|weg|gasse|platz|allee|ring|damm|straat|laan|plein|gracht|dreef|singel|gatan|vagen|vej|gade|veien"
    r"|gata|katu|tie)"
)
UNIT = r"(?:flat|apt|apartment|suite|ste|studio|unit|p\.? ?o\.? box|h\.? ?no|postfach)\.? ?#?\d"
ADDRESS_SHAPE = rf"^(?:{UNIT}|\d+\pL?(?:[/-]\d+)?,? \pL|[\pL .,'’/-]+\d+ ?\pL?(?:$|[,/-]| \d| apt| piso))"
STREET_NAME = rf"^(?:[\pL.'’-]+ ){{1,3}}{STREET}\.?$|^{STREET_FIRST}[ ./]+\pL|^[\pL .-]+{STREET_ENDING}\.?$"
ADDRESS = (
    rf"^(?:{UNIT}|\d+\pL?(?:[/-]\d+)?,? (?:(?:\S+ ){{1,4}}(?:{STREET}\b|{UNIT})|(?:bis |ter )?{STREET_FIRST} )"
    rf"|[\pL .-]+{STREET_ENDING}\.? ?\d|(?:[\pL'’]+,? ){{1,3}}\d+\pL? (?:\S+ ){{1,3}}{STREET}\.?,"
    rf"|{STREET_FIRST}[ ./]+\pL)"
)
STREET_IN_TEXT = rf", \d+\pL? (?:\S+ ){{1,3}}{STREET}\.?(?:,|$)"  # after a name
TOWN_AND_ZIP = r"^[\pL .'-]+,? [a-z]{2},? \d{5}(?:-\d{4})?$"

# Bank and card numbers are no way to reach a person, but are kept out of a model just the same.
ACCOUNT_HEADING = re.compile(r"\b(?:iban|ssn|social security|national insurance|passport|credit card|debit card)\b")
ACCOUNT_NUMBER = r"^(?:[a-z]{2}\d\d(?: ?[a-z\d]){11,30}|[2-6]\d{3}(?:[ -]?\d){8,15})$"
