"""Other people's right solvers raise no false alarm. The deep run poses 10,000 problems to each."""

import pytest
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

import svmref
from tests.oracle.campaign.peers import interior_point, svm_train

KERNELS = "linear,rbf,poly"


@pytest.fixture
def passes(deep):
    def run(fit, **options):
        examples = 10_000 if deep else 90
        outcome = svmref.check(fit, examples=examples, timeout=None, seed=7, **options)
        assert [trial.report.verdict for trial in outcome.trials] == ["pass"] * examples

    return run


@pytest.mark.parametrize("weights", [False, True])
@pytest.mark.parametrize("estimator", [SVC, SVR, NuSVC, NuSVR, OneClassSVM])
def test_scikit_learn(passes, estimator, weights):
    passes(estimator, weights=weights, kernels="all" if weights else KERNELS)


@pytest.mark.parametrize("tasks", ["classification,regression", "all"])
def test_libsvm(passes, tmp_path, tasks):
    passes(svm_train(tmp_path), tasks=tasks, kernels=KERNELS)


@pytest.mark.parametrize("weights", [False, True])
def test_an_interior_point_solver(passes, weights):
    passes(interior_point, tasks="classification,regression", kernels=KERNELS, weights=weights)


def test_our_own_solver_passes_the_hard_level(deep):
    options = {"tasks": "all", "kernels": "all", "weights": True, "timeout": None}
    assert svmref.check(svmref.solve, level="hard", examples=2500 if deep else 75, **options)
