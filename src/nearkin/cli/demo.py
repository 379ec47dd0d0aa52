"""`nearkin demo`: a tour on the Bank Marketing data."""

import os
from pathlib import Path

import numpy as np

from nearkin.cli.console import print_result, showing_progress
from nearkin.cli.predict import predict
from nearkin.cli.train import train_model
from nearkin.evaluation.evaluate import evaluate
from nearkin.tables.io.output import writer_for
from nearkin.tables.raw import ReadOptions
from nearkin.tables.read import read_table
from nearkin.tabular.dataset import DatasetOptions, read_dataset
from nearkin.tabular.fit import TableOptions

BANK = Path(__file__).parent.parent / "data" / "bank.csv.gz"
COST, GAIN = 1, 10
OPENING = f"""Bank Marketing: 45,211 calls that offered a term deposit (Moro, Rita and Cortez; CC BY 4.0).
The column 'duration' is left out: the length of a call is known only after the call, so it cannot
help to choose whom to ring. Suppose that a call costs {COST} and a deposit brings {GAIN}.
"""
CLOSING = """
The report is {0}/report.html and the ranked list is {0}/contacts.csv. Try next:
  nearkin explain {0}/bank.nearkin {0}/contacts.csv --row 1
  nearkin predict {0}/bank.nearkin {0}/prospects.csv --top 10 --reasons
  nearkin evaluate {0}/campaign.csv --target y --cv kfold"""


def _new_folder() -> Path:
    """The first of nearkin-demo, nearkin-demo-2 and so on that does not exist yet."""
    folder, number = Path("nearkin-demo"), 1
    while os.path.lexists(folder):
        number += 1
        folder = Path(f"nearkin-demo-{number}")
    folder.mkdir()
    return folder


def run_demo() -> None:
    folder = _new_folder()
    bank = read_table(BANK)
    print_result(OPENING)
    with showing_progress():
        result = evaluate(bank, "y", drop=["duration"], cost=COST, gain=GAIN)
    print_result(result)
    result.to_html(folder / "report.html")

    print_result("\nNow nine customers in ten stand for the last campaign, and the rest for new prospects.")
    is_prospect = np.arange(len(bank)) % 10 == 0
    writer_for(folder / "campaign.csv")([bank.filter(~is_prospect)])
    writer_for(folder / "prospects.csv")([bank.filter(is_prospect).drop("y", "duration")])
    train_model(
        read_dataset(bank.filter(~is_prospect), "y", ReadOptions(), DatasetOptions(drop=["duration"])),
        TableOptions(),
        folder / "bank.nearkin",
    )
    predict(folder / "bank.nearkin", folder / "prospects.csv", folder / "contacts.csv", cost=COST, gain=GAIN)
    print_result(CLOSING.format(folder))
