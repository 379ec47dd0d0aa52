"""A dash is 0 among amounts in accounting format, and blank elsewhere."""

import pytest

from nearkin import read_table
from nearkin.tables.infer import infer_table
from nearkin.tables.parse import read_as
from nearkin.tables.raw import ReadOptions, from_memory


@pytest.mark.parametrize(
    "cells, expected",
    [
        (["1,200.50", "(3.25)", "-", ""], [1200.5, -3.25, 0, None]),
        ([" 1,200.50 ", " 3.25 ", " -   ", "n/a"], [1200.5, 3.25, 0, None]),
        ([" £1,200.50 ", "-£3.25 ", " £-   ", "-"], [1200.5, -3.25, 0, 0]),
        (["$ 1,200.50", "$ (3.25)", "$ -  ", "–"], [1200.5, -3.25, 0, 0]),
        (["1.200,50 €", " -   € ", "£ -", "$ -  "], [1200.5, 0, 0, 0]),
        (["1,200.50", "-3.25", "-", ""], [1200.5, -3.25, None, None]),
        (["1,200.50", "(3.25)", "-", "0.00"], [1200.5, -3.25, None, 0]),
        (["31  ", "45  ", "-   ", "7   "], [31, 45, None, 7]),
    ],
)
def test_a_dash_in_a_file(tmp_path, cells, expected):
    (tmp_path / "t.csv").write_text("who,net\n" + "".join(f'x,"{cell}"\n' for cell in cells), encoding="utf-8")
    assert read_table(tmp_path / "t.csv")["net"].to_list() == expected


@pytest.mark.parametrize("negative, expected", [("(3.25)", 0), ("-3.25", None)])
def test_training_settles_what_a_lone_dash_means(negative, expected):
    types = infer_table(from_memory({"net": ["1,200.50", negative]}), ReadOptions()).types
    assert read_as(from_memory({"net": ["-"]}), types, ReadOptions()).columns["net"].series()[0] == expected
