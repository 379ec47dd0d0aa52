import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score

from nearkin.names import NameClassifier, NameFeatures, guess_gender
from nearkin.names.features import gram_keys, gram_matrix
from nearkin.names.gender import counts_for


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
    listed = list(counts_for(None).counts.items())[::20]
    names, female = np.array([name for name, _ in listed]), np.array([women > men for _, (women, men) in listed])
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


@pytest.mark.parametrize(
    ("gender", "entries"),
    [
        (
            "female",
            ["Maria", " MARÍA ", "Nan", "Dr. Maria Lopez", "Mrs Anne-Marie Smith", "Smith, Mary J.", "Dr.Susan", "Zoë"],
        ),
        ("male", ["John Smith, Jr.", "J. Robert Taylor", "Prof Jean-Pierre", "O'Neil, Sean", "Łukasz", "Hans-Jürgen"]),
        (
            None,
            [
                "J.",
                "J.R.",
                "JK",
                "J. Smith",
                "Mrs Jackson",
                "Mrs. John Smith",
                "NA",
                "NaN",
                "NULL",
                "Dr",
                "",
                None,
                float("nan"),
                "李明",
                "Мария",
                "123",
                "a@b.org",
            ],
        ),
    ],
)
def test_what_people_type(gender, entries):
    assert [answer["gender"] for answer in guess_gender(entries)] == [gender] * len(entries)


def test_sources_and_abstention():
    listed, guessed = guess_gender(["Maria", "Marianellina"])
    assert (listed["source"], guessed["source"], guessed["count"], guessed["gender"]) == (
        "records",
        "neighbours",
        0,
        "female",
    )
    assert listed["probability"] > 0.99 and listed["count"] > 500_000
    assert guessed["probability"] < 0.8 and guessed["neighbours"][0].startswith("mari")
    assert guess_gender("Marianellina", min_probability=0.9)["gender"] is None


@settings(max_examples=200)
@given(st.text(st.sampled_from([*"aJr., -'()\"\0ß李", "\u0301", "\ud800"]), max_size=60) | st.text(max_size=400))
def test_any_text_gets_an_answer(entry):
    answer = guess_gender(entry)
    assert answer["name"] == entry and 0 <= answer["probability"] <= 1


def test_command(cli):
    Path("list.csv").write_text("Name;Sex;Count\nAndrea;M;9.000\nAndrea;F;1.000\nМария;F;5\n", encoding="utf-8")
    answers = json.loads(cli("names", "Andrea", "МАРИЯ", "--table", "list.csv", "--json")[1])
    assert [(own["gender"], own["probability"], own["count"]) for own in answers] == [
        ("male", 0.9, 10_000),
        ("female", 1, 5),
    ]
    Path("people.csv").write_text("id,First name\n01,Nan\n02,\n03,Tom\n04,Nan\n")
    assert cli("names", "--file", "people.csv", "--column", "first name", "-o", "out.csv")[0] == 0
    expected = [("01", "female"), ("02", "unknown"), ("03", "male"), ("04", "female")]
    assert pl.read_csv("out.csv", infer_schema=False).select("id", "gender").rows() == expected
