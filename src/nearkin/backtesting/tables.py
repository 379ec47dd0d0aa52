"""A back-test's tables as cells of text, for the terminal and the page to lay out."""

from collections.abc import Mapping

from nearkin.backtesting.schema import Figures, Group, Results
from nearkin.backtesting.wording import format_estimate
from nearkin.report.tables import TextTable
from nearkin.report.wording import NO_VALUE, format_mean, format_money, format_percent, format_total
from nearkin.runtime.text import shortened

MAX_VALUE_LENGTH = 40


def result_tables(figures: Figures) -> dict[str, TextTable]:
    """Those of the list, everyone and each decile, by title. The first sets promised beside actual."""
    parts = {"The list": figures["selected"]} if figures["selected"] else {}
    parts["Everyone"] = figures["overall"]
    parts |= {f"Decile {number}": decile for number, decile in enumerate(figures["deciles"], 1)}
    subject = "Responses" if figures["outcome"] == "response" else f"Total {figures['target']}"
    tables = {f"{'Uplift' if figures['uplift'] else subject}, promised and actual": _promise_table(figures, parts)}
    if figures["control_group"]:
        tables["Contacts against controls"] = _control_table(figures, parts)
    if "profit" in figures["overall"]:
        tables["Incremental profit" if figures["uplift"] else "Profit"] = _profit_table(figures, parts)
    return tables


def group_tables(figures: Figures) -> dict[str, TextTable]:
    return {f"By {name}": _group_table(figures, name, groups) for name, groups in figures["by"].items()}


def _rate_name(figures: Figures) -> str:
    return "uplift" if figures["uplift"] else "mean" if figures["outcome"] == "amount" else "rate"


def _promise_table(figures: Figures, parts: Mapping[str, Results]) -> TextTable:
    rate = _rate_name(figures)
    rows = [
        [
            name,
            f"{part['contacts']:,.0f}",
            format_mean(figures["outcome"], part["promised_rate"]),
            format_mean(figures["outcome"], part["actual_rate"]),
            format_total(figures["outcome"], part["promised"]),
            format_estimate(figures["outcome"], part["actual"]),
            _gap(part),
        ]
        for name, part in parts.items()
    ]
    return TextTable(["Customers", "Contacts", f"Promised {rate}", f"Actual {rate}", "Promised", "Actual", "Gap"], rows)


def _gap(part: Results) -> str:
    if part["actual"] is None:
        return NO_VALUE
    if not part["beyond_chance"]:
        return "within chance"
    return "fell short" if part["actual"]["value"] < part["promised"] else "exceeded"


def _control_table(figures: Figures, parts: Mapping[str, Results]) -> TextTable:
    rate = "mean" if figures["outcome"] == "amount" else "rate"
    rows = [
        [
            name,
            f"{part['controls']:,.0f}",
            format_mean(figures["outcome"], part["contact_rate"]),
            format_mean(figures["outcome"], part["control_rate"]),
            format_estimate(figures["outcome"], part["incremental"]),
        ]
        for name, part in parts.items()
    ]
    return TextTable(["Customers", "Controls", f"Contacts' {rate}", f"Controls' {rate}", "Incremental"], rows)


def _profit_table(figures: Figures, parts: Mapping[str, Results]) -> TextTable:
    has_incremental = figures["control_group"] is not None and not figures["uplift"]
    rows = []
    for name, part in parts.items():
        profit = part["profit"]
        rows.append(
            [
                name,
                format_money(profit["cost"]),
                format_money(profit["promised"]),
                format_estimate("amount", profit["actual"]),
            ]
        )
        rows[-1] += [format_estimate("amount", profit["incremental"])] * has_incremental
    return TextTable(["Customers", "Cost", "Promised", "Actual", *["Incremental"] * has_incremental], rows)


def _group_table(figures: Figures, column: str, groups: list[Group]) -> TextTable:
    rows = []
    for group in groups:
        name, part = shortened(group["value"], MAX_VALUE_LENGTH), group["results"]
        rows.append([name, f"{group['customers']:,}", format_percent(group["selection_rate"])])
        if part is None:
            rows[-1] += [NO_VALUE, NO_VALUE, "too few"]
        else:
            rows[-1] += [
                format_mean(figures["outcome"], part["promised_rate"]),
                format_mean(figures["outcome"], part["actual_rate"]),
                _gap(part),
            ]
    selected, rate = "On the list" if figures["selected"] else "In the top tenth", _rate_name(figures)
    return TextTable([column, "Customers", selected, f"Promised {rate}", f"Actual {rate}", "Gap"], rows)
