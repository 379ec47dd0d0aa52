import lzma

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score

from nearkin.names import NameClassifier, NameFeatures
from nearkin.names.features import gram_keys, gram_matrix
from nearkin.runtime.bundled import FIRST_NAMES


def test_classic_features():
    features = dict(
        zip(NameFeatures().get_feature_names_out(), NameFeatures().fit_transform(["Bárbara", ""])[0], strict=True)
    )
    expected = {
        "letters": 7,
        "vowels": 3,
        "hard_consonants": 2,
        "count_a": 3,
        "count_b": 2,
        "count_r": 2,
        "first_b": 1,
        "last_a": 1,
    }
    assert {name: value for name, value in features.items() if value} == expected


def test_grams_against_sets():
    names = ["anna", "hannah", "jo", "", "мария"]
    grams = [
        {f"^{name}$"[at : at + size] for size in (2, 3, 4) for at in range(len(name) + 3 - size)} for name in names
    ]
    matrix = gram_matrix(names, np.unique(gram_keys(names)[0]))
    assert (matrix @ matrix.T).toarray().tolist() == [[len(one & other) for other in grams] for one in grams]


@pytest.mark.parametrize(("features", "least"), [("auto", 0.82), ("classic", 0.76)])
def test_unseen_names(features, least):
    births = pl.read_csv(lzma.decompress(FIRST_NAMES.read_bytes())).gather_every(20)
    names, female = births["name"].to_numpy(), (births["female"] > births["male"]).to_numpy()
    order = np.random.default_rng(0).permutation(len(names))
    assert cross_val_score(NameClassifier(features), names[order], female[order], cv=3).mean() > least


def test_any_label_with_counts_and_voters():
    names = ["Ivanov", "Petrov", "Rossi", "Bianchi", "Jansen", "Hansen", "Rossi"]
    model = NameClassifier(n_neighbors=3).fit(
        names, ["ru", "ru", "it", "it", "dk", "dk", "dk"], counts=[1, 1, 3, 1, 1, 1, 1]
    )
    assert model.predict(["Sidorov", "Larsen"]).tolist() == ["ru", "dk"]
    assert_allclose(model.predict_proba(["ROSSI"]), [[0.25, 0.75, 0]])
    (voters,) = model.explain(["Larsen"])
    assert voters[0]["name"] in ("hansen", "jansen") and sum(own["vote"] for own in voters) == pytest.approx(1)
