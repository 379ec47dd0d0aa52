"""From ranked customers to all the figures and findings of a back-test."""

import datetime
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nearkin.backtesting.customers import Customers
from nearkin.backtesting.groups import group_customers
from nearkin.backtesting.listed_scores import ListedScores
from nearkin.backtesting.measures import Campaign
from nearkin.backtesting.outcomes import is_contact_list, positive_label, trained_outcomes
from nearkin.backtesting.schema import ControlGroup, DriftedColumn, Figures, Finding, Group
from nearkin.campaign.cutoff import Cutoff
from nearkin.campaign.headings import missing_columns
from nearkin.campaign.ranking import N_DECILES
from nearkin.campaign.scores import Uplift
from nearkin.campaign.scoring import Scoring
from nearkin.report.wording import file_name
from nearkin.runtime.errors import InputError
from nearkin.runtime.option_names import option
from nearkin.runtime.types import BoolArray, FloatArray
from nearkin.tables.table import Column
from nearkin.tabular.explain.importance import MIN_SHARING
from nearkin.tabular.uplift.outcomes import MIN_Z


def measure(customers: Customers, scoring: Scoring, cutoff: Cutoff, model: object) -> Figures:
    """`scoring` must have run out. `model` is as the user gave it."""
    score, treatment = scoring.score, customers.treatment
    is_known, positive = ~np.isnan(customers.outcomes), positive_label(score)
    campaign = Campaign(
        customers.scores[is_known],
        customers.outcomes[is_known],
        customers.is_contact[is_known],
        are_amounts=positive is None,
        is_uplift=isinstance(score, Uplift),
        economics=cutoff.economics(),
    )
    if treatment is not None and (campaign.is_contact.all() or not campaign.is_contact.any()):
        raise InputError(
            f"By column {treatment.name!r}, no {'control' if campaign.is_contact.all() else 'contact'} has an outcome. "
            f"Fill in what they did, or give {option('blank_target', 'zero')} if a blank means no response."
        )
    is_cut = cutoff != Cutoff()
    limits = cutoff
    if is_contact_list(scoring.source, score):  # it was mailed, whatever break-even has turned out to be
        limits = replace(cutoff, gain=None, cost=None if cutoff.budget is None else cutoff.cost)
    on_list = customers.on_list(limits if is_cut else Cutoff(math.ceil(len(is_known) / N_DECILES)))
    curve = campaign.curve()
    top_tenth, total = float(np.interp(1 / N_DECILES, curve["depth"], curve["actual"])), curve["actual"][-1]
    drifted = [] if isinstance(scoring, ListedScores) else scoring.drift.drifted(scoring.profiles)
    drift = [DriftedColumn(column=name, psi=psi) for name, psi in drifted]
    return Figures(
        source=file_name(scoring.source.table),
        model=file_name(model),
        date=datetime.date.today().isoformat(),
        target=trained_outcomes(score.model).name,
        positive=positive,
        outcome="amount" if campaign.are_amounts else "response",
        uplift=campaign.is_uplift,
        rows=scoring.n_rows,
        repeats=scoring.n_rows - len(is_known),
        blank_outcomes=int((~is_known).sum()),
        control_group=None if treatment is None else ControlGroup(column=treatment.name, value=treatment.control),
        cost=cutoff.cost,
        gain=cutoff.gain,
        overall=campaign.results(np.ones(len(campaign.scores))),
        selected=campaign.results(on_list[is_known]) if is_cut else None,
        deciles=[campaign.results(part) for part in campaign.deciles()],
        auc=campaign.auc(),
        top_tenth_share=top_tenth / total if total > 0 and not campaign.is_uplift else None,
        curve=curve,
        drift=drift,
        by={column.type.name: list(_groups(column, campaign, is_known, on_list)) for column in customers.by},
        findings=list(_findings(customers, campaign, scoring, drift)),
    )


def _groups(column: Column, campaign: Campaign, is_known: BoolArray, on_list: FloatArray) -> Iterator[Group]:
    names, groups = group_customers(column)
    for group, name in enumerate(names):
        is_member = groups == group
        part = is_member[is_known]
        if (part & ~campaign.is_contact).sum() < MIN_SHARING:
            part = part & campaign.is_contact
        results = campaign.results(part)
        yield Group(
            value=name,
            customers=int(is_member.sum()),
            selection_rate=float(on_list[is_member].mean()),
            results=results if results["contacts"] >= MIN_SHARING else None,
        )


def _findings(
    customers: Customers, campaign: Campaign, scoring: Scoring, drift: list[DriftedColumn]
) -> Iterator[Finding]:
    """The gravest first."""
    if customers.n_training_rows:
        message = (
            f"{customers.n_training_rows:,} of the {scoring.n_rows:,} rows are the model's own training rows, outcomes "
            "and all, so these figures flatter it. Test it on a later campaign."
        )
        yield Finding(kind="training_rows", message=message)
    if customers.has_other_scores:
        message = (
            f"The promise is the list's own {scoring.score.column!r}, which is not what the model gives these rows "
            f"now. Check that the model, the cells, {option('as_of')} and {option('positive')} are as they were. "
            "To test another model on these rows, delete that column."
        )
        yield Finding(kind="other_scores", message=message)
    if isinstance(scoring, ListedScores):
        lacking = ", ".join(missing_columns(scoring.source, scoring.score.model))
        message = (
            f"The table lacks {lacking}, so the promise is its own {scoring.score.column!r}. "
            "Neither drift, nor that this model made those scores, could be checked."
            if lacking
            else f"The promise is the list's own {scoring.score.column!r}. To check that this model made those "
            f"scores, set {option('as_of')} to the date that was printed when the list was made."
        )
        yield Finding(kind="own_scores", message=message)
    if _scores_differ_by_group(campaign):
        message = (
            "The controls' scores differ from the contacts' by more than chance, so the groups do not look randomised. "
            "The incremental figures then mix the effect of contact with that difference."
        )
        yield Finding(kind="not_randomised", message=message)
    names = ", ".join(column["column"] for column in drift)
    if drift and is_contact_list(scoring.source, scoring.score):
        message = (
            f"These columns differ from the training rows: {names}. A list of the best customers is bound to differ, "
            "so only the whole customer file can show drift."
        )
        yield Finding(kind="selection", message=message)
    elif drift:
        yield Finding(kind="drift", message=f"These columns have drifted from the training rows: {names}.")
    if n_blanks := len(customers.scores) - len(campaign.scores):
        message = (
            f"Customers with a blank outcome are left out: {n_blanks:,} of {len(customers.scores):,}. "
            f"If a blank means no response, give {option('blank_target', 'zero')}."
        )
        yield Finding(kind="missing_target", message=message)
    if n_repeats := scoring.n_rows - len(customers.scores):
        message = f"Each customer counts once, at their best score. Rows that repeat one: {n_repeats:,}."
        if customers.n_conflicts:
            message += (
                " Customers with a response in only some of their rows, who count as responders: "
                f"{customers.n_conflicts:,}."
            )
        yield Finding(kind="repeats", message=message)


def _scores_differ_by_group(campaign: Campaign) -> bool:
    contacts, controls = campaign.scores[campaign.is_contact], campaign.scores[~campaign.is_contact]
    if min(len(contacts), len(controls)) < MIN_SHARING or not np.ptp(campaign.scores):
        return False
    error = campaign.scores.std() * np.sqrt(1 / len(contacts) + 1 / len(controls))
    return bool(abs(contacts.mean() - controls.mean()) > MIN_Z * error)
