"""A pass has consequences, and so has a failure.

Each example is one problem with ten altered answers, so the deep profile tries 20,000 of them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from svmref import Candidate, Problem, Solution, audit
from tests.oracle.audit.altered import moved, rounded, solved_problem

ANSWERS = 10
FORMS = ["coef", "coef", "w", "function", "labels"]
#: The share of u by which f may differ from the optimum, at the default tolerance.
TOLERANCE = 0.05


@dataclass
class Altered:
    """An altered answer beside the optimum, measured without the audit's code."""

    problem: Problem
    optimum: Solution
    coef: np.ndarray
    bias: float

    def f(self, Z):
        return self.problem.kernel(Z, self.problem.X) @ self.coef + self.bias

    def candidate(self, form):
        if form == "labels" and not self.problem.is_regression:
            return Candidate(predict=lambda Z: np.where(self.f(Z) > 0, 1, -1))
        if form == "w" and self.problem.kernel.linear:
            return Candidate(w=self.coef @ self.problem.X, bias=self.bias)
        if form == "function":
            return Candidate(decision_function=self.f)
        return Candidate(coef=self.coef, bias=self.bias)

    @cached_property
    def best(self):
        return self.optimum.decision_function(self.problem.X)

    @property
    def middle(self):
        return np.quantile(self.best, 0.5, method="lower")

    @property
    def noise(self):
        certificate = self.optimum.certificate
        ours = certificate.kkt_violation + certificate.rounding
        return 20 * ours + 2e-6 * abs(self.optimum.bias)

    @property
    def variation(self):
        """A typical distance of the optimal f from its median, or between the classes' medians."""
        distances = np.abs(self.best - self.middle)
        distances = distances[distances > self.noise]
        share = 0.75 if self.problem.is_classification else 0.5
        spread = np.quantile(distances, share) if len(distances) else 0
        if not self.problem.is_classification:
            return spread
        negative, positive = (np.median(self.best[self.problem.y == y]) for y in (-1, 1))
        return min(max(spread, abs(positive - negative)), 1)

    def shift_reconciles(self, least, most):
        """Whether some optimal bias lies between these distances from ours."""
        low, high = np.subtract(self.optimum.bias_interval, self.optimum.bias)
        return max(least, low) <= min(most, high)

    def labels_are_right(self, near):
        """Except where the optimal |f| is at most `near`."""
        positive = self.f(self.problem.X) > 0
        least = (-self.best - near).max(where=positive, initial=-np.inf)
        return self.shift_reconciles(least, (near - self.best).min(where=~positive, initial=np.inf))

    @property
    def u(self):
        """The unit. One-class's is at least this."""
        return (
            min(abs(self.optimum.bias), 5) if self.problem.is_one_class else self.problem.unit(None)
        )

    def allowed(self, best):
        """u, or more where f is large."""
        size = np.abs(best - np.median(self.best)) / 10 if self.problem.is_regression else abs(best)
        return np.maximum(self.u, size)

    def predicts_as_the_optimum(self):
        if not self.problem.is_regression:
            libsvms_tolerance = min(self.variation / 5, 0.001)
            return self.labels_are_right(
                TOLERANCE * self.variation + libsvms_tolerance + self.noise
            )
        lengths = np.sqrt(self.problem.kernel(self.problem.X).diagonal())
        allowed = TOLERANCE * self.allowed(self.best) * np.maximum(lengths / np.median(lengths), 1)
        error, allowed = self.f(self.problem.X) - self.best, allowed + self.noise
        return self.shift_reconciles((error - allowed).max(), (error + allowed).min())

    def is_right_to_a_tenth(self):
        """At the rows and midway between any two, and in its labels."""
        X = self.problem.X
        Z = ((X[:, None] + X) / 2)[np.triu_indices(len(X))]
        best = self.optimum.decision_function(Z)
        close = (np.abs(self.f(Z) - best) <= TOLERANCE / 10 * self.allowed(best)).all()
        if self.problem.is_one_class:  # Most rows may lie on the boundary, and must stay there.
            on_boundary = np.abs(self.best) <= self.noise
            close &= (np.abs(self.f(X) - self.best)[on_boundary] <= 0.002 * self.u).all()
        spread = min(np.quantile(np.abs(self.best - self.middle), 0.5, method="lower"), self.u)
        near = max(TOLERANCE / 10 * spread, 5e-7 * min(self.u, abs(self.optimum.bias)))
        return close and (self.problem.is_regression or self.labels_are_right(near))


def audits(seed, alter):
    """Each altered answer, in a random form, with the report on it."""
    rng = np.random.default_rng(seed)
    problem, optimum = solved_problem(rng)
    for _ in range(ANSWERS):
        answer = Altered(problem, optimum, *alter(rng, problem, optimum.coef, optimum.bias))
        form = "coef" if alter is rounded else rng.choice(FORMS)
        yield answer, audit(problem, answer.candidate(form), diagnose=False)


@given(seed=st.integers(0, 2**32))
def test_a_pass_has_consequences(seed):
    for answer, report in audits(seed, moved):
        assert not report or answer.predicts_as_the_optimum(), report


@given(seed=st.integers(0, 2**32))
def test_so_has_a_failure(seed):
    for answer, report in audits(seed, rounded):
        assert report or not answer.is_right_to_a_tenth(), report


def test_a_pass_has_consequences_where_the_problem_is_too_large_to_solve_every_time(monkeypatch):
    monkeypatch.setattr("svmref.oracle.audit.coefficients.SMALL", 0)
    for seed in range(20):
        test_a_pass_has_consequences.hypothesis.inner_test(seed)


def test_the_altered_answers_fall_on_both_sides_of_each_property():
    predicts = [t.predicts_as_the_optimum() for seed in range(10) for t, _ in audits(seed, moved)]
    right = [t.is_right_to_a_tenth() for seed in range(10) for t, _ in audits(seed, rounded)]
    assert 5 <= sum(predicts) <= 95
    assert 5 <= sum(right) <= 95
