import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.evaluation.guards.repeats import group_repeated_customers
from nearkin.tables import person_names
from nearkin.tables.infer import infer_table
from nearkin.tables.raw import RawBatch, ReadOptions
from nearkin.tables.table import CONTACT_DETAIL, IDENTIFIER
from nearkin.tabular.dataset import DatasetOptions, read_dataset

N = 600
RNG = np.random.default_rng(0)


def pick(words, n=N):
    return RNG.choice(words.split("|") if "|" in words else words.split(), n).tolist()


def numbers(low, high):
    return RNG.integers(low, high, N).tolist()


def filled(template, *columns):
    return [template.format(*cells) for cells in zip(*columns, strict=True)]


FIRST = pick(
    "Maria John Amélie Jürgen Sofia Luca Emma Oliver Noah Chloe Pedro Ingrid Hannah Marco Lucy Peter Anna Ahmed Priya "
    "Karen Steven Julia Diego Laura Simon Nina Oscar Paula Victor Ruth Hugo Irene"
)
LAST = pick(
    "Smith Jones Okafor Müller García Rossi Dubois Patel O'Neill Larsen Novak Brown Taylor Kowalski Evans Fraser Ito "
    "Wilson Haddad Costa Byrne Webb Schmidt Lopez Moreau Hughes Khan Reid Bakker Marsh"
)
WHOLE = filled("{} {}", FIRST, LAST)
EMAILS = filled("{}{}@example.org", FIRST, numbers(1, 9999))
STREETS = filled("{} {} {}", numbers(1, 200), pick("Mill Oak Church Station"), pick("Road St Lane Wynd Brae"))
AMERICAN = numbers(201, 990), numbers(200, 999), numbers(1000, 9999)
TOWNS = pick(
    "Austin|Dallas|Charlotte|Denver|Phoenix|Madison|Orlando|Boston|Seattle|New York|San Jose|Chicago|Miami|Tampa|Reno|"
    "Leeds|Paris|Florence|Sydney|Victoria|Bern|Lyon|Porto|Bristol|Glasgow|Munich|Turin|Ghent|Oslo|Detroit|Omaha"
)
REPS = pick("|".join(sorted(set(WHOLE))[::40]))
REMARKS = pick("wants a catalogue by post|left a message|complained about late delivery|asked about the new range")

BY_CONTENT = {
    "first names": FIRST,
    "surnames": LAST,
    "whole names": WHOLE,
    "titles": filled("{} {}", pick("Mr Mrs Dr. Frau"), LAST),
    "initials": filled("{}. {}", pick("A B J M"), LAST),
    "surname first": filled("{}, {}", LAST, FIRST),
    "no comma": filled("{} {}", [name.upper() for name in LAST], FIRST),
    "e-mails": EMAILS,
    "named e-mails": filled("{} <{}>", WHOLE, EMAILS),
    "streets": STREETS,
    "whole addresses": filled("Flat {}\n{}, {}", numbers(1, 9), STREETS, TOWNS),
    "German streets": filled("{}{} {}", pick("Haupt Linden Berg"), pick("straße str. weg"), numbers(1, 99)),
    "French streets": filled("{}, rue {}", numbers(1, 99), LAST),
    "Italian streets": filled("Via {} {}", LAST, numbers(1, 99)),
    "second lines": filled("{} {}", pick("Apt. Suite"), numbers(1, 999)),
    "American phones": filled("({}) {}-{}", *AMERICAN),
    "extensions": filled("{}.{}.{} x12", *AMERICAN),
    "British phones": filled("07700 {}", numbers(100_000, 999_999)),
    "French phones": filled("06 {} {} {} 10", *(numbers(10, 99) for _ in range(3))),
    "countries": filled("+{}{}", pick("44 49 33"), numbers(10**9, 10**10)),
    "bare phones": filled("{}{}{}", *AMERICAN),
    "phones or e-mails": EMAILS[::2] + filled("{}-{}-{}", *AMERICAN)[::2],
}


