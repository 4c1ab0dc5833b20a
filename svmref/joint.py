"""The duality gap of the two joint multiclass objectives, Crammer–Singer and Weston–Watkins.

Their dual has a multiplier αₘᵢ ≥ 0 for each row i and each class m other than its own, y.
Crammer–Singer bounds each row's sum by Cvᵢ, and Weston–Watkins each multiplier. Class m's
coefficients are cₘᵢ = −αₘᵢ and cᵧᵢ = Σₘ αₘᵢ, and the dual's value is

    Σα − ½ Σₘ cₘᵀKcₘ − Σₘ (Σᵢcₘᵢ)² / (2β)

With a free bias, β = 0, the last term becomes the constraint Σᵢcₘᵢ = 0. Arrays are classes × rows.
"""

from __future__ import annotations

import math

import numpy as np

from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64
from svmref.problems import Multiclass


def coefficients(problem: Multiclass, alpha: Array) -> Array:
    """c from α: each row pulls its own class up by as much as it pushes the others down."""
    return problem.membership * alpha.sum(axis=0) - alpha


def row_losses(problem: Multiclass, f: Array) -> Array:
    """Each row's largest hinge under Crammer–Singer, and the sum of them under Weston–Watkins."""
    hinges = np.maximum(problem.hinges(f), 0)
    return hinges.max(axis=0) if problem.strategy == "crammer-singer" else hinges.sum(axis=0)


def joint_gap(problem: Multiclass, a: Array, b: Array) -> tuple[float, float, float, float]:
    """For the answer f = Ka + b: a dual value, the gap, the KKT violation and the repair to a.

    As with two classes, the gap is a sum of non-negative terms: the distance from a to a feasible
    c, the bias's miss, and each row's complementary slackness. The violation is the largest of
    those last terms, each as a share of its Cv.
    """
    gram, beta, cost = problem.gram(), problem.bias_penalty, problem.C * problem.weights
    alpha = feasible(problem, np.where(problem.membership, 0, -a))
    c = coefficients(problem, alpha)
    g_a, g_c, sums = gram.matvec(a.T).T, gram.matvec(c.T).T, c.sum(axis=1)
    f = g_a + b[:, None]

    value = alpha.sum() - (c * g_c).sum() / 2
    distance = max(((a - c) * (g_a - g_c)).sum(), 0) / 2
    slackness = np.maximum(cost * row_losses(problem, f) - (alpha * problem.hinges(f)).sum(0), 0)
    if beta == math.inf:
        miss = math.inf if b.any() else 0.0
    elif beta > 0:
        value -= sums @ sums / (2 * beta)
        miss = ((beta * b - sums) ** 2).sum() / (2 * beta)
    else:
        miss = 0.0
    violation = (slackness[cost > 0] / cost[cost > 0]).max()
    gap = distance + miss + slackness.sum()
    return float(value), float(gap), float(violation), float(np.abs(c - a).max())


def feasible(problem: Multiclass, alpha: Array) -> Array:
    """Multipliers near α that meet every constraint of the dual. None of them grows."""
    cost = problem.C * problem.weights
    alpha = np.clip(alpha, 0, cost) * ~problem.membership
    if problem.strategy == "crammer-singer":
        sums = alpha.sum(axis=0)
        alpha *= np.divide(cost, sums, out=np.ones(problem.n), where=sums > cost)
    if problem.bias_penalty:
        return alpha
    # flow[y, m] is what the rows of class y push on class m. Σc = 0 says that it circulates.
    flow = problem.membership @ alpha.T
    kept = np.divide(_circulation(flow), flow, out=np.ones_like(flow), where=flow > 0)
    return alpha * (kept.T @ problem.membership)


def _circulation(flow: Array) -> Array:
    """The flow, less what runs along paths from classes with a surplus to those with a deficit."""
    from scipy.sparse.csgraph import breadth_first_order

    flow, noise = flow.copy(), FLOAT64.eps * flow.sum()
    # Each pass empties an edge or balances a class.
    for _ in range(flow.size + 2 * len(flow)):
        surplus = flow.sum(axis=1) - flow.sum(axis=0)
        if surplus[source := surplus.argmax()] <= noise:
            break
        reached, before = breadth_first_order(flow > 0, source)
        path = [sink := reached[surplus[reached].argmin()]]
        if surplus[sink] >= 0:
            break
        while path[-1] != source:
            path.append(before[path[-1]])
        edges = path[1:], path[:-1]
        flow[edges] -= min(surplus[source], -surplus[sink], flow[edges].min())
    return flow
