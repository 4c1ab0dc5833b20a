"""Faults reported against SVM libraries: what our estimators do, and what the audit says of theirs.

Each kind is posed on the tests' own data. If the recorded cases are at hand, it runs on them too.
"""

import math

import numpy as np
import pytest
from sklearn import svm

import svmref
from svmref import InvalidInput, audit_estimator
from svmref.estimators import SVC, NuSVC, OneClassSVM
from svmref.solvers.qp import solve_primal

RNG = np.random.default_rng(5)
SIGNS = np.tile([-1, 1], 12)
CLOUDS = (RNG.normal(size=(24, 2)) + 0.7 * SIGNS[:, None]).round(2)
NOISE = RNG.normal(size=(24, 2)).round(2)
LINE, SIX_AND_TWO = np.array([[0], [1], [2], [3], [4], [5], [8], [9]]), [-1] * 6 + [1] * 2
UNEVEN = np.where(SIGNS < 0, 3, 1) + 6 * (np.arange(24) == 0)
LINEAR = {"kernel": "linear", "tol": 1e-9}
KINDS = {}


def kind(X, y, **settings):
    """Register a check of one kind of fault, with our own case of it."""

    def register(check):
        KINDS[check.__name__] = check, np.array(X, float), y, settings
        return check

    return register


def both(make, X, y, sample_weight=None, **settings):
    """Our fitted estimator, scikit-learn's, and the report on scikit-learn's. Ours must pass."""
    ours, theirs = (
        m(**settings).fit(X, y, sample_weight) for m in (make, getattr(svm, make.__name__))
    )
    assert audit_estimator(ours, X, y, sample_weight)
    return ours, theirs, audit_estimator(theirs, X, y, sample_weight)


def same_function(a, b, X):
    return np.allclose(a.decision_function(X), b.decision_function(X), rtol=0, atol=1e-6)


def causes(report):
    assert report.verdict == "fail"
    return {cause.id for cause in report.causes}


@kind(CLOUDS, SIGNS, C=0.8, **LINEAR)
def intercept_from_bounded_svs(X, y, **settings):
    ours, theirs, report = both(SVC, X, y, **settings)
    assert report
    assert ours.intercept_ == pytest.approx(solve_primal(svmref.Classification(X, y, C=ours.C)).b)
    averaged = np.mean((y - X @ ours.coef_[0])[ours.support_])
    theirs.intercept_, theirs._intercept_ = np.array([averaged]), np.array([-averaged])
    assert "bias-all-support" in causes(audit_estimator(theirs, X, y))


@kind([[0], [1], [2], [3]], [-1, -1, 1, 1], C=0.1, **LINEAR)
def intercept_is_an_interval(X, y, **settings):
    ours, theirs, _ = both(SVC, X, y, **settings)
    assert ours.solution_.solutions[0].bias_interval == pytest.approx((-1, -0.2))
    for b, verdict in [(-1, "pass"), (-0.2, "pass"), (-0.1, "fail")]:
        theirs.intercept_, theirs._intercept_ = np.array([b], float), np.array([-b], float)
        assert audit_estimator(theirs, X, y).verdict == verdict


@kind([[3, 90_000], [4, 90_000]], [0, 1], kernel="poly", degree=2, gamma=0.5)
def poly_two_points_large_feature(X, y, **settings):
    ours, _, report = both(SVC, X, y, **settings)
    assert ours.decision_function(X) == pytest.approx([-1, 1])
    assert causes(report) == {"float32"}


@kind(CLOUDS + 4000, SIGNS, **LINEAR)
def float32_cache_shifted_data(X, y, **settings):
    ours, _, report = both(SVC, X, y, **settings)
    assert ours.coef_ == pytest.approx(SVC(**settings).fit(X - X[0], y).coef_)
    assert causes(report) == {"float32"}


