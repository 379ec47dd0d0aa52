import polars as pl
import pytest

from nearkin.campaign.marks import are_marks
from nearkin.campaign.orders.statuses import holds_marks, is_order_status


@pytest.mark.parametrize(
    ("heading", "mark", "denial"),
    [
        ("do_not_contact", "No contact", "no"),
        ("do_not_email", "No email", "Not set"),
        ("Email opt out", "No emails", "Not opted out"),
        ("Opted out", "Not opted in", "No opt-out"),
        ("Contact restrictions", "No contact", "No restrictions"),
        ("No mail", "No mail", "-"),
        ("Churned", "Not happy", "Not churned"),
        ("Refunded", "Yes", "Not yet refunded"),
        ("Returned", "No longer needed", "Not returned yet"),
        ("Cancelled at", "2024-01-01", "Not provided"),
        ("Cancellation reason", "Not available", "Not cancelled."),
    ],
)
def test_only_a_denial_of_the_heading_is_no_mark(heading, mark, denial):
    assert are_marks(heading, pl.Series([mark, denial])).to_list() == [True, False]


@pytest.mark.parametrize(
    "heading", ["Invoice email status", "Order e-mail status", "Payment sync status", "Accounting export status"]
)
def test_the_status_of_a_message_about_an_order_is_not_the_orders(heading):
    assert not is_order_status(heading)
    assert is_order_status("Export order status")


@pytest.mark.parametrize("heading", ["cancellationpolicy", "CANCELLATIONFEE", "Cancelability"])
def test_terms_of_cancelling_are_no_marks(heading):
    assert not holds_marks(heading)
