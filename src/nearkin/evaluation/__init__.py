"""Cross-validating several models on the same splits, and testing whether their scores differ.

`evaluate` and `compare` both take these steps:

1. `splits` divides the rows, once for each scheme that the user asks for.
2. `cross_validation` fits each of the `candidates` on each split, and `scoring` scores its predictions.
3. `guards` look for reasons to doubt those scores.
4. `summary` gathers everything as plain data, with `intervals` and paired tests (`significance`).
5. `result.Evaluation` holds those data, and has `nearkin.report` present them.
"""
