"""Models that the real LIBLINEAR wrote, judged against the objective of each solver."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

import svmref
from svmref import InvalidInput
from svmref.formats import read_model
from svmref.oracle.adapters.liblinear import audit_liblinear
from tests.libsvm_tools import data, tool, write_data

MACHINES = [(s, k) for s in (1, 2, 3, 4, 5) for k in (2, 3)] + [(s, 0) for s in (11, 12, 13)]


def changed(model, change):
    """The model with a features × machines matrix added to its weights."""
    moved = zip(model.machines, np.transpose(change), strict=True)
    return replace(model, machines=tuple(replace(m, w=m.w + step) for m, step in moved))


def written(path, solver_type, w, more):
    """A model in LIBLINEAR's format, for the options that the installed version may lack."""
    weights = "".join(f"{float(x)!r} \n" for x in w)
    path.write_text(f"solver_type {solver_type}\nnr_class 2\n{more}\nw\n{weights}")
    return read_model(path)


@pytest.fixture
def train(tmp_path):
    def train(solver, X, y, flags=""):
        words = f"-s {solver} -e 1e-4 -c 0.1 -p 0.2 {flags}".split()
        tool("liblinear-train", *words, write_data(tmp_path / "data", X, y), tmp_path / "model")
        return read_model(tmp_path / "model")

    return train


@pytest.mark.parametrize("bias", ["", "-B 2"])
@pytest.mark.parametrize(("solver", "classes"), MACHINES)
def test_converged_models_pass_and_the_report_says_what_they_solve(train, solver, classes, bias):
    X, y = data(classes)
    report = audit_liblinear(train(solver, X, y, bias), X, y, C=0.1, epsilon=0.2)
    assert report, report
    assert ("intercept is regularised" if bias else "no intercept") in str(report)
    assert ("is squared" in str(report)) == (solver in (1, 2, 5, 11, 12))


@pytest.mark.parametrize(("solver", "classes"), MACHINES)
def test_another_C_fails_when_stated_and_is_found_when_not(train, solver, classes):
    X, y = data(classes)
    model = train(solver, X, y, "-B 1")
    stated = audit_liblinear(model, X, y, C=1, epsilon=0.2)
    assert stated.verdict == "fail"
    assert stated.causes[0].value == pytest.approx(0.1, rel=0.1)
    inferred = audit_liblinear(model, X, y, epsilon=0.2)
    assert inferred and "was inferred" in str(inferred)


@pytest.mark.parametrize(("solver", "classes"), MACHINES)
def test_damaged_weights_fail_under_every_C(train, solver, classes):
    X, y = data(classes)
    model = train(solver, X, y)
    damaged = changed(model, 0.2 * np.eye(3, len(model.machines))[::-1])
    assert audit_liblinear(damaged, X, y, epsilon=0.2).verdict == "fail"


@pytest.mark.parametrize("solver", [1, 3, 12])
def test_models_stopped_early_fail(train, solver):
    X, y = data(2 if solver < 10 else 0)
    report = audit_liblinear(train(solver, X, y, "-c 5 -e 5"), X, y, C=5, epsilon=0.2)
    assert report.verdict == "fail"
    assert "smaller -e" in str(report) and "no option raises" in str(report)


@pytest.mark.parametrize(("solver", "classes"), [(2, 2), (2, 3), (3, 3), (4, 3), (5, 2)])
def test_class_weights(train, solver, classes):
    X, y = data(classes)
    model = train(solver, X, y, "-B 1 -w5 4 -w-2 0.5")
    assert audit_liblinear(model, X, y, C=0.1, class_weight={5: 4, -2: 0.5})
    assert audit_liblinear(model, X, y, C=0.1).verdict == "fail"
    inferred = audit_liblinear(model, X, y)
    costs = re.search(r"C = (\S+) for class -2, (\S+) for class 5", str(inferred))
    assert inferred and list(map(float, costs.groups())) == pytest.approx([0.05, 0.4], rel=0.1)


def test_an_unpenalised_bias_passes_once_it_is_stated(tmp_path):
    X, y = data(2)
    best = svmref.solve(svmref.Classification(X + 3, y, loss="squared-hinge"), "qp")
    header = "label 5 -2\nnr_feature 3\nbias 1"
    model = written(tmp_path / "m", "L2R_L2LOSS_SVC", [*best.w, best.bias], header)
    assert audit_liblinear(model, X + 3, y, C=1, bias_penalty=0)
    unstated = audit_liblinear(model, X + 3, y, C=1)
    assert unstated.verdict == "inconclusive" and "-R" in str(unstated)
    assert audit_liblinear(model, X + 3, y, C=1, bias_penalty=1).verdict == "fail"


def test_a_missing_epsilon_is_assumed_or_leaves_the_verdict_open(train):
    X, y = data(0)
    usual = audit_liblinear(train(11, X, y, "-p 0.1"), X, y, C=0.1)
    assert usual and "ε = 0.1 was inferred" in str(usual)
    assert audit_liblinear(train(11, X, y, "-p 1"), X, y, C=0.1).verdict == "inconclusive"


def test_sparse_data_with_more_features_than_rows(train):
    rng = np.random.default_rng(0)
    X, y = csr_array(rng.random((700, 2000)) < 0.005) * 0.5, rng.integers(2, size=700)
    for solver in (1, 3):
        model = train(solver, X, y, "-c 2 -B 1")
        assert audit_liblinear(model, X, y, C=2)
        assert audit_liblinear(model, X, y, C=0.5).verdict == "fail"


def test_a_part_of_w_that_no_row_shows_still_fails(train):
    X, y = data(2)
    X = np.column_stack([X, X[:, 0]])
    for solver in (2, 5):
        model = train(solver, X, y)
        hidden = changed(model, [[1], [0], [0], [-1]])
        assert [f.id for f in audit_liblinear(hidden, X, y, C=0.1).findings] == ["w"]


def test_the_one_class_solver_is_the_svm(tmp_path):
    X, _ = data(1)
    solution = svmref.solve(svmref.OneClass(X + 2, nu=0.2))
    model = written(
        tmp_path / "m", "ONECLASS_SVM", solution.w, f"nr_feature 3\nbias -1\nrho {-solution.bias}"
    )
    assert audit_liblinear(model, X + 2, nu=0.2)
    assert audit_liblinear(model, X + 2, nu=0.4).verdict == "fail"
    assert audit_liblinear(model, X + 2).verdict == "inconclusive"


def test_what_is_not_an_svm_or_not_its_data_is_refused(train):
    X, y = data(2)
    with pytest.raises(InvalidInput, match="logistic regression"):
        audit_liblinear(train(0, X, y), X, y)
    with pytest.raises(InvalidInput, match="the model has only 2"):
        audit_liblinear(train(2, X[:, :2], y), X, y)
    assert audit_liblinear(train(2, X, y), X[:, :2], y).verdict == "fail"
