"""A chart with its title and caption, and the look that all charts share."""

import io
import re
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager

import matplotlib.style
from markupsafe import Markup
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from nearkin.runtime.text import format_number, printable, shortened
from nearkin.voting.targets import Label

BLUE = "#0072b2"
ORANGE = "#d55e00"
GRAY = "#767676"
PALETTE = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9")  # Okabe and Ito's, safe for colour-blind readers
FIGURE_INCHES = (4.6, 3.3)
FONT_SIZE = 10
MAX_LABEL_LENGTH = 22


def chart_style() -> AbstractContextManager[None]:
    """The Matplotlib settings to draw and save charts under: its defaults and these, whatever the user has set."""
    return matplotlib.style.context(
        {
            "font.family": ["DejaVu Sans", "sans-serif"],  # by name, since the generic one is looked up when drawing
            "font.size": FONT_SIZE,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "axes.axisbelow": True,
            "grid.color": "#e8e8e8",
            "legend.frameon": False,
            "lines.linewidth": 2,
            "svg.fonttype": "none",  # text stays text
            "svg.hashsalt": "nearkin",  # the same IDs in every run
            "text.parse_math": False,  # a column's name may hold dollar signs
        },
        after_reset=True,
    )


class Chart:
    """A figure with one pair of axes. The title and the caption are for the page to print above it."""

    def __init__(self, title: str, caption: str) -> None:
        self.title = title
        self.caption = caption
        self.figure = Figure(figsize=FIGURE_INCHES, layout="constrained", label=title)
        self.axes = self.figure.add_subplot()
        self.axes.tick_params(labelsize=FONT_SIZE)  # the spacing of ticks would go by the settings at drawing time

    def add_legend(self) -> None:
        """Name the labelled lines, in a row above the axes."""
        self.axes.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=3,
            columnspacing=1,
            handlelength=1.4,
            borderaxespad=0,
            fontsize=9,
        )

    def add_reference_line(self, x: Sequence[float], y: Sequence[float], label: str = "chance") -> None:
        """Draw a dashed line to compare with. It adds the legend too, so it comes last."""
        self.axes.plot(x, y, color=GRAY, linestyle="--", linewidth=1, label=label)
        self.add_legend()

    def settle(self) -> None:
        """Fix the limits and the look of the ticks, which Matplotlib would take from the settings at drawing time."""
        self.axes.set(xlim=self.axes.get_xlim(), ylim=self.axes.get_ylim(), autoscale_on=True)
        for axis in self.axes.xaxis, self.axes.yaxis:
            axis.get_major_ticks()
            axis.get_minor_ticks(1)  # later ticks copy the first

    def to_svg(self) -> Markup:
        """An `<svg>` element that fills its container. Matplotlib escapes the text in it."""
        file = io.StringIO()
        with chart_style(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, with fonts of its own
            self.figure.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
        svg = file.getvalue()
        view_box = re.findall(r'viewBox="[^"]*"', svg)[0]
        return Markup(f"<svg {view_box}>" + svg[svg.index("<defs>") :])


def short_label(name: Label) -> str:
    """The name of a model, column or class, made fit for a chart."""
    return shortened(printable(str(name)), MAX_LABEL_LENGTH)


def tick_percentages(*axes: Axis) -> None:
    """Show 0.25 as 25%."""
    for axis in axes:
        axis.set_major_formatter(PercentFormatter(1, is_latex=True))  # or the user's usetex would make it \%


def tick_amounts(*axes: Axis) -> None:
    """Show round thousands as 25k or 2.5k."""
    for axis in axes:
        axis.set_major_formatter(FuncFormatter(lambda value, _position: _format_amount(value)))


def _format_amount(value: float) -> str:
    if abs(value) >= 1000 and value % 100 == 0:
        return f"{value / 1000:,.1f}".removesuffix(".0") + "k"
    return format_number(value)
