"""Right solvers pass the vectors by the file's own rule, and each tagged mistake fails them."""

import json

import numpy as np
import pytest
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

import svmref
from svmref.formats.problem_json import problem_from_json
from svmref.oracle.adapters.sklearn_fit import fit_function
from svmref.oracle.vectors import EXAMPLES, MISTAKES, as_text, vectors
from svmref.problems import PROBLEMS
from tests.oracle.campaign import zoo

ESTIMATORS = dict(zip(PROBLEMS, [SVC, NuSVC, OneClassSVM, SVR, NuSVR], strict=True))
SOLVERS = {
    "bias-negated": zoo.rho_for_the_bias,
    "bias-missing": zoo.bias_forgotten,
    "bias-regularised": zoo.bias_as_a_feature,
    "bias-all-support": zoo.bias_over_all_support_vectors,
    "bias-at-bound": zoo.bias_from_the_largest_multiplier,
    "no-free-support": zoo.mean_of_no_free_support_vectors,
    "labels-flipped": zoo.labels_flipped,
    "first-label-positive": zoo.first_label_positive,
    "alpha-unsigned": zoo.alpha_unsigned,
    "squared-hinge": zoo.squared_hinge,
    "mean-loss": zoo.mean_loss,
    "other-C": zoo.cost_ignored,
    "outside-box": zoo.one_multiplier_clipped,
    "unbalanced": zoo.equality_dropped,
    "zero-curvature": zoo.flat_pair_ends_the_search,
    "stopped-early": zoo.loose_tolerance,
    "dropped-small": zoo.small_coefficients_dropped,
    "weights-ignored": zoo.weights_ignored,
    "weights-swapped": zoo.class_weights_swapped,
    "gamma-sigma": zoo.gamma_as_sigma,
    "other-gamma": zoo.gamma_from_the_width_of_the_data,
    "distance-not-squared": zoo.distance_not_squared,
    "other-coef0": zoo.coef0_ignored,
    "standardised": zoo.standardised_unasked,
    "min-max": zoo.min_max_scaled_unasked,
    "epsilon-halved": zoo.epsilon_as_the_width,
    "epsilon-doubled": zoo.epsilon_doubled,
    "other-nu": zoo.nu_halved,
    "rescaled": zoo.coefficients_summing_to_one,
}


@pytest.fixture(scope="module")
def file():
    return json.loads(as_text(vectors()))


@pytest.fixture
def vector(file, name):
    return next(vector for vector in file["vectors"] if vector["name"] == name)


def passes(vector, fit):
    problem, points = problem_from_json(vector["problem"]), np.array(vector["points"])
    answer = fit(problem)
    if own := answer.decision_function or ("regression" in problem.task and answer.predict):
        f = own(points)
    else:
        f = problem.kernel(points, problem.X) @ answer.coef + answer.bias
    error = f - vector["decision"]
    shift = np.clip(error[0], -vector["bias_slack"], vector["bias_slack"])
    return bool((np.abs(error - shift) <= vector["tolerance"]).all())


@pytest.mark.parametrize("name", [case["name"] for case in EXAMPLES])
def test_right_solvers_pass(vector):
    problem, answer = problem_from_json(vector["problem"]), vector["answer"]
    stated = svmref.Candidate(coef=answer["coef"], bias=answer["bias"], w=answer.get("w"))
    assert svmref.audit(problem, stated, tol=1e-6)
    assert passes(vector, lambda problem: stated)
    assert passes(
        vector,
        lambda problem: svmref.Candidate(
            decision_function=svmref.solve(problem, "qp").decision_function
        ),
    )
    assert passes(vector, fit_function(ESTIMATORS[problem.task]))


CAUGHT = [(c["name"], m) for c in EXAMPLES for m in c["catches"]]


@pytest.mark.parametrize(("name", "mistake"), CAUGHT)
def test_a_vector_catches_what_its_tags_say(vector, mistake):
    assert not passes(vector, SOLVERS[mistake])


def test_the_file_is_versioned_and_explains_every_tag(file):
    assert (file["format"], file["version"]) == ("svmref-vectors", 1)
    assert file["mistakes"] == MISTAKES
    assert {tag for vector in file["vectors"] for tag in vector["catches"]} == set(MISTAKES)


def test_vectors_can_be_chosen():
    chosen = [vector["problem"] for vector in vectors("regression", "rbf")["vectors"]]
    assert {(p["task"], p["kernel"]["name"]) for p in chosen} == {("regression", "rbf")}
    with pytest.raises(svmref.InvalidInput, match="no vector"):
        vectors("one-class", "poly")
