"""One rule for who is who, in the model, the list, exclusions, `customer_table`, `forget` and `lookalikes`."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import nearkin
from nearkin import TableClassifier, contact_list, customer_table, lookalikes
from nearkin.estimators.state import get_table_model
from nearkin.tables.id_columns import ValueSample
from nearkin.tables.io import delimited, source
from nearkin.tabular.forget import id_column

N = 400
IDS = list(range(5000, 5000 + N))
LOG = {"customer": "id", "date": "day", "amount": "total"}


def table(n_rows=None, seed=0, **columns):
    n_rows = n_rows or len(next(iter(columns.values())))
    return pl.DataFrame(columns | {"age": np.random.default_rng(seed).uniform(20, 80, n_rows).round(3)})


def fit(rows):
    return TableClassifier(learn=False, score_coordinate=False).fit(rows, rows["age"] > 55)


def addresses(ids):
    return [f"u{own}@example.com" for own in ids]


@pytest.fixture(scope="module")
def model():
    return fit(table(N))


@pytest.fixture
def as_file(tmp_path, monkeypatch):
    """Write a table to be read in batches of about so many bytes, the first of which is all its head."""
    monkeypatch.setattr(source, "MIN_HEAD_ROWS", 1)

    def write(rows, n_bytes=1000):
        monkeypatch.setattr(delimited, "BLOCK_BYTES", n_bytes)
        rows.write_csv(tmp_path / "people.csv")
        return tmp_path / "people.csv"

    return write


@pytest.mark.parametrize(
    ("other", "own"),
    [("account_id", "customer_id"), ("order_id", "id"), ("Unnamed: 0", "Kundennummer"), ("household_id", "urn")],
)
def test_the_model_and_the_list_go_by_the_same_column(other, own, caplog):
    rows = table(**{other: range(N), own: range(N)[::-1]})
    model = fit(rows)
    contact_list(model, rows)
    assert f"(by {own})" in caplog.text
    assert f"Removed 1 customer (1 row), by column '{own}'." in str(model.forget(77))
    assert set(range(N)) - set(id_column(get_table_model(model)).series()) == {77}


def test_a_model_that_kept_another_id_forgets_nobody():
    model = get_table_model(fit(table(account_id=IDS)))
    seen = replace(model.types[0], name="customer_id")
    with pytest.raises(ValueError, match="keeps 'account_id' as its ID and not 'customer_id'"):
        id_column(replace(model, types=[*model.types, seen]))


@pytest.mark.parametrize("name", ["user_id", "client_code"])
def test_a_shared_code_does_not_outrank_the_id(model, name):
    rows = table(**{name: [f"K{row % 25}" for row in range(N)], "id": IDS})
    assert len(contact_list(model, rows, top=300)) == len(contact_list(fit(rows), rows, top=300)) == 300
    assert len(contact_list(fit(rows), rows[:50])) == 50
    assert len(contact_list(model, rows.rename({name: "customer_id"}))) == 25


@pytest.mark.parametrize("ids", [np.random.default_rng(0).integers(-(2**63), 2**63, N), np.arange(N) - N // 2])
def test_negative_ids_are_customers(model, ids):
    rows = table(customer_id=np.tile(ids, 2), opt=["no"] * N + ["yes"] * N)
    assert len(contact_list(model, rows)) == N
    assert contact_list(model, rows, skip={"opt": "yes"}).is_empty()


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("busy", [1234, 999, 0])
def test_a_customer_with_many_rows_stays_one_person(model, as_file, busy, step):
    path = as_file(table(id=[busy] * 36 + [*range(1, 1500, 4)], opt=["yes"] + ["no"] * 410)[::step])
    assert str(busy) not in contact_list(model, path, skip={"opt": "yes"})["id"]
    assert busy != 1234 or contact_list(model, path)["id"].is_unique().all()


def test_one_guest_does_not_opt_out_the_others(model):
    for guests, first in (["guest"] * 9, 1), (["0"] * 9, 5000), (["0"] * 150, 1):
        rows = table(id=guests + [str(first + row) for row in range(N)], opt=["yes"] + ["no"] * (N + len(guests) - 1))
        assert len(contact_list(model, rows, skip={"opt": "yes"})) == len(rows) - 1


@pytest.mark.parametrize(
    "text",
    [
        "id,email\n5003,\n5009,old@example.com\n",
        "id,email\n1,u5003@example.com\n2,u5009@example.com\n",
        "cust_no,account_id\n5003,A1\n5009,\n",
        "id,account_id\n5003,A1\n5009,\n",
        "u5003@example.com,unsubscribed\nu5009@example.com,bounced\n",
        "u5003@example.com,\nu5009@example.com,bounced\nold@example.com,moved\n",
        "5003,old@example.com\n5009,older@example.com\n",
        "5003,moved\n5009,died\n",
        "Opt-outs\n5003,old@example.com\n5009,older@example.com\n9000,oldest@example.com\n",
    ],
)
def test_nobody_in_an_exclusion_file_is_missed(model, tmp_path, caplog, text):
    rows = table(
        customer_id=[*IDS, 1, 2], account_id=[f"B{row}" for row in range(N + 2)], email=addresses([*IDS, 1, 2])
    )
    (tmp_path / "gone.csv").write_text(text)
    listed = contact_list(model, rows, exclude=tmp_path / "gone.csv")
    assert set(rows["customer_id"]) - set(listed["customer_id"]) == {5003, 5009}
    assert not text.startswith("cust_no") or "gone.csv by 'cust_no' with 'customer_id'. " in caplog.text


def test_neighbouring_ids_are_no_row_numbers(model):
    rows = table(customer_id=IDS, email=addresses(IDS))
    assert len(contact_list(model, rows, exclude={"id": IDS[:5], "email": addresses("abcde")})) == N - 5


def test_every_sheet_of_an_exclusion_workbook_is_read(model, tmp_path):
    def listed(**sheets):
        with xlsxwriter.Workbook(tmp_path / "gone.xlsx") as book:
            for name, lines in sheets.items():
                sheet = book.add_worksheet(name)
                for row, cells in enumerate(lines):
                    sheet.write_row(row, 0, cells)
            sheet.hide()
        return contact_list(model, table(id=IDS, email=addresses(IDS)), exclude=tmp_path / "gone.xlsx")["id"]

    sheets = {"about": [["who", "why"], ["Ann", "audit"]], "title": [["Our opt-outs"]], "empty": []}
    sheets |= {"post": [["id"], [5001], [5004]], "one": [[5006]], "web": [["u5008@example.com", "bounced"]]}
    assert set(IDS) - set(listed(**sheets)) == {5001, 5004, 5006, 5008}
    with pytest.raises(ValueError, match=r"sheet 'more'.*no ID column"):
        listed(**sheets, more=[["number", "why"], [5100, "moved"]])


def test_columns_that_are_blank_at_first_are_found(model, as_file):
    path = as_file(table(id=IDS, email=[None] * 300 + addresses(IDS[300:])))
    assert len(contact_list(model, path, exclude={"email": addresses(IDS[-2:])})) == N - 2
    assert len(contact_list(model, as_file(table(id=[None] * 300 + IDS[:50] * 2)))) == 350


def test_an_address_links_a_row_that_has_no_id(model):
    rows = table(
        id=[None, 11, 11, None, 12, None, 13, None, None],
        email=[*addresses("aabbcccd"), None],
        opt=["yes", "no", "no", "no", "yes", "no", "no", "no", "no"],
    ).with_row_index("row")
    assert sorted(contact_list(model, rows, skip={"opt": "yes"})["row"]) == [7, 8]
    assert sorted(contact_list(model, rows, exclude=[11])["row"]) == [4, 5, 6, 7, 8]


def test_an_address_reaches_other_ids_unless_it_is_nobodys(model, caplog):
    emails = [*addresses("aAbbcc"), *["noemail@example.com"] * 4, *["shop@example.com"] * 40]
    rows = table(id=IDS[:50], email=emails, opt=np.where(np.arange(50) == 2, "yes", "no"))
    listed = contact_list(model, rows, exclude=[5000, 5006, 5010], skip={"opt": "yes"})
    assert set(rows["id"]) - set(listed["id"]) == {5000, 5001, 5002, 5003, 5006, 5010}
    assert "someone excluded or skipped: 2." in caplog.text
    assert len(contact_list(model, rows[:10])) == 10 and "address of someone higher up: 3." in caplog.text


@pytest.mark.parametrize(
    ("prefix", "text"),
    [
        ("", "customer_id\n5001\nC-5003\n"),
        ("C-", "customer_id\nC-5001\n5003\n"),
        ("C-", "customer_id\nC-5001\nC-5003 (deceased)\n"),
        ("", "5003 (deceased)\n5001\n"),
        ("", "customer_id,why\n5001,moved\n9000 / 5003,died\n"),
        ("", "customer_id\n5001\n9000 5003\n"),
        ("", "customer_id\n5001\n#5003\n"),
        ("", "5001, 9000, 5003\n"),
        ("C-", "C-9000;C-5003\n"),
        ("", "email\nu5001@example.com / u5003@example.com\n"),
        ("", "email\nu5001@example.com\nu5003@example.com (bounced)\n"),
    ],
)
def test_an_id_among_other_text_is_not_passed_over(model, tmp_path, prefix, text):
    (tmp_path / "gone.csv").write_text(text)
    rows = table(customer_id=[f"{prefix}{own}" for own in IDS], email=addresses(IDS))
    with pytest.raises(ValueError, match=r"(seems to mean|only one is used, so) the \w+ '\D*5003"):
        contact_list(model, rows, exclude=tmp_path / "gone.csv")


def test_entries_that_match_nobody_are_counted(model, tmp_path, caplog):
    lines = ["Opt-outs 2025", "7", "1 001", "9000", "9001 (moved 2025-03-01)", "u12@example.org", "-1", "Total: 6"]
    (tmp_path / "gone.csv").write_text("\n".join(lines))
    rows = table(customer_id=[*range(1, 50), 1001, 2025], email=addresses(IDS[:51]))
    assert len(contact_list(model, rows, exclude=tmp_path / "gone.csv")) == 49
    assert "with 'customer_id'. Entries that match nobody: 5 of 7." in caplog.text and "'email'" not in caplog.text


@pytest.mark.parametrize("form", ["{}", "{:06}"])
@pytest.mark.parametrize(
    ("numbers", "emails"),
    [
        ([5003, 5011, 5020], [5003, None, None]),
        ([None, 5011, 5020], [5003, None, None]),
        ([5003, 5011, 9001, 9005, 9009], [5003, 1, 2, 3, 4]),
    ],
)
def test_ids_under_any_heading_are_asked_about(model, form, numbers, emails):
    rows = table(customer_id=[form.format(own) for own in IDS], email=addresses(IDS))
    gone = {
        "Reference": [own and form.format(own) for own in numbers],
        "Email": [own and addresses([own])[0] for own in emails],
    }
    with pytest.raises(ValueError, match=r"'Reference' of .* such as '0*5011'"):
        contact_list(model, rows, exclude=gone)


def test_other_numbers_that_happen_to_be_ids_raise_no_question(model):
    rows, points = table(customer_id=IDS, email=addresses(IDS)), {"points": [5100, 5207, 5311]}
    for gone, n_gone in (
        ({"email": addresses(IDS[:3])}, 3),
        ({"customer_id": IDS[:3]}, 3),
        ({"customer_id": [9001, 9005, 9009]}, 0),
        ({"email": addresses([5100, 5207, 5311])}, 3),
    ):
        assert len(contact_list(model, rows, exclude=gone | points)) == N - n_gone


def test_ids_in_several_columns_are_named_as_the_cause(model):
    with pytest.raises(ValueError, match="IDs in several columns"):
        contact_list(model, table(customer_id=IDS), exclude={"2024": [5001, 5007], "2025": [5100, 5207]})


def test_rows_with_nothing_to_match_by_are_counted(model, caplog):
    gone = {"name": ["Ann", "Bo", "Cy", None], "email": [*addresses([5003]), None, " ", None]}
    assert len(contact_list(model, table(customer_id=IDS, email=addresses(IDS)), exclude=gone)) == N - 1
    assert "with nothing under 'email' to match by: 2." in caplog.text


def test_case_counts_in_an_exclusion_only_as_it_does_in_the_list(model):
    rows = table(id=["003a0Bx", "003a0BX", "003c7Qk", "003d1Zz"])
    assert sorted(contact_list(model, rows, exclude={"id": ["003a0Bx", "003C7QK"]})["id"]) == ["003a0BX", "003d1Zz"]


def test_a_log_and_a_list_have_the_same_customers(model):
    ids = ["007", "7", "1,001", "1001", "TBC", "tbc", "Ab1", "AB1", "-5", "-5.0", "'12", "12"]
    customers = customer_table({"id": ids, "day": ["2024-01-31"] * 12, "total": [1] * 12}, **LOG)
    assert sorted(customers["value"]) == [1, 1, 2, 2, 2, 2]
    assert len(contact_list(model, table(id=customers["id"]))) == 6
    assert len(contact_list(model, table(id=ids))) == 6 + 2  # with each TBC by itself


def test_a_refund_with_a_free_line_is_no_order():
    days = ["2024-01-01", "2024-05-01", "2024-05-01"]
    for totals, recency in ([9, -9, 0], 122), ([9, -9, None], 122), ([9, -9, 4], 1), ([9, 0, 0], 1):
        customers = customer_table({"id": ["a"] * 3, "day": days, "total": totals}, **LOG, as_of="2024-05-02")
        assert customers["recency_days"].to_list() == [recency]


@pytest.mark.parametrize(
    ("past", "later"),
    [
        ([*range(900, 1100)], [999] * 60),
        ([1, 2, 3, 999], [*range(4, 1200)]),
        (["ab1", "AB1"], ["003a0Bx", "003a0BX", "003c7Qk"]),
        (["9", "10"], ["a"]),
    ],
)
def test_later_lines_have_no_say_in_who_is_who(past, later):
    log = pl.DataFrame({"id": past + later, "day": [date(2024, 1, 1)] * len(past) + [date(2024, 2, 1)] * len(later)})
    log, options = log.with_columns(total=1), LOG | {"as_of": "2024-01-15"}
    assert customer_table(log, **options).equals(customer_table(log[: len(past)], **options))


@pytest.mark.parametrize(
    ("name", "spell"), [("customer_id", lambda ids: [-7 * own for own in ids]), ("email", addresses)]
)
def test_a_buyer_with_many_rows_is_no_prospect(name, spell):
    buyers = table(**{name: spell(range(10, 70))})
    listed = lookalikes(buyers, table(seed=1, **{name: spell([13] * 40 + IDS)}))
    assert sorted(listed[name]) == sorted(spell(IDS))


def test_each_model_draws_its_own_controls(tmp_path):
    def controls(model):
        return set(contact_list(model, table(id=IDS), holdout=0.25).filter("control")["id"])

    first, second = (fit(table(id=IDS, seed=seed)) for seed in (1, 2))
    drawn = controls(first)
    assert 10 < len(drawn & controls(second)) < 45
    first.forget(IDS[:3])
    nearkin.save(first, tmp_path / "model")
    assert controls(tmp_path / "model") == drawn


def test_a_sample_of_values_does_not_depend_on_order_or_batches(rng):
    cells = pl.Series(rng.integers(9000, size=20_000)).cast(pl.String)
    parts = ValueSample()
    for part in cells.reverse().to_frame().iter_slices(700):
        parts.add(part.to_series())
    assert parts.values.equals(ValueSample(cells).values) and len(parts.values) == 2000


@pytest.mark.parametrize("seed", range(6))
def test_no_order_or_batch_size_changes_the_list_or_lists_a_removed_person(model, as_file, seed):
    rng = np.random.default_rng(seed)
    spell = [str, lambda own: f"C{own:04}", lambda own: str(own * -7919)][seed % 3]
    person = np.r_[rng.integers(1, 200, 300), [rng.integers(1, 200)] * 40]
    has_id, has_email = rng.random(340) < 0.85, person % 3 > 0
    rows = table(
        seed=seed,
        person=person,
        customer_id=[
            spell(own) if known else rng.choice(["", "TBC"]) for own, known in zip(person, has_id, strict=True)
        ],
        email=np.where(has_email, addresses(person), ""),
        opt=np.where(rng.random(340) < 0.08, "Y", rng.choice(["N", "0", ""], 340)),
    ).with_row_index("row")
    rows = rows.filter(has_id | has_email)
    by_id = rng.choice(person[has_id], 10).tolist()
    by_email = rng.choice(person[has_email], 10).tolist()
    exclude = {"cust_no": [*map(spell, by_id), *[None] * 10], "email": [None] * 10 + addresses(by_email)}
    allowed = set(rows["person"]) - {*by_id, *by_email, *rows.filter(opt="Y")["person"]}
    orders = rows, rows.sort("email"), rows.sort("customer_id"), rows.sample(fraction=1, shuffle=True, seed=seed)
    for top in None, 30:
        options = {"top": top, "exclude": exclude, "skip": {"opt": "yes"}, "holdout": 0.2}
        lists = [
            contact_list(model, as_file(order, n_bytes), **options).select(pl.col("person").cast(int), "control")
            for order, n_bytes in zip(orders, [1 << 20, 1000, 1500, 4000], strict=True)
        ]
        assert all(other.equals(lists[0]) for other in lists)
        assert set(lists[0]["person"]) == allowed if top is None else set(lists[0]["person"]) < allowed


def test_amounts_beside_most_of_the_ids_raise_no_question(model):
    gone = IDS[: N * 3 // 4]
    amounts = [IDS[7 * row % N] for row in range(len(gone))]
    listed = contact_list(model, table(customer_id=IDS), exclude={"customer_id": gone, "amount": amounts})
    assert len(listed) == N - len(gone)
