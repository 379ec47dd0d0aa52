import polars as pl
import pytest

from nearkin import customer_table
from nearkin.campaign.orders.statuses import holds_marks, is_order_status


@pytest.mark.parametrize(
    "heading",
    [
        *("Invoice email status", "Order e-mail status", "Payment sync status", "Accounting export status"),
        *("Email receipt status", "Status of email", "Sync to Xero status", "orders.email_status"),
        *("Email order confirmation status", "Export invoice to Xero status", "export.status", "Export Status.1"),
    ],
)
def test_the_status_of_a_message_about_an_order_is_not_the_orders(heading):
    assert not is_order_status(heading)


@pytest.mark.parametrize(
    "heading",
    [
        *("Export order status", "Payment status at export", "Order Status (synced)", "Export invoice status"),
        *("orders_export.status", "sales_export.status", "orders_export_status", "Status at export"),
        *("sales_export_2024.status", "OrdersExport.Status", "orders-export.status", "Export Order Line Status"),
    ],
)
def test_an_exported_status_is_still_the_orders(heading):
    assert is_order_status(heading)


def customers_of(heading, cells, **options):
    log = pl.DataFrame({"customer": ["a", "b", "c"], "date": ["2025-01-13"] * 3, "amount": [5, 6, 7], heading: cells})
    return customer_table(log, customer="customer", date="date", amount="amount", **options)["customer"].to_list()


def test_not_yet_denies_a_status():
    assert customers_of("Status", ["Not yet refunded", "paid", "paid"]) == ["a", "b", "c"]
    with pytest.raises(ValueError, match="is 'Not yet paid' would count as sales"):
        customers_of("Status", ["Not yet paid", "paid", "paid"])


def test_a_star_among_the_marks_of_a_log_gets_advice_that_works():
    with pytest.raises(ValueError, match="or with each mark, such as 'x'"):
        customers_of("Cancelled", ["*", "x", None], skip={"Cancelled": "*"})
    assert customers_of("Cancelled", ["*", "x", None], skip={"Cancelled": ["*", "x"]}) == ["c"]


@pytest.mark.parametrize("heading", ["cancellationpolicy", "CANCELLATIONFEE", "Cancelability"])
def test_terms_of_cancelling_are_no_marks(heading):
    assert not holds_marks(heading)


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Paid", ["no", "yes", "yes"]),
        ("Paid?", ["N", "Y", "y"]),
        ("Paid (Y/N)", ["✗", "✓", "✔️"]),
        ("Paid", ["$0.00", "$6.00", "$7.00"]),
        ("Paid", ["Not yet", "2025-01-14", "yes"]),
        ("is_paid", [0, 1, 1]),
        ("Captured", [False, True, True]),
        ("Paid", ["not paid", "paid", "paid"]),
        ("Payment", ["unpaid", "paid", "card"]),
        ("Status", ["wc-checkout-draft", "wc-completed", "wc-processing"]),
        ("Status", ["Pending payment", "Completed", "Pending"]),
        ("Status", ["uncollectible", "paid", "paid"]),
    ],
)
def test_an_unpaid_order_is_refused_until_it_is_skipped(heading, cells):
    with pytest.raises(ValueError, match=r"would count as sales, since their amounts are positive: there are 1\."):
        customers_of(heading, cells)
    assert customers_of(heading, cells, skip={heading: [cells[0]]}) == ["b", "c"]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Paid", [None, None, None]),
        ("Paid", [1, 6, 7]),
        ("Payment", ["card", None, "cash"]),
        ("Amount Refunded", ["CHF 0.00", "0,00 zł", "US$0.00"]),
        ("Amount Refunded", ["$ -", "$-", "- €"]),
        ("Paid", ["yes", "yes", "yes"]),
        ("Payment", [5.5, 0, 7.5]),
        ("Payment type", ["Bank draft", "card", "cash"]),
        ("Amount Refunded", ["0.00", None, "$0"]),
        ("Order Total Amount (- Refund)", [5, 6, 7]),
    ],
)
def test_paid_orders_raise_no_question(heading, cells):
    assert customers_of(heading, cells) == ["a", "b", "c"]


