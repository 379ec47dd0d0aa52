"""Profit is never counted for a class that was only guessed to be the response."""

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import nearkin

X = np.random.default_rng(0).normal(size=(120, 1))
Y = np.where(X[:, 0] > 0, "A", "B")
CALLS = {
    "evaluate": lambda **options: nearkin.evaluate({"x": X[:, 0], "y": Y}, "y", cv="kfold", folds=3, **options),
    "compare": lambda **options: nearkin.compare({"bayes": GaussianNB()}, X, Y, cv="kfold", folds=3, **options),
}


@pytest.mark.parametrize("name", CALLS)
def test_profit_asks_which_of_two_even_classes_is_the_response(name):
    with pytest.raises(ValueError, match="Which class"):
        CALLS[name](cost=1, gain=4)
    assert CALLS[name](cost=1, gain=4, positive="B").to_dict()["positive"] == "B"


def test_an_unknown_option_is_named():
    with pytest.raises(TypeError, match=r"evaluate\(\) got an unexpected keyword argument 'fold'"):
        CALLS["evaluate"](fold=3)
