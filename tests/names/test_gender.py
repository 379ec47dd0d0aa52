import json
import lzma
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin.names import guess_gender, world
from nearkin.names.countries import WITH_FIGURES
from nearkin.runtime.bundled import FIRST_NAMES
from nearkin.runtime.errors import InputError
from nearkin.tables.result_columns import result_columns


def genders(entries, **options):
    """By entry, so that a failure names it."""
    return {answer["name"]: answer["gender"] for answer in guess_gender(entries, **options)}


@pytest.mark.parametrize(
    ("gender", "entries"),
    [
        ("female", "Maria| MARÍA |Nan|Dr. Maria Lopez|Smith, Mary J.|Dr.Susan|Zoë|Lady|Mª Carmen López|Sr. Mary"),
        ("male", "John Smith, Jr.|J. Robert Taylor|Prof Jean-Pierre|O'Neil, Sean|Łukasz|Hans-Jürgen|Don Smith"),
        ("female", "Priyanka|Yumiko|Ngozi|Ayşegül|Michèle|Maria Sá|Herr, Mary|Susan Bank"),
        ("male", "Katsuhiko|Venkatesh|Jianguo|Jian Guo|Jean Pierre|Həsən|Christopher Guest|The Rev John Smith"),
        ("female", "Mary Smith, Sales Manager|Miche\u0300le|Anna\u00a0Roth|Dr. med. Anna Roth|Jane Roe, MS"),
        # The surname first, or a surname that is a first name of the other gender.
        ("female", "DUPONT Marie|Dupont Marie|MARTIN Sophie|Sophie MARTIN|Nagy Anna|Susan James|de GAULLE Yvonne"),
        ("male", "ROSE Peter|Müller Hans|Kowalski Piotr|Peter Rose|JOHN SMITH|john smith"),
        ("female", "Мария|Любовь|Иванова Мария Петровна|Анна Петровна Иванова|Ковальчук Оксана|Անահիտ"),
        ("male", "Никита|Илья|Петров Пётр Ильич|Олександр|Ђорђе|გიორგი"),
        ("female", "ΕΛΕΝΗ|Ευαγγελία|Παπαδοπούλου Μαρία|فاطمة|فَاطِمَة|خديجة|عائشة|زينب حسن"),
        ("male", "Γιώργος|Ανδρέας Παπαδόπουλος|محمد|مصطفى|عبد الله|نور الدين|إبراهيم"),
        ("female", "Chief Mary Smith|دکتر مریم احمدی|Mary Smith, Trustee|Mary Smith c/o John Brown|Charlotte Church"),
        ("male", "Sayın Ahmet Kaya|mgr inż. Piotr Nowak|Bay Mehmet|Sri Ramesh Kumar|PIOTR Nowak|Karl-Maria|Dieudonné"),
        ("female", "Andersson Kyllikki|Yılmaz Ayşe|Demir Zeynep|Aydın Elif|Ким Ольга|García López, María|Phạm Vân"),
        ("male", "Mäkelä Petteri|Bálint Kis|John Smith, London|Ahmed Ali, Nurse|Nguyen Van Hung|John E Smith"),
        ("female", "Maria Costa e Silva|ياسمين|رحاب|Нинель|Ong Mei Ling"),
        ("male", "José Ortega y Gasset|Carles Puigdemont i Casamajó|Иванов Иван И. И."),
        ("male", "AHMET Kaya|JOHN Taylor|KAYA Ahmet|MR SMITH|MR John Smith"),
        ("female", "SARAH James|EMMA Thomas|THOMAS Marie|DAVID Anne|MS SMITH|MS. Smith|MS Jane Smith"),
        (None, "MS Dhoni|MR Radha"),
        (None, "R. Kelly|AB|Mx Sam Smith|#REF!|nil"),
        (None, "J.|J.R.|JK|J. Smith|M.S. Smith|MW Smith|EM Forster|Smith J.|Dr Taylor|Dr|Женя"),
        (None, "NA|NaN|NULL||李明|דוד|123|a@b.org|www.maria.com|<b>Andrea</b>"),
    ],
)
def test_what_people_type(gender, entries):
    assert genders(entries.split("|")) == dict.fromkeys(entries.split("|"), gender)


def test_what_is_not_text_is_blank():
    assert genders([None, float("nan"), 3]) == {None: None}


