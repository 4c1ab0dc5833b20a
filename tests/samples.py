"""Ordinary problems of all five kinds, and what the tests of the core do with them."""

import os
import subprocess
import sys
import textwrap

import numpy as np

import svmref

TASKS = ["classification", "regression", "nu-classification", "nu-regression", "one-class"]
KERNELS = [
    svmref.Linear(),
    svmref.RBF(0.5),
    svmref.Polynomial(2, 0.5, 1.0),
    svmref.NegativeDistance(),
]


def data(n=30, d=3, seed=0):
    """Rows off the origin, overlapping labels ±1, and noisy real targets."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    targets = X[:, 0] + np.sin(2 * X[:, -1]) + 0.5 * rng.normal(size=n)
    return X + 1, np.where(targets > np.quantile(targets, 0.45), 1, -1), targets


def sample(task, n=30, d=3, seed=0, **changes):
    """A problem of this task on `data`. Any argument can be changed."""
    X, labels, targets = data(n, d, seed)
    kind, arguments = {
        "classification": (svmref.Classification, {"y": labels, "C": 3.0}),
        "regression": (svmref.Regression, {"y": targets, "C": 3.0, "epsilon": 0.2}),
        "nu-classification": (svmref.NuClassification, {"y": labels, "nu": 0.69}),
        "nu-regression": (svmref.NuRegression, {"y": targets, "C": 3.0, "nu": 0.41}),
        "one-class": (svmref.OneClass, {"nu": 0.31}),
    }[task]
    return kind(**{"X": X} | arguments | changes)


def uneven_weights(n=30):
    """Weights of 0, 0.7, 1.3 and 2.1 in turn."""
    return np.resize([0.7, 0, 1.3, 2.1], n)


def assert_same_function(first, second, Z, tol=1e-9):
    np.testing.assert_allclose(
        first.decision_function(Z), second.decision_function(Z), rtol=tol, atol=tol
    )


def run_python(code, **environment):
    """What a fresh interpreter prints when it runs this code."""
    command = [sys.executable, "-W", "error", "-c", textwrap.dedent(code)]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()