def test_the_refusal_names_the_statuses_that_would_still_count():
    with pytest.raises(ValueError, match="which count as sales: 'open', 'paid'"):
        customers_of("Status", ["void", "open", "paid"])


@pytest.mark.parametrize("heading", ["Amount Refunded", "Refunded Amount", "total_refunded", "Refund amount (EUR)"])
def test_refunds_in_a_column_of_their_own_are_asked_about(heading):
    with pytest.raises(ValueError, match="would not be taken off 'amount': there are 1"):
        customers_of(heading, [5.0, 0.0, None])
    assert customers_of(heading, [5.0, 0.0, None], skip={heading: "*"}) == ["b", "c"]
    assert customers_of(heading, [5.0, 0.0, None], keep=heading) == ["a", "b", "c"]


@pytest.mark.parametrize("mark", ["x", "✔️", "2025-01-14", 6.0])
def test_a_blank_among_payments_is_to_be_filled_in(mark):
    with pytest.raises(ValueError, match=r"there are 1\. Fill in each blank with yes or no"):
        customers_of("Paid", [None, mark, mark])


def test_a_word_is_found_among_many_payment_ids():
    payments = ["failed", *(f"ch_{number}" for number in range(2000))]
    log = pl.DataFrame({"customer": range(1000, 3001), "date": "2025-01-13", "amount": 5, "Payment": payments})
    with pytest.raises(ValueError, match="whose 'Payment' is 'failed'"):
        customer_table(log, customer="customer", date="date", amount="amount")


def test_a_refund_on_an_orders_first_line():
    cells = {"customer": list("aabb"), "date": "2025-01-13", "amount": [10, 20, 5, 7]}
    log = pl.DataFrame(cells | {"Refunded at": ["2025-01-14", None, None, None], "Refund amount": [30, None, 0, None]})
    columns = {"customer": "customer", "date": "date"}
    with pytest.raises(ValueError, match="The refunds in 'Refund amount'"):
        customer_table(log, **columns, amount="amount")
    assert customer_table(log, **columns, amount="amount", skip={"Refund amount": "*"})["value"].to_list() == [12]
    net = log.drop("Refunded at").rename({"amount": "Total less refunds"})
    assert customer_table(net, **columns, amount="Total less refunds")["value"].to_list() == [30, 12]


def values_of(cells, amount="amount", **options):
    log = pl.DataFrame({"date": "2025-01-13"} | cells)
    return customer_table(log, customer="customer", date="date", amount=amount, **options)["value"].to_list()


def test_a_word_is_found_among_many_dated_statuses():
    statuses = ["Refunded 01/01/2025", *(f"Shipped {number}" for number in range(2000))]
    with pytest.raises(ValueError, match="whose 'Status' is 'Refunded 01/01/2025'"):
        values_of({"customer": range(1000, 3001), "amount": 5, "Status": statuses})


def test_a_cancelled_order_goes_whole_though_its_refund_cell_is_blank():
    first_lines = {"Refund amount": [None, 9, *[0] * 30], "Status": ["cancelled", *["paid"] * 31]}
    cells = {name: [cell for first in firsts for cell in (first, None)] for name, firsts in first_lines.items()}
    cells |= {"customer": [1000 + line // 2 for line in range(64)], "amount": [4, 5] * 32}
    assert values_of(cells, skip={"Status": "cancelled", "Refund amount": "*"}) == [9] * 30


def test_an_unpaid_order_goes_whole_where_only_its_first_line_says_so():
    cells = {"customer": list("aabb"), "amount": [10, 20, 5, 7], "Paid": ["no", None, "yes", None]}
    assert values_of(cells, skip={"Paid": "no"}, keep="Paid") == [12]


@pytest.mark.parametrize(
    ("gross", "net"),
    [("Total before refunds", "total_after_refunds"), ("Gross (excl. refunds)", "Order Total Amount (- Refund)")],
)
def test_only_a_net_amount_may_stand_beside_refunds(gross, net):
    cells = {"customer": ["a", "b"], gross: [15, 7], net: [5, 7], "Amount Refunded": [10, 0]}
    assert values_of(cells, net) == [5, 7]
    with pytest.raises(ValueError, match="would not be taken off"):
        values_of(cells, gross)
