"""Search among sparse rows, which are never made dense. Every row is scored cheaply, and the near ones are measured.

`inverted_index` scores one query at a time, and reads only the rows that share a column with it. Where nearly all do,
as with long texts, `blocks` is quicker: it reads each row once for many queries. `boolean` serves the distances
between rows of yes and no, which need only count shared columns.
"""
