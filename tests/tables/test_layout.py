"""Where the table is in a text file or a workbook, and which of its rows are customers."""

import gzip

import pytest

from nearkin.tables.io import delimited
from nearkin.tables.io.files import read_raw, stream_raw
from nearkin.tables.raw import ReadOptions


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
@pytest.mark.parametrize(
    "written, declared, is_marked",
    [("utf-8", "UTF8", False), ("utf-8-sig", "utf-8", True), ("cp1252", "cp1252", True), ("utf-16", "utf-16", True)],
)
def test_every_batch_says_whether_the_encoding_is_marked(tmp_path, monkeypatch, name, written, declared, is_marked):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 128)
    content = ("name,spend,city\n" + "José,1,Bern\n" * 100 + "Total,100,\n").encode(written)
    path = tmp_path / name
    path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    options = ReadOptions(encoding=declared)
    assert {batch.marked_encoding for batch in stream_raw(path, options)} == {is_marked}
    assert read_raw(path, options).marked_encoding == is_marked
