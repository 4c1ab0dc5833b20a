"""Figures and numbers for the chapter on SMO."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import count
from types import SimpleNamespace
from typing import Any

import numpy as np

from docs.figures import canvas, example, table
from svmref import RBF, Classification, Linear, geometry, plot, solve
from svmref.solvers.smo import curvature, step
from svmref.solvers.trace import Step, trace

WATCHED = 16


def clipping() -> Any:
    """The example's first step under two values of C, and the first step between equal points."""
    twins = Classification([[1], [1]], [1, -1], C=0.75)
    cases = {"free": example.problem(0.75), "clipped": example.problem(0.25), "flat": twins}
    axes = canvas(3, height=2.1)
    for ax, (title, problem) in zip(axes, cases.items(), strict=True):
        alpha = np.abs(list(trace(problem))[1].coef)
        ts = np.linspace(0, 1, 41)
        D = [geometry.dual_objective(problem, t * (alpha > 0)) for t in [*ts, alpha.max()]]
        ax.axvspan(problem.C, 1, color="grey", alpha=0.2, linewidth=0)
        ax.plot(ts, D[:-1], color=plot.BLUE)
        ax.plot(alpha.max(), D[-1], "o", color=plot.ORANGE)
        ax.set(title=title, xlabel="t", xlim=(0, 1), yticks=[], ylim=(0, 1.15 * max(D)))
        ax.set_xticks([0, problem.C], ["0", "room"])
    axes[0].set_ylabel("gain")
    return axes[0]


def gram() -> str:
    problem = example.problem()
    rows = (" & ".join(map(example.tex, row)) for row in problem.kernel(problem.X))
    return r"\begin{pmatrix}" + r" \\ ".join(rows) + r"\end{pmatrix}"


def worked(C: float) -> str:
    """SMO on the example: each state, and the step that led to it."""
    problem, tex = example.problem(C), example.tex
    K, rows = problem.kernel(problem.X), []
    before = np.zeros(problem.n)
    for state in trace(problem):
        move = "start"
        if state.pair:
            i, j = state.pair
            eta, t = curvature(K[i, i], K[j, j], K[i, j]), state.coef[i] - before[i]
            move = rf"$({i + 1}, {j + 1})$, $\eta = {eta:g}$, $t = {tex(t)}$"
        values = state.coef, problem.signs - K @ state.coef, state.certificate.dual
        rows.append([move, *(f"${tex(value)}$" for value in values)])
        before = state.coef
    return table(["step $(i, j)$", "$c$", "$r$", "$D$"], rows)


def first_step(i: int, j: int) -> SimpleNamespace:
    """The step from c = 0 on this pair of the example, at C = 10, in TeX."""
    problem = example.problem(10)
    K, dual, c = problem.kernel(problem.X), problem.dual(), np.zeros(problem.n)
    t = step(K, dual.p.copy(), c, dual.lo, dual.hi, i, j)
    eta, gain = curvature(K[i, i], K[j, j], K[i, j]), geometry.dual_objective(problem, np.abs(c))
    return SimpleNamespace(eta=example.tex(eta), t=example.tex(t), gain=example.tex(gain))


def near_twins() -> Classification:
    """Two points so close that their curvature rounds to less than zero."""
    return Classification([[0.3], [0.3 + 1e-9]], [1, -1])


def rounded_curvature() -> float:
    K = Linear()(near_twins().X)
    return curvature(K[0, 0], K[1, 1], K[0, 1])


def steps() -> Iterator[tuple[str, Any]]:
    problem = example.crowd(C=0.5, n=WATCHED)
    best, states = solve(problem), list(trace(problem, tol=0.01))
    for k, state in enumerate(states[1:], 1):
        answer = replace(
            best,
            coef=state.coef,
            support_vectors=problem.X[state.coef != 0],
            centre=None,
            centred_bias=state.bias,
        )
        ax = plot.boundary(problem, answer, ax=canvas(height=3.4))
        ax.plot(*problem.X[list(state.pair or ())].T, color=plot.GREEN, linewidth=2)
        proof = state.certificate
        yield f"step {k}: D = {proof.dual:.3f}, gap {proof.gap:.2g}", ax


def _long_problem() -> Classification:
    return replace(example.crowd(C=10), kernel=RBF(0.5))


@cache
def long_run() -> list[Step]:
    return list(trace(_long_problem(), tol=1e-12))


def first_below(gap: float) -> int:
    return next(k for k, state in enumerate(long_run()) if state.certificate.gap < gap)


def settled() -> int:
    """The step after which no variable joins or leaves a bound."""
    C = _long_problem().C
    kinds = np.array([(s.coef != 0) * (1 + (np.abs(s.coef) == C)) for s in long_run()])
    return int(np.flatnonzero((kinds != kinds[-1]).any(axis=1))[-1]) + 1


def gaps() -> Any:
    ax = plot.convergence([state.certificate.gap for state in long_run()], ax=canvas(height=2.8))
    ax.axvline(settled(), color="black", linewidth=0.7, linestyle="--")
    return ax


def needle() -> Classification:
    """The example among 56 more points, all far outside its street."""
    far = [(5 + k % 7, 4 + k // 7) for k in range(28)]
    X = [*example.X, *far, *(3 - np.array(far))]
    return Classification(X, [*example.Y, *[1] * 28, *[-1] * 28], C=1)


def random_pairs(K: Any, r: Any, c: Any, lo: Any, hi: Any, *_: Any, seed: int = 0) -> None:
    """A wrong SMO: give each point a random partner, until three passes change nothing."""
    rng, last_change = np.random.default_rng(seed), 0
    for sweep in count(1):
        for pair in enumerate(rng.integers(len(c), size=len(c))):
            j, i = sorted(pair, key=r.item)
            if r[i] - r[j] > 1e-3 and step(K, r, c, lo, hi, i, j) > 0:
                last_change = sweep
        if sweep == last_change + 3:
            return


def stalled(runs: int) -> int:
    """In how many runs that rule stops more than 1% short of the optimal value."""
    problem = needle()
    K, dual, optimum = problem.kernel(problem.X), problem.dual(), solve(problem).certificate.dual
    short = 0
    for seed in range(runs):
        c = np.zeros(problem.n)
        random_pairs(K, dual.p.copy(), c, dual.lo, dual.hi, seed=seed)
        short += geometry.dual_objective(problem, np.abs(c)) < 0.99 * optimum
    return short
