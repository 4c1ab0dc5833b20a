"""An estimator becomes the `fit` function of a campaign."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.linear_model import Ridge

import svmref
from svmref import InvalidInput, audit, estimators
from svmref.oracle.adapters.sklearn_fit import fit_function
from tests.libsvm_tools import sample

(X, LABELS), TARGETS = sample(0), sample(3)[1]
PROBLEMS = {
    "SVC": lambda X, **given: svmref.Classification(X, LABELS, C=3, **given),
    "NuSVC": lambda X, **given: svmref.NuClassification(X, LABELS, nu=0.7, **given),
    "SVR": lambda X, **given: svmref.Regression(X, TARGETS, C=3, epsilon=0.3, **given),
    "NuSVR": lambda X, **given: svmref.NuRegression(X, TARGETS, C=3, nu=0.3, **given),
    "OneClassSVM": lambda X, **given: svmref.OneClass(X, nu=0.3, **given),
}
KERNELS = [svmref.Linear(), svmref.Polynomial(2, 0.5, 1), svmref.RBF(0.3), svmref.Precomputed()]


class Homemade:
    """Someone's own class: scikit-learn's names, but none of its machinery or attributes."""

    def __init__(self, C=1.0, kernel="rbf", gamma=1.0, slip=1):
        self.C, self.kernel, self.gamma, self.slip = C, kernel, gamma, slip

    def fit(self, X, y):
        inner = svm.SVC(C=self.C * self.slip, kernel=self.kernel, gamma=self.gamma).fit(X, y)
        self.decision_function, self.labels = inner.decision_function, inner.classes_

    def predict(self, X):
        return self.labels[1 * (self.decision_function(X) > 0)]


@pytest.mark.parametrize("library", [svm, estimators])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", PROBLEMS)
def test_each_estimator_answers_its_task(name, kernel, library):
    stored = isinstance(kernel, svmref.Precomputed)
    weights = np.arange(len(X)) % 3 + stored
    problem = PROBLEMS[name](KERNELS[2](X) if stored else X, kernel=kernel, sample_weight=weights)
    fit = fit_function(getattr(library, name))
    assert fit.tasks == (problem.task,) and fit.weights
    assert (report := audit(problem, fit(problem))), report


def test_an_instance_keeps_its_other_parameters_and_is_left_alone():
    problem, loose = PROBLEMS["SVC"](X), svm.SVC(tol=1.0)
    assert audit(problem, fit_function(loose)(problem)).verdict == "fail"
    assert loose.kernel == "rbf" and not hasattr(loose, "support_")


def test_a_look_alike_is_judged_by_its_predictions():
    problem, fit = PROBLEMS["SVC"](X, kernel=KERNELS[2]), fit_function(Homemade)
    assert fit.kernels == ("linear", "rbf", "precomputed") and not fit.weights
    assert audit(problem, fit(problem))
    assert audit(problem, fit_function(lambda: Homemade(slip=3))(problem)).verdict == "fail"


def test_linear_svc_is_not_the_svm():
    problem, fit = PROBLEMS["SVC"](X), fit_function(svm.LinearSVC)
    assert fit.kernels == ("linear",)
    assert audit(problem, fit(problem)).verdict == "fail"


def test_our_answers_beyond_float64_keep_their_digits():
    rows = np.array([[1, 7e4], [2, 7e4], [2.5, 7e4 + 1], [0, 7e4 - 1]]) / 3
    problem = svmref.Classification(rows, [0, 1, 0, 1], kernel=svmref.Polynomial(3), C=10)
    candidate = fit_function(estimators.SVC)(problem)
    assert candidate.coef.dtype == object and audit(problem, candidate)


def test_what_does_not_fit_is_refused():
    with pytest.raises(InvalidInput, match="not a support vector machine"):
        fit_function(Ridge)
    with pytest.raises(InvalidInput, match="does regression, not classification"):
        fit_function(svm.SVR)(PROBLEMS["SVC"](X))
    with pytest.raises(InvalidInput, match="no parameter 'coef0'"):
        fit_function(Homemade)(PROBLEMS["SVC"](X, kernel=KERNELS[1]))