@pytest.mark.parametrize(
    ("gender", "entries"),
    [
        (
            "female",
            "Mrs Smith|Frau Müller|Frau Dr. Müller|Sig.ra Andrea Rossi|Dott.ssa Bianchi|Smith, Ms|Mme ROUX Jean",
        ),
        ("female", "Pastor (Mrs) Grace Ojo|Chief Mrs Ngozi Okafor|Ibu Siti Aminah|Puan Siti|Bà Nguyễn Minh"),
        ("female", "Deniz Hanım|Kovács Jánosné|Gurpreet Kaur|Nguyễn Thị Minh|Oloye (Mrs) Ade"),
        ("male", "Κος Παπαδόπουλος|Ông Nguyễn Minh|Г-н Иванов|Nguyễn Văn An"),
        ("male", "Sig. Andrea Rossi|Herr Müller|Mr Kim|Smith, Ashley, Mr|Robin Smith (Mr)|MR J SMITH"),
    ],
)
def test_a_title_answers(gender, entries):
    answers = guess_gender(entries.split("|"))
    assert {(answer["gender"], answer["source"], answer["probability"]) for answer in answers} == {
        (gender, "title", 0.99)
    }


@pytest.mark.parametrize(("entry", "gender"), [("Mrs John Smith", "female"), ("Sr. García", "male")])
def test_a_doubtful_title_is_not_sure(entry, gender):
    answer = guess_gender(entry)
    assert (answer["gender"], answer["source"], answer["probability"]) == (gender, "title", 0.75)


@pytest.mark.parametrize(
    "entry",
    [
        "Acme Ltd",
        "John Lewis plc",
        "Maria GmbH",
        "Acme S.p.A.",
        "Volvo AB",
        "Nokia Oy",
        "Deutsche Bank",
        "The Occupier",
        "Sales Manager",
        "Unknown",
        "Dear Customer",
        "Sir/Madam",
        "Test User",
        "Mr and Mrs Smith",
        "John & Mary Smith",
        "Herr und Frau Müller",
        "Familie Müller",
        "Anna i Jan Kowalscy",
        "Ayşe ve Mehmet Yılmaz",
        "Juan Pérez y María López",
        "Sr. e Sra. Silva",
        "محمد و فاطمة",
        "Семья Ивановых",
        "Família Silva",
        "Fam. Jansen",
        "St Mary's Church",
        "Red Cross",
        "Ali Koç Vakfı",
        "M/s Sharma",
        "Ahmet Yılmaz A.Ş.",
        "Anna Bt.",
        "Maria Silva ME",
        "Ali Sdn Bhd",
        "Công ty Minh Anh",
        "شرکت پارس",
        "غير معروف",
        "Sem nome",
        "Không rõ",
        "Директор",
        "Same as above",
        "Head Teacher",
        "Anônimo",
    ],
)
def test_what_is_not_one_person(entry):
    answer = guess_gender(entry)
    assert (answer["gender"], answer["source"], answer["note"]) == (None, None, "not one person")


@pytest.mark.parametrize(
    ("name", "male_in", "female_in"),
    [
        ("Andrea", "IT", "DE"),
        ("Janne", "FI", "NO"),
        ("Jean", "FR", "US"),
        ("Kim", "DK", "GB"),
        ("Simone", "Italy", "France"),
        ("Michele", "ita", "usa"),
        ("Nikita", "RU", "U.K."),
        ("Joan", "España", "US"),
    ],
)
def test_a_name_whose_use_differs(name, male_in, female_in):
    anywhere, male, female = guess_gender([name] * 3, country=[None, male_in, female_in])
    assert anywhere["probability"] <= 0.75 and anywhere["note"].startswith("differs by country")
    assert (male["gender"], female["gender"]) == ("male", "female")
    assert male["figures_from"] in WITH_FIGURES and male["note"] is None and male["probability"] > 0.9


@pytest.mark.parametrize("name", ["Нинель", "Sasha", "Zhenya", "Мишель", "Адель"])
def test_one_gender_in_the_russian_list_is_not_certainty(name):
    assert guess_gender(name, country="RU")["probability"] < 0.75
    assert "RU" not in (guess_gender(name)["note"] or "")


def test_roughly_labelled_arabic_names_are_not_sure():
    assert all(answer["probability"] < 0.75 for answer in guess_gender(["عسل", "نغم", "محدثه"]))
    assert guess_gender("فاطمة")["probability"] > 0.95


def test_the_order_of_words_is_in_doubt_until_a_country_tells():
    anywhere, hungarian = guess_gender(["László Éva"] * 2, country=[None, "Magyarország"])
    assert anywhere["probability"] < 0.9 and "either word" in anywhere["note"]
    assert hungarian["gender"] == "female" and hungarian["probability"] > 0.95


def test_blank_and_unknown_countries_in_a_column():
    notes = [answer["note"] for answer in guess_gender(["Tom"] * 4, country=["-", "N/A", "NA", "Itly"])]
    assert notes == [None, None, "no figures for NA", "Itly is not a known country"]


