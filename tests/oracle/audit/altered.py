"""Awkward problems of every machine and loss, and answers that are altered from their optimum."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

import svmref
from svmref import InvalidInput, NotCertified, solve


def log_uniform(rng, least, most):
    return float(np.exp(rng.uniform(math.log(least), math.log(most))))


def rows_and_signal(rng):
    """Rows that may be heavy-tailed, unscaled, off the origin or joined by one far row."""
    n, d = rng.integers(8, 50), rng.integers(1, 6)
    X = rng.normal(size=(n, d))
    signal = X[:, 0] + np.sin(2 * X[:, -1]) + rng.choice([0.05, 0.7]) * rng.normal(size=n)
    if rng.random() < 0.3:
        X = np.exp(1.5 * X)
    if rng.random() < 0.3:
        X = X * 10 ** rng.uniform(-2, 2, d)
    if rng.random() < 0.2:
        X = X + 10 * X.std(axis=0)
    if rng.random() < 0.3:
        X[0] *= log_uniform(rng, 10, 1e4)
    return X, signal


def random_problem(rng):
    X, signal = rows_and_signal(rng)
    gamma = log_uniform(rng, 0.01, 10) / np.median(((X - np.median(X, axis=0)) ** 2).sum(axis=1))
    poly = svmref.Polynomial(2, 1 / (X**2).sum(axis=1).mean(), 1)
    common = {"kernel": rng.choice([svmref.Linear(), svmref.RBF(gamma), poly])}
    if rng.random() < 0.2:
        common["sample_weight"] = rng.choice([0.3, 1, 4], len(X))
    y = np.where(signal > np.quantile(signal, rng.choice([0.5, 0.8])), 1, -1)
    C, nu = log_uniform(rng, 1e-5, 1e6), log_uniform(rng, 0.002, 0.8)
    objective = {"C": C, "bias_penalty": rng.choice([0, 0, 0, 1, math.inf])}
    targets = signal * log_uniform(rng, 0.01, 100)
    match rng.integers(7):
        case 0 | 1:
            loss = str(rng.choice(["hinge", *svmref.Classification.losses]))
            return svmref.Classification(X, y, loss=loss, **objective, **common)
        case 2:
            objective |= {"loss": str(rng.choice(svmref.Regression.losses))}
            epsilon = targets.std() * log_uniform(rng, 0.01, 3)
            return svmref.Regression(X, targets, epsilon=epsilon, **objective, **common)
        case 3:
            widest = svmref.NuClassification(X, y, nu=1e-3, **common)
            return replace(widest, nu=widest.max_nu * rng.uniform(0.1, 1))
        case 4:
            return svmref.NuRegression(X, targets, C=C, nu=nu, **common)
    return svmref.OneClass(X, nu=nu, **common)


def solved_problem(rng):
    """A problem whose optimum float64 can hold, as the programs under audit compute in it."""
    while True:
        with suppress(InvalidInput, NotCertified):  # Such as a ν too small to leave a margin.
            solution = solve(problem := random_problem(rng))
            if solution.coef.dtype == float:
                return problem, solution


def rounded(rng, problem, coef, bias):
    """The answer as a file, a float32 or an interior-point solver would leave it."""
    size = np.abs(coef).max() or 1e-6 * problem.scalars["C"]
    crumb = size * log_uniform(rng, 1e-12, 1e-2)
    match rng.integers(5):
        case 0:
            return coef.astype(np.float32).astype(float), float(np.float32(bias))
        case 1:
            return np.char.mod(f"%.{rng.integers(3, 9)}g", coef).astype(float), bias
        case 2:
            return np.round(coef, math.ceil(-math.log10(crumb))), bias
        case 3:
            return np.where(np.abs(coef) < crumb, 0, coef), bias
    return coef + crumb * rng.uniform(-1, 1, len(coef)), bias


def moved(rng, problem, coef, bias):
    """The answer, or that to a nearby problem, off by a share from 0.001% to 100%."""
    share = rng.choice([-1, 1]) * log_uniform(rng, 1e-5, 0.99)
    match rng.integers(8):
        case 0:
            return coef, bias + share * rng.choice(
                [bias, problem.unit(np.array([bias] * len(coef)))]
            )
        case 1:
            return (1 + share) * coef, (1 + share) * bias
        case 2:
            return rounded(rng, problem, coef, bias)
        case 3:
            i, j = rng.choice(len(coef), 2, replace=False)
            step = share * np.abs(coef).max() * (np.eye(len(coef))[i] - np.eye(len(coef))[j])
            return coef + step, bias
        case 4:
            name = str(rng.choice(list(problem.scalars)))
            changes = {name: problem.scalars[name] * (1 + share)}
        case 5:
            changes = {"X": problem.X * (1 + share * rng.normal(size=problem.X.shape))}
        case 6:
            changes = {"sample_weight": problem.weights * (rng.random(len(coef)) > abs(share))}
        case _:
            changes = {}
    try:
        other = solve(replace(problem, **changes), max_iter=10**5 if changes else rng.integers(60))
    except NotCertified as stopped:
        other = stopped.solution
    except InvalidInput:
        other = None
    return (coef, bias) if other is None else (other.coef.astype(float), float(other.bias))
