"""The public tables that the benchmarks use. docs/quality.md says where each comes from."""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

# File, separator, target, and the columns that are known only after the outcome.
TABLES = {
    "Bank": ("bank-full.csv.gz", ";", "y", ["duration"]),
    "Bank additional": ("bank-additional-full.csv.gz", ";", "y", ["duration"]),
    "bank.csv": ("bank.csv", ";", "y", ["duration"]),
    "CoIL": None,
    "Hillstrom": ("hillstrom.csv.gz", ",", "visit", ["conversion", "spend"]),
    "Housing": ("housing.csv.gz", ",", "median_house_value", []),
    "Diamonds": ("diamonds.csv.gz", ",", "price", []),
    "Charity gift": ("charity.csv", ",", "gift", ["respond"]),
}


def load(folder, name):
    file, separator, target, later = TABLES[name]
    frame = pd.read_csv(folder / file, sep=separator).drop(columns=later)
    return frame.drop(columns=target), frame[target]


def split(folder, name, seed, noise_columns=0):
    """Training features, test features, training target, test target. CoIL has one official split."""
    if name == "CoIL":
        train, test, truth = (
            pd.read_csv(folder / file, sep="\t", header=None).add_prefix("v")
            for file in ("ticdata2000.txt.gz", "ticeval2000.txt.gz", "tictgts2000.txt")
        )
        return train.iloc[:, :-1], test, train.iloc[:, -1], truth.iloc[:, 0]
    X, y = load(folder, name)
    noise = np.random.default_rng(seed).normal(size=(len(X), noise_columns))
    X = X.join(pd.DataFrame(noise).add_prefix("noise"))
    return train_test_split(X, y, test_size=0.25, random_state=seed, stratify=y if y.nunique() == 2 else None)
