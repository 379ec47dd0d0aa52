"""Tracing a table model's score to the training rows behind it."""

import functools
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from nearkin.runtime.text import format_number, plain_table, shortened
from nearkin.tables.table import Column, Table
from nearkin.tabular.encoders import BINS
from nearkin.tabular.model import TableModel
from nearkin.tabular.text_encoder import TextEncoder
from nearkin.voting.rule import winners

SAMPLE_ROWS = 20_000  # stand for the average customer
EXAMPLES, REASONS, WORDS = 10, 3, 5
LONGEST_EXCERPT = 70


@dataclass(frozen=True)
class Explanation:
    """`score` equals `smoothing` plus the `contribution` of each of `neighbours`."""

    prediction: Any
    label: Any  # the class that the score is the probability of; None in regression
    score: float
    base_rate: float
    smoothing: float
    out_of_range: str
    columns: list[dict[str, Any]]  # the row's value, its neighbours' and everyone's, and the column's part in nearness
    neighbours: list[dict[str, Any]]  # nearest first: row (counted from 1), id, distance, outcome, vote, contribution

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        shown = format_number if self.label is None else "{:.1%}".format
        what = "Predicted value" if self.label is None else f"Probability of {self.label!r}"
        against = f"against {shown(self.base_rate)} for the average customer"
        votes = f"The votes of {len(self.neighbours):,} similar customers give {shown(self.score - self.smoothing)}"
        lines = [
            f"{what}: {shown(self.score)}, {against}.",
            f"{votes}; smoothing towards the average adds {shown(self.smoothing)}.",
        ]
        if self.out_of_range:
            lines.append(f"Trust this less: the row is unlike the training rows in {self.out_of_range}.")
        parts = [
            [own["column"], _cell(own["value"]), own["neighbours"], own["everyone"], f"{own['nearness']:.0%}"]
            for own in self.columns
        ]
        lines += [
            "",
            "What the neighbours have in common",
            plain_table(["Column", "This row", "Neighbours", "Everyone", "Part in nearness"], parts),
        ]
        examples = self.neighbours[:EXAMPLES]
        names = (["id"] if examples[0]["id"] is not None else []) + list(examples[0]["values"])[:4]
        parts = [
            [
                own["row"],
                *(_cell(own["values"].get(name, own["id"])) for name in names),
                _cell(own["outcome"]),
                f"{own['distance']:.3f}",
                f"{own['vote']:.2%}",
            ]
            for own in examples
        ]
        title = f"The {len(examples)} closest, with {sum(own['vote'] for own in examples):.0%} of the vote"
        return "\n".join([*lines, "", title, plain_table(["Row", *names, "Outcome", "Distance", "Vote"], parts)])

    __repr__ = __str__


def _cell(value: Any) -> str:
    text = "blank" if value is None else format_number(value) if isinstance(value, float) else str(value)
    return shortened(text, LONGEST_EXCERPT)


def _values(column: Column) -> list:
    series = column.series()
    return (series.cast(pl.String) if series.dtype.is_temporal() else series).to_list()


