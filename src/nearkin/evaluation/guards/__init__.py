"""Checks for the traps that make a score misleading. Each returns a list of findings, often empty.

`repeats` runs before the rows are split, since it decides which of them stay together. Leaks and drift are detected
from the table alone; their findings add what the trap costs the tuned model, which they refit through an `Ablation`.
`imbalance` and `sampled_folds` need no table, so they serve `compare` too. `training` runs all that need no model.
"""
