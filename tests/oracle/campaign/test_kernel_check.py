import math

import numpy as np
import pytest
from sklearn.metrics import pairwise

import svmref
from svmref import check_kernel


def float32_rbf(X, Z):
    return pairwise.rbf_kernel(X.astype("f4"), Z.astype("f4"), gamma=0.3)


@pytest.mark.parametrize(
    "kernel",
    [
        svmref.Polynomial(degree=5),
        pairwise.rbf_kernel,
        pairwise.cosine_similarity,
        float32_rbf,
        np.dot,
        lambda x, z: math.exp(x @ z),
        lambda X, Z: np.exp(-pairwise.euclidean_distances(X / 3.7, Z / 3.7)),
    ],
)
def test_a_valid_kernel_passes(kernel):
    assert check_kernel(kernel, examples=100)


@pytest.mark.parametrize(
    ("kernel", "points"),
    [
        (svmref.NegativeDistance(), 2),
        (svmref.Sigmoid(), 2),
        (svmref.Polynomial(degree=2, coef0=-1), 2),
        (lambda x, z: np.minimum(x, z).sum(), 1),
        (lambda x, z: np.exp(-(np.linalg.norm(x - z) ** 2.2)), 3),
        (lambda x, z: 1e-9 * max(0, 1 - (x - z) @ (x - z)), 3),
    ],
)
def test_an_invalid_kernel_fails_on_the_fewest_points_with_a_witness(kernel, points):
    report = check_kernel(kernel)
    assert (report.verdict, report.kind, len(report.points)) == ("fail", "not-psd", points)
    is_matrix = isinstance(kernel, svmref.Kernel)
    K = (
        kernel(report.points)
        if is_matrix
        else [[kernel(x, z) for z in report.points] for x in report.points]
    )
    assert report.witness @ K @ report.witness < 0


def test_the_triangular_kernel_is_valid_on_a_line_only():
    def triangle(X, Z):
        return np.maximum(0, 1 - np.linalg.norm(X[:, None] - Z, axis=2))

    assert check_kernel(triangle, features=1, examples=50)
    assert check_kernel(triangle, features=2, examples=50).kind == "not-psd"


def test_a_kernel_that_is_psd_on_zero_sums_is_told_apart():
    assert "Σv = 0" in check_kernel(svmref.NegativeDistance(), examples=50).message
    assert "Σv = 0" not in check_kernel(svmref.Sigmoid(), examples=50).message


@pytest.mark.parametrize(
    ("kernel", "kind"),
    [
        (lambda x, z: x @ z + x[0], "asymmetric"),
        (lambda X, Z: pairwise.rbf_kernel(X, Z, gamma=1 / (1 + X.var())), "inconsistent"),
        (lambda x, z: np.sqrt(x * z).sum(), "not-finite"),
    ],
)
def test_other_faults_are_shown_on_two_points(kernel, kind):
    report = check_kernel(kernel)
    assert (report.kind, report.points.shape) == (kind, (2, 1))


def test_the_domain_can_be_narrowed():
    def intersection(x, z):
        return np.minimum(x, z).sum()

    assert check_kernel(intersection, positive=True, examples=30)
    assert check_kernel(lambda x, z: x @ np.diag([1, 2, 3]) @ z, features=3, examples=30)
    X = np.random.default_rng(0).random((40, 3))
    assert check_kernel(intersection, X, examples=30)
    X[17] = -1
    assert check_kernel(intersection, X).points.tolist() == [[-1, -1, -1]]


@pytest.mark.parametrize(
    "kernel", [lambda X, Z: 0.7 * float32_rbf(X, Z).astype(float), lambda x, z: math.inf]
)
def test_what_rounding_or_overflow_may_explain_is_inconclusive(kernel):
    assert check_kernel(kernel, examples=100).verdict == "inconclusive"


def test_a_kernel_that_hangs_fails():
    def kernel(x, z):
        while True:
            pass

    assert check_kernel(kernel, timeout=0.1).kind == "hang"


@pytest.mark.parametrize("kernel", [3, svmref.RBF, lambda x: x, lambda x, z: "near"])
def test_what_is_no_kernel_function_is_bad_input(kernel):
    with pytest.raises(svmref.InvalidInput, match="kernel"):
        check_kernel(kernel)


WORDS = ["cat", "cart", "art", "tar", "car", "at", "a", "tact", "tract", "arc"]


def shared_letters(a, b):
    return len(set(a) & set(b))


@pytest.mark.parametrize(
    ("kernel", "objects"),
    [
        (shared_letters, WORDS),
        (shared_letters, np.array(WORDS)),
        (lambda A, B: [[shared_letters(a, b) for b in B] for a in A], WORDS),
        (shared_letters, [list(word) for word in WORDS]),
        (shared_letters, [list(word) for word in WORDS if len(word) == 3]),
        (lambda g, h: len(g["edges"] & h["edges"]), [{"edges": set(word)} for word in WORDS]),
        (lambda A, B: np.trace(A @ B.T), [np.eye(2) * k + 1 for k in range(5)]),
    ],
)
def test_a_valid_kernel_on_any_objects_passes(kernel, objects):
    assert check_kernel(kernel, objects, examples=40)


def test_an_invalid_kernel_on_strings_fails_on_the_fewest_of_them():
    def contains(a, b):
        return float(a in b or b in a)

    report = check_kernel(contains, WORDS)
    points = report.to_json()["points"]
    assert (report.kind, len(points)) == ("not-psd", 3) and repr(points) in str(report)
    assert report.witness @ [[contains(a, b) for b in points] for a in points] @ report.witness < 0
