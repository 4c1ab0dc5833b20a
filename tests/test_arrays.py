"""Any container of the same numbers gives the same answer, and is left as it was."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from svmref import RBF, Classification, InvalidInput, Linear, Regression, solve
from svmref.numerics.arrays import as_matrix
from tests.samples import TASKS, data, sample

X, LABELS, TARGETS = (np.round(4 * a) for a in data())
WEIGHTS = np.resize([1.0, 2, 0, 3], len(X))


def read_only(a):
    a = a.copy()
    a.flags.writeable = False
    return a


CONTAINERS = {
    "list": np.ndarray.tolist,
    "int8": lambda a: a.astype(np.int8),
    "float32": lambda a: a.astype(np.float32),
    "big-endian": lambda a: a.astype(">f8"),
    "object": lambda a: a.astype(object),
    "read-only": read_only,
    "strided": lambda a: np.repeat(a[::-1], 2, axis=0)[::-2],
    "column-major": np.asfortranarray,
    "frame": lambda a: pd.DataFrame(a, index=range(len(a), 0, -1)),
    "nullable frame": lambda a: pd.DataFrame(a).astype("Int64"),
    "masked": np.ma.array,
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize(("kind", "y"), [(Classification, LABELS), (Regression, TARGETS)])
def test_every_container_gives_the_same_bits(container, kind, y):
    for kernel in Linear(), RBF(0.05):
        plain = solve(kind(X, y, kernel=kernel, sample_weight=WEIGHTS))
        other = solve(
            kind(container(X), container(y), kernel=kernel, sample_weight=container(WEIGHTS))
        )
        assert (other.coef.tolist(), other.bias) == (plain.coef.tolist(), plain.bias)
        assert other.predict(container(X)).tolist() == plain.predict(X).tolist()


@pytest.mark.parametrize("method", ["smo", "qp"])
@pytest.mark.parametrize("store", [np.array, sparse.csr_array, sparse.csr_matrix])
def test_inputs_are_not_modified_and_not_kept(method, store):
    given = store(X + 100), TARGETS.copy(), WEIGHTS.copy()
    arrays = [given[0].data if sparse.issparse(given[0]) else given[0], *given[1:]]
    before = [a.copy() for a in arrays]
    problem = Regression(*given[:2], sample_weight=given[2], C=0.01)
    solution = solve(problem, method)
    f = solution.predict(X)
    for array, original in zip(arrays, before, strict=True):
        np.testing.assert_array_equal(array, original)
        array[:] = 7
    np.testing.assert_array_equal(solution.predict(X), f)
    np.testing.assert_array_equal(solve(problem, method).predict(X), f)


def test_what_a_problem_and_a_solution_show_cannot_be_changed():
    problem = sample("classification", sample_weight=WEIGHTS)
    solution = solve(problem)
    shown = problem.X, problem.y, problem.sample_weight, solution.coef
    assert [a.flags.writeable for a in shown] == [False] * 4


def test_solves_in_several_threads_agree_with_serial_ones():
    problems = [sample(task, n=n, kernel=RBF(0.5)) for task in TASKS for n in (30, 700)]
    problems += [sample("classification", seed=seed, C=1e10) for seed in range(6)]

    def answer(problem):
        solution = solve(problem)
        return solution.coef.tolist(), solution.decision_function(problem.X).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answer, problems)) == list(map(answer, problems))


def test_repeated_and_unsorted_sparse_entries_are_summed_in_a_copy():
    given = sparse.csr_array(([1.0, 2, 4], [1, 0, 1], [0, 3]), shape=(1, 2))
    assert as_matrix(given).toarray().tolist() == [[2, 5]]
    assert given.indices.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "X has no rows"),
        ([1, 2], r"shape \(2,\); for a single feature use reshape"),
        (np.ones((2, 2, 2)), "rows × features"),
        (None, "rows × features"),
        ([[1, 2], [3]], "regular array of numbers"),
        ([["a"]], "regular array of numbers"),
        ([[10**400]], "regular array of numbers"),
        ([[1, None]], r"X\[0, 1\] is NaN"),
        ([[1j]], "real numbers, not complex"),
        (np.array([["2020-01-01"]], "datetime64[D]"), "real numbers, not datetime"),
        (np.ma.masked_equal([[1, 2]], 2), "masked"),
        (pd.DataFrame({"a": [1, None]}, dtype="Int64"), "NaN|NAType"),
        (sparse.csr_array([[0, 0], [0, 0], [0, np.inf]]), r"X\[2, 1\] is infinite"),
        (sparse.coo_array([1, 2]), "rows × features"),
    ],
)
def test_refusals_name_the_cause(rows, message):
    with pytest.raises(InvalidInput, match=message):
        as_matrix(rows)
