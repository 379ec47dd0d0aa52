"""An evaluation as one self-contained HTML page."""

import io
import re
import warnings
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

from nearkin.report import wording
from nearkin.report.charts import CHARTS, STYLE, figures
from nearkin.runtime.text import format_number


def _svg(figure: Figure) -> Markup:
    """Matplotlib escapes the text in it."""
    drawing = io.StringIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with fonts of its own
        figure.savefig(drawing, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = drawing.getvalue()
    box = re.findall(r'viewBox="[^"]*"', svg)[0]
    return Markup(f"<svg {box}>" + svg[svg.index("<defs>") :])


def as_html(facts: dict[str, Any]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("nearkin.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.filters |= {"number": format_number, "percent": lambda share: "–" if share is None else f"{share:.1%}"}
    charts = {name: (CHARTS[name], _svg(figure)) for name, figure in figures(facts).items()}
    return templates.get_template("page.html").render(facts=facts, charts=charts, wording=wording)
