"""The duality-gap certificate. It imports no solver, and judges anyone's answer alike.

Let f = Ka + b be any answer, e = p − f its residuals, and c any feasible point of the dual. Then

    primal(a, b) − dual(c) = ½ (a − c)ᵀK(a − c) + Σⱼ (ĉⱼ − cⱼ)(eⱼ − ½Dⱼ(ĉⱼ + cⱼ))

where ĉ is `best_multipliers`. Every term on the right is non-negative, so the sum has no
cancellation. The optimal value lies between the two on the left. A feasible answer is its own c,
and then only the sum is left.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmref.dual import ULPS, Dual, best_multipliers, bias_limits, offsets
from svmref.errors import InvalidInput
from svmref.joint import joint_gap
from svmref.numerics.arrays import Array, as_vector
from svmref.numerics.gram import Gram
from svmref.numerics.precision import (
    EXACT,
    FLOAT64,
    MAX_PRECISE_WORK,
    PRECISIONS,
    Precision,
    as_precise_vector,
    precision_of,
)
from svmref.problems import Multiclass, Problem

#: `certify` raises its precision until the rounding error is below this many units u.
ROUNDING = 1e-7


@dataclass(frozen=True)
class Certificate:
    """How far an answer is from optimal. The optimal value lies between `dual` and `primal`.

    Attributes:
        primal: The primal objective of the answer. Under a hard margin, of the answer rescaled
            to be feasible; infinite if it does not separate the classes.
        dual: The dual objective of the coefficients, after any repair to make them feasible.
        gap: `primal` − `dual`, summed from non-negative terms.
        relative_gap: The gap divided by the larger of |`primal`| and |`dual`|.
        kkt_violation: The largest residual of a variable that has room to follow it, or the
            `infeasibility` if that is larger.
        infeasibility: The largest change to a coefficient that the repair made.
        rounding: An estimate from above of the rounding error in the residuals.
        precision: The arithmetic used: "float64", "256-bit", "1024-bit" or "exact".
        ridge: Zero, or the δ for which all this is said of K + δI: a Gram matrix that was given
            with few digits has slightly negative eigenvalues, and δ lifts them to zero.
    """

    primal: float
    dual: float
    gap: float
    relative_gap: float
    kkt_violation: float
    infeasibility: float
    rounding: float
    precision: str
    ridge: float = 0.0


def certify(problem: Problem, coef: Any, bias: Any = None, *, exact: bool = False) -> Certificate:
    """The certificate of the answer f(x) = Σ coefᵢ·k(xᵢ, x) + bias, recomputed from the data.

    Args:
        problem: The problem that the answer claims to solve.
        coef: One signed coefficient for each training row; for a `Multiclass`, one such list for
            each machine. Or the model that `solve` gave, with no `bias`.
        bias: The bias b; for a `Multiclass`, one for each machine.
        exact: Compute in rational arithmetic and round outward, so that the bounds are a proof.
            It needs a linear or polynomial kernel, or a precomputed one taken to be PSD.

    Returns:
        The two bounds on the optimal value, the gap between them and the KKT violation.

    Raises:
        IndefiniteKernel: If the problem is not convex, so that a gap would prove nothing.
    """
    if bias is None:
        coef, bias = _parts_of(coef)
    if isinstance(problem, Multiclass):
        return _certify_multiclass(problem, coef, bias, exact)
    coef = as_precise_vector(coef, "coef", problem.n)
    bias = as_precise_vector([bias], "bias", 1)[0]
    problem.require_convex()
    product = _exact_product(problem, coef) if exact else accurate_product(problem, coef, ROUNDING)
    with product.precision.context():
        dual, a = problem.variables(coef, product.precision)
        b, eps = product.precision.lift(bias), precision_of(coef).eps
        return replace(certificate_of(dual, a, b, product, eps), ridge=problem.ridge)


@dataclass(frozen=True, eq=False)
class GramProduct:
    """g = Kc, the decision values without their bias, made afresh from the coefficients.

    Attributes:
        gram: The operator that made them.
        g: Kc at each training row, in the operator's precision.
        rounding: An estimate from above of the rounding error in g.
    """

    gram: Gram
    g: Array
    rounding: float

    @property
    def precision(self) -> Precision:
        """The arithmetic of g. Work on g inside its `context()`."""
        return self.gram.precision


def accurate_product(problem: Problem, coef: Array, tol: float) -> GramProduct:
    """Kc with a rounding error of at most tol·u, unless that is past the limit on precise work.

    The caller must count `rounding`, which says how well it went.
    """
    for precision in PRECISIONS:
        with precision.context():
            gram = problem.gram(precision)
            g = gram.matvec(precision.lift(coef))
            enough = tol * problem.unit(g)
            product = GramProduct(gram, g, gram.rounding(coef, enough))
        trusted = product.rounding <= enough and precision >= precision_of(coef)
        if trusted or not affordable(gram, coef):
            break
    return product


def affordable(gram: Gram, coef: Array) -> bool:
    """Whether a few products with these coefficients fit the limit on work beyond float64."""
    return 3 * gram.work(np.count_nonzero(coef)) + 16 * gram.X.size <= MAX_PRECISE_WORK


def combined(certificates: list[Certificate]) -> Certificate:
    """Several machines' certificates as one: objectives and gaps add, and the rest is the worst."""
    each = [vars(certificate) for certificate in certificates]
    sums: dict[str, Any] = {name: sum(c[name] for c in each) for name in ("primal", "dual", "gap")}
    worst = {name: max(c[name] for c in each) for name in each[0]}
    order = [str(precision) for precision in (*PRECISIONS, EXACT)]
    worst["precision"] = max((c["precision"] for c in each), key=order.index)
    return Certificate(**worst | sums)


