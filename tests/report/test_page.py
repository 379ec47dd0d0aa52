import json
import os
import re
import shutil
import subprocess

import polars as pl
import pytest

from nearkin import evaluate

HOSTILE = "<img src=x onerror=alert(1)>$\\frac$"


@pytest.fixture(scope="module")
def result(customers):
    table = customers.rename({"income": HOSTILE}).with_columns(pl.col("bought").replace("no", "</text><script>"))
    return evaluate(table, "bought", cv="kfold", folds=3, cost=1, gain=5)


def test_text_stays_text_and_no_customer_is_named(result, customers):
    page = result.to_html()
    assert "<img" not in page and "<script" not in page and "&lt;img src=x" in page
    assert not set(re.findall(r"(?<![\w.#])\d{6}(?![\w.])", page)) & set(customers["customer_id"])
    assert page.count("<svg") == len(result.figures()) == 10
    assert "<img" not in result._repr_html_()


def test_regression_charts(customers):
    assert {"predicted_against_actual", "residuals"} <= set(
        evaluate(customers, "income", cv="kfold", folds=3).figures()
    )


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
    (tmp_path / "probe.html").write_text(probe)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += f" disable-sync allow-file-access-from-files dump-dom user-data-dir={tmp_path / 'profile'}"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), (tmp_path / "probe.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=90).stdout
    charts, requests, width = json.loads(re.findall("<title>(.*?)</title>", page)[0])
    assert (charts, requests) == (10, 0) and width <= 390
