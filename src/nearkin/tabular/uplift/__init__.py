"""Uplift: the change that contact makes, learned from a campaign with a control group.

Each row's outcome becomes a *transformed outcome* (`outcomes.py`), whose mean over any customers is the mean outcome of
the treated among them less that of the controls. An ordinary table model of that number (`target.py`) then compares
similar treated customers with similar controls. `treatment.py` reads who was which.
"""