def type_of(name, cells, **options):
    frame = pl.DataFrame({name: cells, "a": np.arange(len(cells)) % 7, "b": np.arange(len(cells)) % 3})
    return infer_table(RawBatch(frame), ReadOptions(**options)).columns[name].type


@pytest.mark.parametrize("kind", BY_CONTENT)
def test_content_is_enough(kind):
    cells = BY_CONTENT[kind]
    dirty = [[cell, cell.upper(), f" {cell.lower()} ", "", "not given"][row % 5] for row, cell in enumerate(cells)]
    dirty[::50] = ["???"] * len(dirty[::50])
    for column in cells, cells * 3, dirty, pl.Series(cells, dtype=pl.Categorical):
        assert type_of("col3", column).reason == CONTACT_DETAIL


RARE_NAMES = pick("Xiulan Tendai Oluwaseun Bronagh Zdenek Aroha Thandeka Eerikki")


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("First Name|surname|LNAME|custLastName|Vorname|Prénom|Apellidos|Cognome|achternaam|Imię", RARE_NAMES),
        ("Address|Address 2|billing_address_line1|Straße|Adresse du client|Dirección", filled("The {}", LAST)),
        ("Phone|Tel.|mobile_no|HomePhone2|Téléphone|Telefonnummer|móvil", numbers(20_000_000, 99_999_999)),
        ("phone|col3", [float(f"447{number}") for number in numbers(10**8, 10**9)]),
        ("Mobile", filled("4.47{}E+11", numbers(100, 999))),
        ("House No|Hausnummer", numbers(1, 200)),
        ("customer|user_id|Company e-mail|Owner", EMAILS),
        ("customer|Name|Customer Name", [f"{chr(0x4E00 + row)}明" for row in range(N)]),
        ("login", [cell if row % 4 == 0 else f"u{row}" for row, cell in enumerate(EMAILS)]),
    ],
)
def test_a_heading_makes_up_for_the_content(names, cells):
    for name in names.split("|"):
        assert type_of(name, cells).reason == CONTACT_DETAIL, name


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("city|col3|Address 3|Billing Address City", TOWNS),
        ("Brand|product_name|Nom du produit|Campaign title|Model|Firmenname|product_family_name", FIRST),
        ("company|Account Name|col3", filled("{} {}", LAST[:60] * 10, pick("Ltd GmbH"))),
        ("rep|col3|Contact|Agent Name", REPS),
        ("Sales Rep|account_manager|Created By", WHOLE[:60] * 10),
        ("rep_email|col3", EMAILS[:8] * 75),
        ("Store address", STREETS[:60] * 10),
        ("col3", filled("{} pack {}", numbers(2, 24), pick("cola water lager"))),
        ("notes|col3|email", filled("{}, said {} of {}", REMARKS, FIRST, STREETS)),
        ("notes|col3", [[STREETS, WHOLE, EMAILS][row % 3][row] if row % 5 == 0 else REMARKS[row] for row in range(N)]),
        ("phone_type|contact|Phone|Address|Email", pick("cellular telephone unknown")),
        ("has_email|PhoneService|has_last_name|email|same_address", pick("Yes No")),
        ("email_opens|phone|mobile|name_length|years_at_address|warehouse_number", numbers(0, 40)),
        ("time at address", filled("{} years {} months", numbers(0, 9), numbers(0, 12))),
        ("email_domain", filled("@mail{}.org", numbers(0, 50))),
        ("col3|amount|revenue_mobile|phone_price", numbers(10**9, 10**10)),
        ("col3|last_phone_call", numbers(1_600_000_000, 1_700_000_000)),
        ("Title|Salutation", pick("Mr Mrs Ms Miss Dr Prof Rev Mx")),
    ],
)
def test_real_features_are_kept(names, cells):
    for name in names.split("|"):
        assert type_of(name, cells).kind != "ignored", name


