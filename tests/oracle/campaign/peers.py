"""Right solvers by other people, at their default settings. A campaign must pass them all."""

import clarabel
import numpy as np
from scipy import sparse

from svmref import Candidate, Regression
from svmref.formats import read_model
from svmref.formats.problem_json import kernel_to_json
from svmref.problems import PROBLEMS
from tests.libsvm_tools import tool, write_data

LIBSVM_FLAGS = {
    "gamma": "-g",
    "degree": "-d",
    "coef0": "-r",
    "C": "-c",
    "nu": "-n",
    "epsilon": "-p",
}


def svm_train(folder):
    """LIBSVM's own program, whose model file gives support vectors and no row numbers."""

    def fit(problem):
        kernel = kernel_to_json(problem.kernel)
        flags = ["-s", list(PROBLEMS).index(problem.task)]
        flags += ["-t", ["linear", "poly", "rbf"].index(kernel["name"])]
        for name, flag in LIBSVM_FLAGS.items():
            value = kernel.get(name, getattr(problem, name, None))
            flags += [] if value is None else [flag, value]
        data = write_data(folder / "data", problem.X, getattr(problem, "y", np.ones(problem.n)))
        tool("svm-train", "-q", *flags, data, folder / "model")
        model = read_model(folder / "model")
        (machine,) = model.aligned(problem.X, 1)[0].machines
        return Candidate(
            support_vectors=machine.support_vectors, coef=machine.coef, bias=machine.bias
        )

    return fit


def interior_point(problem):
    """Clarabel on the textbook dual. No multiplier is on a bound, and the bias is a multiplier."""
    K, most = problem.kernel(problem.X), problem.C * problem.weights
    if isinstance(problem, Regression):
        signs = np.repeat([1.0, -1.0], problem.n)
        K, most = np.tile(K, (2, 2)), np.tile(most, 2)
        q = problem.epsilon - signs * np.tile(problem.y, 2)
    else:
        signs, q = problem.y, -np.ones(problem.n)
    m = len(q)
    program = (
        sparse.csc_matrix(np.triu(K * np.outer(signs, signs))),
        q,
        sparse.csc_matrix(np.vstack([signs, -np.eye(m), np.eye(m)])),
        np.concatenate([np.zeros(1 + m), most]),
        [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(2 * m)],
    )
    # Once in a long while it says that it has stalled, which is no answer.
    for equilibrate in (True, False):
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.equilibrate_enable = False, equilibrate
        result = clarabel.DefaultSolver(*program, settings).solve()
        if result.status == clarabel.SolverStatus.Solved:
            break
    return Candidate(alpha=result.x, bias=result.z[0])
