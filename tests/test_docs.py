"""The examples in the README and the docs run, each page from top to bottom."""

import re
import shlex
import textwrap
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from nearkin import NearestNeighbors
from nearkin.metrics.registry import METRICS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def write_example_files(customers, prospects):
    rng = np.random.default_rng(0)
    prospects = prospects.with_columns(customer_id="P" + pl.col("customer_id").cast(pl.String))
    orders = {
        "customer_id": rng.integers(1000, 1400, 2500),
        "date": np.datetime64("2024-01-01") + rng.integers(730, size=2500),
        "amount": rng.lognormal(3, 0.5, 2500).round(2),
    }
    tables = {
        "customers": customers,
        "prospects": prospects,
        "opted_out": prospects[:5].select("customer_id"),
        "results": prospects.with_columns(bought=rng.choice(["yes", "no"], len(prospects))),
        "experiment": customers.with_columns(mailed=rng.choice(["yes", "no"], len(customers))),
        "contacted": customers.with_columns(control=rng.random(len(customers)) < 0.3),
        "buyers": customers.filter(bought="yes").drop("bought"),
        "orders": pl.DataFrame(orders),
        "people": pl.DataFrame({"name": ["Maria", "Tom"]}),
    }
    for name, table in tables.items():
        table.write_csv(f"{name}.csv")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, cli, customers, prospects):
    write_example_files(customers, prospects)
    text, variables = page.read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"^ *```(\w+)\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(textwrap.dedent(code), variables)
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("nearkin ") and "--scheduler" not in line:
                status, _, errors = cli(*shlex.split(line, comments=True)[1:])
                assert status == 0, errors


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_files_that_a_page_names_exist(page):
    for name in re.findall(r"`([\w/]+/\w+\.py)`", page.read_text(encoding="utf-8")):
        assert (ROOT / name).exists() or (ROOT / "src/nearkin" / name).exists(), name


def test_the_distance_that_the_architecture_page_adds(monkeypatch):
    text, variables = (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), {}
    for code in re.findall(r"```python\n(.*?) *```", text.partition("## Adding a distance")[2], re.DOTALL):
        exec(textwrap.dedent(code), variables)
    monkeypatch.setitem(METRICS, "capped_manhattan", variables["_capped_manhattan"])
    model = NearestNeighbors(metric="capped_manhattan", metric_params={"cap": 2}).fit([[0, 0], [9, 9]])
    assert model.kneighbors([[1, 5]], 2)[0].tolist() == [[3, 4]]
