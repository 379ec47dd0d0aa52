"""An evaluation as one self-contained HTML page. `page.html` is its Jinja template."""

import jinja2

from nearkin.report import tables, wording
from nearkin.report.charts.catalog import draw_charts
from nearkin.report.schema import EvaluationSummary
from nearkin.report.verdict import vote_sentence
from nearkin.tabular.dates.wording import as_of_sentence


def render_html(summary: EvaluationSummary) -> str:
    """The page, with its charts inline. Every name and label from the user's table is escaped."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("nearkin.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.globals["as_of_sentence"] = as_of_sentence
    templates.globals["vote_sentence"] = vote_sentence
    page = templates.get_template("page.html")
    return page.render(summary=summary, charts=draw_charts(summary), tables=tables, wording=wording)
