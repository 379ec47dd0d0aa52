"""Explaining a table model.

`effects.py` splits each score among the columns. From that come a row's short `reasons.py`, and the whole model's
`importance.py`. `explainer.py` adds the neighbours and their votes (`contributions.py`), and returns an `Explanation`.
"""
