"""The words in a list of people that are not names. All are in lower case, without accents or dots."""

from typing import Literal, TypeAlias

from nearkin.names.alphabets import plain

Gender: TypeAlias = Literal["female", "male"]


def _words(text: str) -> frozenset[str]:
    return frozenset(map(plain, text.split()))


FEMALE_TITLES = _words("""
    mrs ms miss madam madame mme mlle mademoiselle frau fräulein frl sra srta señora señorita senhora dra signora
    signorina sigra signa dottssa dottoressa profssa profa mevrouw mevr mw pani fru frk fröken rouva doamna smt
    shrimati sister dame lady госпожа гжа пані κυρία السيدة سيدة الآنسة خانم
    """)
MALE_TITLES = _words("""
    mr mister sir herr herrn hr herra monsieur señor senhor signor signore sig dhr meneer domnul shri father brother
    lord master sr pan господин пан κύριος السيد آقای
    """)
# These are names too, or have other meanings: Sr is Señor and Sister. A clear first name after one outweighs it.
WEAK_TITLES = _words("sr pan pani lady lord master dame shri signa سيدة")
TITLE_GENDERS: dict[str, Gender] = {**dict.fromkeys(FEMALE_TITLES, "female"), **dict.fromkeys(MALE_TITLES, "male")}
OTHER_TITLES = _words("""
    mx dr doctor doktor docteur prof professor rev revd reverend hon capt dott ing dipl dipling med avv fr
    dear attn دكتور الدكتور
    """)
TITLES = FEMALE_TITLES | MALE_TITLES | OTHER_TITLES
TITLES_ANYWHERE = _words("mr mrs ms miss mme mlle")  # as in "Smith, John, Mr". There, Herr is a surname
INITIALS_NOT_TITLES = {"MW", "HR", "SR", "FR"}
DEGREES_NOT_TITLES = {"MS", "M.S."}  # after the name
SUFFIXES = _words("jr sr ii iii iv phd md esq mba dds msc bsc")

# As programs write them. "Nan" and "Na" are names.
BLANK_MARKS = {"NA", "N/A", "n/a", "#N/A", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NULL", "Null", "null", "None"}

FIRMS = _words("""
    ltd limited inc incorporated llc llp plc corp corporation company gmbh mbh ohg gbr sarl srl ltda pty pvt oy oyj aps
    group holding holdings partners associates enterprises industries services solutions systems consulting trading
    international technologies logistics insurance motors sons bros brothers fils bank trust foundation association
    society council committee club agency institute university college school academy hospital clinic pharmacy hotel
    restaurant cafe shop store stores centre center ministry firma verein stiftung praxis société empresa ооо оао зао
    شركة
    """)
ROLES = _words("""
    occupier occupiers occupant resident residents householder homeowner owner proprietor tenant landlord manager
    director secretary treasurer chairman president ceo cfo officer administrator admin webmaster customer client
    member subscriber guest user friend colleague parent guardian executor executors estate accounts payable sales
    support info reception office department dept team staff marketing purchasing billing whom family familie
    famille familia famiglia eheleute kunde bewohner geschäftsführer buchhaltung cliente
    """)
PLACEHOLDERS = _words("""
    unknown unnamed anonymous anon none null undefined male female blank empty missing test testing dummy sample default
    deleted removed redacted deceased withheld private confidential name firstname lastname surname noname fnu tbd tba
    tbc asdf qwerty not unbekannt anonym inconnu inconnue anonyme desconocido desconocida sconosciuto onbekend
    неизвестно
    """)
NOT_PEOPLE = FIRMS | ROLES | PLACEHOLDERS
# Surnames too, so that they do not count beside a title or a common first name.
ALSO_SURNAMES = _words("bank guest friend blank sample council parent sales male")
# Firms' forms that are names too, as in Maria Sá. They count only at the end, and not after a first name.
SHORT_FORMS = _words("sa sas spa ag ab as kg bv nv co sl ug ev")
JOINING_WORDS = _words("and und et och og or oder и και")  # as in "Mr and Mrs Smith"
TWO_LETTER_SURNAMES = _words(
    "li wu xu hu ma he lu yu ng ho le do vu oh ko lo su du gu fu ye"
)  # other pairs are initials
