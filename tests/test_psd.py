"""The PSD check, its witness, and the quick form of it that problems use."""

from unittest.mock import Mock

import numpy as np
import pytest
from scipy.sparse import csr_array

import svmref
from svmref import RBF, InvalidInput, Linear, NegativeDistance, check_psd, psd
from svmref.psd import centred, convexity, psd_tolerance
from tests.samples import data

X = data()[0]


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_a_singular_gram_matrix_passes_at_any_scale(scale):
    result = check_psd(scale * Linear()(X))
    assert result
    assert (result.is_psd, result.witness) == (True, None)
    assert abs(result.min_eigenvalue) <= result.tolerance <= 1e-10 * scale


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_an_indefinite_matrix_fails_with_its_worst_direction(scale):
    K = scale * np.array([[1.0, 3, 0], [3, 1, 0], [0, 0, 7]])
    result = check_psd(csr_array(K))
    assert not result
    assert result.min_eigenvalue / scale == pytest.approx(-2)
    assert result.witness @ K @ result.witness / scale == pytest.approx(-2)


def test_the_tolerance_is_the_line_between_pass_and_fail():
    tolerance = psd_tolerance(np.diag([4.0, 0]))
    assert tolerance == 8 * 2 * 2**-52 * 4
    assert psd_tolerance(np.array([[1.0, -3], [0, 2]])) == tolerance
    assert check_psd(np.diag([4, -tolerance]), terms=0)
    assert not check_psd(np.diag([4, -1.01 * tolerance]), terms=0)
    assert psd_tolerance(np.diag([4.0, -1]), terms=10) == tolerance + 10 * 2**-53 * 5
    assert check_psd([[0]])


def test_negative_distance_is_psd_only_on_zero_sums():
    K = NegativeDistance()(X)
    assert not check_psd(K)
    assert check_psd(K, zero_sum=True)
    assert check_psd(-K, zero_sum=True).witness.sum() == pytest.approx(0)


def test_centring_the_matrix_centres_the_features():
    np.testing.assert_allclose(centred(Linear()(X)), Linear()(X - X.mean(axis=0)), atol=1e-13)


@pytest.mark.parametrize(
    ("K", "message"),
    [
        (np.ones((2, 3)), r"square and not empty, but has shape \(2, 3\)"),
        (np.ones((0, 0)), "square and not empty"),
        ([[1, 0, 0], [0, 1, 2], [0, 3, 1]], r"K\[1, 2\] = 2.0 but K\[2, 1\] = 3.0"),
        ([[np.nan]], r"^K\[0, 0\] is NaN"),
    ],
)
def test_refusals_name_the_cause(K, message):
    with pytest.raises(InvalidInput, match=message):
        check_psd(K)


def test_asymmetry_by_rounding_is_allowed():
    assert check_psd([[1, 0.1 + 0.2], [0.3, 1]])


def negative_direction(K):
    return convexity(K, zero_sum=True, given=True)[1]


def test_a_good_matrix_is_accepted_without_eigenvalues(monkeypatch):
    monkeypatch.delattr(np.linalg, "eigh")
    for kernel in Linear(), RBF(1e-3), NegativeDistance():
        assert negative_direction(kernel(X)) is None


@pytest.mark.parametrize(("rows", "bad", "looked_at"), [(9, 7, 9), (300, 7, 256), (300, 280, 300)])
def test_the_quick_check_finds_a_bad_pair_wherever_it_is(rows, bad, looked_at):
    K = np.eye(rows) + 5
    K[bad, bad + 1] = K[bad + 1, bad] = 6.001
    assert negative_direction(K) @ K @ negative_direction(K) == pytest.approx(-0.001)
    v = convexity(K, zero_sum=True, given=False)[1]
    assert v @ K @ v == pytest.approx(-0.001)
    assert v.sum() == pytest.approx(0, abs=1e-9)
    assert not v[looked_at:].any()