def slackness(dual: Dual, c: Array, e: Array) -> Array:
    """Each variable's term of the gap. For the hinge it is αᵢ(yᵢfᵢ − 1 + ξᵢ) + (C − αᵢ)ξᵢ."""
    best = best_multipliers(e, dual.lo, dual.hi, dual.diagonal)
    # Under a hard margin e points to an infinite bound only by rounding, after `margin_scale`.
    best = np.where(np.abs(best) == math.inf, c, best)
    return (best - c) * (e - dual.diagonal * (best + c) / 2)


def dual_value(dual: Dual, c: Array, g: Array, biases: list[Any]) -> Any:
    """p·c − ½ cᵀ(K + D)c for a feasible c. The biases cancel, and take any offset in p along."""
    curved = dual.at_variables(g) + dual.diagonal * c
    slope = dual.p - dual.spread(biases) - curved / 2
    return np.vecdot(c.T, slope.T) + np.dot(dual.delta, biases)


def relative_gap(dual: Dual, c: Array, g: Array, biases: Any) -> float:
    """The gap of a feasible c with g = Kc, as a share of the objective."""
    gap = slackness(dual, c, dual.residuals(g, biases)).sum()
    return _relative(gap, dual_value(dual, c, g, biases))


def margin_scale(dual: Dual, g: Array, b: Any) -> Any:
    """The factor that makes (w, b) feasible: 1 / min yf under a hard margin, and otherwise 1.

    It is infinite if no factor does, as when a machine that must have no bias has one.
    """
    hard = (dual.hi - dual.lo == math.inf) & (dual.diagonal == 0)
    if not hard.any():
        return 1
    if dual.has_origin:
        return 1 if b == 0 else math.inf
    margin = (dual.p * (g + b))[hard].min()
    return 1 / margin if margin > 0 else math.inf


def kkt_violation(dual: Dual, c: Array, e: Array) -> Any:
    """The largest e − Dc of a variable that can rise, or Dc − e of one that can fall."""
    rising, falling = bias_limits(e - dual.diagonal * c, c, dual.lo, dual.hi, np.True_)
    return max(rising, -falling, 0)


