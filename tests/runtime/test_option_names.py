"""Messages name parameters in Python and options at the command line."""

import ast
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

import nearkin
from nearkin.runtime.option_names import command_line, option

SOURCE = Path(nearkin.__file__).parent


def test_no_message_outside_the_command_line_spells_an_option():
    spelled = []
    for path in set(SOURCE.rglob("*.py")) - set(SOURCE.glob("cli/*.py")) - {SOURCE / "runtime/option_names.py"}:
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
        spelled += [f"{path}:{node.lineno}" for node in texts if re.search(r"(^|[\s`'])--[a-z]", str(node.value))]
    assert not spelled


def test_threads_name_options_only_while_a_command_runs():
    with ThreadPoolExecutor(1) as pool:
        with command_line():
            assert pool.submit(option, "learn", False).result() == "--no-learn"
        assert pool.submit(option, "learn", False).result() == "learn=False"


@pytest.mark.parametrize(
    ("flag", "parameter", "value"),
    [("--k", "n_neighbors", 0), ("--seed", "random_state", -1), ("--base-rate", "base_rate", 2)],
)
def test_a_bad_value_is_named_as_it_was_given(cli, tmp_path, flag, parameter, value):
    table = pl.DataFrame({"x": [row % 7 for row in range(40)], "y": [0, 1] * 20})
    table.write_csv(tmp_path / "rows.csv")
    notes = cli("train", str(tmp_path / "rows.csv"), "--target", "y", "-o", str(tmp_path / "model"), f"{flag}={value}")[
        2
    ]
    assert f"{flag} must be" in notes
    with pytest.raises(ValueError, match=f"The '{parameter}' parameter must be"):
        nearkin.TableClassifier(**{parameter: value}).fit(table.drop("y"), table["y"])
