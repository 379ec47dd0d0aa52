"""Checks for the traps that make a cross-validated score misleading. Each returns a list of findings, often empty.

`repeats` runs before the rows are split, since it decides which of them stay together. `leaks` and `drift` start from
the tuned model's cross-validation, and refit it through an `Ablation`. `imbalance` and `sampling` need no table, so
they serve `compare` too.
"""
