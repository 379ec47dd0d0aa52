"""The documentation that `evaluate` and `compare` share."""

from nearkin.runtime.docstrings import entries

CV_DOCS = entries("""
    cv : {"kfold", "subsample", "loo", "5x2", "time"} or list of them, default=None
        How to split the rows. None means "kfold" and "subsample". The verdict and the charts use the first.

        - "kfold": shuffled folds, stratified by class.
        - "subsample": as many random draws, each as large as a fold.
        - "loo": leave-one-out. It cannot rank rows fairly, so AUC, average precision, lift and profit are by k-fold.
        - "5x2": five halvings, for Dietterich's test.
        - "time": train on the past and test on the next period.
    folds : int, default=10
        Number of folds, draws or periods.
    repeats : int, default=1
        How many times "kfold" and "subsample" are repeated, each time shuffled anew.
    positive : label, default=None
        The class of interest among two. By default the one that says yes, such as "Y", True, 1, or "bought" against
        "not bought"; else the rarer.
    cost : float, default=None
        What one contact costs. With `gain`, it adds the profit of each cut of the ranked list. For two classes, or in
        `evaluate` for an amount.
    gain : float, default=None
        What one response brings, or each unit of an amount.
    seed : int, default=0
        The same seed gives the same splits and intervals.
    result : Evaluation
        It prints as tables and a verdict, shows as the full report in a notebook, and has `to_dict`, `to_html` and
        `figures`.
    """)
