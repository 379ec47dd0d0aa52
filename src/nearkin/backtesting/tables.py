"""A back-test's tables as cells of text, for the terminal and the page to lay out."""

from collections.abc import Mapping

from nearkin.backtesting.schema import Figures, Group, Results
from nearkin.backtesting.wording import decimals_for, format_count, format_estimate
from nearkin.report.tables import TextTable
from nearkin.report.wording import NO_VALUE, format_mean, format_percent, money_decimals
from nearkin.runtime.text import shortened

MAX_VALUE_LENGTH = 40


def result_tables(figures: Figures) -> dict[str, TextTable]:
    """Those of the list, everyone and each decile, by title. The first sets promised beside actual."""
    parts = {"The list": figures["selected"]} if figures["selected"] else {}
    if figures["overall"] != figures["selected"]:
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


def _format_mean(figures: Figures, mean: float | None) -> str:
    """Large amounts keep their two decimals, so that a column is even."""
    if figures["outcome"] == "amount" and mean is not None and (abs(mean) >= 0.1 or not mean):
        return f"{mean:z,.2f}"
    return format_mean(figures["outcome"], mean)


def _promise_table(figures: Figures, parts: Mapping[str, Results]) -> TextTable:
    rate = _rate_name(figures)
    decimals = decimals_for(figures["outcome"], (part["actual"] for part in parts.values()))
    rows = [
        [
            name,
            format_count(part["contacts"]),
            _format_mean(figures, part["promised_rate"]),
            _format_mean(figures, part["actual_rate"]),
            f"{part['promised']:z,.{decimals}f}",
            format_estimate(figures["outcome"], part["actual"], decimals),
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
    decimals = decimals_for(figures["outcome"], (part["incremental"] for part in parts.values()))
    rows = [
        [
            name,
            format_count(part["controls"]),
            _format_mean(figures, part["contact_rate"]),
            _format_mean(figures, part["control_rate"]),
            format_estimate(figures["outcome"], part["incremental"], decimals),
        ]
        for name, part in parts.items()
    ]
    return TextTable(["Customers", "Controls", f"Contacts' {rate}", f"Controls' {rate}", "Incremental"], rows)


def _profit_table(figures: Figures, parts: Mapping[str, Results]) -> TextTable:
    profits = {name: part["profit"] for name, part in parts.items()}
    estimates = (estimate for profit in profits.values() for estimate in (profit["actual"], profit["incremental"]))
    decimals = decimals_for("amount", estimates)
    cost_decimals = max(money_decimals([profit["cost"]]) for profit in profits.values())  # so that no cost is rounded
    rows = [
        [
            name,
            f"{profit['cost']:,.{cost_decimals}f}",
            f"{profit['promised']:z,.{decimals}f}",
            format_estimate("amount", profit["actual"], decimals),
            format_estimate("amount", profit["incremental"], decimals),
        ]
        for name, profit in profits.items()
    ]
    header = ["Customers", "Cost", "Promised", "Actual", "Incremental"]
    if figures["control_group"] is None or figures["uplift"]:
        return TextTable(header[:-1], [row[:-1] for row in rows])
    return TextTable(header, rows)


def _group_table(figures: Figures, column: str, groups: list[Group]) -> TextTable:
    rows = []
    for group in groups:
        name, part = shortened(group["value"], MAX_VALUE_LENGTH), group["results"]
        rows.append([name, f"{group['customers']:,}", format_percent(group["selection_rate"])])
        if part is None:
            rows[-1] += [NO_VALUE, NO_VALUE, "too few"]
        else:
            rows[-1] += [
                _format_mean(figures, part["promised_rate"]),
                _format_mean(figures, part["actual_rate"]),
                _gap(part),
            ]
    selected, rate = "On the list" if figures["selected"] else "In the top tenth", _rate_name(figures)
    return TextTable([column, "Customers", selected, f"Promised {rate}", f"Actual {rate}", "Gap"], rows)
