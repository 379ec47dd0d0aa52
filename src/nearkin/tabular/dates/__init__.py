"""Dates as ages: a date counts as the time between it and its table's *as-of date*.

1. `as_of.with_ages` takes a training table's as-of date, given or inferred, and counts its dates from it. `roles.py`
   tells past events, which show that date, from births and future dates, which do not. If the model then finds that
   a column which tells nothing set the date, `bookkeeping.py` corrects it.
2. `Calendar` (`calendar.py`) keeps that date, how each column's ages were spread (`day_counts.py`), and the *derived*
   columns, such as a weekday (`derived.py`), that were found to help (`selection.py`).
3. `scoring_date.py` finds the as-of date of rows to score, from their days as `counting.py` counts them, or asks for
   it. `evidence.py` has the rules, and `comparison.py` their tests. `Calendar.prepare` then gives the table that the
   encoders see.

`wording.py` puts ages and lengths of time into words. A *day* is a whole number of days since 1970, or since the
as-of date.
"""