def test_the_american_counts_stay():
    answer = guess_gender("Andrea", country="US")
    births = pl.read_csv(lzma.decompress(FIRST_NAMES.read_bytes()))
    _, women, men = births.row(by_predicate=pl.col("name") == "andrea")
    assert (answer["count"], answer["probability"]) == (women + men, round(women / (women + men), 3))


def test_every_country_that_is_named_has_figures():
    counts = {**world.look_up("anna").counts, **world.look_up("david").counts}
    assert set(counts) == set(WITH_FIGURES)


def test_missing_national_figures_are_said():
    no_country, no_name = guess_gender(["Hiroshi"] * 2, country=["Japan", "IT"])
    assert (no_country["gender"], no_country["figures_from"], no_country["note"]) == (
        "male",
        None,
        "no figures for Japan",
    )
    assert (no_name["gender"], no_name["figures_from"], no_name["note"]) == ("male", None, "not in the figures for IT")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"country": ["IT"]}, "2 names and 1 countries"),
        ({"country": "Itly"}, "Did you mean 'Italy'"),
        ({"country": 39}, "code or name"),
        ({"country": "IT", "table": "list.csv"}, "Leave out one"),
        ({"min_probability": 90}, "from 0 to 1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        guess_gender(["Anna", "Tom"], **options)


def test_few_records_are_less_sure_and_none_are_certain():
    table = pl.DataFrame({"name": ["Ada", "Eva", "Ida"], "female": [1, 5, 10**6], "male": [0, 0, 0]})
    assert [answer["probability"] for answer in guess_gender(["Ada", "Eva", "Ida"], table=table)] == [
        0.917,
        0.981,
        0.999,
    ]
    assert guess_gender("Smith")["probability"] <= 0.75


def test_sources_and_abstention():
    listed, guessed, arabic = guess_gender(["Maria", "Marianellina", "عبدالمتعالي"])
    assert listed["source"] == "records" and listed["probability"] > 0.99 and listed["count"] > 500_000
    assert (guessed["source"], guessed["count"], guessed["gender"]) == ("neighbours", 0, "female")
    assert guessed["probability"] <= 0.9 and guessed["neighbours"][0].startswith("mari")
    assert (arabic["source"], arabic["gender"]) == ("neighbours", "male") and arabic["neighbours"][0].startswith("عبد")
    assert guess_gender("Marianellina", min_probability=0.95)["gender"] is None


def test_an_own_list_in_latin_letters_answers_for_other_alphabets():
    table = pl.DataFrame({"name": ["Olga", "Helga", "Boris"], "gender": ["f", "f", "m"]})
    answers = guess_gender(["Ольга", "Ольгаса", "حسن"], table=table)
    assert [(own["gender"], own["source"]) for own in answers] == [
        ("female", "records"),
        ("female", "neighbours"),
        (None, None),
    ]


@settings(max_examples=200, deadline=None)
@given(
    st.text(st.sampled_from([*"aJr., -'()\"\0ß李яال", "\u0301", "\ud800"]), max_size=60)
    | st.text(max_size=400)
    | st.lists(st.sampled_from(["Mr", "Ms", "MS", "Sr", "the", "Jr", "AB", "Pan", "and", "Ann", "LI", ",", "J."])).map(
        " ".join
    )
)
def test_any_text_gets_an_answer(entry):
    answer = guess_gender(entry)
    assert answer["name"] == entry and 0 <= answer["probability"] < 1


def test_the_world_list_reads_back_as_written(tmp_path, monkeypatch):
    listings = {
        "ann": world.Listing(0.999, {"GB": (30, 0), "US": (0, 4)}, ("US",)),
        "anna": world.Listing(0.5, {}),
        "annaberg": world.Listing(None, {}, (), 2000),
        "анна": world.Listing(0.001, {"RU": (1, 2)}),
    }
    monkeypatch.setattr(world, "BLOCK_NAMES", 3)
    monkeypatch.setattr(world, "WORLD_NAMES", tmp_path / "names.zip")
    for cached in "_block", "_first_of_blocks":
        monkeypatch.setattr(world, cached, getattr(world, cached).__wrapped__)
    world.write(listings, {}, world.WORLD_NAMES)
    assert {name: world.look_up(name) for name in listings} == listings
    assert [world.look_up(name) for name in ("", "a", "annab", "я")] == [None] * 4


def test_the_world_list_is_small():
    assert world.WORLD_NAMES.stat().st_size < 5_000_000


@pytest.mark.parametrize(
    ("name", "spared"), [("Ольга Иванова", {"numpy", "polars", "numba", "sklearn"}), ("Xyzzla", {"sklearn"})]
)
def test_a_name_needs_no_heavy_import(name, spared):
    program = f"import sys; from nearkin.names import guess_gender; guess_gender({name!r}); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "nearkin.names.world" in modules and not spared & set(modules)


def test_command(cli):
    Path("list.csv").write_text("Name;Sex;Count\nAndrea;M;9.000\nAndrea;F;1.000\nМария;F;5\n", encoding="utf-8")
    answers = json.loads(cli("names", "Andrea", "МАРИЯ", "--table", "list.csv", "--json")[1])
    assert [(own["gender"], own["probability"], own["count"]) for own in answers] == [
        ("male", 0.9, 10_000),
        ("female", 0.981, 5),
    ]
    Path("people.csv").write_text("id,First name\n01,Nan\n02,\n03,Tom\n04,Nan\n")
    assert cli("names", "--file", "people.csv", "--column", "first name", "-o", "out.csv")[0] == 0
    expected = [("01", "female"), ("02", "unknown"), ("03", "male"), ("04", "female")]
    assert pl.read_csv("out.csv", infer_schema=False).select("id", "gender").rows() == expected


def test_command_with_countries(cli):
    assert cli("names", "Andrea", "Frau Roth", "Acme Ltd", "--country", "it")[1].splitlines() == [
        "Andrea: male (probability 0.99, from 5,016 records in IT)",
        "Frau Roth: female (probability 0.99, from the title)",
        "Acme Ltd: unknown (not one person)",
    ]
    Path("people.csv").write_text("name,Land\nJanne,Finland\nJanne,NO\nTom,Peru\nTom,\n")
    status, _, errors = cli("names", "--file", "people.csv", "--country-column", "land", "-o", "out.csv")
    assert status == 0 and "no figures for Peru" in errors
    assert pl.read_csv("out.csv").select("gender", "figures_from", "note").rows() == [
        ("male", "FI", None),
        ("female", "NO", None),
        ("male", None, "no figures for Peru"),
        ("male", None, None),
    ]
    assert "needs --file" in cli("names", "Tom", "--country-column", "land")[2]


@pytest.mark.parametrize("header", ["", "name\n", "Vorname\n", "first_name\n"])
def test_a_list_of_one_column_needs_no_header(cli, header):
    Path("people.csv").write_text(f"{header}Maria\nTom\n")
    answers = json.loads(cli("names", "--file", "people.csv", "--json")[1])
    assert [answer["name"] for answer in answers] == ["Maria", "Tom"]


def test_a_workbook_needs_no_header(cli):
    pl.DataFrame({"Maria": ["Tom"]}).write_excel("people.xlsx")
    assert cli("names", "--file", "people.xlsx", "-o", "out.xlsx")[0] == 0
    assert pl.read_excel("out.xlsx").select("name", "gender").rows() == [("Maria", "female"), ("Tom", "male")]


def test_a_file_with_no_name_column(cli):
    Path("people.csv").write_text("id,who\n1,Maria\n")
    assert "--column: id, who" in cli("names", "--file", "people.csv")[2]
    Path("people.csv").write_text("id,First name,Full name\n1,Maria,Maria Roth\n")
    assert "--column: First name, Full name" in cli("names", "--file", "people.csv")[2]


@pytest.mark.parametrize("heading", ["Full Name", "First name", "firstName", "Vorname", "customer_name"])
def test_an_obvious_column_of_names(cli, heading):
    Path("people.csv").write_text(f"Product name,Middle name,Last name,User name,{heading}\nTom,Tom,Tom,tom,Maria\n")
    assert json.loads(cli("names", "--file", "people.csv", "--json")[1])[0]["name"] == "Maria"


def test_a_scored_list_keeps_its_headings(cli):
    header = ["name", "source", "probability", "rank", "control", "bought"]
    Path("list.csv").write_text(",".join(header) + "\nMaria,web,0.6,1,false,1\nTom,shop,0.2,2,true,0\n")
    assert cli("names", "--file", "list.csv", "-o", "out.csv")[0] == 0
    named = pl.read_csv("out.csv")
    assert named.select(header).equals(pl.read_csv("list.csv")) and named["name_probability"].min() > 0.9
    assert [name for name in named.columns if name not in result_columns(named)] == ["name", "source", "bought"]


def test_names_from_before_scoring_are_learned_from():
    cells = {"gender": ["male"] * 2, "probability (input)": [0.9] * 2, "figures_from": ["IT"] * 2}
    scored = pl.DataFrame(cells | {"probability": [0.6, 0.2], "rank": [1, 2]})
    assert result_columns(scored) == ["probability (input)", "probability", "rank"]
