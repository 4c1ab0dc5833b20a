"""Our estimators can stand in for scikit-learn's."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix, issparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import svmref
from svmref import estimators
from svmref.estimators import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from svmref.numerics.arrays import dense
from tests.libsvm_tools import ESTIMATORS, data, sample

Z = sample(0, seed=1)[0]


def values(fitted, Z):
    return getattr(fitted, "decision_function", fitted.predict)(Z)


def infeasible_checks(estimator):
    """Refusing is the right answer to a check that poses an infeasible problem."""
    reason = "class weights of 1000 and 0.0001 leave no feasible nu above 3e-7"
    return {"check_class_weight_classifiers": reason} if isinstance(estimator, NuSVC) else {}


# The weights in the equivalence checks leave no feasible nu above 0.46.
@parametrize_with_checks(
    [SVC(), NuSVC(nu=0.3), SVR(), NuSVR(), OneClassSVM()], expected_failed_checks=infeasible_checks
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("form", [np.asarray, csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize(("name", "classes"), ESTIMATORS)
def test_attributes_and_values_match_scikit_learns(name, classes, kernel, form):
    X, y = data(classes)
    settings = {"kernel": kernel, "coef0": 1, **({"nu": 0.71} if name == "NuSVC" else {})}
    ours = getattr(estimators, name)(**settings).fit(form(X), y)
    theirs = getattr(svm, name)(tol=1e-10, **settings).fit(form(X), y)
    # LIBSVM keeps its kernel values in float32, which is all that is left between the two.
    close = {"atol": 2e-5 * max(1, np.abs(values(theirs, Z)).max()), "rtol": 0}
    np.testing.assert_allclose(values(ours, Z), values(theirs, Z), **close)
    np.testing.assert_allclose(ours.predict(Z), theirs.predict(Z), **close)
    assert ours.certificate_.relative_gap < 1e-10
    for attribute in [
        a for a in dir(theirs) if a.endswith("_") and not a.startswith(("_", "prob"))
    ]:
        assert hasattr(ours, attribute) == hasattr(theirs, attribute)
        if hasattr(theirs, attribute):
            a, b = getattr(ours, attribute), getattr(theirs, attribute)
            assert (np.shape(a), issparse(a)) == (np.shape(b), issparse(b)), attribute
            if attribute != "n_iter_":
                np.testing.assert_allclose(dense(a), dense(b), atol=50 * close["atol"])


@pytest.mark.parametrize(
    "settings",
    [
        {"decision_function_shape": "ovo"},
        {"class_weight": "balanced", "gamma": "auto"},
        {"class_weight": {5: 3}, "gamma": 2.0},
        {"break_ties": True, "C": 30},
    ],
)
def test_classifier_options_match_scikit_learns(settings):
    X, y = (part[:55] for part in data(4))
    ours, theirs = SVC(**settings).fit(X, y), svm.SVC(tol=1e-10, **settings).fit(X, y)
    grid = np.random.default_rng(0).normal(size=(2000, 3)) + 1
    np.testing.assert_allclose(ours.decision_function(Z), theirs.decision_function(Z), atol=1e-5)
    assert np.array_equal(ours.predict(grid), theirs.predict(grid))


@pytest.mark.parametrize("form", [np.asarray, csr_matrix])
@pytest.mark.parametrize(("name", "classes"), ESTIMATORS)
def test_weights_mean_repetition(name, classes, form):
    X, y = data(classes)
    w = np.arange(len(X)) % 5 // 2 * np.where(y == 5, 2, 1)
    make = getattr(estimators, name)
    settings = {"class_weight": "balanced"} if classes > 1 else {}
    weighted = make(**settings).fit(form(X), y, sample_weight=w)
    repeated = make(**settings).fit(X.repeat(w, axis=0), y.repeat(w))
    np.testing.assert_allclose(values(weighted, Z), values(repeated, Z), atol=1e-8)
    assert np.array_equal(dense(weighted.support_vectors_), X[weighted.support_])


@pytest.mark.parametrize(("name", "classes"), ESTIMATORS)
def test_every_way_to_give_a_kernel_agrees(name, classes):
    (X, y), kernel, make = data(classes), svmref.RBF(gamma=0.4), getattr(estimators, name)
    expected = values(make(gamma=0.4).fit(X, y), Z)
    for given, train, test in [
        (kernel, X, Z),
        (lambda A, B: kernel(A, B), X, Z),
        ("precomputed", kernel(X), kernel(Z, X)),
    ]:
        np.testing.assert_allclose(
            values(make(kernel=given).fit(train, y), test), expected, atol=1e-9
        )


def test_a_kernel_function_may_compare_texts():
    def shared_letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    words, labels = ["aab", "abb", "xyy", "xxz", "mn", "nno"], [1, 1, 2, 2, 3, 3]
    fitted = SVC(kernel=shared_letters, C=10).fit(words, labels)
    assert fitted.predict(["ba", "zy", "on"]).tolist() == [1, 2, 3]
    assert svmref.audit_estimator(fitted, words, labels)


def test_changing_the_training_rows_afterwards_changes_nothing():
    X, y = data(3)
    for kernel in ("rbf", lambda A, B: A @ B.T):
        rows = X.copy()
        fitted = SVC(kernel=kernel).fit(rows, y)
        before = fitted.decision_function(Z)
        rows[:] = 0
        assert np.array_equal(fitted.decision_function(Z), before)


def test_tol_does_not_change_the_answer():
    X, y = data(2)
    loose, tight = (SVC(tol=tol).fit(X, y) for tol in (10.0, 1e-15))
    assert np.array_equal(loose.dual_coef_, tight.dual_coef_)
    assert loose.certificate_.kkt_violation < 1e-10


def test_in_a_pipeline_a_search_and_a_calibration():
    X, y = data(3)
    frame, labels = pd.DataFrame(X, columns=list("abc")), pd.Series(y).map("class {}".format)
    grid = {"svc__C": [0.01, 1, 100], "svc__kernel": ["linear", "rbf"]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), svc), grid, cv=3).fit(frame, labels)
        for svc in (SVC(), svm.SVC(tol=1e-9))
    )
    assert np.array_equal(
        ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"]
    )
    assert np.array_equal(ours.predict(frame), theirs.predict(frame))
    ours, theirs = (
        CalibratedClassifierCV(svc, cv=3, ensemble=False).fit(X, y).predict_proba(Z)
        for svc in (SVC(), svm.SVC(tol=1e-9))
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_cross_validation_cuts_a_precomputed_matrix():
    X, y = data(3)
    stored = cross_val_score(SVC(kernel="precomputed"), X @ X.T, y, cv=3)
    assert np.array_equal(stored, cross_val_score(SVC(kernel="linear"), X, y, cv=3))


@pytest.mark.parametrize("nu", [1e-6, 0.1, 0.5])
def test_at_most_a_share_nu_of_the_rows_are_outliers(nu):
    X, _ = data(1)
    assert np.mean(OneClassSVM(nu=nu).fit_predict(X) == -1) <= nu


@pytest.mark.parametrize(
    ("estimator", "error", "message"),
    [
        (SVC(probability=True), svmref.InvalidInput, "CalibratedClassifierCV"),
        (SVC(kernel="sigmoid"), svmref.IndefiniteKernel, "indefinite"),
        (SVC(max_iter=2), svmref.NotCertified, "max_iter"),
        (SVC(C=-1), ValueError, "'C' parameter"),
        (SVC(kernel="precomputed"), svmref.InvalidInput, "square"),
    ],
)
def test_no_uncertified_model_is_left_behind(estimator, error, message):
    with pytest.raises(error, match=message):
        estimator.fit(*data(2))
    with pytest.raises(ValueError, match="not fitted"):
        estimator.predict(Z)


def test_a_failed_refit_does_not_go_on_predicting_with_the_old_model():
    fitted = SVC().fit(*data(2)).set_params(max_iter=2)
    with pytest.raises(svmref.NotCertified):
        fitted.fit(*data(3))
    with pytest.raises(ValueError, match="not fitted"):
        fitted.predict(Z)


def test_without_scikit_learn_the_error_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; import svmref.estimators"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert "pip install scikit-learn" in done.stderr
