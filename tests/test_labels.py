"""Any two labels will do, and the greater one is positive."""

import math

import pandas as pd
import pytest

from svmref import Classification, InvalidInput, solve

X = [[0], [2]]


@pytest.mark.parametrize(
    "labels",
    [[0, 1], [False, True], [-7, -3], [0.25, 0.5], ["ham", "spam"], [2**60, 2**60 + 1]],
)
@pytest.mark.parametrize("container", [list, pd.Series, pd.Categorical])
def test_predictions_are_the_labels_that_were_given(labels, container):
    for y, slope in (labels, 1), (labels[::-1], -1):
        solution = solve(Classification(X, container(y)))
        assert solution.w.tolist() == [slope]
        assert repr(solution.predict(X).tolist()) == repr(y)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1, math.nan], r"y\[1\] is NaN"),
        ([1, None], r"y\[1\] is NaN"),
        ([1, math.inf], r"y\[1\] is infinite"),
        (["a", math.nan], r"y\[1\] is nan, but other labels are text"),
        (pd.Series(["a", None]), "other labels are text"),
        ([1, "a"], r"y\[0\] is 1, but other labels are text"),
        ([[1], [1, 2]], "one label for each row"),
        ([[1, 0], [0, 1]], r"y has shape \(2, 2\)"),
        (None, "y has shape"),
    ],
)
def test_refusals_name_the_cause(labels, message):
    with pytest.raises(InvalidInput, match=message):
        Classification(X, labels)
