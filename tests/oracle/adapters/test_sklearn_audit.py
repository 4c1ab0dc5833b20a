"""`audit_estimator` passes sound models in every form, and fails damaged ones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn import svm
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmref import RBF, InvalidInput, Multiclass, Polynomial, audit, audit_estimator, estimators
from svmref.oracle.adapters.sklearn_attributes import candidate_of
from tests.libsvm_tools import ESTIMATORS, data, sample

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

WEIGHTS = np.arange(60) % 5 / 2
TIGHT = {"tol": 1e-7, "max_iter": 100_000, "random_state": 0, "C": 0.1}
LINEAR = [
    *((svm.LinearSVC(**TIGHT), k) for k in (2, 3)),
    *((svm.LinearSVC(loss="hinge", intercept_scaling=3, **TIGHT), k) for k in (2, 3)),
    *((svm.LinearSVC(class_weight="balanced", **TIGHT), k) for k in (2, 3)),
    *((svm.LinearSVC(multi_class="crammer_singer", **TIGHT), k) for k in (2, 3)),
    (svm.LinearSVC(class_weight={5: 4}, fit_intercept=False, **TIGHT), 3),
    (svm.LinearSVC(penalty="l1", **TIGHT), 2),
    (svm.LinearSVR(**TIGHT), 0),
    (svm.LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.3, **TIGHT), 0),
]


@pytest.mark.parametrize("library", [svm, estimators])
@pytest.mark.parametrize("form", ["dense", "sparse", "weighted", "stored", "function", "linear"])
@pytest.mark.parametrize(("name", "classes"), ESTIMATORS)
def test_sound_models_pass(name, classes, form, library):
    (X, y), rbf = data(classes), RBF(gamma=0.4)
    kernel = {"stored": "precomputed", "function": lambda A, B: rbf(A, B), "linear": "linear"}
    X = {"sparse": csr_matrix(X), "stored": rbf(X)}.get(form, X)
    w = WEIGHTS if form in ("weighted", "sparse") else None
    settings = {"kernel": kernel.get(form, "rbf"), **({"nu": 0.7} if name == "NuSVC" else {})}
    report = audit_estimator(getattr(library, name)(**settings).fit(X, y, w), X, y, w)
    assert report, report
    assert "predictions follow" in str(report)


@pytest.mark.parametrize(("name", "classes"), ESTIMATORS)
def test_early_stops_other_settings_and_forgotten_weights_fail(name, classes):
    (X, y), make = data(classes), getattr(svm, name)
    other = {"nu": 0.4} if "nu" in make().get_params() else {"C": 2}
    for fitted in (
        make(max_iter=3).fit(X, y),
        make().fit(X, y).set_params(**other),
        make(gamma=0.5).fit(X, y).set_params(gamma=1.0),
        make().fit(X, y, WEIGHTS + 0.5),
    ):
        assert audit_estimator(fitted, X, y).verdict == "fail"


def test_the_estimators_own_stopping_rule_is_named_as_the_cause():
    X, y = data(0)
    small = svm.SVR(C=1e-3, epsilon=1e-4)
    assert "tol = 0.001 is absolute" in str(audit_estimator(small.fit(X, y / 1000), X, y / 1000))
    assert audit_estimator(small.set_params(tol=1e-6).fit(X, y / 1000), X, y / 1000)
    assert "max_iter" in str(audit_estimator(svm.SVR(max_iter=3).fit(X, y), X, y))


@pytest.mark.parametrize("class_weight", ["balanced", {5: 3, 9: 0.3}])
def test_class_weights(class_weight):
    X, y = (part[:50] for part in data(4))
    fitted = svm.SVC(class_weight=class_weight).fit(X, y)
    assert audit_estimator(fitted, X, y)
    assert audit_estimator(fitted.set_params(class_weight=None), X, y).verdict == "fail"


@pytest.mark.parametrize("method", ["predict", "decision_function"])
@pytest.mark.parametrize(
    ("estimator", "classes"), [(svm.SVC(), 2), (svm.SVC(), 4), (svm.OneClassSVM(), 1), *LINEAR[:2]]
)
def test_predictions_that_do_not_follow_from_the_model_fail(estimator, classes, method):
    def rolled(self, X):
        return np.roll(getattr(type(estimator), method)(self, X), 1, axis=0)

    X, y = data(classes)
    fitted = type("Broken", (type(estimator),), {method: rolled})(**estimator.get_params()).fit(
        X, y
    )
    assert {finding.id for finding in audit_estimator(fitted, X, y).findings} == {"predictions"}


def test_a_finding_names_its_pair_and_rows_of_the_whole_data():
    X, y = data(4)
    fitted = svm.SVC().fit(X, y)
    fitted.intercept_[5] += 0.1
    fitted._intercept_[5] += 0.1
    (finding,) = audit_estimator(fitted, X, y).findings
    assert (finding.id, finding.where) == ("bias", "5 against 9")
    assert set(y[list(finding.rows)]) <= {5, 9}


@pytest.mark.parametrize("classes", [2, 3])
def test_zero_weights_break_scikit_learns_precomputed_predictions(classes):
    X, y = data(classes)
    fitted = svm.SVC(kernel="precomputed").fit(X @ X.T, y, WEIGHTS)
    report = audit_estimator(fitted, X @ X.T, y, WEIGHTS)
    assert {finding.id for finding in report.findings} == {"predictions"}
    assert "wrong kernel columns" in str(report)


@pytest.mark.filterwarnings("error")
def test_pipelines_searches_tables_and_text_labels():
    X, y = data(3)
    frame, labels = pd.DataFrame(100 * X, columns=list("abc")), pd.Series(y).map("no. {}".format)
    inner = make_pipeline("passthrough", PCA(2), svm.SVC())
    pipeline = make_pipeline(StandardScaler(), inner).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"pipeline__svc__C": [0.5, 5]}, cv=3)
    for estimator in (
        svm.SVC(),
        pipeline,
        search,
        make_pipeline(StandardScaler(), svm.LinearSVC()),
    ):
        assert audit_estimator(estimator.fit(frame, labels), frame, labels)
        with pytest.raises(InvalidInput, match=r"column|feature names"):
            audit_estimator(estimator, frame[list("cba")], labels)
    assert audit_estimator(pipeline, frame / 100, labels).verdict == "fail"


@pytest.mark.parametrize("last", [svm.SVC(), svm.LinearSVC()])
def test_a_step_that_gives_other_rows_in_training_is_no_fault(last):
    X, y = np.random.default_rng(0).normal(size=(60, 30)), data(2)[1]

    def fitted(seed):
        rough = PCA(3, svd_solver="randomized", iterated_power=0, random_state=seed)
        return make_pipeline(rough, clone(last)).fit(X, y)

    assert audit_estimator(fitted(0), X, y)
    assert audit_estimator(fitted(np.random.RandomState(0)), X, y).verdict == "inconclusive"
    assert not audit_estimator(fitted(0), X + 1, y)
    assert not audit_estimator(fitted(0).set_params(**{f"{fitted(0).steps[1][0]}__C": 0.01}), X, y)


def test_another_librarys_support_vectors_need_not_be_grouped():
    X, y = data(2)
    inner = svm.SVC(gamma=0.5).fit(X, y)
    order = np.argsort(inner.support_)

    class LookAlike:
        def __init__(self, C=1.0, kernel="rbf", gamma=0.5):
            self.C, self.kernel, self.gamma = C, kernel, gamma

        fit, predict, classes_, intercept_ = (
            inner.fit,
            inner.predict,
            inner.classes_,
            inner.intercept_,
        )
        support_, dual_coef_ = inner.support_[order], inner.dual_coef_[:, order]

    assert audit_estimator(LookAlike(), X, y)
    assert audit_estimator(LookAlike(C=2), X, y).verdict == "fail"


def test_votes_that_rounding_decides_may_go_either_way():
    X, y = np.full((60, 2), 0.1), data(3)[1]
    assert audit_estimator(svm.SVC().fit(X, y), X, y)


def test_a_class_weight_of_zero_leaves_the_class_out_of_ours():
    X, y = data(3)
    assert audit_estimator(estimators.SVC(class_weight={9: 0}).fit(X, y), X, y)


def test_the_data_may_be_sparse_on_one_side_only():
    X, y = data(3)
    assert audit_estimator(svm.SVC().fit(X, y), csr_matrix(X), y)
    assert audit_estimator(svm.SVC().fit(csr_matrix(X), y), X, y)


@pytest.mark.parametrize("w", [None, WEIGHTS])
@pytest.mark.parametrize(("estimator", "classes"), LINEAR)
def test_linear_models_are_judged_against_their_own_objective(estimator, classes, w):
    X, y = data(classes)
    fitted = clone(estimator).fit(X, y, w)
    report = audit_estimator(fitted, X, y, w)
    assert report, report
    assert "differs from the SVM" in str(report)
    assert audit_estimator(fitted.set_params(C=0.01), X, y, w).verdict == "fail"


@pytest.mark.parametrize("classes", [2, 3])
def test_our_own_linear_estimators_pass(classes):
    X, y = data(classes)
    fitted = estimators.LinearSVC(class_weight={5: 4}).fit(X, y, WEIGHTS)
    assert audit_estimator(fitted, X, y, WEIGHTS)


def test_balanced_weights_pass_whether_or_not_they_counted_the_sample_weights():
    """LinearSVC counts them since scikit-learn 1.7."""
    (X, y), v = data(2), np.where(data(2)[1] == 5, 6.0, 1.0)
    for class_weight, passes in [({}, True), ({5: 7 / 12, -2: 7 / 2}, True), ({5: 0.1}, False)]:
        fitted = svm.LinearSVC(class_weight=class_weight or None, **TIGHT).fit(X, y, v)
        report = audit_estimator(fitted.set_params(class_weight="balanced"), X, y, v)
        assert bool(report) == passes
        assert ("ignores the sample weights" in str(report)) == (not class_weight)


def test_a_nu_classifier_may_ignore_its_class_weights_or_honour_them():
    X, y = data(2)
    for factor, verdict in [(1, "pass"), (2, "pass"), (0.5, "fail")]:
        fitted = svm.NuSVC(nu=0.6, gamma=0.3).fit(X, y, np.where(y == 5, factor, 1))
        report = audit_estimator(fitted.set_params(class_weight={5: 2}), X, y)
        assert (report.verdict, "had no effect" in str(report)) == (verdict, factor != 2)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("inner", [svm.SVC(), make_pipeline(StandardScaler(), svm.LinearSVC())])
def test_one_against_the_rest_is_judged_class_by_class(inner, classes):
    X, y = data(classes)
    fitted = OneVsRestClassifier(inner).fit(X, y)
    assert audit_estimator(fitted, X, y)
    fitted.estimators_[-1].fit(X, 1 * (y != y.max()))
    assert audit_estimator(fitted, X, y).verdict == "fail"


def test_one_against_the_rest_must_choose_the_largest_f():
    X, y = data(3)
    fitted = OneVsRestClassifier(svm.SVC()).fit(X, y)
    fitted.predict = lambda Z: np.full(len(Z), 5)
    assert [finding.id for finding in audit_estimator(fitted, X, y).findings] == ["predictions"]


@pytest.mark.parametrize("classes", [2, 3])
def test_sgd_is_judged_as_an_inexact_solver_with_C_from_alpha(classes):
    X, y = data(classes)
    fitted = SGDClassifier(alpha=0.1, tol=None, max_iter=300, random_state=0).fit(X, y)
    assert audit_estimator(fitted, X, y)
    assert audit_estimator(fitted.set_params(alpha=1), X, y).verdict == "fail"


def test_a_linear_model_that_did_not_converge_fails():
    X, y = data(2)
    fitted = svm.LinearSVC(loss="hinge", max_iter=20, random_state=0).fit(100 * X, y)
    report = audit_estimator(fitted, 100 * X, y)
    assert report.verdict == "fail" and report.causes[0].id == "stopped-early"


@pytest.mark.parametrize("estimator", [svm.SVC(), svm.NuSVC(), svm.LinearSVC(), estimators.SVC()])
@pytest.mark.parametrize("classes", [2, 3])
def test_other_data_never_passes(estimator, classes):
    X, y = data(classes)
    fitted = estimator.fit(X, y)
    for other in [(sample(0, classes, seed=1)[0], y), (X, y[::-1]), (3 * X, y)]:
        assert audit_estimator(fitted, *other).verdict == "fail"
    for other, message in [
        ((X[:, :2], y), "fitted on"),
        ((X, y + 1), "classes"),
        ((X,), "needs the labels or targets y"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            audit_estimator(fitted, *other)


def test_a_test_set_is_refused():
    X, y = data(2)
    with pytest.raises(InvalidInput, match="not a test set"):
        audit_estimator(svm.SVC().fit(X[:40], y[:40]), X[40:], y[40:])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda X, y: svm.SVC(), "fitted first"),
        (lambda X, y: svm.SVC, "takes a fitted estimator"),
        (lambda X, y: None, "takes a fitted estimator"),
        (lambda X, y: make_pipeline(StandardScaler(), svm.SVC()), "not fitted"),
        (lambda X, y: GridSearchCV(svm.SVC(), {}), "fit it first"),
        (lambda X, y: Ridge().fit(X, y), "not a support vector machine"),
        (lambda X, y: LogisticRegression().fit(X, y), "not a support vector machine"),
        (lambda X, y: SGDClassifier("log_loss").fit(X, y), "not a support vector machine"),
        (lambda X, y: SGDClassifier(penalty="elasticnet").fit(X, y), "penalty is 'l2'"),
        (lambda X, y: OneVsRestClassifier(svm.SVC()), "fitted first"),
        (lambda X, y: OneVsOneClassifier(svm.SVC()).fit(X, y), "wraps other estimators"),
    ],
)
def test_what_is_not_a_fitted_svm_is_refused(make, message):
    X, y = data(2)
    with pytest.raises(InvalidInput, match=message):
        audit_estimator(make(X, y), X, y)


def test_the_pairs_of_our_own_estimator_keep_their_digits():
    X, y = np.random.default_rng(1).normal(size=(12, 2)) + 1e6, np.arange(12) % 3
    fitted = estimators.SVC(kernel="poly", degree=2, gamma=1, coef0=1).fit(X, y)
    problem = Multiclass(X, y, kernel=Polynomial(degree=2))
    candidate = replace(candidate_of(fitted, problem), predict=None)
    assert audit(problem, candidate)
    assert not audit(problem, replace(candidate, coef=candidate.coef.astype(float)), diagnose=False)
