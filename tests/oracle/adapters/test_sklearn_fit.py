"""An estimator becomes the `fit` function of a campaign."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier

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
    assert fit.capabilities.task == problem.task and fit.capabilities.weights
    assert (report := audit(problem, fit(problem))), report


def test_an_instance_keeps_its_other_parameters_and_is_left_alone():
    problem, loose = PROBLEMS["SVC"](X), svm.SVC(tol=1.0)
    assert audit(problem, fit_function(loose)(problem)).verdict == "fail"
    assert loose.kernel == "rbf" and not hasattr(loose, "support_")


def test_a_look_alike_is_judged_by_its_predictions():
    problem, fit = PROBLEMS["SVC"](X, kernel=KERNELS[2]), fit_function(Homemade)
    assert fit.capabilities.kernels == ["linear", "rbf", "precomputed"]
    assert audit(problem, fit(problem))
    assert audit(problem, fit_function(lambda: Homemade(slip=3))(problem)).verdict == "fail"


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


def failure_of(estimator, examples=40):
    with pytest.raises(svmref.CheckFailed) as raised:
        svmref.check(estimator, examples=examples)
    return raised.value.outcome.failures[0]


class IgnoresItsLabels(svm.SVC):
    def predict(self, X):
        labels = super().predict(X)
        return labels if len(self.classes_) > 2 else np.where(labels == self.classes_[1], 1, -1)


class VotesBackwards(svm.SVC):
    def predict(self, X):
        labels = super().predict(X)
        return labels if len(self.classes_) == 2 else self.classes_[::-1][labels]


class SquaresItsKernel(svm.SVC):
    def set_params(self, **parameters):
        return super().set_params(**parameters | {"degree": 2})


class KeepsItsFirstFit(svm.SVC):
    def fit(self, X, y):
        return self if hasattr(self, "support_") else super().fit(X, y)


class Centres(svm.SVC):
    def fit(self, X, y):
        X -= X.mean(axis=0)
        return super().fit(X, y)


@pytest.mark.parametrize(
    ("estimator", "shown"),
    [
        (IgnoresItsLabels, lambda failure: set(failure.problem.y) != {-1, 1}),
        (VotesBackwards, lambda failure: failure.problem.task == "multiclass"),
        (SquaresItsKernel, lambda failure: failure.problem.kernel.name == "poly"),
        (KeepsItsFirstFit, lambda failure: failure.after is not None),
        (Centres, lambda failure: failure.kind == "changed-input"),
    ],
)
def test_a_campaign_tries_what_an_estimator_offers(estimator, shown):
    assert shown(failure_of(estimator))


def picky(error):
    class Picky(svm.SVC):
        def fit(self, X, y):
            if set(y) != {-1, 1} or self.kernel == "poly":
                raise error("not supported")
            return super().fit(X, y)

    return Picky


def test_a_clean_refusal_is_listed_as_not_tried_and_an_accident_is_a_crash():
    outcome = svmref.check(picky(ValueError), examples=40)
    refused = [item.partition(" (")[0] for item in outcome.not_tried if "not supported" in item]
    labels = ["labels 0 and 1", "labels 1 and 2", "text labels"]
    assert refused == [*labels, "the poly kernel", "three or more classes"]
    assert failure_of(picky(IndexError)).kind == "crash"


class HomemadeOneVsRest(Homemade):
    def fit(self, X, y):
        inner = OneVsRestClassifier(svm.SVC(C=self.C, kernel=self.kernel, gamma=self.gamma))
        self.predict = inner.fit(X, y).predict


def test_a_strategy_that_is_not_shown_is_found():
    trials = svmref.check(HomemadeOneVsRest, examples=30).passed
    assert {t.problem.strategy for t in trials if t.problem.task == "multiclass"} == {"one-vs-rest"}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("estimator", "objective"),
    [
        (svm.LinearSVC(), {"loss": "squared-hinge", "bias_penalty": 1, "strategy": "one-vs-rest"}),
        (svm.LinearSVC(loss="hinge", fit_intercept=False), {"bias_penalty": "inf"}),
        (svm.LinearSVC(multi_class="crammer_singer"), {"strategy": "crammer-singer"}),
        (svm.LinearSVR(intercept_scaling=2), {"loss": "epsilon", "bias_penalty": 0.25}),
        (OneVsRestClassifier(svm.SVC()), {"strategy": "one-vs-rest"}),
        (svm.NuSVC(), {"strategy": "one-vs-one"}),
    ],
)
def test_an_estimator_is_judged_by_its_own_objective(estimator, objective):
    outcome = svmref.check(estimator, examples=30)
    assert objective.items() <= outcome.to_json().items() and len(outcome.passed) == 30
