"""Test whether a function is a kernel, and find the smallest set of points on which it is not."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, Matrix, as_matrix, dense, is_sparse
from svmref.oracle.campaign.datasets import Sampler
from svmref.oracle.campaign.program import TIMEOUT, Fault, as_limit, guarded, within
from svmref.oracle.campaign.scope import as_count
from svmref.oracle.campaign.shrinking import (
    narrower,
    rounded_at_once,
    rounded_in_turn,
    simplify,
    subsets,
    total_complexity,
)
from svmref.oracle.campaign.text import assignment, paragraphs
from svmref.oracle.candidate import plain_array
from svmref.progress import progress
from svmref.psd import check_psd

SETS, MAX_POINTS, MAX_FEATURES = 300, 64, 10_000
#: Powers of two, so that sums and products of the coordinates are exact.
SCALES = [1, 1 / 2, 1 / 4, 2, 4, 1 / 16, 16, 1 / 128, 128]
#: How far each value may be off, relative to the largest. A user's formula may cancel some
#: digits, or pass through float32, which `check_psd` does not allow for.
FLOAT64_ERROR, FLOAT32_ERROR = 1e-11, 1e-6
#: What to try if the kernel fails in these ways on made-up points.
ADVICE = {
    "crash": "If it takes a fixed number of features, only positive ones, or other objects, say "
    "so with features=D or positive=True, or give it points or objects of your own.",
    "not-finite": "If it is meant for positive features only, pass positive=True.",
}

#: The user's kernel as a function of two sets of points, which raises only `Fault`.
SetKernel = Callable[[Array, Array], Array]


@dataclass(frozen=True, eq=False)
class KernelReport:
    """What `check_kernel` found. It is true only on "pass".

    Attributes:
        verdict: "pass", "fail" or "inconclusive".
        message: The finding, in words.
        sets: How many sets of points were judged.
        kind: What is wrong: "not-psd", "asymmetric", "inconsistent", "not-finite", "crash",
            "hang" or "malformed".
        points: The smallest failing set that was found: rows of numbers, or an array of objects.
        matrix: Their Gram matrix K.
        witness: For "not-psd", a vector v with vᵀKv < 0.
    """

    verdict: str
    message: str
    sets: int = 1
    kind: str | None = None
    points: Array | None = None
    matrix: Array | None = None
    witness: Array | None = None

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        arrays = {"points": self.points, "K": self.matrix, "v": self.witness}
        shown = [
            f"    {name} = {a.tolist()!r}"
            if a.dtype == object
            else assignment(name, a, figures=6 if a is self.matrix else 17)
            for name, a in arrays.items()
            if a is not None
        ]
        return paragraphs([f"{self.verdict.upper()}: {self.message}", "\n".join(shown)])

    def to_json(self) -> dict[str, Any]:
        """The attributes, as a dict. An object that is not text is given by its `repr`."""
        if self.points is None or self.points.dtype != object:
            return dict(vars(self))
        return vars(self) | {"points": [p if isinstance(p, str) else repr(p) for p in self.points]}


def check_kernel(
    kernel: Callable[[Any, Any], Any],
    X: Any = None,
    *,
    features: int | None = None,
    positive: bool = False,
    examples: int = SETS,
    seed: int = 0,
    timeout: float | None = TIMEOUT,
) -> KernelReport:
    """Search for points on which a function is not symmetric and positive semidefinite.

    A failure is a counterexample. A pass is evidence, since only finitely many sets are tried.

    Args:
        kernel: k(x, z) for two points, or k(X, Z) for two matrices or lists of them.
        X: Where to draw the points from: rows of numbers, or a list of strings, graphs or any
            other objects. Without it, vectors of many scales are made up.
        features: The number of features of made-up points. By default it varies from 1 to 8.
        positive: Make up positive features only, as a histogram kernel needs.
        examples: How many sets of points to draw. A few regular grids are tried as well.
        seed: The seed of the draws.
        timeout: The seconds allowed for each matrix, or None for no limit.

    Returns:
        The report, with the smallest counterexample if one was found.
    """
    if not callable(kernel) or isinstance(kernel, type):
        raise InvalidInput(f"the kernel must be a function of two arguments, not {kernel!r}")
    if X is not None and (features is not None or positive):
        raise InvalidInput("the data fixes the points, so features and positive do not apply")
    data = None if X is None else _as_points(X)
    features = data.shape[1] if data is not None and data.ndim == 2 else features
    if features is not None and as_count(features, "features") > MAX_FEATURES:
        raise InvalidInput(f"a kernel is tested on at most {MAX_FEATURES:,} features")
    count, rng = as_count(examples, "examples"), Sampler.seeded(as_count(seed, "seed", 0))

    def sets() -> Iterator[Array]:
        yield from (_draw(rng, index / count, data, features, positive) for index in range(count))
        yield from _lattices(features) if data is None else ()

    gram = _as_gram(kernel, next(sets()), as_limit(timeout), data is None)
    overflows, doubt = 0, ""
    with progress("checking", "sets") as tick:
        for tried, points in enumerate(sets(), 1):
            report = _test_on(gram, points)
            if report.verdict == "fail":
                report = _shrunk(gram, report, data is None, features, positive)
                remark = ADVICE.get(report.kind or "", "") if data is None else ""
                remark = _on_zero_sums(gram, sets()) if report.witness is not None else remark
                message = f"{report.message}\n{remark}".rstrip()
                return replace(report, message=message, sets=tried - overflows)
            overflows += report.kind == "overflow"
            doubt = doubt or (report.message if report.kind == "rounding" else "")
            tick("")
    if overflows and (data is not None or 2 * overflows > tried):
        doubt = f"It is not finite on {overflows} of {tried} sets of points."
    message = f"It is symmetric and positive semidefinite on {tried - overflows} sets of points."
    message += f" It overflows on {overflows} more." if overflows else ""
    return KernelReport("inconclusive" if doubt else "pass", doubt or message, tried - overflows)


def _as_points(X: Any) -> Matrix:
    """A checked matrix, if X is a table of numbers; otherwise a vector of its objects."""
    if isinstance(X, str) or not (is_sparse(X) or isinstance(X, Iterable)):
        raise InvalidInput("X must be rows of numbers, or a list of the objects to compare")
    if is_sparse(X):
        points = as_matrix(X)
    else:
        items = list(np.asarray(X) if hasattr(X, "shape") else X)
        points = as_matrix(items) if _is_table(items) else np.fromiter(items, object)
    if not points.shape[0]:
        raise InvalidInput("X has no rows")
    return points


def _is_table(items: list[Any]) -> bool:
    """Whether the items are equally long sequences, of which the first holds only numbers."""
    if not all(isinstance(item, list | tuple | np.ndarray) for item in items[:1]):
        return False
    widths = {len(item) if isinstance(item, Sized) else None for item in items}
    return len(widths) == 1 and all(isinstance(x, Real | np.bool_) for x in items[0])


def _lattices(features: int | None) -> Iterator[Array]:
    """Regular grids, which alone expose some kernels that vanish beyond a distance."""
    for side, d in ((8, 2), (4, 3), (2, 6)):
        if d <= (features or d):
            grid = np.indices((side,) * d).reshape(d, -1).T
            grid = np.pad(grid, [(0, 0), (0, (features or d) - d)]) + 1
            yield from (grid * round(2 ** (k / 2), 2) for k in range(-6, 5))


def _draw(rng: Sampler, share: float, data: Matrix, features: int | None, positive: bool) -> Array:
    """Distinct points of the data, or vectors with no zero in them. Small sets come first."""
    n = rng.roll(2, 3 + round((MAX_POINTS - 3) * share**3))
    if data is not None:
        return dense(data[sorted({rng.roll(0, data.shape[0] - 1) for _ in range(n)})])
    d, grain = features or rng.pick([1, 2, 2, 3, 4, 8]), rng.pick([1, 2, 16])
    X = rng.grid(n, d, reach=2, grain=grain) + 0.5 / grain
    return (np.abs(X) if positive else X) * rng.pick(SCALES)


def _as_gram(
    kernel: Callable[[Any, Any], Any], points: Array, limit: float, made_up: bool
) -> SetKernel:
    """Tell a function of two sets from one of two points, by the shape of what it returns."""

    def given(X: Array) -> Any:
        return list(X) if X.dtype == object else X.copy()

    def of_sets(X: Array, Z: Array) -> Any:
        return guarded(kernel, given(X), given(Z))

    def of_points(X: Array, Z: Array) -> Any:
        return [[guarded(kernel, x, z) for z in given(Z)] for x in given(X)]

    def timed(form: Callable[[Array, Array], Any]) -> SetKernel:
        quiet = np.errstate(all="ignore")(form)
        return lambda X, Z: _as_values(within(limit, lambda: quiet(X, Z)), (len(X), len(Z)))

    sizes = [n for n in (2, 3, 4) if (n,) != points.shape[1:]][:2]
    X, Z = (points[np.arange(n) % len(points)] for n in sizes)
    faults = []
    for gram in (timed(of_sets), timed(of_points)):
        try:
            gram(X, Z)
        except Fault as fault:
            if fault.kind != "hang" and fault.variety != OverflowError.__name__:
                faults.append(fault.message)
                continue
        return gram
    what = "lists nor on two objects" if points.ndim == 1 else "matrices nor on two vectors"
    width = "" if points.ndim == 1 else f", with {points.shape[1]} features"
    raise InvalidInput(
        f"the kernel works neither on two {what}{width}.\n  As k(X, Z): {faults[0]}\n"
        f"  As k(x, z): {faults[1]}\n{ADVICE['crash'] if made_up else ''}".rstrip()
    )


def _test_on(gram: SetKernel, X: Array, zero_sum: bool = False) -> KernelReport:
    """The report on one set of points. `zero_sum` is as in `check_psd`."""
    K = None

    def found(kind: str, message: str, witness: Array | None = None) -> KernelReport:
        verdict = "inconclusive" if kind in ("overflow", "rounding") else "fail"
        return KernelReport(verdict, message, 1, kind, X, K, witness)

    try:
        K, alone = gram(X, X), gram(X[:1], X[-1:])[0, 0]
    except Fault as fault:
        kind = "overflow" if fault.variety == OverflowError.__name__ else fault.kind
        return found(kind, f"{fault.message}\n{fault.where}".rstrip())
    # On large points, a NaN is as likely to be ∞/∞ as a fault.
    if np.isnan(K).any() and (X.dtype == object or np.abs(X).max() <= 4):
        i, j = np.argwhere(np.isnan(K))[0]
        return found("not-finite", f"It is not a number at K[{i}, {j}].")
    if not (largest := np.abs(K).max()) < 1e300:
        return found("overflow", "It is not finite.")
    error = largest * FLOAT32_ERROR
    i, j = np.unravel_index(np.abs(K - K.T).argmax(), K.shape)
    if abs(K[i, j] - K[j, i]) > 2 * error:
        values = f"K[{i}, {j}] = {K[i, j]:.8g}, but K[{j}, {i}] = {K[j, i]:.8g}"
        return found("asymmetric", f"It is not symmetric: {values}.")
    if not abs(alone - K[0, -1]) <= 100 * error:
        values = f"K[0, {len(K) - 1}] = {K[0, -1]:.6g}, but that pair alone gives {alone:.6g}"
        return found("inconsistent", f"It depends on the other rows: {values}.")
    result = check_psd((K + K.T) / 2, zero_sum=zero_sum)
    if result.witness is not None and result.min_eigenvalue < -len(K) * error:
        v = _rounded_witness(result.witness, K, len(K) * error)
        return found("not-psd", f"It is not positive semidefinite: vᵀKv = {v @ K @ v:.6g}.", v)
    flaw = max(-result.min_eigenvalue / len(K), abs(K[i, j] - K[j, i]) / 2)
    with np.errstate(over="ignore"):
        if flaw <= FLOAT64_ERROR * largest or (K.astype(np.float32) == K).all():
            return KernelReport("pass", "")
    message = (
        f"It misses being symmetric and positive semidefinite by {flaw / largest:.1g} of its "
        "largest value. That is too much for float64 rounding, but float32 or a formula that "
        "cancels would explain it."
    )
    return found("rounding", message)


def _as_values(values: Any, shape: tuple[int, int]) -> Array:
    try:
        K = np.asarray(dense(plain_array(values)))
    except (TypeError, ValueError) as error:
        raise Fault("malformed", f"Its values are not an array of numbers: {error}") from None
    if K.dtype.kind not in "biuf" or K.shape[:2] != shape or K.size != shape[0] * shape[1]:
        found = f"{K.dtype} values of shape {K.shape} for {shape[0]} × {shape[1]} pairs"
        raise Fault("malformed", f"It gave {found}, not one real number for each.")
    return K.astype(float).reshape(shape)


def _rounded_witness(v: Array, K: Array, error: float) -> Array:
    """A vector of small whole numbers near v that is as good a witness, if there is one."""
    v = v / v[np.abs(v).argmax()]
    options = (np.round(v * scale) + 0 for scale in (1, 2, 3, 5, 10, 100, 1e3, 1e4, 1e6))
    return next((w for w in options if w @ K @ w < -error * (w @ w)), v)


def _shrunk(
    gram: SetKernel, report: KernelReport, made_up: bool, features: int | None, positive: bool
) -> KernelReport:
    """The same failure on the fewest points and, if they are made up, the roundest."""
    if report.points is None or report.kind == "hang":
        return report

    def attempt(X: Array) -> KernelReport | None:
        if positive and X.min() <= 0:
            return None
        return again if (again := _test_on(gram, X)).kind == report.kind else None

    def size(X: Array) -> tuple[float, ...]:
        return *X.shape, total_complexity(X) if made_up else 0

    moves: list[Callable[[Array], Iterator[Array]]] = [lambda X: (X[k] for k in subsets(len(X)))]
    if made_up:
        moves += [*([] if features else [narrower]), rounded_at_once, rounded_in_turn]
    return [report, *simplify(report.points, moves, size, attempt)][-1]


def _on_zero_sums(gram: SetKernel, sets: Iterator[Array]) -> str:
    if any(_test_on(gram, points, zero_sum=True).verdict == "fail" for points in sets):
        return ""
    return "No v with Σv = 0 was found, so an SVM with a bias may still be convex under it."
