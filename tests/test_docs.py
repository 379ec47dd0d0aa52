"""The examples in the README and the docs run, each page from top to bottom."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, cli, customers, prospects):
    customers.write_csv("customers.csv")
    prospects.write_csv("prospects.csv")
    Path("people.csv").write_text("name\nMaria\nTom\n")
    text, variables = page.read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, variables)
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("nearkin ") and "--scheduler" not in line:
                status, _, errors = cli(*shlex.split(line, comments=True)[1:])
                assert status == 0, errors
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
