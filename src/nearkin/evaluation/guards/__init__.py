"""Checks for the traps that make a cross-validated score misleading. Each returns a list of findings, often empty.

`repeats` runs before the rows are split, since it decides which of them stay together. `leaks.leaking_columns` and
`drift.detect_drift` need only the table; their findings add what the trap costs the tuned model, which they refit
through an `Ablation`. `imbalance` and `sampling` need no table, so they serve `compare` too.
"""
