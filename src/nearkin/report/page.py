"""A report as one self-contained HTML page, from Jinja templates.

`layout.html` is the frame of any report, `parts.html` has the pieces that reports share, `page.html` is an
evaluation's, and `backtest.html` a back-test's.
"""

import base64
import hashlib
from importlib import resources

import jinja2
from markupsafe import Markup

from nearkin.report import advice, tables, verdict, wording
from nearkin.report.charts.catalog import draw_charts
from nearkin.report.planner import make_plan
from nearkin.report.schema import EvaluationSummary
from nearkin.tabular.dates.wording import as_of_sentence


def render_page(template: str, **context: object) -> str:
    """A template that extends `layout.html`. Every name and label from the user's table is escaped."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("nearkin.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    script = resources.files("nearkin.report").joinpath("planner.js").read_text("utf-8")
    templates.globals.update(
        advice=advice,
        tables=tables,
        wording=wording,
        make_plan=make_plan,
        as_of_sentence=as_of_sentence,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),  # no other script may run
    )
    return templates.get_template(template).render(context)


def render_html(summary: EvaluationSummary) -> str:
    """An evaluation's page, with its charts inline."""
    return render_page("page.html", summary=summary, charts=draw_charts(summary), verdict=verdict)
