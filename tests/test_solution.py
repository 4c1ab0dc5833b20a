"""What a solution offers: predictions, w, and clear errors where it has neither."""

import numpy as np
import pytest
from scipy.sparse import csr_array, eye_array

from svmref import RBF, Classification, InvalidInput, Polynomial, Precomputed, solve
from tests.samples import KERNELS, TASKS, data, sample

Z = data(seed=1)[0]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_the_decision_function_is_the_kernel_expansion(task, kernel):
    problem = sample(task, kernel=kernel)
    solution = solve(problem)
    f = kernel(Z, problem.X) @ solution.coef + solution.bias
    for rows in Z, csr_array(Z):
        np.testing.assert_allclose(solution.decision_function(rows), f, atol=1e-11)
    assert solution.predict(Z[:0]).shape == (0,)


@pytest.mark.parametrize("store", [np.array, csr_array])
@pytest.mark.parametrize(("offset", "C"), [(0, 1), (100, 1), (0, 1e11), (100, 1e11)])
def test_w_gives_the_decision_function_in_any_precision(store, offset, C):
    solution = solve(sample("classification", X=store(data()[0] + offset), C=C))
    assert C == 1 or solution.certificate.precision != "float64"
    f = (Z + offset) @ solution.w + float(solution.bias)
    np.testing.assert_allclose(solution.decision_function(Z + offset), f, atol=1e-6)


def test_w_is_refused_where_there_is_none_or_it_is_too_long():
    with pytest.raises(InvalidInput, match="only for the linear kernel; under RBF"):
        _ = solve(sample("classification", kernel=RBF(1))).w
    with pytest.raises(InvalidInput, match=r"past the limit.* use coef"):
        _ = solve(Classification(eye_array(2, 10**12, format="csr"), [0, 1])).w


@pytest.mark.parametrize(
    ("changes", "rows", "message"),
    [
        ({}, Z[:, :2], "Z has 2 columns, but the model takes 3 features"),
        ({}, Z[0], "rows × features"),
        ({}, [[0, np.nan, 0]], r"Z\[0, 1\] is NaN"),
        ({"kernel": Polynomial()}, Z * 1e200, "overflows"),
        ({"kernel": Precomputed(), "X": np.eye(30)}, Z, "30 kernel values, one for each training"),
    ],
)
def test_bad_rows_are_refused(changes, rows, message):
    with pytest.raises(InvalidInput, match=message):
        solve(sample("classification", **changes)).predict(rows)


def test_hasattr_says_whether_there_is_a_w():
    assert hasattr(solve(sample("classification")), "w")
    assert not hasattr(solve(sample("classification", kernel=RBF(1))), "w")
