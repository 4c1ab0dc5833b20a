"""Each known mistake gets its cause, and a cause is named only when it fits."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn import svm

import svmref
from svmref import RBF, Candidate, NotCertified, Polynomial, solve
from svmref.formats.problem_json import problem_from_json
from svmref.oracle.audit import audit
from svmref.oracle.audit.assessment import assess
from svmref.oracle.diagnosis import CAUSES, causes_that_fit
from tests.oracle.audit.machines import (
    LABELS,
    LINEAR,
    NU_SVC,
    NU_SVR,
    ONE_CLASS,
    SVC,
    SVR,
    X,
    answer,
    function,
)

WEIGHTED = replace(SVC, sample_weight=np.where(LABELS > 0, 3, 0.5))
CUBIC = replace(SVC, kernel=Polynomial(3, 0.2, 1))
STANDARD = (X - X.mean(axis=0)) / X.std(axis=0)
UNIT_BOX = (X - X.min(axis=0)) / np.ptp(X, axis=0)


def laplacian(A, B):
    return np.exp(-0.3 * np.linalg.norm(A[:, None] - B, axis=2))


def causes(problem, candidate):
    report = audit(problem, candidate)
    assert report.verdict == "fail"
    return [cause.id for cause in report.causes]


OTHER_PROBLEMS = [
    ("mean-loss", SVC, {"C": 3 / 40}),
    ("mean-loss", SVR, {"C": 3 / 40}),
    ("other-C", SVC, {"C": 0.7}),
    ("other-C", SVC, {"C": 12}),
    ("other-C", NU_SVR, {"C": 0.5}),
    ("other-nu", NU_SVC, {"nu": 0.35}),
    ("other-nu", NU_SVR, {"nu": 0.15}),
    ("other-nu", ONE_CLASS, {"nu": 0.6}),
    ("epsilon-halved", SVR, {"epsilon": 0.1}),
    ("epsilon-doubled", SVR, {"epsilon": 0.4}),
    ("other-epsilon", SVR, {"epsilon": 0.7}),
    ("other-epsilon", SVR, {"epsilon": 0}),
    ("weights-ignored", WEIGHTED, {"sample_weight": None}),
    ("weights-swapped", WEIGHTED, {"sample_weight": np.where(LABELS > 0, 0.5, 3)}),
    ("labels-flipped", SVC, {"y": -LABELS}),
    ("gamma-sigma", SVC, {"kernel": RBF(sigma=0.3)}),
    ("other-gamma", SVC, {"kernel": RBF(0.071)}),
    ("other-gamma", NU_SVR, {"kernel": RBF(0.9)}),
    ("other-gamma", ONE_CLASS, {"kernel": RBF(0.9)}),
    ("distance-not-squared", SVC, {"kernel": laplacian}),
    ("other-coef0", CUBIC, {"kernel": Polynomial(3, 0.2, 0)}),
    ("other-degree", CUBIC, {"kernel": Polynomial(2, 0.2, 1)}),
    ("kernel-ignored", SVC, {"kernel": svmref.Linear()}),
]


@pytest.mark.parametrize("form", [answer, function])
@pytest.mark.parametrize(("cause", "problem", "changes"), OTHER_PROBLEMS)
def test_the_answer_to_another_problem(cause, problem, changes, form):
    assert causes(problem, form(problem, **changes)) == [cause]


@pytest.mark.parametrize(
    ("changes", "value"), [({"C": 0.7}, 0.7), ({"kernel": RBF(0.0713)}, 0.0713)]
)
@pytest.mark.parametrize("rows", [40, 400])
def test_the_other_parameter_is_named(changes, value, rows):
    noise = np.random.default_rng(0).normal(0, 0.3, (rows, 2))
    problem = replace(SVC, X=np.resize(X, (rows, 2)) + noise, y=np.resize(LABELS, rows))
    (cause,) = audit(problem, answer(problem, **changes)).causes
    assert cause.value == pytest.approx(value, rel=1e-3)
    assert f"= {value}" in cause.message


@pytest.mark.parametrize(("cause", "scaled"), [("standardised", STANDARD), ("min-max", UNIT_BOX)])
def test_scaled_features_in_each_form(cause, scaled):
    s = solve(replace(LINEAR, X=scaled))
    (*w, b), *_ = np.linalg.lstsq(np.column_stack([X, np.ones(40)]), s.decision_function(scaled))
    for candidate in (
        Candidate(coef=s.coef, bias=s.bias, decision_function=lambda Z: Z @ w / 10 + b),
        Candidate(support_vectors=s.support_vectors, coef=s.coef[s.support], bias=s.bias),
        Candidate(w=s.w, bias=s.bias),
        Candidate(w=np.array(w) / 10, bias=b),
        Candidate(decision_function=lambda Z: Z @ w / 10 + b),
    ):
        assert cause in causes(replace(LINEAR, X=10 * X), candidate)


BIASES = {
    "bias-all-support": lambda b, y, g, c: (y - g)[c != 0].mean(),
    "bias-at-bound": lambda b, y, g, c: (y - g)[np.abs(c) == 0.5][0],
    "bias-negated": lambda b, y, g, c: -b,
    "bias-missing": lambda b, y, g, c: 0,
    "bias-from-signs": lambda b, y, g, c: (y - np.sign(g))[c != 0].mean(),
    "bias-all-rows": lambda b, y, g, c: (y - g).mean(),
    "bias-hard-margin": lambda b, y, g, c: -(g[y < 0].max() + g[y > 0].min()) / 2,
    "bias-formula": lambda b, y, g, c: b + 17,
}


@pytest.mark.parametrize("cause", BIASES)
def test_a_wrong_formula_for_the_bias(cause):
    problem = replace(LINEAR, X=X + 2)
    s = solve(problem)
    bias = BIASES[cause](s.bias, LABELS, problem.X @ s.w, s.coef)
    assert causes(problem, Candidate(coef=s.coef, bias=bias)) == [cause]
    if abs(bias - s.bias) > 0.1:
        assert causes(problem, Candidate(w=s.w, bias=bias)) == [cause]


def test_a_bias_without_epsilon():
    s = solve(SVR)
    first = np.flatnonzero((s.coef != 0) & (np.abs(s.coef) < 3))[0]
    bias = SVR.y[first] - s.decision_function(X)[first] + s.bias
    assert causes(SVR, Candidate(coef=s.coef, bias=bias)) == ["bias-epsilon"]


def box_qp(Q, most):
    """The multipliers that maximise Σα − ½ αᵀQα under bounds alone."""
    found = minimize(
        lambda a: (a @ Q @ a / 2 - a.sum(), Q @ a - 1),
        np.zeros(len(Q)),
        jac=True,
        bounds=[(0, most)] * len(Q),
        options={"ftol": 0, "gtol": 1e-9},
    )
    return found.x


@pytest.mark.parametrize(
    ("cause", "constant", "ridge"),
    [("bias-regularised", 1, 0), ("bias-missing", 0, 0), ("squared-hinge", 1, 1)],
)
def test_an_objective_without_a_free_bias(cause, constant, ridge):
    problem = replace(LINEAR, X=X + 3)
    Q = np.outer(LABELS, LABELS) * (problem.X @ problem.X.T + constant) + ridge * np.eye(40)
    coef = LABELS * box_qp(Q, None if ridge else problem.C)
    bias = constant * coef.sum()
    assert causes(problem, Candidate(coef=coef, bias=bias)) == [cause]
    assert causes(problem, Candidate(w=coef @ problem.X, bias=bias)) == [cause]


def test_the_squared_hinge():
    K = SVC.kernel(X) + np.eye(40) / (2 * SVC.C)
    found = answer(SVC, X=K, kernel=svmref.Precomputed(), C=math.inf)
    assert causes(SVC, found) == ["squared-hinge"]
    values = Candidate(decision_function=lambda Z: SVC.kernel(Z, X) @ found.coef + found.bias)
    assert causes(SVC, values) == ["squared-hinge"]


def conventions():
    s, r, one, nu = map(solve, (SVC, SVR, ONE_CLASS, NU_SVC))
    right, f, rows = answer(SVC), s.decision_function, s.support
    rho, unsigned = 1 / np.abs(nu.coef).max(), SVC.kernel(X) @ abs(s.coef) + s.bias
    return [
        ("alpha-unsigned", SVC, replace(right, coef=np.abs(s.coef))),
        ("alpha-unsigned", SVR, Candidate(coef=np.abs(r.coef), bias=r.bias)),
        ("alpha-unsigned", SVC, replace(right, decision_function=unsigned)),
        ("alpha-signed", SVC, Candidate(alpha=s.coef, bias=s.bias)),
        ("coef-negated", SVR, Candidate(coef=-r.coef, bias=r.bias)),
        ("labels-flipped", SVC, Candidate(predict=lambda Z: -s.predict(Z))),
        ("one-based", SVC, Candidate(support=rows + 1, coef=s.coef[rows], bias=s.bias)),
        ("rescaled", ONE_CLASS, Candidate(coef=one.coef / 12, bias=one.bias / 12)),
        ("rescaled", NU_SVC, Candidate(coef=nu.coef * rho, bias=nu.bias * rho)),
        ("rescaled", SVC, Candidate(decision_function=lambda Z: f(Z) / 5)),
        ("predictions-negated", SVC, replace(right, predict=lambda Z: -s.predict(Z))),
        ("predictions-bias", SVC, replace(right, decision_function=lambda Z: f(Z) - s.bias)),
        ("dropped-small", SVC, replace(right, coef=s.coef * (np.abs(s.coef) > 1))),
        ("outside-box", SVC, replace(right, coef=s.coef + np.append([5, -5], np.zeros(38)))),
        ("unbalanced", SVC, replace(right, coef=0.5 * (LABELS > 0))),
        ("no-margin", replace(LINEAR, C=math.inf), answer(LINEAR, C=1e3)),
    ]  # fmt: skip


@pytest.mark.parametrize(("cause", "problem", "candidate"), conventions())
def test_a_slip_of_convention_or_of_the_solver(cause, problem, candidate):
    assert cause in causes(problem, candidate)


@pytest.mark.parametrize("steps", [2, 5, 10])
@pytest.mark.parametrize("problem", [SVC, SVR, ONE_CLASS], ids=lambda p: p.task)
def test_an_early_stop_is_not_mistaken_for_another_problem(problem, steps):
    with pytest.raises(NotCertified) as raised:
        solve(problem, max_iter=steps)
    report = audit(problem, raised.value.solution, tol=1e-3)
    assert [(cause.id, cause.tested) for cause in report.causes] == [("stopped-early", False)]


def fitted(model, problem):
    model.fit(problem.X, getattr(problem, "y", None))
    return Candidate(support=model.support_, coef=model.dual_coef_, bias=model.intercept_)


def test_libsvms_float32_kernel_is_repeated_exactly_and_centring_mends_it():
    problem, model = replace(LINEAR, X=X + 3000), svm.SVC(kernel="linear", C=0.5)
    (cause,) = audit(problem, fitted(model, problem)).causes
    assert (cause.id, cause.tested) == ("float32", True)
    assert "Centre and scale X" in cause.message
    centred = replace(problem, X=STANDARD)
    assert audit(centred, fitted(model, centred))


def test_distances_that_cancel_and_both_mends():
    problem, model = replace(SVC, X=X + 1e7), svm.SVC(gamma=0.3, C=3)
    said = {cause.id: cause.message for cause in audit(problem, fitted(model, problem)).causes}
    assert "Centre X, or compute distances from the differences" in said["cancellation"]
    centred = replace(problem, X=problem.X - problem.X.mean(axis=0))
    assert audit(centred, fitted(model, centred))
    by_differences = svm.SVC(kernel=lambda A, B: np.exp(-0.3 * cdist(A, B, "sqeuclidean")), C=3)
    assert audit(problem, fitted(by_differences, problem))


@pytest.mark.parametrize(("shift", "larger_nu_helps"), [(0, False), (0.3, True)])
def test_a_one_class_problem_with_no_margin_and_its_mends(shift, larger_nu_helps):
    """Centred rows have the origin as their mean, which no ν takes out of their reduced hull."""
    problem = replace(ONE_CLASS, X=STANDARD + shift, kernel=svmref.Linear())
    report = audit(problem, fitted(svm.OneClassSVM(kernel="linear", nu=0.3), problem))
    (advice,) = (cause.message for cause in report.causes if cause.id == "no-margin")
    assert "Use an RBF kernel" in advice
    curved = replace(problem, kernel=RBF(0.3))
    assert audit(curved, fitted(svm.OneClassSVM(gamma=0.3, nu=0.3), curved))
    larger = replace(problem, nu=0.95)
    passes = bool(audit(larger, fitted(svm.OneClassSVM(kernel="linear", nu=0.95), larger)))
    assert ("a larger ν" in advice) == passes == larger_nu_helps


def test_two_mistakes_at_once():
    wrong = answer(SVC, kernel=laplacian)
    (cause,) = audit(SVC, replace(wrong, bias=-wrong.bias)).causes
    assert cause.id == "distance-not-squared"
    assert "bias is negated" in cause.message


def test_when_several_fit_the_report_says_so():
    problem = svmref.Classification([[0], [1], [2]], [-1, 1, -1])
    report = audit(problem, Candidate(coef=[-0.5, 1, -0.5], bias=1))
    assert {"bias-negated", "bias-at-bound"} <= {cause.id for cause in report.causes}
    assert "Several causes fit" in str(report)
    assert "Likely" not in str(report)


def test_one_cause_can_be_tested_alone():
    wrong = assess(SVC, answer(SVC, C=3 / 40))
    assert {"mean-loss", "other-C"} <= {cause.id for cause in causes_that_fit(wrong)}
    assert [cause.id for cause in causes_that_fit(wrong, ["other-C", "min-max"])] == ["other-C"]
    assert causes_that_fit(assess(SVC, answer(SVC))) == []
    assert audit(SVC, answer(SVC, C=3 / 40), diagnose=False).causes == ()


def test_class_weights_that_nobody_asked_for():
    s = solve(replace(SVC, sample_weight=np.where(LABELS > 0, 0.5, 3)))
    (cause,) = audit(SVC, Candidate(coef=s.coef, bias=s.bias)).causes
    assert cause.id == "class-weights"
    assert f"{3 * SVC.C:g} for class -1" in cause.message


@pytest.mark.parametrize("form", [answer, function])
@pytest.mark.parametrize("problem", [replace(LINEAR, X=X + 2), SVR], ids=lambda p: p.task)
@pytest.mark.parametrize("loss", [0, 1, -1])
@pytest.mark.parametrize("beta", [0, 1, math.inf])
def test_the_option_that_is_named_passes_the_answer(problem, form, loss, beta):
    member = {"loss": problem.losses[loss], "bias_penalty": beta}
    if loss == beta == 0:
        problem = replace(problem, loss=problem.losses[1], bias_penalty=1)
    candidate = form(problem, **member)
    named = [
        re.search(r"program with (.*)\.$", str(c))[1] for c in audit(problem, candidate).causes
    ]
    options = [eval(f"dict({text})") for text in named]
    assert {k: v for k, v in member.items() if v != getattr(problem, k)} in options
    assert all(audit(replace(problem, **each), candidate) for each in options)


@pytest.mark.parametrize("form", ["coef", "w", "decision_function"])
def test_a_mean_loss_with_a_penalised_bias_is_not_called_another_C(form):
    problem = replace(LINEAR, X=X + 2, C=20)
    s = solve(replace(problem, C=20 / 40, bias_penalty=1))
    bias = None if form == "decision_function" else s.bias
    (cause,) = audit(problem, Candidate(**{form: getattr(s, form)}, bias=bias)).causes
    assert (cause.id, cause.also) == ("bias-regularised", "mean-loss")
    assert "bias_penalty=1" in cause.message
    assert "C/n = 0.5" in cause.message


def test_another_kernel_and_another_C_at_once():
    (cause,) = audit(SVC, answer(SVC, kernel=laplacian, C=1)).causes
    assert (cause.id, cause.also, cause.value) == ("distance-not-squared", "other-C", 1)


@pytest.mark.parametrize("scale_X", [False, True])
@pytest.mark.parametrize("units", ["given", "standardised", "predictions alone"])
def test_standardised_targets(scale_X, units):
    problem = replace(SVR, y=10 * SVR.y)
    mean, sd = problem.y.mean(), problem.y.std(ddof=1)
    centre, scale = (X.mean(axis=0), X.std(axis=0, ddof=1)) if scale_X else (0, 1)
    s = solve(replace(problem, X=(X - centre) / scale, y=(problem.y - mean) / sd))
    numbers = {
        "given": {"coef": sd * s.coef, "bias": mean + sd * s.bias},
        "standardised": {"coef": s.coef, "bias": s.bias},
    }.get(units, {})
    candidate = Candidate(**numbers, predict=lambda Z: mean + sd * s.predict((Z - centre) / scale))
    (cause,) = audit(problem, candidate).causes
    assert cause.id == "standardised-targets"
    assert ("features" in cause.message) == scale_X


def test_rows_divided_by_a_scale():
    (cause,) = audit(LINEAR, answer(LINEAR, X=X / 2.3)).causes
    assert (cause.id, cause.value) == ("kernel-scale", 2.3)


@pytest.mark.parametrize("problem", [SVC, LINEAR])
def test_rows_of_unit_length(problem):
    s = solve(replace(problem, X=X / np.linalg.norm(X, axis=1, keepdims=True)))
    vectors = Candidate(support_vectors=s.support_vectors, coef=s.coef[s.support], bias=s.bias)
    assert causes(problem, Candidate(coef=s.coef, bias=s.bias)) == ["unit-rows"]
    assert causes(problem, vectors) == ["unit-rows"]


@pytest.mark.parametrize("sign", [1, -1])
def test_w_as_one_support_vector(sign):
    s = solve(LINEAR)
    candidate = Candidate(support_vectors=[sign * s.w], alpha=[1], bias=sign * s.bias)
    (cause,) = audit(LINEAR, candidate).causes
    assert cause.id == "w-as-support-vector"
    assert ("w=−coef" in cause.message) == (sign < 0)


def test_four_decimals_are_not_blamed_on_the_solver():
    problem = replace(LINEAR, X=100 * X, C=0.001)
    right = answer(problem)
    (cause,) = audit(problem, replace(right, coef=right.coef.round(4))).causes
    assert cause.id == "coef-rounded"
    assert "4 decimals" in cause.message


def test_a_bias_of_six_digits_is_not_blamed_on_a_formula():
    problem = replace(SVR, y=SVR.y + 20200.34)
    right = answer(problem)
    (cause,) = audit(problem, replace(right, bias=float(f"{right.bias:g}"))).causes
    assert (cause.id, "Keep all its digits" in cause.message) == ("bias-rounded", True)
    assert audit(problem, replace(right, bias=float(f"{right.bias:.17g}")))


def test_an_unknown_function_is_given_no_cause():
    f = solve(SVC).decision_function
    assert causes(SVC, Candidate(decision_function=lambda Z: f(Z) + np.sin(3 * Z[:, 0]))) == []


def least_loss(problem, values, g):
    return min(values, key=lambda b: problem.total_loss(g + b))


def at_the_largest(problem, c, g):
    k, tube = np.abs(c).argmax(), problem.scalars.get("epsilon", 0)
    return (problem.targets - g - c / (2 * problem.C * problem.weights) - tube * np.sign(c))[k]


ADVICE = [
    (WEIGHTED, "y − g which gives the least loss", lambda p, c, g: least_loss(p, p.y - g, g)),
    (
        replace(SVR, sample_weight=WEIGHTED.weights),
        "y − g ± ε which gives the least loss",
        lambda p, c, g: least_loss(p, np.append(p.y - g - 0.2, p.y - g + 0.2), g),
    ),
    (replace(WEIGHTED, loss="squared-hinge"), "coef/(2C·weight) at the row", at_the_largest),
    (replace(SVC, loss="least-squares"), "coef/(2C·weight) at the row", at_the_largest),
    (replace(SVR, loss="squared-epsilon"), "− ε·sign(coef) at the row", at_the_largest),
    (replace(SVC, bias_penalty=4), "Σ coef/β", lambda p, c, g: c.sum() / 4),
]


@pytest.mark.parametrize("C", [0.001, 3])
@pytest.mark.parametrize(("problem", "words", "formula"), ADVICE)
def test_the_advice_on_the_bias_works_for_each_objective(problem, words, formula, C):
    problem = replace(problem, C=C)
    coef = solve(problem).coef
    (cause,) = audit(problem, Candidate(coef=coef, bias=17.3)).causes
    assert words in cause.message
    bias = formula(problem, coef, problem.kernel(X) @ coef)
    assert audit(problem, Candidate(coef=coef, bias=bias))


#: Words in a recorded answer's reason, and words that its diagnosis must then hold.
RECORDED = {
    "bias taken from the first": "one support vector",
    "bias averaged over all": "mean over all support vectors",
    "y - sign(f)": "y − sign(g)",
    "sums over all points": "sum over all rows",
    "exp(-sqrt(gamma)": "distance is not squared",
    "min-max": "min-max",
    "leave the box": "outside its box",
    "iteration cap": "stopped early",
}


def test_the_answers_of_real_programs_get_their_causes(recorded):
    checked = set()
    for case in recorded("answers"):
        for reason in (reason for reason in RECORDED if reason in case["why"]):
            problem = problem_from_json(case["problem"])
            report = audit(problem, Candidate.from_json(case["candidate"]))
            assert RECORDED[reason] in " ".join(map(str, report.causes)), case["name"]
            checked.add(reason)
    assert checked == set(RECORDED)


def test_every_cause_is_documented():
    page = (Path(__file__).parents[3] / "docs/reference/causes.md").read_text("utf-8")
    assert [id for id in CAUSES if f"`{id}`" not in page] == []


THREE = svmref.Multiclass(X, np.array(["a", "b", "c"])[np.argsort(np.argsort(SVR.y)) // 14], C=1)
UNUSUAL = {
    "sparse": replace(LINEAR, X=sparse.csr_array(X * (np.abs(X) > 0.5))),
    "precomputed": replace(SVC, X=SVC.kernel(X), kernel=svmref.Precomputed()),
    "zero weights": replace(SVR, sample_weight=np.arange(40) % 3, bias_penalty=math.inf),
    "text labels": replace(LINEAR, y=np.where(LABELS > 0, "yes", "no"), loss="least-squares"),
    "hard margin": replace(SVC, kernel=RBF(3), C=math.inf),
    "nu-classification": replace(NU_SVC, kernel=CUBIC.kernel),
    "nu-regression": replace(NU_SVR, kernel=svmref.Linear()),
    "one-class": replace(ONE_CLASS, kernel=svmref.Linear(), X=X + 5),
    "one-vs-one": THREE,
    "one-vs-rest with nu": replace(THREE, strategy="one-vs-rest", C=None, nu=0.5, kernel=RBF(1)),
    "crammer-singer": replace(THREE, strategy="crammer-singer", bias_penalty=1),
}


@pytest.mark.parametrize("problem", UNUSUAL.values(), ids=UNUSUAL)
def test_noise_in_any_form_is_given_no_tested_cause(problem):
    rng, shape = np.random.default_rng(0), (3,) if problem.task == "multiclass" else ()
    coef, bias = rng.normal(size=(*shape, 40)), rng.normal(size=shape)
    steps = None if shape else [0 * coef, coef]
    candidates = [
        Candidate(coef=coef, bias=bias, steps=steps),
        Candidate(coef=coef * np.nan, bias=bias, steps=steps),
        Candidate(coef=coef, bias=bias * np.nan),
        Candidate(decision_function=lambda Z: rng.normal(size=(Z.shape[0], *shape))),
        Candidate(predict=lambda Z: rng.choice(getattr(problem, "y", LABELS), Z.shape[0])),
    ]
    if problem.kernel.linear:
        candidates.append(Candidate(w=5 * rng.normal(size=(*shape, 2))))
    for candidate in candidates:
        report = audit(problem, candidate)
        assert report.verdict == "fail"
        assert {cause.id for cause in report.causes if cause.tested} <= {"infeasible-start"}


def test_a_port_that_gives_positions_for_labels():
    model = solve(THREE)
    positions = Candidate(predict=lambda Z: THREE.classes.searchsorted(model.predict(Z)))
    assert causes(THREE, positions) == ["label-codes"]
    assert causes(SVC, Candidate(predict=lambda Z: 1 * (solve(SVC).predict(Z) > 0))) == [
        "label-codes"
    ]


def test_a_port_of_many_classes_without_its_biases():
    problem = replace(THREE, strategy="one-vs-rest")
    W = np.array([solution.w for solution in solve(problem).solutions])
    candidate = Candidate(predict=lambda Z: problem.classes[(Z @ W.T).argmax(axis=1)])
    assert "predictions-bias" in causes(problem, candidate)
