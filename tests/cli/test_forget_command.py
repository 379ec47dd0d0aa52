"""`nearkin forget`."""

import stat
import sys
from pathlib import Path

import pytest

import nearkin

MODEL = Path("model.nearkin")


@pytest.fixture
def original(cli):
    table = {"customer_id": [f"{row:04}" for row in range(1, 41)], "age": list(range(40))}
    nearkin.save(nearkin.TableRegressor(learn=False, score_coordinate=False).fit(table, range(40)), MODEL)
    return MODEL.read_bytes()


@pytest.mark.parametrize(
    "text",
    [
        "customer_id\n0007\n0012\n",
        "7\n12\n",
        "ID\r\n7.0\r\n\r\n 12 \r\n7\r\n",
        "asked,Customer ID\n2026-01-05,7\n2026-01-06,12\n",
    ],
)
def test_a_file_of_ids(cli, original, text):
    Path("ids.csv").write_bytes(text.encode())
    code, output, _ = cli("forget", MODEL, "--file", "ids.csv")
    assert code == 0
    assert output.startswith("Removed 2 customers (2 rows), by column 'customer_id'.\nWhat was learned")
    assert b"00060008" in MODEL.read_bytes()


@pytest.mark.parametrize("prefix", ["", "C"])
def test_a_file_of_one_id_and_no_heading(cli, prefix):
    table = {"customer_id": [f"{prefix}{row:04}" for row in range(9)], "age": list(range(9))}
    nearkin.save(nearkin.TableRegressor(learn=False, score_coordinate=False).fit(table, range(9)), MODEL)
    Path("ids.txt").write_text(f"{prefix}0007")
    assert "Removed 1 customer (1 row), by" in cli("forget", MODEL, "--file", "ids.txt")[1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and links")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400])
def test_a_link_is_followed_and_the_mode_is_kept(cli, original, mode):
    MODEL.chmod(mode)
    Path("link").symlink_to(MODEL)
    code, output, _ = cli("forget", "link", "--id", "7", "--id", "99")
    assert (code, "1 ID not found in column 'customer_id': 99" in output) == (0, True)
    assert Path("link").is_symlink()
    assert stat.S_IMODE(MODEL.stat().st_mode) == mode
    assert nearkin.load(MODEL).n_samples_fit_ == 39
    Path("new.csv").write_text("age\n6\n")
    for command in ["info"], ["predict", "new.csv", "--reasons"], ["explain", "new.csv", "--row", "1"]:
        assert cli(command[0], MODEL, *command[1:])[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Say whom to forget"),
        (["--id", "99"], "No customer was removed"),
        (["--id", "7", "--id", "1.23E+11"], "rounded by a spreadsheet"),
        (["--file", "other.csv"], "There is no ID column 'customer_id'"),
        ([word for row in range(1, 40) for word in ("--id", row)], "too few rows"),
    ],
)
def test_a_refusal_changes_nothing(cli, original, arguments, message):
    Path("other.csv").write_text("ticket,age\n7,30\n")
    code, output, errors = cli("forget", MODEL, *arguments)
    assert (code, message in output + errors) == (1, True)
    assert MODEL.read_bytes() == original
