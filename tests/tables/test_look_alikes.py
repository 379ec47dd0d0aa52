"""Cells and rows that only look like quoting, padding or a header."""

import pytest

import nearkin


def rows_of(text, tmp_path):
    (tmp_path / "table.csv").write_bytes(text.encode())
    return nearkin.read_table(tmp_path / "table.csv").rows()


@pytest.mark.parametrize(
    "notes", [['"Best buy', "ok", 'screen 15"', "x"], ['"big" one', "ok"], ['"big one', "ok", "x"]]
)
def test_a_quotation_mark_after_a_space_that_closes_no_cell_is_text(notes, tmp_path):
    text = "id,note\n" + "".join(f"{number}, {note}\n" for number, note in enumerate(notes))
    assert [row[1].strip() for row in rows_of(text, tmp_path)] == notes


@pytest.mark.parametrize("line_end", ["\r\r\n", "\n\n"])
def test_a_double_spaced_list_has_no_blank_rows(line_end, tmp_path):
    assert rows_of(line_end.join(["age", "1", "2", "3", ""]), tmp_path) == [(1,), (2,), (3,)]


@pytest.mark.parametrize(
    "lines", [["email,phone", "no,phone", "email,no"], ["email,phone,post", ",phone,", "email,,"]], ids=["no", "blank"]
)
def test_a_customer_who_ticked_every_box_is_kept(lines, tmp_path):
    assert len(rows_of("\n".join([lines[0], *lines * 20]), tmp_path)) == 60