@pytest.mark.parametrize("template", ["{:010}", "C{}", "07{:09}", "415555{:04}"])
def test_an_id_stays_an_id(template):
    assert type_of("Customer No", filled(template, range(N))).reason == IDENTIFIER


@pytest.mark.parametrize("kind", ["category", "text"])
def test_a_given_type_overrides(kind):
    assert type_of("Surname", LAST, types={"surname": kind}).kind == kind


def test_a_shared_code_is_a_category_and_a_customers_is_not():
    skewed = np.minimum(RNG.zipf(1.3, 3000), RNG.integers(1, 2000, 3000))
    even = np.arange(3000) // 4
    with_guests = np.where(np.arange(3000) % 3, 0, even)
    for name, codes in ("from_area_id", skewed), ("depot_id", skewed), ("productId", even):
        assert type_of(name, codes).kind == "category"
    for name, codes in ("customer_id", skewed), ("card_id", even), ("card_id", with_guests), ("shop_id", range(3000)):
        assert type_of(name, codes).reason == IDENTIFIER


def test_an_ordinary_table_does_not_load_the_first_names(monkeypatch):
    monkeypatch.setattr(person_names, "_first_names", None)
    for name, cells in ("city", TOWNS), ("job", pick("admin cook nurse")), ("ref", filled("K{}", range(N))):
        type_of(name, cells)


CONTACTS = {"Email": EMAILS, "col2": WHOLE, "Address": STREETS, "Phone": BY_CONTENT["American phones"]}


def test_they_are_neither_stored_nor_needed(tmp_path):
    features = pl.DataFrame({"age": numbers(18, 80)})
    model = nearkin.TableClassifier().fit(features.with_columns(pl.DataFrame(CONTACTS)), features["age"] > 50)
    nearkin.save(model, tmp_path / "model")
    stored = (tmp_path / "model").read_bytes().lower()
    assert not any(cell.lower().encode() in stored for cells in CONTACTS.values() for cell in cells)
    assert nearkin.load(tmp_path / "model").predict(features).tolist() == model.predict(features).tolist()


@pytest.mark.parametrize("name", CONTACTS)
def test_they_still_tell_repeated_customers(name):
    rng = np.random.default_rng(1)
    people = pl.DataFrame({name: CONTACTS[name], "y": rng.integers(0, 2, N)}).unique(name, maintain_order=True)[:200]
    who = np.arange(800) // 4
    orders = people[who].with_columns(amount=rng.random(800))
    groups, _ = group_repeated_customers(read_dataset(orders, "y", ReadOptions()), 10)
    assert len(set(groups)) == len(set(zip(groups, who, strict=True))) == 200
    assert not read_dataset(
        orders, "y", ReadOptions(), DatasetOptions(group=name)
    ).table.identifiers  # which a model would store


def test_read_table_does_not_take_phones_for_numbers(tmp_path):
    phones = ["+48512345678", "512 345 678", "512345679", "22 616 61 03"]
    pl.DataFrame({"Phone": phones, "n": range(4)}).write_csv(tmp_path / "table.csv")
    assert nearkin.read_table(tmp_path / "table.csv")["Phone"].to_list() == phones


def test_a_few_words_that_are_also_names_are_kept():
    assert type_of("col3", ["Amber", "Olive", "Ruby", "Amber"]).kind == "category"


def test_a_first_name_and_a_surname_together_tell_repeated_customers():
    rng = np.random.default_rng(1)
    first, last = np.divmod(rng.choice(200 * 200, N, replace=False), 200)
    people = {"First Name": filled("F{}", first), "Surname": filled("S{}", last), "y": rng.integers(0, 2, N)}
    who = np.arange(4 * N) // 4
    orders = pl.DataFrame(people)[who].with_columns(amount=rng.random(4 * N))
    groups, _ = group_repeated_customers(read_dataset(orders, "y", ReadOptions()), 10)
    assert len(set(groups)) == len(set(zip(groups, who, strict=True))) == N