@kind([[0], [2], [4]], [1, -1, 1], kernel="linear", C=math.inf)
def hard_margin_not_separable(X, y, **settings):
    with pytest.raises(svmref.Infeasible, match="not separable") as error:
        SVC(**settings).fit(X, y)
    assert error.value.witness == pytest.approx([0.5, 1, 0.5])


@kind(CLOUDS, SIGNS, sample_weight=1.0 * (np.arange(24) > 4), **LINEAR)
def zero_weight_shifts_support(X, y, **settings):
    ours, theirs, report = both(SVC, X, y, **settings)
    assert np.array_equal(X[ours.support_], theirs.support_vectors_)
    assert report and "support_ does not index X" in str(report)


@kind(CLOUDS, SIGNS, sample_weight=np.where(np.arange(24) > 2, 1, -2), **LINEAR)
def negative_weight_silently_dropped(X, y, sample_weight, **settings):
    with pytest.raises(InvalidInput, match="negative"):
        SVC(**settings).fit(X, y, sample_weight)
    with pytest.raises(InvalidInput, match="negative"):
        audit_estimator(svm.SVC(**settings).fit(X, y, sample_weight), X, y, sample_weight)


@kind(LINE[2:], [0, 0, 1, 1, 2, 2], sample_weight=[0, 0, 1, 1, 1, 1], C=10, **LINEAR)
def whole_class_weight_zero(X, y, **settings):
    ours, _, report = both(SVC, X, y, **settings)
    assert ours.predict(X).tolist() == [1, 1, 1, 1, 2, 2]
    assert report.verdict == "fail" and "class 0 has weight zero" in str(report)


def convention_that_ignores_weights(X, y, sample_weight, **settings):
    ours, theirs, report = both(SVC, X, y, sample_weight, **settings)
    repeated = SVC(**settings).fit(X.repeat(sample_weight, axis=0), np.repeat(y, sample_weight))
    assert same_function(ours, repeated, X) and not same_function(theirs, repeated, X)
    assert report and "ignores the sample weights" in str(report)


@kind(CLOUDS, SIGNS, sample_weight=UNEVEN, class_weight="balanced", **LINEAR)
def balanced_ignores_sample_weight(X, y, **settings):
    convention_that_ignores_weights(X, y, **settings)


@kind(CLOUDS, SIGNS, sample_weight=UNEVEN, gamma="scale", tol=1e-9)
def gamma_scale_ignores_weights(X, y, **settings):
    convention_that_ignores_weights(X, y, **settings)


@kind(CLOUDS, SIGNS, nu=0.7, class_weight={-1: 8, 1: 0.2}, **LINEAR)
def nusvc_class_weight_ignored(X, y, **settings):
    report = audit_estimator(svm.NuSVC(**settings).fit(X, y), X, y)
    assert report and "class_weight had no effect" in str(report)
    with pytest.raises(InvalidInput, match="infeasible"):
        NuSVC(**settings).fit(X, y)


@kind(LINE, SIX_AND_TWO, nu=0.51, **LINEAR)
def nu_infeasible(X, y, **settings):
    with pytest.raises(InvalidInput, match=r"at most 0\.5"):
        NuSVC(**settings).fit(X, y)


@kind(LINE, SIX_AND_TWO, nu=0.5, **LINEAR)
def nu_at_upper_limit(X, y, **settings):
    ours = NuSVC(**settings).fit(X, y)
    assert ours.support_.tolist() == [4, 5, 6, 7]
    assert 0 < ours.coef_.item() <= 0.4 + 1e-12  # w = 8/r, and every margin r ≥ 20 is optimal.
    assert audit_estimator(ours, X, y)


@kind(NOISE, SIGNS, kernel="linear", nu=0.2)
def nu_below_minimum_returns_noise(X, y, **settings):
    with pytest.raises(InvalidInput, match="degenerate"):
        NuSVC(**settings).fit(X, y)
    assert "no-margin" in causes(audit_estimator(svm.NuSVC(**settings).fit(X, y), X, y))


