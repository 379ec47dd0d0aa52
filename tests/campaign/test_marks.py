import polars as pl
import pytest

from nearkin.campaign.marks import are_marks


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
        ("Cancelled at", "2024-01-01", "0000-00-00"),
        ("Returned mail", "Not known", "Not-returned"),
        ("No consent", "Not given", "no"),
        ("Not registered", "Not registered", "no"),
        ("No longer registered", "Not registered", "no"),
        ("Not blocked or bounced", "Not bounced", "no"),
        ("TPS registration", "Registered", "Not registered"),
        ("Credit", "5.00", "No credit"),
        ("Never registered", "Not registered", "no"),
        ("Unregistered", "Not registered", "no"),
        ("TPS registered", "yes", "Not registered"),
        ("Registration problem", "Not registered", "none"),
        ("Credit hold", "No credit", "no"),
        ("Credit status", "No credit", "no"),
        ("Bad credit", "No credit", "no"),
        ("Registration issues", "Not registered", "none"),
        ("TPS registration date", "2024-01-01", "Not registered"),
        ("Not TPS registered", "Not registered", "no"),
        ("Do not contact / opt out", "No contact", "Not opted out"),
        ("Do Not Call Register", "Registered", "Not registered"),
        ("Do not refund", "No refund", "no"),
        ("No mail - deceased", "No mail", "Not deceased"),
        ("No. of complaints", "2", "No complaints"),
        ("TPS registration status", "Registered", "Not registered"),
        ("No email registered", "Not registered", "no"),
        ("Store credit", "5.00", "No credit"),
        ("Refunded", "5.00 USD", "0.00 USD"),
        ("Credit note", "CN-12", "No credit note"),
        ("Unsubscribed (yes/no)", "yes", "Not unsubscribed"),
        ("Opt out (do not contact)", "No contact", "Not opted out"),
        ("is_deceased", "yes", "Not deceased"),
        ("is_lapsed", "yes", "Not lapsed"),
        ("Marketing objection", "No marketing", "No objection"),
        ("gone_away", "x", "not_gone_away"),
        ("Refunded", "-5.00", "NOT_YET_REFUNDED"),
        ("Refunded", "Full", "No refund issued"),
        ("Cancellation reason", "Not available", "Not cancelled."),
    ],
)
def test_only_a_denial_of_the_heading_is_no_mark(heading, mark, denial):
    assert are_marks(heading, pl.Series([mark, denial])).to_list() == [True, False]
