"""How fast `solve` is. Our time includes checking the input and certifying the answer."""

from dataclasses import replace

import numpy as np

from svmref import solve
from tests.benchmarks import peers
from tests.benchmarks.data import curved, describe, large_problems, problem_for, two_classes
from tests.benchmarks.measure import head, quickest, row, speedup, summarise, timed


def solve_afresh(problem, method="smo"):
    """Build the problem again and solve it, so that nothing is cached from an earlier run."""
    return solve(replace(problem), method)


def large(setting):
    """Kernel machines on 2,000 to 60,000 rows.

    `solve` against the quicker of scikit-learn and scikit-learn-intelex. Each gap is the relative
    duality gap of the answer to its left.
    """
    head(
        "case",
        "data",
        "problem",
        "support (free)",
        "svmref",
        "gap",
        "peer",
        "time",
        "gap",
        "speed-up",
    )
    races = []
    for name, problem in large_problems(setting):
        ours = timed(solve_afresh, problem, warm_up=problem.n < 25_000)
        peer, theirs = quickest([(p, peers.timed_fit, p, problem) for p in peers.PEERS], limit=30)
        size = np.abs(ours.value.coef[ours.value.support])
        support = f"{len(size):,} ({np.sum(size < problem.C):,})"
        cells = peer, theirs, peers.gap(problem, theirs), speedup(ours, theirs)
        row(name, *describe(problem), support, ours, _gap(ours), *cells)
        races.append((f"{name}, {problem.kernel.name}", ours, theirs))
    summarise("Kernel machines, by `solve`", races)


def small(setting):
    """Solving 10 to 200 rows.

    The best of 30 runs. The QP is `method="qp"`: cvxpy with Clarabel.
    """
    columns = [column for other in ("scikit-learn", "QP") for column in (other, "gap", "speed-up")]
    head("data", "problem", "svmref", "gap", *columns)
    races = []
    for n in setting.some([10, 50, 200]):
        for make, kernel in (two_classes, "linear"), (two_classes, "rbf"), (curved, "rbf"):
            problem = problem_for(*make(n, 4), kernel, 1)
            ours, qp = (
                timed(solve_afresh, problem, method, runs=30, warm_up=True)
                for method in ("smo", "qp")
            )
            peer = timed(peers.fit, "scikit-learn", problem, runs=30)
            peer = replace(peer, value=peers.answer(problem, peer.value))
            theirs = peer, peers.gap(problem, peer), speedup(ours, peer)
            row(*describe(problem), ours, _gap(ours), *theirs, qp, _gap(qp), speedup(ours, qp))
            races.append((f"{problem.task}, {kernel}, {n} rows", ours, peer))
    summarise("10 to 200 rows, by `solve`", races)


def _gap(timing):
    return f"{timing.value.certificate.relative_gap:.0e}"
