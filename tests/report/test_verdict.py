from nearkin import TableClassifier, evaluate
from nearkin.report.verdict import vote_sentence


def test_a_difference_too_small_to_print_is_no_improvement():
    def effect(score, with_vote, without_vote):
        figures = {"with_vote": with_vote, "without_vote": without_vote, "difference": with_vote - without_vote}
        return {"score": score, "p_value": 0.001, **figures}

    vote = {"headline": effect("roc_auc", 0.9999, 0.9998), "loss": effect("log_loss", 0.0031, 0.0033)}
    assert vote_sentence(vote).startswith("These data do not show") and "1.000 with or without" in vote_sentence(vote)
    assert vote_sentence(vote | {"loss": effect("log_loss", 0.31, 0.33)}).startswith("The neighbours improve")


def test_repeated_customers_are_counted_as_rows_and_the_drivers_are_those_of_training(rng):
    table = {"age": rng.normal(size=300), "spend": rng.normal(size=300)}
    bought = table["age"] + table["spend"] / 2 + 2 * rng.normal(size=300) > 0
    shops = rng.integers(100, size=300)
    result = evaluate(
        table | {"bought": bought, "who": shops}, "bought", group="who", cv="kfold", folds=2, cost=1, gain=2
    )
    assert "of 300 rows" in result.to_dict()["verdict"][0] and "Decile  Rows" in str(result)
    drivers = evaluate(table | {"bought": bought}, "bought", cv="kfold", folds=2).to_dict()["drivers"]
    expected = TableClassifier().fit(table, bought).column_importances_
    assert expected and {driver["column"]: driver["importance"] for driver in drivers} == expected
