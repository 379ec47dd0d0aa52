"""Search among sparse rows, never made dense: an inverted index scores them all, and the near ones are measured."""
