"""The documentation that `TableClassifier` and `TableRegressor` share with each other and with `evaluate`."""

from nearkin.runtime.docstrings import entries

TABLE_DOCS = entries("""
    n_neighbors : int, default=None
        Number of neighbours that vote. None chooses it by leave-one-out.
    weights : str, default=None
        How a vote falls with distance: "uniform", "distance", "triangular", "epanechnikov", "gaussian" or
        "inverse_square". None chooses it by leave-one-out.
    smoothing : float, default=None
        How many neighbours' worth of what is expected without them is added to each vote: the score model's answer, or
        in a plain vote the overall average. None chooses it by leave-one-out.
    scaling : {"rank", "standard", "minmax", "robust"}, default="rank"
        How numbers and dates are put on one scale: by rank, standard deviation, range or interquartile range.
    learn : bool, default=True
        Learn a weight for each column, and remove the columns that carry nothing.
    score_coordinate : bool, default=True
        Let each neighbour vote its outcome adjusted, by a score model, for how it differs from the row. False gives the
        plain vote.
    pca : int, default=None
        Search in at most this many principal components of the learned coordinates.
    types : dict, default=None
        From a column's name to "number", "category", "date", "text" or "ignored", where the guess would be wrong.
    as_of : str, date or datetime, default=None
        The day on which the training table was exported, by default its latest past event. Dates count as ages on
        that day. It also serves for rows to score that show no other day. Set after `fit`, it is theirs alone.
    base_rate : float, default=None
        The true share of responders, where the table holds more or fewer than that. Rows are weighted to match it. For
        an amount, responders are the rows where it is not 0.
    blank_target : {"zero", "skip"}, default=None
        What a blank outcome means: 0 or no, or that it is unknown, so that its row is left out. None leaves such rows
        out, but raises an error if the blanks may well be the customers who did not respond.
    keep : list of str, default=()
        Columns that are known before the outcome, although they predict it so well that they look like leaks.
    max_rows : int, default=None
        Keep only this many training rows, each weighted by how many it stands for. `condensed_` tells what that cost.
    random_state : int, RandomState or None, default=0
        The same integer gives the same model. None draws a seed from NumPy's global generator.
    n_jobs : int, default=None
        Number of threads. None means every core that the process may use.
    n_neighbors_ : int
        The number of neighbours in use.
    weights_ : str
        The weighting in use.
    smoothing_ : float
        The smoothing in use.
    as_of_ : date or None
        The as-of date of the training table. None if it has no dates, or only births and future dates and no `as_of`.
    column_types_ : dict
        The type that each column was read as.
    column_shares_ : dict
        Each column's share of the distance, largest first. "(score)" has one only in a model saved by version 0.1.
    column_importances_ : dict
        Each column's share of the effects on the scores, largest first. Columns that carry nothing are left out.
    column_directions_ : dict
        For the same columns, how the score goes with each, such as "rises with it".
    condensed_ : dict or None
        With `max_rows`: the `method`, `rows_before` and `rows`, and the held-out `score_before`, `score` and
        `score_of_random`, which is that of a random sample of the same size.
    n_samples_fit_ : int
        Number of training rows kept.
    n_features_in_ : int
        Number of columns given to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names.
    X : pandas or polars frame, dict, list of dicts or 2-D array
        The rows to score. Columns are matched by name, in any order or letter case, and others are ignored. Those
        of an array are matched by position, so it must have as many as the table that was fitted. A dict of lists
        holds columns; any other is one row, and the quickest way to score one. None and NaN are blanks, and so is a
        key that only some of the dicts lack.
    """) | {
    "scoring_as_of": entries("""
    as_of : str, date or datetime, default=None
        The day on which these rows were exported. By default it is inferred from their dates, and rows that cannot
        show it, such as a handful, are refused. But if the estimator has an `as_of` and none of their events is later,
        that is used, with a note.
    """)["as_of"]
}
