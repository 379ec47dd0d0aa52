"""Rows such as "North Total" are refused, and firms with such names are kept."""

import numpy as np
import pytest

from nearkin.runtime.errors import InputError
from nearkin.tables.io import delimited
from nearkin.tables.io.files import read_raw
from nearkin.tables.raw import ReadOptions


@pytest.fixture(params=[128, 1 << 20])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", request.param)

    def read(lines):
        (tmp_path / "t.csv").write_text("\n".join(lines))
        return read_raw(tmp_path / "t.csv", ReadOptions()).frame

    return read


@pytest.mark.parametrize("sizes", [(60, 60, 60), (1, 30), (2, 3)])
@pytest.mark.parametrize(
    "header, customer, subtotal",
    [
        ("name,visits,spend", "{name},{n},{x}.25", "North Total,{n},{x:.2f}"),
        ("name;visits;spend", "{name};{n};{x},25 €", "Summe Nord;{n};{comma} €"),
        ("name,visits,spend,city", "{name},{n},{x}.25,Bern", "Subtotal for North,{n},{x:.2f},All"),
        ("name,visits,age,sex,region", "{name},{n},{x},F,North", ",{n},,,North Total"),
    ],
)
def test_subtotals_are_refused_by_line(read, rng, sizes, header, customer, subtotal):
    lines = [header]
    for size in sizes:
        visits, spend = rng.integers(1, 30, (2, size))
        names = ["Auto Total" if row == 20 else f"C{row}" for row in range(size)]
        lines += [customer.format(name=name, n=n, x=x) for name, n, x in zip(names, visits, spend, strict=True)]
        total = spend.sum() + size / 4
        lines.append(subtotal.format(n=visits.sum(), x=total, comma=f"{total:.2f}".replace(".", ",")))
    with pytest.raises(InputError, match=rf"line {sizes[0] + 2}\b.*totals inside"):
        read(lines)


@pytest.mark.parametrize("seed", range(5))
def test_firms_named_like_totals_are_customers(read, seed):
    rng = np.random.default_rng(seed)
    names = rng.choice(["Acme", "Beta", "Total Fitness", "Auto Total"], 100)
    lines = [f"{name},{rng.integers(1, 9)},{rng.integers(1, 9)}" for name in names]
    assert len(read(["firm,staff,sites", *lines])) == 100


def test_one_small_sum_may_be_chance(read):
    assert len(read(["firm,staff", "A,1", "B,2", "Auto Total,3", "C,4", "Total Fitness,9"])) == 5
