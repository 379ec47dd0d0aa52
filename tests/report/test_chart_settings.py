import io

import matplotlib
import pytest

import nearkin

USER_SETTINGS = {
    "text.usetex": True,
    "axes.formatter.use_mathtext": True,
    "axes.formatter.limits": (0, 0),
    "axes.autolimit_mode": "round_numbers",
    "axes.facecolor": "black",
    "text.color": "white",
    "font.family": "serif",
    "font.sans-serif": ["STIXGeneral"],
    "font.size": 30,
    "xtick.labelsize": 40,
    "ytick.color": "red",
    "xtick.minor.visible": True,
    "figure.autolayout": True,
    "lines.marker": "x",
}


@pytest.fixture(scope="module")
def result(customers):
    table = customers[:150].rename({"income": "$ in_come $"})
    return nearkin.evaluate(table, "bought", cv="kfold", folds=2, cost=1, gain=4, learn=False, score_coordinate=False)


def test_the_report_ignores_the_users_settings(result):
    expected = result.to_html()
    with matplotlib.rc_context(USER_SETTINGS | {"savefig.bbox": "tight", "svg.fonttype": "path"}):
        assert result.to_html() == expected
        assert matplotlib.rcParams["text.usetex"]


def test_figures_ignore_them_even_when_drawn_later(result):
    def pixels():
        files = {}
        for name, figure in result.figures().items():
            figure.savefig(files.setdefault(name, io.BytesIO()), format="raw", dpi=40)
        return {name: file.getvalue() for name, file in files.items()}

    expected = pixels()
    with matplotlib.rc_context(USER_SETTINGS):
        assert [name for name, drawn in pixels().items() if drawn != expected[name]] == []
