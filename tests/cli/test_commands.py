import csv
import errno
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import nearkin
from nearkin.tables.io import delimited


@pytest.fixture
def files(cli, classifier, customers, prospects):
    customers.write_csv("customers.csv")
    prospects.write_csv("prospects.csv")
    nearkin.save(classifier, "model")


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_from_a_table_to_an_explained_list(cli, files):
    code, out, _ = cli("evaluate", "customers.csv", "--target", "bought", "--folds", 3, "--json", "--report", "r.html")
    assert code == 0 and json.loads(out)["columns"]["customer_id"] == "ignored" and "<svg" in Path("r.html").read_text()
    code, out, err = cli("train", "customers.csv", "--target", "bought", "-o", "new", "--type", "children=category")
    assert code == 0 and "positive class is 'yes'" in out and "holds the training rows" in err
    assert cli("info", "new")[1] == out
    listed = rows(cli("predict", "new", "prospects.csv", "--reasons")[1])
    explanation = json.loads(cli("explain", "new", "prospects.csv", "--row", 3, "--json")[1])
    assert explanation["score"] == float(listed[2]["probability"])
    best = max(listed, key=lambda row: float(row["probability"]))
    assert f"income is {best['income']}" in best["reasons"]


def test_predict_keeps_rows_and_cells_across_batches(cli, files, classifier, prospects, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1000)
    given = prospects.with_columns(
        pl.col("income").cast(pl.String).str.replace(".", ",", literal=True), extra=pl.lit(" NA ")
    )
    given = given.select(given.columns[::-1]).rename({"region": "REGION"}).cast(pl.String)
    given.write_csv("odd.csv", separator=";")
    assert cli("predict", "model", "odd.csv", "-o", "out.parquet")[0] == 0
    result = pl.read_parquet("out.parquet")
    assert result.columns == [*given.columns, "prediction", "probability", "out_of_range"] and result[
        given.columns
    ].equals(given)
    assert_array_equal(result["probability"], classifier.predict_proba(prospects)[:, 1])
    best = [row["customer_id"] for row in rows(cli("predict", "model", "odd.csv", "--top", 7)[1])]
    assert best == result.sort("probability", descending=True, maintain_order=True)["customer_id"][:7].to_list()


def test_cuts(cli, files, classifier, prospects):
    chances = np.sort(classifier.predict_proba(prospects)[:, 1])[::-1]
    worthwhile = chances[chances >= 0.25]
    out = cli("predict", "model", "prospects.csv", "--cost", 1, "--gain", 4, "-o", "list.csv")[1]
    assert_array_equal(pl.read_csv("list.csv")["probability"], worthwhile)
    assert (
        f"{worthwhile.sum():.0f} responses" in out and f"profit of {4 * worthwhile.sum() - len(worthwhile):.4g}" in out
    )
    assert len(rows(cli("predict", "model", "prospects.csv", "--cost", 0.1, "--budget", 0.3)[1])) == 3
    assert rows(cli("predict", "model", "prospects.csv", "--cost", 9, "--gain", 1)[1]) == []


def test_text_stays_text_in_spreadsheets(cli, files, prospects):
    notes = ["=1+1", "@SUM(A1)", "-1", "+44 20 x", "{=A1}", "-2,5"]
    prospects[:6].with_columns(pl.Series("=head", notes)).write_csv("notes.csv")
    listed = rows(cli("predict", "model", "notes.csv")[1])
    assert [row["'=head"] for row in listed] == ["'=1+1", "'@SUM(A1)", "-1", "'+44 20 x", "{=A1}", "-2,5"]
    cli("predict", "model", "notes.csv", "-o", "out.xlsx")
    assert b"<f" not in zipfile.ZipFile("out.xlsx").read("xl/worksheets/sheet1.xml")
    sheet = pl.read_excel("out.xlsx")
    assert sheet["=head"].to_list() == notes and sheet["customer_id"].equals(prospects["customer_id"][:6])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict model prospects.csv -o prospects.csv", "overwrite"),
        ("train customers.csv --target bought -o ./customers.csv", "overwrite"),
        ("evaluate customers.csv --target bought --report customers.csv", "overwrite"),
        ("predict model prospects.csv -o nowhere/out.csv", "folder"),
        ("predict model prospects.csv -o out.txt", "format"),
        ("predict model prospects.csv --budget 5", "--cost"),
        ("predict model few.csv", "columns that this table lacks"),
        ("predict prospects.csv model", "not a nearkin model"),
        ("explain model prospects.csv --row 0", "from 1 to 200"),
        ("evaluate absent.csv --target y", "no file"),
        ("evaluate customers.csv --target y", "no target column"),
        ("train customers.csv --target bought -o new --type income", "COL=TYPE"),
        ("names", "Give either"),
    ],
)
def test_mistakes_get_a_short_message_and_lose_nothing(cli, files, command, cause):
    Path("few.csv").write_text("region\nNorth\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    code, out, err = cli(*command.split())
    assert code == 1 and not out and cause in err and "Traceback" not in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    "command", ["predict model prospects.csv -o old.csv", "train customers.csv --target bought -o old.csv"]
)
def test_a_full_disk_or_a_kill_leaves_the_earlier_output(cli, files, command, monkeypatch):
    Path("old.csv").write_text("earlier")
    killed = "import os; os.fsync = lambda _: os.kill(os.getpid(), 9); import nearkin.__main__"
    assert subprocess.run([sys.executable, "-c", killed, *command.split()], capture_output=True).returncode == -9

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = set(Path().iterdir())
    monkeypatch.setattr(os, "fsync", full)
    code, _, err = cli(*command.split())
    assert code == 1 and "old.csv: No space left" in err
    assert Path("old.csv").read_text() == "earlier" and set(Path().iterdir()) == before


def test_the_demo_overwrites_nothing_and_its_commands_run(cli, monkeypatch):
    from nearkin.cli import demo

    small = nearkin.read_table(demo.BANK)
    assert small.shape == (45_211, 17)
    monkeypatch.setattr(demo, "read_table", lambda _: small.gather_every(61))
    Path("nearkin-demo").mkdir()
    code, out, _ = cli("demo")
    assert code == 0 and "known only after the call" in out and not list(Path("nearkin-demo").iterdir())
    assert [cli(*line.split()[1:])[0] for line in out.splitlines() if line.startswith("  nearkin ")] == [0] * 3


def test_commands_on_table_models_start_without_scikit_learn(files):
    program = """if True:
        import sys
        from nearkin.cli.main import main
        for line in sys.argv[1:]:
            sys.argv[1:] = line.split()
            try:
                main()
            except SystemExit as ending:
                assert not ending.code
        print({"sklearn", "scipy.stats"} & set(sys.modules))"""
    lines = ["train customers.csv --target bought -o new", "info new", "predict new prospects.csv --top 5 --reasons"]
    lines += ["explain new prospects.csv --row 1", "backtest new customers.csv"]
    assert subprocess.check_output([sys.executable, "-c", program, *lines], text=True).endswith("set()\n")