def certificate_of(dual: Dual, a: Array, b: Any, product: GramProduct, eps: float) -> Certificate:
    """The certificate of the variables a, which are given to a relative precision eps."""
    g, precision = product.g, product.precision
    boxed = dual.snapped(a, ULPS * precision.lift(eps) * np.abs(a))
    biases = [b + offset for offset in offsets(dual, g, b, precision.lift(eps))]
    e = dual.residuals(g, biases)
    c, g_c, repair = _feasible(dual, a, boxed, e, product)
    value = dual_value(dual, c, g_c, biases)

    s = margin_scale(dual, g, b)
    if s == math.inf:
        gap = math.inf
    elif s == 1 and repair == 0:
        gap = slackness(dual, c, e).sum()
    else:
        distance = max(dual.coef(s * a - c) @ (s * g - g_c), 0) / 2
        gap = distance + slackness(dual, c, dual.residuals(s * g, [s * b for b in biases])).sum()

    exact = precision == EXACT
    return Certificate(
        primal=_rounded(value + gap, math.inf if exact else None),
        dual=_rounded(value, -math.inf if exact else None),
        gap=_rounded(gap, math.inf if exact else None),
        relative_gap=_relative(gap, value),
        kkt_violation=float(max(kkt_violation(dual, boxed, e), repair)),
        infeasibility=float(repair),
        rounding=float(product.rounding + 2 * precision.eps * max(map(abs, biases))),
        precision=str(precision),
    )


def _feasible(
    dual: Dual, a: Array, boxed: Array, e: Array, product: GramProduct
) -> tuple[Array, Array, Any]:
    """A feasible c near a, its Kc, and how far it is from a: zero if only by rounding."""
    noise = ULPS * product.precision.eps * np.abs(a)
    c = dual.balanced(boxed, preference=e - dual.diagonal * boxed, slack=noise.sum())
    change = c - a
    if (np.abs(change) <= noise).all():
        return c, product.g, 0
    return c, product.g + product.gram.matvec(dual.coef(change)), np.abs(change).max()


def _parts_of(model: Any) -> tuple[Any, Any]:
    """The coefficients and the bias of a `Solution`, or of each solution in a multiclass model."""
    if hasattr(model, "solutions"):
        return [s.coef for s in model.solutions], [s.bias for s in model.solutions]
    if not hasattr(model, "certificate"):  # Models import this module, so it cannot name them.
        raise InvalidInput("certify takes the coefficients and a bias, or a model from solve")
    return model.coef, model.bias


def _certify_multiclass(problem: Multiclass, coef: Any, bias: Any, exact: bool) -> Certificate:
    names = problem.machine_names
    if any(not hasattr(part, "__len__") or len(part) != len(names) for part in (coef, bias)):
        raise InvalidInput(
            f"{problem.strategy} on {len(problem.classes)} classes has {len(names)} machines, "
            "and coef and bias must each have one entry for each"
        )
    if not problem.joint:
        certificates = []
        for (rows, machine), c, b in zip(problem.machines(), coef, bias, strict=True):
            if np.shape(c) == (problem.n,):
                if np.count_nonzero(np.delete(c, rows)):
                    raise InvalidInput("a pair's coef is not zero at a row that it does not have")
                c = np.asarray(c)[rows]
            certificates.append(certify(machine, c, b, exact=exact))
        return combined(certificates)
    if exact:
        raise InvalidInput(f"there is no exact check of {problem.strategy}; use exact=False")
    problem.require_convex()
    coef = np.array([as_vector(c, "coef", problem.n) for c in coef])
    value, gap, violation, repair = joint_gap(problem, coef, as_vector(bias, "bias", len(names)))
    rounding = 2 * problem.gram().rounding(np.abs(coef).max(axis=0))
    errors = max(violation, repair), repair, rounding
    bounds = value + gap, value, gap, _relative(gap, value)
    return Certificate(*bounds, *errors, str(FLOAT64), problem.ridge)


def _relative(gap: Any, dual: Any) -> float:
    return float(gap / max(abs(dual + gap), abs(dual)) if 0 < gap < math.inf else gap)


def _exact_product(problem: Problem, coef: Array) -> GramProduct:
    if not problem.kernel.rational:
        raise InvalidInput(
            f"{problem.kernel} has no exact form; "
            "the exact check takes linear, polynomial and precomputed kernels"
        )
    if 10 * problem.gram().work(np.count_nonzero(coef)) > MAX_PRECISE_WORK:
        raise InvalidInput("this problem is too large for the exact check; use exact=False")
    gram = problem.gram(EXACT)
    return GramProduct(gram, gram.matvec(EXACT.lift(coef)), rounding=0.0)


def _rounded(value: Any, toward: float | None) -> float:
    """The nearest float or, for a proof, the nearest on the side of `toward`."""
    near = float(value)
    if toward is None or (near >= value if toward > 0 else near <= value):
        return near
    return math.nextafter(near, toward)
