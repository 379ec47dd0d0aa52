"""The documentation that several estimators share. A docstring includes an entry with a line `{name}`."""

from nearkin.runtime.docstrings import entries

PARAMETERS = entries("""
    n_neighbors : int, default=5
        Number of neighbours that a query gets by default.
    radius : float, default=1.0
        Rows at most this far from a query are its neighbours.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default="auto"
        Affects only speed. "auto" picks by estimated cost when queries arrive.
    leaf_size : int, default=30
        A tree's leaves hold up to about twice this many rows. Affects only speed.
    metric : str, callable or DistanceMetric, default="minkowski"
        The distance, such as "euclidean", "manhattan", "cosine" or "gower": docs/reference.md lists them all. With
        "precomputed", X holds distances to the training rows, dense or as a sparse graph. A callable takes two 1-D
        rows and returns a number. It is called on every pair, which is slow.
    p : float, default=2
        Power of the Minkowski distance: 1 is Manhattan, 2 is Euclidean.
    metric_params : dict, default=None
        Arguments of the metric, such as `{"w": column_weights}`.
    n_jobs : int, default=None
        Number of threads. None means every core that the process may use, where in scikit-learn it means one.
        -1 means all of them, -2 all but one, and so on.
    ties : {"share", "first"}, default="share"
        Rows tied for the k-th place split its vote, or those with the lowest row numbers take it.
    mode : {"connectivity", "distance"}, default="connectivity"
        Whether the graph holds ones or distances.
    """)

ATTRIBUTES = entries("""
    n_samples_fit_ : int
        Number of training rows.
    n_features_in_ : int
        Number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. Set only when X has string column names.
    effective_metric_ : str or callable
        The distance in use: "euclidean" for "minkowski" with `p=2`.
    effective_metric_params_ : dict
        Its arguments.
    classes_ : ndarray of shape (n_classes,)
        Sorted labels, in the order of the columns of `predict_proba`. A list of such arrays for several outputs.
    sample_weight_scale_ : float
        What the sample weights were multiplied by: 1, unless the positive ones averaged under 1.
    outputs_2d_ : bool
        Whether y had several outputs.
    """)

ARGUMENTS = entries("""
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The training rows, which are copied. With `metric="precomputed"`, the square matrix of their distances.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The target of each row.
    sample_weight : array-like of shape (n_samples,), default=None
        How many rows each stands for: 3 equals three copies, and 0 equals no row. If the positive weights average
        under 1, as shares do, they are scaled to average 1.
    self : object
        The fitted estimator.
    y_pred : ndarray of shape (n_queries,) or (n_queries, n_outputs)
        The prediction for each query.
    probabilities : ndarray of shape (n_queries, n_classes)
        Each class's share of the votes, in the order of `classes_`. A list of such arrays for several outputs.
    graph : sparse matrix of shape (n_queries, n_samples_fit)
        In CSR format. Entry [i, j] is stored if training row j is a neighbour of query i.
    """) | {
    "queries": """\
X : array-like or sparse matrix of shape (n_queries, n_features), or None
    The queries; with `metric="precomputed"`, their distances to the training rows. None stands for the training
    rows, each without itself as a neighbour.""",
    "ignored_y": "y : object, default=None\n    Ignored.",
}

DOCS = PARAMETERS | ATTRIBUTES | ARGUMENTS

CV_DOCS = entries("""
    weights : str, callable or list of them, default=("uniform", "distance")
        The weightings to try: any that `KNeighborsClassifier` takes.
    cv : int, splitter, list of (train, test) or "loo", default=None
        As in `GridSearchCV`; by default five folds. Leave-one-out takes a single search and scores the rows together,
        so F1 and R² work too. A scorer of your own then gets `X=None`, which `predict` takes for leave-one-out.
        That would bias AUC and average precision, so given by name they leave out pairs of rows, or of blocks of rows.
    scoring : str, callable, list of str or dict, default=None
        Any scikit-learn scorer, a list of their names, or a dict from names to scorers. Several share each search.
    refit : bool, str or callable, default=True
        With several scorers, the name of the one that chooses. A callable takes `cv_results_` and returns the position
        of the best setting. With False none is fitted, and with several scorers none is chosen either.
    p : float or list of float, default=2
        The powers of the Minkowski distance to try: 1 is Manhattan, 2 is Euclidean. Other distances ignore it.
    metric : str, callable, DistanceMetric or list of them, default="minkowski"
        The distances to try: any that `KNeighborsClassifier` takes. Each gets the same `metric_params`.
    best_params_ : dict
        The `n_neighbors` and `weights` with the best mean score, and `metric` and `p` if they were lists. Of equal
        ones, the first given wins.
    best_score_ : float
        Their mean score over the splits. Not set if `refit` is a callable.
    best_index_ : int
        Their position in `cv_results_`.
    best_estimator_ : estimator
        With those parameters, fitted on all the rows.
    cv_results_ : dict of ndarray
        The scores and times of every setting, with the keys that `GridSearchCV` uses.
    n_splits_ : int
        Number of splits scored.
    scorer_ : callable or dict
        The scorer in use, or each by its name.
    multimetric_ : bool
        Whether `scoring` is a list or dict.
    """)