def test_the_quick_check_looks_only_at_zero_sums():
    K = -np.ones((300, 300))
    K[-1, -1] = -2
    assert abs(negative_direction(K)[-1]) > 0.99


@pytest.mark.parametrize("features", [784, 20_000, 500_000])
def test_long_sums_do_not_make_parallel_rows_indefinite(features):
    for lengths in np.random.default_rng(0).uniform(1, 2, (10, 2)).round(1):
        assert check_psd(Linear()(np.outer(lengths, np.ones(features))))


ROUNDINGS = {
    "float32": lambda K: K.astype(np.float32),
    "float32 printed": lambda K: K.astype(np.float32).astype(str).astype(float),
    "six digits": lambda K: np.char.mod("%g", K).astype(float),
    "six decimals": lambda K: K.round(6),
    "ten digits": lambda K: np.char.mod("%.10g", K).astype(float),
}


@pytest.mark.parametrize("rounded", ROUNDINGS.values(), ids=ROUNDINGS)
@pytest.mark.parametrize("kernel", [Linear(), RBF(0.003)], ids=str)
@pytest.mark.parametrize("method", ["smo", "qp"])
def test_a_rounded_gram_matrix_is_solved_with_a_stated_ridge(rounded, kernel, method):
    X, y, _ = data(60)
    K = rounded(kernel(X))
    solution = svmref.solve(svmref.Classification(K, y, kernel=svmref.Precomputed()), method)
    least = np.linalg.eigvalsh(centred(K.astype(float)))[0]
    assert -least <= solution.certificate.ridge <= -3 * least
    exact = svmref.solve(svmref.Classification(X, y, kernel=kernel))
    assert solution.decision_function(K) == pytest.approx(exact.decision_function(X), abs=2e-3)
    assert exact.certificate.ridge == 0


def test_a_kernel_computed_in_float32_is_solved():
    def single(X, Z):
        X, Z = X.astype(np.float32), Z.astype(np.float32)
        return (X * np.float32(0.3)) @ Z.T

    X, y, _ = data(60)
    assert check_psd(single(X, X))
    assert 0 < svmref.solve(svmref.Classification(X, y, kernel=single)).certificate.ridge < 1e-5


@pytest.mark.parametrize("rounded", ROUNDINGS.values(), ids=ROUNDINGS)
@pytest.mark.parametrize("K", [svmref.Sigmoid(0.02)(X), np.diag([1, 1, *[-1e-4] * 28])])
def test_rounding_does_not_excuse_an_indefinite_matrix(rounded, K):
    problem = svmref.Classification(rounded(K), data()[1], kernel=svmref.Precomputed())
    with pytest.raises(svmref.IndefiniteKernel) as refusal:
        svmref.solve(problem)
    assert "float64" not in str(refusal.value)
    assert refusal.value.witness @ K @ refusal.value.witness < 0


SUMS, SINGLE = psd.TERMS * 2.0**-53, psd.FLOAT32_ERROR


@pytest.mark.parametrize(
    ("x", "error"),
    [
        pytest.param(1 / 3, SUMS * 4, id="all digits"),
        pytest.param(0.12345678901234, SUMS * 4, id="fourteen digits count as all"),
        pytest.param(float(np.float32(1 / 3)), (SUMS + SINGLE) * 4, id="float32"),
        pytest.param(0.1234567891, SUMS * 4 + 5e-10 * 0.1234567891 + 0.5e-10, id="ten digits"),
        pytest.param(0.123456789, (SUMS + SINGLE) * 4 + 5e-9 * 0.123456789 + 0.5e-9, id="nine"),
        pytest.param(0.5, (SUMS + SINGLE) * 4 + 5e-6 * 0.5 + 0.5e-6, id="short"),
        pytest.param(1.23456e-9, (SUMS + SINGLE) * 4 + 5e-6 * 1.23456e-9, id="fourteen places"),
    ],
)
def test_the_error_of_an_entry_follows_from_the_digits_that_the_matrix_has(x, error):
    assert psd.entry_errors(np.array([[2, x], [x, 8]]))[0, 1] == pytest.approx(error, 1e-9, 0)


