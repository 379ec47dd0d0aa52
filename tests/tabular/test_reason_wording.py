import numpy as np

import nearkin
from nearkin.campaign.scoring import Scoring, ScoringOptions
from nearkin.storage.table_models import SavedTableModel
from nearkin.tables.io.source import TableSource
from nearkin.tables.raw import from_memory

PLAIN = {"score_coordinate": False, "weights": "uniform", "smoothing": 0}


def reasons(estimator, table):
    (scored,) = Scoring.of(
        SavedTableModel.of(estimator), TableSource(from_memory(table)), ScoringOptions(reasons=True), False
    ).batches()
    return scored.results["reasons"].str.replace(r" \(\+[\d.]+ points\)$", "").to_list()


def test_a_text_is_said_to_mention_only_its_own_words():
    notes = ["asked about a refund", "asked about delivery", None] * 30
    model = nearkin.TableClassifier(5, types={"note": "text"}, **PLAIN).fit({"note": notes}, [0, 0, 1] * 30)
    assert reasons(model, {"note": ["xyzzy plugh", "?", None]}) == [*["note has no known word"] * 2, "note is blank"]


def test_a_category_is_quoted_whole():
    model = nearkin.TableClassifier(5, **PLAIN).fit({"app": ["v1.0", "v2.0"] * 30}, [0, 1] * 30)
    assert reasons(model, {"app": ["v2.0"]}) == ["app is v2.0"]


def test_a_text_that_names_one_of_many_classes_is_the_reason_for_that_class(rng):
    classes = np.arange(600) % 30
    notes = [f"about topic{number} filler{rng.integers(40)} filler{rng.integers(40)}" for number in classes]
    model = nearkin.TableClassifier(5, types={"note": "text"}, **PLAIN).fit({"note": notes}, classes)
    assert reasons(model, {"note": notes[:30]}) == [f"note mentions topic{number}" for number in range(30)]


def test_a_feature_named_id_does_not_hide_the_rows_id():
    table = {"customer_id": [f"C{row:03}" for row in range(60)], "id": ["a\x1b[2J", "b\nc"] * 30}
    model = nearkin.TableClassifier(5, types={"id": "category"}, **PLAIN).fit(table, [0, 1] * 30)
    first, second = map(str, model.explain({"id": ["a\x1b[2J", "b\nc"]}))
    assert "\x1b" not in first
    assert second.splitlines()[-10].split()[:4] == ["2", "C001", "b", "c"]
