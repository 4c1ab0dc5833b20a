"""Gradient descent on the hinge loss, as tutorials write it: right schedules, and usual bugs."""

import math

import numba
import numpy as np

from svmref import Candidate

CONSTANT, PEGASOS, ROOT, ADAM = range(4)
#: Each right solver's schedule, rate, rows in a step (0 for all) and number of steps.
SCHEDULES = {
    "constant step": (CONSTANT, 0.001, 1, 30_000),
    "pegasos": (PEGASOS, 1.0, 1, 10_000),
    "pegasos in batches": (PEGASOS, 1.0, 8, 2_000),
    "full batch": (CONSTANT, 0.01, 0, 2_000),
    "one over root t": (ROOT, 0.1, 1, 20_000),
    "adam": (ADAM, 0.01, 0, 1_000),
}
#: Each bug's changes to `descend`, and the cause that describes it, if there is one.
BUGS = {
    "two lambda": ({"scale": lambda p: 2}, "other-C"),
    "half lambda": ({"scale": lambda p: 0.5}, "other-C"),
    "lambda is one over C": ({"scale": lambda p: p.n}, "mean-loss"),
    "summed loss": ({"scale": lambda p: 1 / p.n}, "other-C"),
    "frozen bias": ({"bias_rate": 0.0}, "bias-missing"),
    "decayed bias": ({"bias_decay": 1.0}, "bias-regularised"),
    "squared hinge": ({"squared": True}, "squared-hinge"),
    "perceptron margin": ({"margin": 0.0}, "perceptron"),
    "bias the wrong way": ({"bias_rate": -1.0}, "diverges"),
    "a fifth of the rows dropped": ({"kept": 0.8}, None),
    "decay only on a hit": ({"idle_decay": 0.0}, "partial-decay"),
}


def solver(schedule, length=1, scale=lambda problem: 1, kept=1.0, **bug):
    """The `fit` of a schedule, run for `length` times its usual steps."""
    kind, rate, batch, steps = SCHEDULES[schedule]
    switches = {"bias_rate": 1.0, "bias_decay": 0.0, "squared": False, "margin": 1.0}
    switches = switches | {"idle_decay": 1.0} | bug

    def fit(problem):
        n, lam = math.ceil(kept * problem.n), scale(problem) / (problem.C * problem.n)
        seed = np.random.randint(2**31)  # noqa: NPY002
        data = problem.X[:n], problem.y[:n], lam
        theta = descend(*data, kind, rate, batch, int(length * steps), seed, **switches)
        return Candidate(w=theta[:-1], bias=theta[-1])

    return fit


@numba.njit(cache=True)
def descend(
    X, y, lam, kind, rate, batch, steps, seed, bias_rate, bias_decay, squared, margin, idle_decay
):
    """w and then b, after steps down ½λ‖w‖² + the mean hinge."""
    np.random.seed(seed)  # noqa: NPY002
    n, d = X.shape
    theta, g, mean, square = np.zeros((4, d + 1))
    for t in range(1, steps + 1):
        g[:] = 0
        for k in range(batch or n):
            i = np.random.randint(n) if batch else k  # noqa: NPY002
            f = theta[d]
            for j in range(d):
                f += X[i, j] * theta[j]
            hit = y[i] * f <= margin
            push = y[i] * hit * (2 * (1 - y[i] * f) if squared else 1)
            for j in range(d):
                g[j] += lam * theta[j] * (1 if hit else idle_decay) - push * X[i, j]
            g[d] += lam * theta[d] * bias_decay - push * bias_rate
        # Pegasos starts late, as a first step of 1/λ would throw a free bias far off.
        eta = (rate, 1 / (lam * t + 10), rate / math.sqrt(t), rate)[kind]
        for j in range(d + 1):
            step = g[j] / (batch or n)
            if kind == ADAM:
                mean[j] += 0.1 * (step - mean[j])
                square[j] += 0.001 * (step**2 - square[j])
                step = mean[j] / (1 - 0.9**t) / (math.sqrt(square[j] / (1 - 0.999**t)) + 1e-8)
            theta[j] -= eta * step
    return theta
