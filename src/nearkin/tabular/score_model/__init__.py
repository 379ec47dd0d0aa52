"""The score model: an additive model and boosted trees that predict the outcomes from binned columns.

It makes no prediction for the user. Its output adjusts each neighbour's vote for how it differs from the query, and its
permutation importances show which columns to keep and how to weigh them. Start reading at `model.py`.

Arrays here have the rows last: `bins[feature, row]`, `scores[outcome, row]`.
"""
