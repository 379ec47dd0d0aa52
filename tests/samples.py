"""Made-up data for the tests."""

import numpy as np
import polars as pl


def make_customers(rows=600, seed=0):
    """A small campaign: income and region matter, and the other columns do not."""
    rng = np.random.default_rng(seed)
    income, region = rng.lognormal(10, 0.5, rows).round(2), rng.choice(["North", "South", "Zürich"], rows)
    chance = 1 / (1 + np.exp(1.5 - 2.5 * (np.log(income) - 10) - 1.5 * (region == "Zürich")))
    columns = {
        "customer_id": [f"{number:06}" for number in rng.permutation(rows)],
        "income": income,
        "region": region,
        "children": rng.integers(4, size=rows),
        "joined": np.datetime64("2020-01-01") + rng.integers(1000, size=rows),
        "bought": np.where(rng.random(rows) < chance, "yes", "no"),
    }
    return pl.DataFrame(columns)
