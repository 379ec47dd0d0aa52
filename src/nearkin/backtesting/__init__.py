"""Holding a saved model against real outcomes.

`backtest.py` is the entry. `customers.py` scores the table and reads its `outcomes.py`, `measures.py` sets promised
beside actual for any part of it, and `summary.py` gathers the parts into the JSON of `schema.py`.
"""
