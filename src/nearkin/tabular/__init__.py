"""The table model: k-NN on a raw table, with a learned distance.

Start reading at `fit_grouped_rows` in `fit.py`, which takes these steps and returns a `TableModel` (`model.py`):

1. Draw a bounded sample of the rows, in folds (`sample.py`), and turn dates into ages (`dates/`).
2. Learn the distance from it (`distance_learning.py`). Each column is encoded (`encoders/`), a score model shows which
   columns matter (`score_model/`), and NCA refines the columns' weights (`nca.py`).
3. Give every row its coordinates and its scores (`voters.py`), by which its vote is adjusted (`adjustment.py`).
4. Choose k, the kernel, the smoothing and any kriging (`tuning.py`, `kriging.py`).
5. For an amount that is often 0, that vote is on the chance. Do the same again for the size (`sizes.py`).
6. If asked, keep fewer rows (`condense.py`).

`training_set.py` holds the vote itself, and `explain/` traces it back to columns and rows. `train.py` goes from
a `Dataset` to a model, which with a treatment is one of `uplift/`.

Comments give the axes of an array in brackets: [row, outcome].
"""
