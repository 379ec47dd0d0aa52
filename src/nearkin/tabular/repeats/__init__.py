"""Finding the rows of a table that are one customer, so that no model is scored or tuned on a row's own twin.

`find` gathers the groups. `keys` tests each column as a customer's key. Where there is none, `probe` looks for columns
that agree far more often than chance allows, and `linkage` learns from its pairs how twins differ, and links them.
All compare pairs of rows by their `cells`, against *control* pairs that are almost as alike, and `verdict` judges
whether what a pair shares is a customer, and not a shop or a day. The outcome bears on that one judgement, and never
on which rows are linked.
"""
