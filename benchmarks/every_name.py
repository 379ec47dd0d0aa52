"""Every public class, function and command at three sizes: `python benchmarks/every_name.py [PART...]`.

It looks for the worst gaps, so it times each job briefly, on made-up data that no other benchmark uses.
"""

import argparse
import logging
import os
import tempfile
import warnings
from pathlib import Path

import harness

# isort: split
import dask.array as da
import joblib
import numpy as np
import polars as pl
import sklearn.impute
import sklearn.metrics
import sklearn.neighbors
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV, cross_validate

import nearkin
from nearkin import cluster, names

SIZES = (300, 20_000, 200_000)
LONGEST = 12  # seconds. A peer that would take longer at the next size is left out of it
AS_OF = "2026-06-30"


def best_seconds(job):
    """The least of up to five timings, as many as fit in half a second."""
    times = [harness.seconds(job)]
    while len(times) < 5 and sum(times) + times[0] < 0.5:
        times.append(harness.seconds(job))
    return min(times)


def report(title, make_jobs, warm_up=True):
    """Print a table of the jobs that `make_jobs(n_rows)` yields as (name, ours, peer or None)."""
    cells, times, peer_times = {}, {}, {}
    for n_rows in SIZES:
        for name, ours, peer in make_jobs(n_rows):
            if warm_up:  # each size may compile kernels of its own
                ours()
            times.setdefault(name, []).append(best_seconds(ours))
            cell = harness.duration(times[name][-1])
            if peer and not (n_rows == SIZES[-1] and 100 * peer_times[name] > LONGEST):
                peer_times[name] = best_seconds(peer)
                ratio = peer_times[name] / times[name][-1]
                cell += f" ({ratio:.0f}×)" if ratio >= 10 else f" ({ratio:.2g}×)"
            cells.setdefault(name, []).append(cell)
    print(f"\n### {title}\n\n| Job | {' | '.join(f'{n:,} rows' for n in SIZES)} | Growth |\n|---|---:|---:|---:|---:|")
    for name, row in cells.items():
        print(f"| {name} | {' | '.join(row)} | {times[name][-1] / times[name][-2]:.0f} |", flush=True)


def measurements(n_rows, seed=0):
    """Eighteen correlated columns from a few overlapping sources: some skewed, some whole numbers."""
    shared, rng = np.random.default_rng(19), np.random.default_rng(seed)
    mixing, centres = shared.normal(size=(7, 18)), shared.normal(scale=1.5, size=(9, 7))
    X = (centres[rng.integers(9, size=n_rows)] + rng.normal(size=(n_rows, 7))) @ mixing / 4
    X += rng.normal(scale=0.2, size=X.shape)
    X[:, :3], X[:, 3:6] = np.exp(X[:, :3] / 2), X[:, 3:6].round()
    return X, np.digitize(X[:, 6] + rng.normal(size=n_rows), [-1, 1]), X[:, 7] * X[:, 8] + rng.normal(size=n_rows)


