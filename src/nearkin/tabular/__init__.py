"""The table model: k-NN on a raw table, with a learned distance.

Start reading at `fit_table_model` in `fit.py`, which takes these steps and returns a `TableModel` (`model.py`):

1. Draw a bounded sample of the rows, in folds (`sample.py`).
2. Learn the distance from it (`distance_learning.py`). Each column is encoded (`encoders/`), a score model shows which
   columns matter and adds a coordinate of its own (`score_model/`), and NCA refines the columns' weights (`nca.py`).
3. Give every row its coordinates (`training_set.py`), and choose k, the kernel and the smoothing (`tuning.py`).
4. If asked, keep fewer rows (`condense.py`).

Comments give the axes of an array in brackets: [row, outcome].
"""
