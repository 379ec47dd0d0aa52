import json
import os
import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest

from nearkin import evaluate
from nearkin.report.wording import format_money

HOSTILE = "<img src=x onerror=alert(1)>$\\frac$"


@pytest.fixture(scope="module")
def result(customers):
    table = customers.rename({"income": HOSTILE}).with_columns(pl.col("bought").replace("no", "</text><script>"))
    return evaluate(table, "bought", cv="kfold", folds=3, cost=1, gain=5)


def test_text_stays_text_and_no_customer_is_named(result, customers):
    page = result.to_html()
    assert "<img" not in page and page.count("<script") == 1 and "&lt;img src=x" in page
    assert not set(re.findall(r"(?<![\w.#])\d{6}(?![\w.])", page)) & set(customers["customer_id"])
    assert page.count("<svg") == len(result.figures()) == 10
    assert "<img" not in result._repr_html_()


def test_regression_charts(customers):
    assert {"predicted_against_actual", "residuals"} <= set(
        evaluate(customers, "income", cv="kfold", folds=3).figures()
    )


def test_the_page_and_the_terminal_lead_with_whom_to_contact(result):
    summary, page = result.to_dict(), result.to_html()
    cut = summary["campaign"]["profit"]["break_even"]
    assert summary["verdict"][0].startswith(f"Contact the top {cut['contacts']:,} of")
    assert " ".join(str(result).split()).startswith(f"Verdict {summary['verdict'][0]}")
    low, high = map(int, re.findall(r"between (\d+) and (\d+)", summary["verdict"][0])[0])
    assert low < cut["profit"] < high
    headings = ["Whom to contact", "Who responds", "Whether to trust it", "How the models compare"]
    assert re.findall("<h2>(.*?)</h2>", page)[:4] == headings
    for text in page, " ".join(str(result).split()):
        assert "assumes a response rate of" in text and "would have bought anyway" in text
        assert "0.2, recommended" in text
    deciles, everyone = summary["campaign"]["deciles"], summary["campaign"]["profit"]["everyone"]
    for key in "contacts", "responses", "profit":
        assert sum(decile[key] for decile in deciles) == everyone[key]


def test_the_page_names_the_file_but_not_its_folder(customers, tmp_path):
    customers.write_csv(tmp_path / "R&D.csv")
    result = evaluate(tmp_path / "R&D.csv", "region", positive=customers["region"][0], cv="kfold", folds=2)
    page = result.to_html()
    assert f"From R&amp;D.csv, evaluated on <time>{result.to_dict()['date']}" in page and tmp_path.name not in page
    assert result.to_dict()["campaign"]["response_rate"] == (customers["region"] == customers["region"][0]).mean()


def test_an_amount_has_gains_and_profit():
    rng = np.random.default_rng(0)
    size = rng.integers(1, 100, 400)
    spent = size * (rng.random(400) < 0.5)
    result = evaluate({"size": size, "spent": spent}, "spent", cv="kfold", folds=3, cost=5, gain=0.2)
    campaign = result.to_dict()["campaign"]
    assert campaign["profit"]["everyone"]["profit"] == pytest.approx(0.2 * spent.sum() - 5 * 400)
    assert campaign["profit"]["break_even"]["profit"] == pytest.approx((0.2 * spent - 5)[size >= 50].sum(), rel=0.2)
    assert campaign["response_rate"] == (spent > 0).mean()
    assert {"gains", "lift", "profit"} <= set(result.figures())


@pytest.mark.parametrize("matters", [True, False])
def test_rare_large_amounts_are_judged_by_their_ranking(matters):
    rng = np.random.default_rng(0)
    x = rng.random(4000)
    spent = (rng.random(4000) < 0.1 * (x**3 if matters else 0.25)) * rng.lognormal(3, 1, 4000)
    verdict = evaluate({"x": x, "spent": spent}, "spent", cv="kfold", folds=6).to_dict()["verdict"]
    assert ("better than chance" in verdict[0]) != matters


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_draws_the_charts_without_a_request(result, tmp_path):
    result.to_html(tmp_path / "report.html")
    probe = """<iframe src="report.html" width="390" height="800" onload="
        const page = this.contentDocument;
        const drawn = [...page.querySelectorAll('svg')].filter(svg => svg.getBBox().width > 100);
        const links = [...page.querySelectorAll('*')].flatMap(node => [...node.attributes])
            .filter(link => /href|src/.test(link.name) && !/^(#|data:)/.test(link.value));
        const fetched = this.contentWindow.performance.getEntriesByType('resource');
        document.title = JSON.stringify([drawn.length, links.length + fetched.length,
            page.documentElement.scrollWidth])"></iframe>"""
    charts, requests, width = run_probe(probe, tmp_path)
    assert (charts, requests) == (10, 0) and width <= 390


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.parametrize("has_cost", [True, False])
def test_the_profit_follows_the_inputs(result, customers, has_cost, tmp_path):
    result = result if has_cost else evaluate(customers, "bought", cv="kfold", folds=2)
    result.to_html(tmp_path / "report.html")
    probe = """<iframe src="report.html" onload="
        const at = id => this.contentDocument.getElementById(id);
        const type = (id, value) => { at(id).value = value; at(id).dispatchEvent(new Event('input')) };
        const seen = [at('profit').value];
        type('cost', 2); type('gain', 7); type('depth', 30); seen.push(at('profit').value);
        seen.push(at('deciles').querySelector('tbody td:last-child').textContent);
        type('slider', 100); seen.push(at('profit').value);
        type('cost', 8); at('break-even').click(); seen.push(at('contacts').value);
        type('cost', -1); seen.push(at('profit').value);
        document.title = JSON.stringify(seen)"></iframe>"""
    campaign = result.to_dict()["campaign"]
    n_rows, responses, top = len(customers), campaign["curve"]["responses"], campaign["deciles"][0]
    expected = [
        campaign["profit"]["break_even"]["profit"] if has_cost else None,
        7 * responses[30] - 2 * 0.3 * n_rows,
        7 * top["responses"] - 2 * top["contacts"],
        7 * responses[100] - 2 * n_rows,
        0,
        None,
    ]
    assert run_probe(probe, tmp_path) == list(map(format_money, expected))


def run_probe(probe, tmp_path):
    """What a page leaves in its title, as JSON."""
    (tmp_path / "probe.html").write_text(probe)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += f" disable-sync allow-file-access-from-files dump-dom user-data-dir={tmp_path / 'profile'}"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), (tmp_path / "probe.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=90).stdout
    return json.loads(re.findall("<title>(.*?)</title>", page)[0])
