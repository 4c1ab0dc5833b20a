"""How fast `solve` is. Our time includes checking the input and certifying the answer."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from svmref import solve
from tests.benchmarks import peers
from tests.benchmarks.data import binary, curved, describe, large_problems, problem_for, two_classes
from tests.benchmarks.measure import head, row, speedup, summarise, timed


def solve_afresh(problem, method="smo"):
    """Build the problem again and solve it, so that nothing is cached from an earlier run."""
    return solve(replace(problem), method)


def large(setting):
    """Solving 2,000 to 60,000 rows.

    Peers run at their default tolerance and are stopped after 15 s. Each gap is the relative
    duality gap of the answer to its left. The speed-up is against the quicker peer.
    """
    _race(large_problems(setting), limit=15)


def sparse(setting):
    """Sparse data.

    Every solver is given CSR rows. Peers are stopped after 30 s.
    """
    name = "a1a.t" if "a1a.t" in setting.files else "binary features"
    X, y = setting.files.get(name) or binary(setting.size(30_000))
    cases = [(name, problem_for(csr_array(X), y, kernel, 1)) for kernel in ("linear", "rbf")]
    _race(cases, limit=30)


def small(setting):
    """Solving 10 to 200 rows.

    The best of 30 runs. The QP is `method="qp"`: cvxpy with Clarabel.
    """
    columns = [column for other in ("scikit-learn", "QP") for column in (other, "gap", "speed-up")]
    head("data", "problem", "svmref", "gap", *columns)
    against_peer, against_qp = [], []
    for n in setting.some([10, 50, 200]):
        for make, kernel in (two_classes, "linear"), (two_classes, "rbf"), (curved, "rbf"):
            problem = problem_for(*make(n, 4), kernel, 1)
            _warm_up(problem, "smo", "qp")
            ours, qp = (timed(solve_afresh, problem, method, runs=30) for method in ("smo", "qp"))
            peer = timed(peers.fit, "scikit-learn", problem, runs=30)
            peer = replace(peer, value=peers.answer(problem, peer.value))
            theirs = peer, peers.gap(problem, peer), speedup(ours, peer)
            row(*describe(problem), ours, _gap(ours), *theirs, qp, _gap(qp), speedup(ours, qp))
            against_peer.append((ours, peer))
            against_qp.append((ours, qp))
    summarise("scikit-learn", against_peer)
    summarise("the QP", against_qp)


def _race(cases, limit):
    columns = [column for peer in ["svmref", *peers.PEERS] for column in (peer, "gap")]
    head("case", "data", "problem", "support (free)", *columns, "speed-up")
    _warm_up(problem_for(*two_classes(600), "rbf", 1), "smo")
    quicker, plain = [], []
    for name, problem in cases:
        ours = timed(solve_afresh, problem)
        theirs = [peers.capped_fit(peer, problem, limit) for peer in peers.PEERS]
        best = min(theirs, key=lambda timing: timing.seconds)
        size = np.abs(ours.value.coef[ours.value.support])
        support = f"{len(size):,} ({np.sum(size < problem.C):,})"
        cells = [cell for timing in theirs for cell in (timing, peers.gap(problem, timing))]
        row(name, *describe(problem), support, ours, _gap(ours), *cells, speedup(ours, best))
        quicker.append((ours, best))
        plain.append((ours, theirs[0]))
    summarise("the quicker peer", quicker)
    summarise("scikit-learn", plain)


def _warm_up(problem, *methods):
    for method in methods:
        solve(problem, method)


def _gap(timing):
    return f"{timing.value.certificate.relative_gap:.0e}"