@kind(CLOUDS, None, gamma=0.5, nu=0.25, tol=1e-9)
def one_class_sum_is_nu_n(X, y, **settings):
    ours, theirs, report = both(OneClassSVM, X, y, **settings)
    assert report and ours.dual_coef_.sum() == pytest.approx(6)
    assert ours.offset_ == pytest.approx(theirs.offset_)


@kind(CLOUDS, None, gamma=0.5, nu=1e-6)
def one_class_tiny_nu(X, y, **settings):
    ours, _, report = both(OneClassSVM, X, y, **settings)
    larger = OneClassSVM(**settings | {"nu": 1 / len(X)}).fit(X)
    assert ours.dual_coef_ == pytest.approx(
        larger.dual_coef_ * len(X) * settings["nu"], rel=1e-6, abs=0
    )
    assert (ours.predict(X) == 1).all()
    assert "stopped-early" in causes(report)


@kind([[0], [2]], [0, 1], C=10, **LINEAR)
def binary_sign_flip(X, y, **settings):
    ours, _, report = both(SVC, X, y, **settings)
    assert report and ours.dual_coef_[0] == pytest.approx([-0.5, 0.5])
    assert ours.decision_function(X) == pytest.approx([-1, 1])


@kind([[0], [1], [3]], [0, 1, 2], C=100, **LINEAR)
def multiclass_layout(X, y, **settings):
    ours, _, report = both(SVC, X, y, **settings)
    assert report and ours.intercept_ == pytest.approx([1, 1, 2])
    assert ours.coef_[:, 0] == pytest.approx([-2, -2 / 3, -1])
    assert ours.dual_coef_.ravel() == pytest.approx([2, -2, -2 / 9, 2 / 9, 0.5, -0.5])


@kind([[0, 0], [3, 5], [-5, -4], [4, 5], [-3, -2], [4, -1]], [0, 0, 1, 1, 2, 2], **LINEAR)
def ovo_three_way_tie(X, y, X_test=((-1.5, -3),), **settings):
    ours, _, report = both(SVC, X, y, **settings)
    assert report and ours.decision_function(X_test).round().tolist() == [[1, 1, 1]]
    assert ours.predict(X_test) == [0]
    assert ours.set_params(break_ties=True).predict(X_test) == [2]


@kind(CLOUDS + 10, SIGNS, loss="hinge", tol=1e-9, max_iter=1_000_000, random_state=0)
def linearsvc_penalises_intercept(X, y, **settings):
    theirs = svm.LinearSVC(**settings).fit(X, y)
    report = audit_estimator(theirs, X, y)
    assert report and "intercept is regularised" in str(report)
    as_an_svm = svmref.Candidate(w=theirs.coef_, bias=theirs.intercept_)
    assert "bias-regularised" in causes(svmref.audit(svmref.Classification(X, y), as_an_svm))


@kind([[2, 5], [5, 1]], [-1, 1], kernel="precomputed")
def precomputed_not_psd(X, y, **settings):
    with pytest.raises(svmref.IndefiniteKernel):
        SVC(**settings).fit(X, y)
    report = audit_estimator(svm.SVC(**settings).fit(X, y), X, y)
    assert report.verdict == "inconclusive" and "indefinite" in str(report)


@pytest.mark.parametrize("name", KINDS)
def test_our_own_case(name):
    check, X, y, settings = KINDS[name]
    check(X, y, **settings)


@pytest.mark.parametrize("name", KINDS)
def test_the_recorded_case(name, recorded):
    cases = {c["name"]: c for c in recorded("pitfalls")}
    assert set(cases) == set(KINDS)
    case, settings = cases[name], cases[name]["params"]
    if "C" in settings:
        settings["C"] = float(settings["C"])
    if isinstance(settings.get("class_weight"), dict):
        settings["class_weight"] = {int(k): w for k, w in settings["class_weight"].items()}
    KINDS[name][0](np.array(case["X"], float), case["y"], **settings)