def test_a_tiny_matrix_is_not_taken_to_be_all_rounding():
    error = (SUMS + SINGLE + 5e-6 + 5e-5) * 1e-4
    assert psd.entry_errors(np.array([[1e-4]])).item() == pytest.approx(error, 1e-9, 0)


@pytest.mark.filterwarnings("error")
def test_entries_past_the_range_of_float32_raise_no_warning():
    assert psd.entry_errors(np.array([[1e300 / 3]])).item() == pytest.approx(SUMS * 1e300 / 3)


@pytest.mark.parametrize("dip", [0, 2e-7])
def test_a_constant_matters_only_if_sums_are_free(dip):
    u = np.array([1, -1, 0, 0]) / 2**0.5
    K = (np.diag([0.0, 0, 1, 1]) - 0.5 - dip * np.outer(u, u)).astype(np.float32)
    ridge, witness = convexity(K, zero_sum=True, given=True)
    assert witness is None
    assert ridge == pytest.approx(-1.25 * np.linalg.eigvalsh(centred(K.astype(float)))[0], abs=1e-9)
    ridge, witness = convexity(K, zero_sum=False, given=True)
    assert ridge == 0
    assert witness @ K @ witness == pytest.approx(np.linalg.eigvalsh(K)[0])


@pytest.mark.parametrize("zero_sum", [False, True])
def test_large_errors_in_other_rows_do_not_excuse_a_negative_direction(zero_sum):
    K = np.diag([1000.0, 1000, 0, 0])
    K[2, 3] = K[3, 2] = 0.001
    ridge, witness = convexity(K, zero_sum, given=True)
    assert (ridge, np.abs(witness)) == (0, pytest.approx([0, 0, 0.5**0.5, 0.5**0.5], abs=1e-4))


def test_with_free_sums_the_ridge_lifts_a_direction_whose_sum_is_not_zero():
    K = np.array([[1, -1.000001], [-1.000001, 1]])
    assert convexity(K, zero_sum=False, given=True) == (pytest.approx(1.25e-6), None)


def test_a_ridge_that_was_estimated_too_low_is_doubled_until_it_suffices(monkeypatch):
    monkeypatch.setattr("scipy.sparse.linalg.eigsh", lambda *_, **__: (None, np.eye(2)))
    K = np.array([[1, -1.000001], [-1.000001, 1]])
    ridge = convexity(K, zero_sum=False, given=True)[0]
    assert 1e-6 < ridge <= 2e-6
    assert np.log2(ridge / psd_tolerance(K)) == pytest.approx(
        round(np.log2(ridge / psd_tolerance(K)))
    )


def test_the_tolerance_for_float32_adds_its_error_in_the_largest_row():
    K = np.array([[1.0, 2], [2, 8]])
    wider = check_psd(K.astype(np.float32)).tolerance - check_psd(K).tolerance
    assert wider == pytest.approx(10 * SINGLE, 1e-9, 0)


def test_a_given_matrix_must_be_symmetric_to_within_its_errors():
    with pytest.raises(InvalidInput, match="not symmetric"):
        convexity(np.array([[1, 0.5], [0.4, 1]]), zero_sum=True, given=True)
    with pytest.raises(InvalidInput, match=r"^the Gram matrix\[0, 0\] is NaN"):
        convexity(np.array([[np.nan]]), zero_sum=True, given=True)


def test_a_good_matrix_takes_one_factor(monkeypatch):
    monkeypatch.setattr(psd, "_inverse", factor := Mock(wraps=psd._inverse))
    assert convexity(NegativeDistance()(X), zero_sum=True, given=True) == (0, None)
    assert factor.call_count == 1


def test_equal_matrices_get_equal_ridges():
    K = Linear()(data(60)[0]).astype(np.float32)
    assert len({convexity(K, zero_sum=True, given=True) for _ in range(3)}) == 1