def drop_in_jobs(n_rows):
    (X, labels, amounts), Q = measurements(n_rows), measurements(max(n_rows // 10, 100), seed=1)[0]
    radius = np.median(nearkin.NearestNeighbors(n_neighbors=20).fit(X).kneighbors(Q)[0][:, -1])
    holed = np.where(np.random.default_rng(0).random(Q.shape) < 0.1, np.nan, Q)
    jobs = {
        "KNeighborsClassifier": lambda C: C(n_jobs=-1).fit(X, labels).predict_proba(Q),
        "KNeighborsRegressor": lambda C: C(weights="distance", n_jobs=-1).fit(X, amounts).predict(Q),
        "NearestNeighbors": lambda C: C(n_neighbors=10, n_jobs=-1).fit(X).kneighbors(Q),
        "RadiusNeighborsClassifier": lambda C: C(radius, outlier_label=0, n_jobs=-1).fit(X, labels).predict(Q),
        "RadiusNeighborsRegressor": lambda C: C(radius, n_jobs=-1).fit(X, amounts).predict(Q),
        "KNeighborsTransformer": lambda C: C(n_jobs=-1).fit(X).transform(Q),
        "RadiusNeighborsTransformer": lambda C: C(radius=radius, n_jobs=-1).fit(X).transform(Q),
        "kneighbors_graph": lambda function: function(X, 10, n_jobs=-1),
        "radius_neighbors_graph": lambda function: function(X, radius, n_jobs=-1),
        "KDTree": lambda C: C(X).query(Q, 10),
        "BallTree": lambda C: C(X).query(Q, 10),
        "KDTree.query_radius": lambda C: C(X[:, 6:9]).query_radius(Q[:, 6:9], 0.1),
        "KDTree.kernel_density": lambda C: C(X[:, 6:9]).kernel_density(Q[:100, 6:9], 0.3),
        "KDTree.two_point_correlation": lambda C: C(X[:, 6:9]).two_point_correlation(Q[:100, 6:9], [0.1, 0.5, 2]),
        "LocalOutlierFactor": lambda C: C(n_jobs=-1).fit_predict(X),
        "KNNImputer": lambda C: C().fit(X).transform(holed[:2000]),
        "pairwise_distances": lambda function: function(Q[:200], X),
    }
    for name, job in jobs.items():
        public = name.partition(".")[0]
        home = {"KNNImputer": sklearn.impute, "pairwise_distances": sklearn.metrics}.get(public, sklearn.neighbors)
        yield f"`{name}`", lambda: job(getattr(nearkin, public)), lambda: job(getattr(home, public))

    grid = {"n_neighbors": [3, 10, 30]}
    for name, y in ("KNeighborsClassifier", labels), ("KNeighborsRegressor", amounts):
        ours = getattr(nearkin, f"{name}CV")(**grid, weights=["uniform"], cv=5)
        theirs = GridSearchCV(getattr(sklearn.neighbors, name)(n_jobs=-1), grid, cv=5)
        yield f"`{name}CV`", lambda: ours.fit(X, y), lambda: theirs.fit(X, y)

    ours, theirs = nearkin.KNeighborsClassifier(), sklearn.neighbors.KNeighborsClassifier(n_jobs=-1)
    scores = ["accuracy", "f1_macro", "roc_auc_ovr", "neg_log_loss"]
    yield (
        "`compare`",
        lambda: nearkin.compare({"knn": ours}, X, labels, cv="kfold"),
        lambda: cross_validate(theirs, X, labels, cv=10, scoring=scores),
    )
    ours.fit(X, labels), theirs.fit(X, labels)
    yield "`save`", lambda: nearkin.save(ours, "ours"), lambda: joblib.dump(theirs, "theirs")
    joblib.dump(theirs, "theirs")
    yield "`load`", lambda: nearkin.load("ours"), lambda: joblib.load("theirs")

    blocks = da.from_array(X, chunks=(n_rows // 2, -1))
    for name, y in ("NearestNeighbors", None), ("KNeighborsClassifier", labels), ("KNeighborsRegressor", amounts):
        method = "kneighbors" if y is None else "predict"
        yield (
            f"`cluster.{name}`, on threads",
            lambda: getattr(getattr(cluster, name)().fit(blocks, y), method)(Q),
            lambda: getattr(getattr(sklearn.neighbors, name)(n_jobs=-1).fit(X, y), method)(Q),
        )


def members(n_rows, seed=0):
    """A club's export: an ID, dates, amounts, categories, whether each was mailed, and what came of it."""
    rng = np.random.default_rng(seed)
    idle, visits = rng.gamma(1.5, 90, n_rows).astype(int), rng.negative_binomial(2, 0.2, n_rows)
    plan, mailed = rng.choice(["basic", "plus", "family", "student"], n_rows), rng.random(n_rows) < 0.6
    log_odds = -2.5 - idle / 200 + np.log1p(visits) / 2 + (plan == "plus") * (0.3 + mailed)
    renewed = rng.logistic(size=n_rows) < log_odds
    return pl.DataFrame(
        {
            "member_id": [f"M{seed}{number:07}" for number in rng.permutation(n_rows)],
            "last_visit": np.datetime64(AS_OF) - idle,
            "joined": np.datetime64(AS_OF) - idle - rng.integers(2000, size=n_rows),
            "age": rng.integers(16, 85, n_rows),
            "visits": visits,
            "fees": rng.lognormal(5, 0.7, n_rows).round(2),
            "distance_km": rng.exponential(6, n_rows).round(1),
            "plan": plan,
            "branch": [f"branch {number}" for number in rng.zipf(1.4, n_rows) % 120],
            "mailed": mailed,
            "renewed": np.where(renewed, "yes", "no"),
            "spent": renewed * rng.lognormal(4, 0.6, n_rows).round(2),
        }
    )


def write_tables(n_rows):
    """Write the files that the jobs read, and return the past and the new members."""
    past, new, rng = members(n_rows), members(n_rows, seed=1), np.random.default_rng(0)
    past.drop("spent", "mailed").write_csv("past.csv")
    new.drop("spent", "mailed").write_csv("new.csv")
    new.select("member_id").gather_every(20).write_csv("gone.csv")
    past.select("member_id").gather_every(100).write_csv("forgotten.csv")
    past.filter(renewed="yes").drop("spent", "mailed", "renewed").write_csv("buyers.csv")
    orders = past.select(customer="member_id", date="last_visit", amount="fees")
    orders.with_columns(pl.col("customer").gather(rng.integers(n_rows // 5, size=n_rows))).write_csv("orders.csv")
    return past, new


def table_jobs(n_rows):
    past, new = write_tables(n_rows)
    X, Q = (frame.drop("mailed", "renewed", "spent") for frame in (past, new))
    numbers, new_numbers = (
        frame.drop("member_id").with_columns(pl.col(pl.String).rank("dense"), pl.col(pl.Date).to_physical()).to_numpy()
        for frame in (X, Q)
    )
    classifier, regressor, uplift = nearkin.TableClassifier(), nearkin.TableRegressor(), nearkin.TableUplift()
    models = (
        (classifier, HistGradientBoostingClassifier(), "renewed"),
        (regressor, HistGradientBoostingRegressor(), "spent"),
    )
    for ours, theirs, target in models:
        name = type(ours).__name__
        yield f"`{name}.fit`", lambda: ours.fit(X, past[target]), lambda: theirs.fit(numbers, past[target])
        theirs.fit(numbers, past[target])
        yield f"`{name}.predict`", lambda: ours.predict(Q), lambda: theirs.predict(new_numbers)
    yield "`TableUplift.fit`", lambda: uplift.fit(X, past["renewed"], past["mailed"]), None
    yield "`TableUplift.predict`", lambda: uplift.predict(Q), None
    yield "`predict_interval`", lambda: regressor.predict_interval(Q), None
    yield "`out_of_range`", lambda: classifier.out_of_range(Q), None
    yield "`explain`, 20 rows", lambda: classifier.explain(Q[:20], as_of=AS_OF), None
    yield "`save` and `load`", lambda: (nearkin.save(classifier, "model"), nearkin.load("model")), None
    yield "`forget`, a hundredth", lambda: nearkin.load("model").forget(past["member_id"].gather_every(100)), None
    yield "`read_table`", lambda: nearkin.read_table("past.csv"), lambda: pl.read_csv("past.csv", try_parse_dates=True)
    yield "`contact_list`", lambda: nearkin.contact_list(classifier, "new.csv", top=100, reasons=True), None
    yield "`backtest`", lambda: nearkin.backtest(classifier, "new.csv"), None
    yield "`lookalikes`", lambda: nearkin.lookalikes("buyers.csv", "new.csv", top=100), None
    roles = {name: name for name in ("customer", "date", "amount")}
    yield "`customer_table`", lambda: nearkin.customer_table("orders.csv", **roles), None
    yield "`evaluate`", lambda: nearkin.evaluate("past.csv", "renewed"), None


def first_names(n_rows):
    """Made-up names, nearly all distinct, and a label that their endings tell."""
    rng = np.random.default_rng(0)
    syllables = [first + second for first in "bdfgklmnprstvz" for second in ["a", "e", "i", "o", "u", "an", "el"]]
    made_up = ["".join(parts).title() for parts in rng.choice(syllables, (n_rows, 3))]
    return made_up, [name[-1] in "ai" for name in made_up]


def name_jobs(n_rows):
    (made_up, labels), model = first_names(n_rows), names.NameClassifier()
    yield "`guess_gender`", lambda: names.guess_gender(made_up), None
    yield "`NameClassifier.fit`", lambda: model.fit(made_up, labels), None
    yield "`NameClassifier.predict`, 300 names", lambda: model.predict([f"{name}s" for name in made_up[:300]]), None
    yield "`NameFeatures`", lambda: names.NameFeatures().fit_transform(made_up, labels), None


COMMANDS = [
    "train past.csv --target renewed -o model",
    "info model",
    "predict model new.csv -o scores.csv",
    "predict model new.csv --top 5000 --reasons --exclude gone.csv --holdout 0.1 -o list.xlsx",
    "explain model new.csv --row 7",
    "backtest model new.csv --report backtest.html",
    "lookalike buyers.csv new.csv --top 100 -o alike.csv",
    "customers orders.csv --customer customer --date date --amount amount -o customers.csv",
    "evaluate past.csv --target renewed --report report.html",
    "names --file names.csv -o genders.csv",
]


def forget_from_a_copy():
    Path("copy").write_bytes(Path("model").read_bytes())
    harness.command("nearkin", "forget", "copy", "--file", "forgotten.csv")


def command_jobs(n_rows):
    write_tables(n_rows)
    pl.DataFrame({"name": first_names(n_rows)[0]}).write_csv("names.csv")
    for line in COMMANDS:
        name = line.split()[0] + " --top --reasons" * ("--reasons" in line)
        yield f"`{name}`", lambda: harness.command("nearkin", *line.split()), None
    yield "`forget`", forget_from_a_copy, None


PARTS = {
    "drop_in": lambda: report("Beside scikit-learn, 18 columns", drop_in_jobs),
    "tables": lambda: report("Tables in Python", table_jobs),
    "names": lambda: report("Names", name_jobs),
    "commands": lambda: report("Commands, as whole processes", command_jobs, warm_up=False),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    warnings.simplefilter("ignore")
    logging.getLogger("nearkin").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for part in parser.parse_args().parts or PARTS:
            PARTS[part]()
