"""LinearSVC and LinearSVR minimise what scikit-learn's do."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn import svm
from sklearn.utils.estimator_checks import parametrize_with_checks

import svmref
from svmref import estimators
from svmref.estimators import LinearSVC, LinearSVR

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 4)) + 0.5
TARGETS = X[:, 0] - X[:, 1] + 0.7 * RNG.normal(size=90) + 2
WEIGHTS = RNG.uniform(0.5, 2, 90)


@parametrize_with_checks([LinearSVC(), LinearSVR()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {}),
        (2, {"loss": "hinge", "fit_intercept": False}),
        (2, {"class_weight": {1: 3}, "intercept_scaling": 4}),
        (3, {}),
        (3, {"class_weight": {1: 3}, "loss": "hinge"}),
        (2, {"multi_class": "crammer_singer"}),
        (3, {"multi_class": "crammer_singer", "class_weight": {0: 2}}),
        (0, {}),
        (0, {"loss": "squared_epsilon_insensitive", "epsilon": 0.3, "fit_intercept": False}),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, csr_matrix])
def test_the_model_is_scikit_learns_converged_one(classes, settings, form):
    name, settings = "LinearSVC" if classes else "LinearSVR", settings | {"C": 0.3}
    y = np.digitize(TARGETS, [1.5, 2.7][: classes - 1]) if classes else TARGETS
    weights = None if "multi_class" in settings else WEIGHTS
    ours = getattr(estimators, name)(**settings).fit(form(X), y, weights)
    theirs = getattr(svm, name)(**settings, tol=1e-9, max_iter=10**5, random_state=0)
    theirs.fit(form(X), y, weights)
    for attribute in ("coef_", "intercept_"):
        a, b = getattr(ours, attribute), getattr(theirs, attribute)
        assert np.shape(a) == np.shape(b)
        assert a == pytest.approx(b, abs=1e-5)
    assert ours.predict(X) == pytest.approx(theirs.predict(X), abs=1e-4)
    assert ours.certificate_.relative_gap < 1e-9


def test_the_l1_penalty_is_refused():
    with pytest.raises(svmref.InvalidInput, match="l1"):
        LinearSVC(penalty="l1").fit(X, TARGETS > 2)


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_an_indefinite_kernel_is_taken_only_when_allowed(name):
    estimator, y = getattr(estimators, name)(kernel="sigmoid"), np.sign(TARGETS - 2)
    with pytest.raises(svmref.IndefiniteKernel):
        estimator.fit(X, y)
    assert estimator.set_params(allow_indefinite=True).fit(X, y).certificate_.gap == np.inf
