"""The guards that run before a model is trained on all rows. They fit nothing."""

from nearkin.evaluation.guards.drift import detect_drift, is_ranked_list
from nearkin.evaluation.guards.even_split import find_even_split
from nearkin.evaluation.guards.imbalance import find_imbalance
from nearkin.evaluation.guards.repeats import repeat_findings
from nearkin.report.schema import Finding
from nearkin.runtime.errors import InputError
from nearkin.tabular.dataset import Dataset, left_out_findings
from nearkin.tabular.leaks.verdict import Leaks, identifier_message, kept_message, leak_question


def check_before_training(data: Dataset, seed: int) -> list[str]:
    """What the user should know of this table. It is refused if a column that they have not kept looks like a leak."""
    groups = data.repeats.groups
    leaks = Leaks.find(data, groups, seed)
    if leaks.features:
        raise InputError(leak_question(leaks.features, data))
    messages = [*map(kept_message, leaks.kept), *map(identifier_message, leaks.identifiers)]
    if not is_ranked_list(data) and (drift := detect_drift(data.target, data.times, groups, data.weights)):
        messages.append(
            f"{drift.description} If the rows are in time order, the next campaign may differ from their average. "
            "`nearkin evaluate` measures what that costs."
        )
    findings: list[Finding] = [
        *find_even_split(data),
        *repeat_findings(data.repeats, "Rows of one group do not predict each other while the model is tuned."),
        *find_imbalance(data.target, data.weights),
        *left_out_findings(data.table, data.rows_without_target),
    ]
    return messages + [finding["message"] for finding in findings]