class Explainer:
    def __init__(self, model: TableModel) -> None:
        self.model, self.target = model, model.target
        self.sample = np.arange(0, model.rows.rows, 1 + model.rows.rows // SAMPLE_ROWS)
        self.effects = functools.lru_cache(maxsize=4)(self._effects)

    def _classes(self, values: np.ndarray) -> np.ndarray:
        """The column of `values` that each row's score is."""
        if self.target.classes is None or self.target.positive is not None:
            return np.full(len(values), self.target.positive or 0)
        return winners(values)

    def _outcomes(self, label: int) -> np.ndarray:
        return self.target.values if self.target.classes is None else 1.0 * (self.target.values == label)

    def _weighted(self, rows: np.ndarray) -> np.ndarray:
        distance = self.model.distance
        return (
            self.model.training.coordinates[rows]
            if distance.projection is None
            else distance.weighted(self.model.rows.take(rows))
        )

    def explain(self, table: Table) -> list[Explanation]:
        model, voters, choice = self.model, self.model.training, self.model.params
        weighted = model.distance.weighted(table)
        queries = model.distance.projected(weighted)
        opinion, votes = voters.predict(queries, choice, None), voters.votes(queries, choice)
        predictions, flags = model.labels(opinion).tolist(), model.out_of_range(table, opinion)
        everyone, prior_share = self._weighted(self.sample), choice.smoothing / (choice.k + choice.smoothing)
        middle, spread = everyone.mean(axis=0, dtype=np.float64), everyone.var(axis=0, dtype=np.float64)
        explanations = []
        for query, label in enumerate(self._classes(opinion.values)):
            own = slice(votes.indptr[query], votes.indptr[query + 1])
            rows, shares = votes.indices[own], votes.data[own]
            distances = np.linalg.norm(voters.coordinates[rows] - queries[query].astype(np.float64), axis=1)
            order = np.lexsort((rows, distances))
            rows, shares, distances = rows[order], shares[order], distances[order]
            # A column makes rows near by as much as it leaves other rows further off than it leaves them.
            gained = spread + (middle - weighted[query]) ** 2 - shares @ (self._weighted(rows) - weighted[query]) ** 2
            nearness = model.distance.by_column(gained).clip(0)
            columns = self._columns(table.span(slice(query, query + 1)), rows, shares, nearness / (nearness.sum() or 1))
            contributions = (1 - prior_share) * shares * self._outcomes(label)[rows]
            explanations.append(
                Explanation(
                    predictions[query],
                    None if self.target.classes is None else self.target.classes.tolist()[label],
                    float(opinion.values[query, label]),
                    float(voters.prior[label]),
                    float(prior_share * voters.prior[label]),
                    flags[query],
                    columns,
                    self._neighbours(rows, distances, shares, contributions, [own["column"] for own in columns]),
                )
            )
        return explanations

    def _neighbours(
        self, rows: np.ndarray, distances: Any, shares: Any, contributions: Any, names: list[str]
    ) -> list[dict]:
        near = self.model.rows.take(rows)
        values = {name: _values(near.columns[name]) for name in names if name in near.columns}
        facts = {
            "row": (1 + (rows if self.model.row_numbers is None else self.model.row_numbers[rows])).tolist(),
            "id": _values(near.identifiers[0]) if near.identifiers else [None] * len(rows),
            "distance": distances.tolist(),
            "outcome": self.target.take(rows).labels().tolist(),
            "vote": shares.tolist(),
            "contribution": contributions.tolist(),
            "values": [dict(zip(values, own, strict=True)) for own in zip(*values.values(), strict=True)],
        }
        return [dict(zip(facts, own, strict=True)) for own in zip(*facts.values(), strict=True)]

    def _columns(self, query: Table, rows: np.ndarray, shares: np.ndarray, nearness: np.ndarray) -> list[dict]:
        everyone, columns = self.model.training.places[self.sample], []
        for code, part in zip(self.model.distance.codes, nearness.tolist(), strict=False):
            own, training = query.columns[code.name], self.model.rows.columns[code.name]
            near, usual = training.take(rows), training.take(self.sample)
            if isinstance(code, TextEncoder):
                summaries = _shared_words(code, own, [(near, shares), (usual, everyone)])
            else:
                summaries = [_summary(own, near, shares), _summary(own, usual, everyone)]
            columns.append(
                {
                    "column": code.name,
                    "value": _values(own)[0],
                    "neighbours": summaries[0],
                    "everyone": summaries[1],
                    "nearness": part,
                }
            )
        columns.sort(key=lambda column: -column["nearness"])
        if self.model.distance.scorer is not None:
            together = {"value": "all columns together", "neighbours": "", "everyone": ""}
            columns.append({"column": self.model.distance.names[-1], **together, "nearness": float(nearness[-1])})
        return columns

    @functools.cached_property
    def bins(self) -> list[list[np.ndarray]]:
        return [code.code(self.model.rows.columns[code.name]).bins for code in self.model.distance.codes]

    def _effects(self, label: int) -> np.ndarray:
        """[training row, column]: how far rows with that value of the column differ from the average outcome."""
        places = self.model.training.places
        centred = (self._outcomes(label) - self.model.training.prior[label]) * places
        effects = np.empty((len(places), len(self.bins)), np.float32)
        for column, (code, bins) in enumerate(zip(self.model.distance.codes, self.bins, strict=True)):
            own = (
                bins[min(label, len(bins) - 1) if isinstance(code, TextEncoder) else 0]
                if bins
                else np.zeros(len(places), int)
            )
            effects[:, column] = (np.bincount(own, centred, BINS) / (np.bincount(own, places, BINS) + 10))[own]
        return effects

    def reasons(self, table: Table, values: np.ndarray) -> pl.Series:
        """For each row, its values in the columns where its neighbours stand out most, the way that its score does."""
        model, codes, labels = self.model, self.model.distance.codes, self._classes(values)
        votes, pulls = (
            model.training.votes(model.distance.coordinates(table, None), model.params),
            np.empty((table.rows, len(codes))),
        )
        for label in np.unique(labels):
            own = np.flatnonzero(labels == label)
            pulls[own] = (votes[own] @ self.effects(label)) * np.sign(values[own, label] - model.training.prior[label])[
                :, None
            ]
        pulls *= model.distance.weights[:-1] > 0
        texts = pl.concat([_described(table.columns[code.name], code) for code in codes])
        reasons = []
        for column in np.argsort(-pulls, axis=1, kind="stable").T[:REASONS]:
            strong = pulls[np.arange(table.rows), column] > 0.1 * pulls.max(axis=1).clip(0)
            reasons.append(pl.when(pl.Series(strong)).then(texts.gather(column * table.rows + np.arange(table.rows))))
        return pl.select(pl.concat_str(reasons, separator="; ", ignore_nulls=True)).to_series().alias("reasons")


def _described(column: Column, code: Any) -> pl.Series:
    if not isinstance(code, TextEncoder):
        return f"{code.name} is " + column.series().cast(pl.String).str.strip_suffix(".0").fill_null("blank")
    strongest = (code.tf_idf(column) * code.weights**2).tocsr().argmax(axis=1)
    return (
        f"{code.name} "
        + pl.select(
            pl.when(pl.Series(column.missing))
            .then(pl.lit("is blank"))
            .otherwise("mentions " + code.terms.gather(strongest))
        ).to_series()
    )


def _summary(own: Column, others: Column, weights: np.ndarray) -> str:
    """How many share a category or a blank, or the middle half of a number."""
    if own.missing[0] or others.missing.all():
        return f"{np.average(others.missing, weights=weights):.0%} blank"
    if own.keys is not None and others.keys is not None:
        same = np.append((others.keys == own.keys[int(own.values[0])]).to_numpy(), False)[others.values]
        return f"{np.average(same, weights=weights):.0%} the same"
    known = ~others.missing
    quartiles = np.quantile(others.values[known], [0.25, 0.75], weights=weights[known], method="inverted_cdf")
    low, high = map(_cell, _values(Column(others.type, quartiles)))
    return f"mostly {low}" if low == high else f"{low} to {high}"


def _shared_words(code: TextEncoder, own: Column, crowds: list[tuple[Column, np.ndarray]]) -> list[str]:
    """The row's words that its neighbours use most tellingly, and the share of each crowd that uses them."""
    words = code.tf_idf(own)
    users = [weights @ (code.tf_idf(column)[:, words.indices] > 0) / weights.sum() for column, weights in crowds]
    strengths = words.data * code.weights[words.indices] * (users[0] - users[1])
    best = [word for word in np.argsort(-strengths)[:WORDS] if strengths[word] > 0]
    return [", ".join(f"{code.terms[int(words.indices[word])]} {share[word]:.0%}" for word in best) for share in users]
