"""From an orders log to a table with one row a customer.

`log` streams the file into three arrays, with `cells` to read dates and amounts and `ids` to tell customers apart.
`skipping` leaves lines out. `sums` and `statuses` check that the amounts can be added up, and ask through `doubts`.
`period` settles the as-of date, `summary` computes the columns, and `table` is the way in.
"""
