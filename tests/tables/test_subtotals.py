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


STATISTICS = {"Total": np.sum, "Average": np.mean, "Count": len, "Max": np.max, "Min": np.min, "StdDev": np.std}


def grouped(rng, word, is_above, header, customer, subtotal):
    lines = [header]
    for region in "North", "South", "West":
        spend = rng.integers(1, 90, 4)
        group = [customer.format(region=region, x=x) for x in spend]
        summary = subtotal.format(label=f"{region} {word}", x=round(STATISTICS[word](spend), 2))
        lines += [summary, *group] if is_above else [*group, summary]
    return lines


@pytest.mark.parametrize("is_above", [False, True])
@pytest.mark.parametrize("word", STATISTICS)
@pytest.mark.parametrize(
    "layout",
    [
        ("region,name,spend", "{region},Ann,{x}", "{label},,{x}"),
        ("name,sex,age,spend,region", "Ann,F,30,{x},{region}", ",,,{x},{label}"),
    ],
)
def test_every_kind_of_subtotal_in_excels_layout(read, rng, word, is_above, layout):
    with pytest.raises(InputError, match=rf"line {2 if is_above else 6}\b.*totals inside"):
        read(grouped(rng, word, is_above, *layout))


@pytest.mark.parametrize("is_above", [False, True])
@pytest.mark.parametrize("word", ["Total", "Average", "Count"])
@pytest.mark.parametrize("customer", ["{region},{x}", "Ann,{x}"])
def test_subtotals_without_gaps_are_known_by_their_numbers(read, rng, word, is_above, customer):
    with pytest.raises(InputError, match=rf"line {2 if is_above else 6}\b.*totals inside"):
        read(grouped(rng, word, is_above, "who,spend", customer, "{label},{x}"))


@pytest.mark.parametrize("row", ["Pepsi Max,5,2", "Pepsi Max,5,", "Li Min,1,", "Joe Average,3,9", "Body Count,7,1"])
def test_customers_named_like_statistics_are_kept(read, row):
    assert len(read(["name,visits,sites", "Fanta,1,1", "Pepsi,5,2", "Pepsi,3,2", row, "Sprite,2,1"])) == 5
