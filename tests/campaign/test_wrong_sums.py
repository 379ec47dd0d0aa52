"""Orders logs whose lines cannot just be added up, and the ordinary logs that resemble them."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from nearkin import customer_table
from nearkin.campaign.orders import sums
from nearkin.cli.customers import customers
from nearkin.tables.io import delimited

NAMES = {"customer": "id", "date": "day", "amount": "total"}


def itemized_log(prices=None):
    """300 orders of one to three lines."""
    rng = np.random.default_rng(0)
    orders = np.repeat(np.arange(300), rng.integers(1, 4, 300))
    return pl.DataFrame(
        {
            "order": orders,
            "id": [f"C{order % 60:03}" for order in orders],
            "day": np.datetime64("2024-01-01") + orders,
            "total": rng.choice(prices or np.arange(100, 9000) / 100, len(orders)),
        }
    )


def value_of(log, **options):
    return customer_table(log, **NAMES | options)["value"].sum()


def one_day(totals, **columns):
    return {"id": ["a"] * len(totals), "day": ["2024-01-31"] * len(totals), "total": totals} | columns


@pytest.mark.parametrize("prices", [None, [10.0], [10.0, 20.0, 30.0]])
@pytest.mark.parametrize("sample_lines", [200, 10_000])
def test_a_total_on_each_line_of_its_order_is_refused(prices, sample_lines, monkeypatch):
    monkeypatch.setattr(sums, "SAMPLE_LINES", sample_lines)
    log = itemized_log(prices)
    repeated = log.with_columns(pl.sum("total").over("order")).sample(fraction=1, shuffle=True, seed=0)
    with pytest.raises(ValueError, match="'total' seems to repeat an order's total"):
        value_of(repeated)
    assert value_of(repeated.unique("order")) == value_of(log) == pytest.approx(log["total"].sum())


def test_equal_items_are_added_up():
    tickets = itemized_log([15.0, 25.0, 60.0]).with_columns(pl.first("total").over("order"))
    some_twice = pl.concat([itemized_log(), itemized_log().gather_every(4)])
    for log in tickets, some_twice:
        assert value_of(log) == pytest.approx(log["total"].sum())


@pytest.mark.parametrize(
    "log",
    [
        one_day(["¥15,000", "£20.00"]),
        one_day(["$1.50", "C$2.50"]),
        one_day(["$10 CAD", "$10 USD"]),
        one_day(["10 SEK", "10 NOK"]),
        one_day([1, 2], Currency=["EUR", "CZK"]),
        one_day([1, 2], currencyCode=[978, 840]),
        one_day([1, 2], currency=["EUR", "USD"], converted_currency=["EUR", "EUR"]),
    ],
)
def test_several_currencies_are_refused(log):
    with pytest.raises(ValueError, match="several currencies"):
        value_of(log)


@pytest.mark.parametrize(
    ("log", "options"),
    [
        (one_day(["€1", "1 eur", "1", "$0"]), {}),
        (one_day([1, 1, 0.5, 0.5], currency=["usd", " USD", None, "-"]), {}),
        (one_day([1, 2], currency=["EUR", "EUR"], presentment_currency=["EUR", "USD"], currency_rate=[1, 2]), {}),
        (one_day([1, 9], total_eur=[1, 2], currency=["EUR", "SEK"]), {"amount": "total_eur"}),
        (one_day([1, 9], total_converted=[1, 2], currency=["EUR", "SEK"]), {"amount": "total_converted"}),
        (one_day(["€3", "$9"], currency=["EUR", "USD"]), {"skip": {"currency": "USD"}}),
    ],
)
def test_one_currency_is_added_up(log, options):
    assert value_of(log, **options) == 3


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%y 10:30"])
@pytest.mark.parametrize("n_days", [25, 730])
def test_half_swapped_dates_are_refused(form, n_days):
    days = [date(2024, 1, 1) + timedelta(day) for day in range(n_days)]
    swapped = [f"{day:{form}}" if day.day > 12 else date(day.year, day.day, day.month) for day in days]
    with pytest.raises(ValueError, match="days and months swapped"):
        value_of(one_day([1] * n_days, day=swapped))
    for n_typed in 12, n_days - 5:  # two exports, one after the other
        joined = days[:n_typed] + [f"{day:{form}}" for day in days[n_typed:]]
        assert customer_table(one_day([1] * n_days, day=joined), **NAMES)["tenure_days"][0] == n_days - 1


def test_shared_accounts_are_left_out_and_other_odd_ids_noted(caplog):
    log = itemized_log()
    guests = ["Laufkunde", "POS", "GUEST-001", *("x" * n for n in range(3, 12))]
    extra = [log.head(40).with_columns(id=pl.lit(name)) for name in [*guests, "KIOSK"]]
    with_guests = pl.concat([log, *extra])
    assert set(customer_table(with_guests, **NAMES)["id"]) == {*log["id"], "KIOSK"}
    assert "and 2 more" in caplog.text
    assert 'skip={"id": "KIOSK"}' in caplog.text
    assert value_of(with_guests, skip={"id": "kiosk"}) == value_of(log)


@pytest.mark.parametrize("ids", [["ABC", "KLM", "POS", "XYZ"], ["C1", "C2", "C3", "guest-1", "guest-2", "guest-3"]])
def test_an_id_like_the_others_is_a_customer(ids):
    assert customer_table(one_day([1] * len(ids), id=ids), **NAMES)["id"].to_list() == ids


def test_cancelled_lines_are_refused_only_if_they_would_count_as_sales():
    status = ["paid", "partially refunded", "Cancelled", "refund"]
    assert value_of(one_day([8, 4, 2, -1], status=status), skip={"Status": "cancelled"}) == 11
    with pytest.raises(ValueError, match=r"'Cancelled', 'refund' would count as sales.*there are 2"):
        value_of(one_day([8, 4, 2, 1], status=status))


def test_skipped_lines_are_as_if_deleted_but_keep_their_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2048)
    order = pl.col("order")
    status = pl.when(order < 100).then(pl.lit("void")).when(order % 7 > 0).then(pl.lit("paid"))
    log, path, output = itemized_log().with_columns(status=status), tmp_path / "log.csv", tmp_path / "out.parquet"
    log.write_csv(path)
    customers(path, **NAMES, output=output, skip=["status=void", "status="])
    assert pl.read_parquet(output).equals(customer_table(log.filter(status="paid"), **NAMES))
    path.write_text(path.read_text() + "300,C001,2024-05-05,lots,paid\n")
    for skip, message in [
        ("void", f"line {len(log) + 2}: 'lots'"),
        ("viod", "slip"),
        (["void", "paid", None], "every"),
    ]:
        with pytest.raises(ValueError, match=message):
            value_of(path, skip={"status": skip})


def test_the_whole_log_says_whether_a_letter_to_skip_is_a_code(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2048)
    log = itemized_log().with_columns(shop=pl.col("order").floordiv(100).replace_strict({0: "F", 1: "N", 2: "S"}))
    log.write_csv(tmp_path / "log.csv")
    assert value_of(tmp_path / "log.csv", skip={"shop": "N"}) == value_of(log.filter(pl.col("shop") != "N"))


@pytest.mark.parametrize("name", ["Subscription Status", "customer_status", "membershipStatus", "email_status"])
def test_the_status_of_something_else_cancels_no_sale(name):
    assert value_of(one_day([1, 2], **{name: ["active", "cancelled"]})) == 3


@pytest.mark.parametrize(
    ("name", "sale", "no_sale", "skip"),
    [
        ("Status", "Partially refunded", "Cancelled - out of stock", "cancelled*"),
        ("Status", "Not cancelled", "Payment failed", "payment failed"),
        ("Status", "paid_out", "charged_back", "charged_back"),
        ("Order Stage", "Shipped", "Unpaid", "unpaid"),
        ("Direct Debit Status", "Live", "Bounced", "bounced"),
        ("Direct Debit Status", "Paid", "Cancelled", "cancelled"),
        ("Status", "Cancellable", "Cancelado", "cancelado"),
        ("Membership payment status", "paid", "refunded", "refunded"),
        ("Accounting status", "booked", "void", "void"),
        ("Refunded", "$0.00", "$2.00", "*"),
        ("Refunded", "No refund", "Yes", "*"),
        ("Cancellation reason", "Not cancelled", "Not in stock", "*"),
        ("Cancelled", "No", "Yes", "*"),
        ("is_cancelled", False, True, "*"),
        ("voided", 0.0, 1.0, "*"),
        ("Cancelled at", None, date(2024, 2, 1), "*"),
        ("cancellation_date", "0000-00-00 00:00:00", "2024-02-01 10:00:00", "*"),
    ],
)
def test_a_line_that_is_no_sale_must_be_skipped_or_kept(name, sale, no_sale, skip):
    log = one_day([1, 2], **{name: [sale, no_sale]})
    with pytest.raises(ValueError, match=f'there are 1.*keep="{name}"'):
        value_of(log)
    assert value_of(log, skip={name: skip}) == 1
    assert value_of(log, keep=name.upper()) == 3


def test_skipping_one_value_does_not_let_its_variants_through():
    log = one_day([1, 2, 4, 8], status=["paid", "Cancelled", "Cancelled by customer", "*"])
    with pytest.raises(ValueError, match="'Cancelled by customer' would count"):
        value_of(log, skip={"status": "cancelled"})
    assert value_of(log, skip={"status": ["cancelled*", "*"]}) == 1


@pytest.mark.parametrize("skip", [{"status": "voided"}, {"cancelled_at": "*"}])
@pytest.mark.parametrize("amount", ["total", "order_total"])
def test_an_order_is_skipped_whole_if_only_its_first_line_says_so(skip, amount, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2048)
    is_first, is_void = pl.col("order").is_first_distinct(), pl.col("order") % 7 == 0
    log = itemized_log().with_columns(
        status=pl.when(is_first).then(pl.when(is_void).then(pl.lit("voided")).otherwise(pl.lit("paid"))),
        cancelled_at=pl.when(is_first & is_void).then("day"),
        order_total=pl.when(is_first).then(pl.sum("total").over("order")),
    )
    log.sample(fraction=1, shuffle=True, seed=0).write_csv(tmp_path / "log.csv")
    names = NAMES | {"amount": amount}
    assert customer_table(tmp_path / "log.csv", **names, skip=skip).equals(
        customer_table(log.filter(~is_void), **names)
    )


def test_a_blank_that_is_the_usual_status_is_not_skipped_with_its_neighbour():
    log = itemized_log().with_row_index()
    log = log.with_columns(status=pl.when(pl.col("index") % 9 < 2).then(pl.col("index") % 9).cast(pl.String))
    assert value_of(log, skip={"status": 0}) == value_of(log.filter(pl.col("index") % 9 > 0))
    assert value_of(one_day([1, 2], status=["void", None]), skip={"status": "void"}) == 2


def test_ordinary_logs_that_resemble_wrong_ones_are_added_up():
    assert value_of(one_day([1, 2], direct_debit_status=["Live", "Cancelled"], preferred_currency=["GBP", "JPY"])) == 3
    months = range(1, 13)
    days = [date(2024, month, 1) for month in months] + [f"20/{month}/2024" for month in months]
    assert value_of(one_day([1] * 24, day=days)) == 24


def test_a_column_of_passengers_does_not_make_repeated_totals_prices():
    log = itemized_log().with_columns(pl.first("total").over("order"), passenger=pl.lit("Ann"))
    with pytest.raises(ValueError, match="repeat an order's total"):
        value_of(log)
    assert value_of(log, keep="total") == pytest.approx(log["total"].sum())


def test_a_next_order_with_no_status_is_not_skipped_with_the_one_before():
    log = one_day([1, 2, 4], Name=["#900", "#901", "#902"], status=["paid", "failed", None])
    assert value_of(log, skip={"status": "failed"}) == 5


@pytest.mark.parametrize(
    ("log", "column"),
    [
        (one_day([1, 2], currency=["GBP", "JPY"]), "currency"),
        (one_day(["$1", "2 CAD"]), "total"),
        (one_day([1, 2], day=[date(2024, 2, 1), "13/01/2024"]), "day"),
        (one_day([0.1, 0.2, 0.3, 0.4, 0.5] * 2, id=list("abcde") * 2), "total"),
    ],
)
def test_each_question_is_answered_by_keeping_its_column(log, column):
    with pytest.raises(ValueError, match=f'keep="{column}"'):
        value_of(log, keep="id")
    assert value_of(log, keep=[column]) == 3
    with pytest.raises(ValueError, match="no column 'nothing'"):
        value_of(log, keep="nothing")
