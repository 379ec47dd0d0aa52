"""The examples in the README and the docs run, each page from top to bottom."""

import re
import shlex
import textwrap
from pathlib import Path

import pytest

from nearkin import NearestNeighbors
from nearkin.metrics.registry import METRICS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, cli, customers, prospects):
    customers.write_csv("customers.csv")
    prospects.write_csv("prospects.csv")
    Path("people.csv").write_text("name\nMaria\nTom\n")
    text, variables = page.read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"^ *```(\w+)\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(textwrap.dedent(code), variables)
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("nearkin ") and "--scheduler" not in line:
                status, _, errors = cli(*shlex.split(line, comments=True)[1:])
                assert status == 0, errors
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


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
