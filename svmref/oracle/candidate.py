"""Someone's answer to a problem, in whichever form their program gives it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import Any, Protocol

import numpy as np

from svmref.errors import InvalidInput
from svmref.multiclass import MulticlassModel
from svmref.numerics.arrays import Array, dense, is_sparse
from svmref.numerics.precision import as_precise_vector
from svmref.oracle.report import Finding, Unusable, worst
from svmref.solution import Solution

#: Numbers past this size overflow when they are multiplied, so they count as infinite.
LARGEST = 1e152
#: The `each` of a field that has one number for each training row.
EACH_ROW = "training row"


class Predictor(Protocol):
    """A fitted model, of svmref or of any other library."""

    def predict(self, X: Any, /) -> Any: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Candidate:
    """An answer to audit: f(x) = Σ coefᵢ·k(xᵢ, x) + bias, positive for the greater label.

    Give as much as the program shows. With coefficients, `w`, `decision_function` and `predict`
    are checked against them; without, against a certified solution. Tensors become arrays.

    For a `Multiclass` problem, `coef`, `alpha` and `w` have a row for each machine, `bias` has an
    entry for each, and `decision_function` gives a column for each. The machines are the classes
    or, in one-vs-one, their pairs in the order (0, 1), (0, 2), …, (1, 2), … `w` may also be given
    as features × machines.

    Attributes:
        coef: Signed coefficients: αᵢyᵢ in classification, αᵢ − αᵢ* in regression. One for each
            training row, or for each entry of `support` or `support_vectors`.
        alpha: The multipliers αᵢ ≥ 0, in place of `coef`. In regression, all the αᵢ and then all
            the αᵢ*, as one list or two; or the differences αᵢ − αᵢ*.
        support: The training row of each coefficient, counted from 0, or a mask of rows.
        support_vectors: The vector of each coefficient. They may be rounded.
        w: The normal of the plane, for the linear kernel.
        bias: The b that is added. LIBSVM's `rho` is −b. It may be left out if the problem has no
            bias, or has a penalty on it and there are coefficients.
        decision_function: A function from rows to their values of f, or those values at `points`.
        predict: A function from rows to their labels (in regression, values), or those at `points`.
        points: The rows at which listed predictions were made. By default, the training rows.
        steps: The solver's start and then its state after each step, as a copy of all of `alpha`
            or `coef`. If the answer fails, the report names the first step that went wrong.
    """

    coef: Any = None
    alpha: Any = None
    support: Any = None
    support_vectors: Any = None
    w: Any = None
    bias: Any = None
    decision_function: Callable[[Any], Any] | Any = None
    predict: Callable[[Any], Any] | Any = None
    points: Any = None
    steps: Any = None

    def __post_init__(self) -> None:
        vars(self).update({name: plain_array(value) for name, value in vars(self).items()})
        given = {name for name, value in vars(self).items() if value is not None}
        if {"coef", "alpha"} <= given:
            raise InvalidInput("a candidate takes coef (signed) or alpha (unsigned), not both")
        if given & {"support", "support_vectors"} and not given & {"coef", "alpha"}:
            raise InvalidInput("support and support_vectors need their coef or alpha")
        if "steps" in given and not given & {"coef", "alpha"}:
            raise InvalidInput("steps needs the final coef or alpha, whose form it shares")
        if not given & {"coef", "alpha", "w", "decision_function", "predict"}:
            raise InvalidInput("a candidate needs coef, alpha, w, decision_function or predict")
        if "bias" in given and not given & {"coef", "alpha", "w"}:
            raise InvalidInput("bias needs coef, alpha or w; a decision_function includes its own")
        listed = [name for name in given & _PREDICTIONS if not callable(getattr(self, name))]
        if "points" in given and not listed:
            raise InvalidInput("points needs a list of decision_function or predict values")

    def without_functions(self) -> Candidate | None:
        """The part that is plain data, which outlives the program; None if there is none."""
        data = {name: value for name, value in vars(self).items() if not callable(value)}
        shown = ("coef", "alpha", "w", *_PREDICTIONS)
        return Candidate(**data) if any(data.get(name) is not None for name in shown) else None

    @classmethod
    def of(cls, answer: Candidate | Predictor) -> Candidate:
        """A candidate as it is, the coefficients of a model that `solve` made, or any `predict`.

        A fitted model of another library also shows its `decision_function`, unless it has more
        than two classes, since libraries differ in what the columns then mean.
        """
        if isinstance(answer, Candidate):
            return answer
        if isinstance(answer, Solution):
            return cls(coef=answer.coef, bias=answer.bias)
        if isinstance(answer, MulticlassModel):
            solutions = answer.solutions
            dtype = max(solution.precision for solution in solutions).dtype
            coef: Array = np.zeros((len(solutions), answer.n), dtype)
            for m, rows in enumerate(answer.rows):
                coef[m, rows] = solutions[m].coef
            return cls(coef=coef, bias=[solution.bias for solution in solutions])
        if not callable(getattr(answer, "predict", None)):
            kind = type(answer).__name__
            raise InvalidInput(
                "an answer must be a Candidate(coef=..., bias=...) or a fitted model with predict, "
                f"not {kind}"
            )
        is_multiclass = len(getattr(answer, "classes_", ())) > 2
        values = None if is_multiclass else getattr(answer, "decision_function", None)
        return cls(predict=answer.predict, decision_function=values)

    @classmethod
    def from_json(cls, value: Any) -> Candidate:
        """The candidate whose fields a parsed JSON object holds.

        Raises:
            InvalidInput: If a key is unknown or a value is not of its kind.
        """
        from svmref.formats import json_text
        from svmref.formats.problem_json import matrix_from_json

        given = json_text.fields(value, "the answer", (), [field.name for field in fields(cls)])
        if "bias" in value and given.keys() & {"coef", "alpha", "w"}:
            given["bias"] = value["bias"]
        for name, item in given.items():
            if name in ("support_vectors", "points") and isinstance(item, dict):
                given[name] = matrix_from_json(item, name)
            elif name == "support":
                given[name] = json_text.integers(item, name)
            elif name != "predict":
                given[name] = json_text.numbers(_nulls_as_nan(item), name, _depth(item))
        return cls(**given)


_PREDICTIONS = {"decision_function", "predict"}


def plain_array(value: Any) -> Any:
    """The value with each tensor in it, of PyTorch or any other library, as a NumPy array."""
    if isinstance(value, list | tuple | deque | Iterator):
        return [plain_array(item) for item in value]
    if isinstance(value, np.ndarray | np.generic) or is_sparse(value):
        return value
    # Unlike np.asarray, tolist also reads a tensor that tracks gradients or lives on a GPU.
    if hasattr(value, "tolist"):
        return np.array(value.tolist())
    return np.asarray(value) if hasattr(value, "__array__") else value


def as_array(given: Any, name: str, kinds: str = "fiuO") -> Array:
    """A candidate's field as a regular array, of one of these kinds of NumPy type."""
    try:
        values = np.ma.filled(given, np.nan) if np.ma.is_masked(given) else np.asarray(dense(given))
        if values.dtype.kind in kinds:
            values.astype(float)  # Raises for objects that are not numbers.
            return values
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"{name} must be a regular array of numbers: {error}") from None
    raise InvalidInput(f"{name} must hold real numbers, not {values.dtype}")


def as_numbers(given: Any, name: str, shape: tuple[int, ...], each: str) -> Array:
    """A field as finite numbers with all their digits, one for `each` of something."""
    values = as_array(given, name)
    if [k for k in values.shape if k != 1] != [k for k in shape if k != 1]:
        if len(shape) > 1:
            wanted = f"have shape {shape}: a number for each machine and each {each}"
        else:
            wanted = f"hold {shape[0]} number{'' if shape == (1,) else 's'}: one for each {each}"
        if name in ("coef", "alpha") and each == EACH_ROW and values.size < np.prod(shape):
            wanted += "; say which rows they belong to with support="
        raise InvalidInput(f"{name} has shape {values.shape}, but must {wanted}")
    require_finite(values, name, by_row=each == EACH_ROW and len(shape) == 1)
    return as_precise_vector(values.ravel(), name, values.size).reshape(shape)


def require_finite(values: Array, name: str, by_row: bool = False) -> None:
    """Raise `Unusable` for NaN or a huge number. If there is one value a row, name the rows."""
    floats = values.astype(float).ravel()
    bad = ~(np.abs(floats) < LARGEST)
    if bad.any():
        what = "NaN" if np.isnan(floats[bad][0]) else f"{floats[bad][0]:g}"
        count = f" ({bad.sum()} of {len(bad)} entries)" if len(bad) > 1 else ""
        rows = worst(1.0 * bad, np.arange(len(bad))) if by_row else ()
        message = f"`{name}` holds {what}{count}, where a finite number is needed."
        raise Unusable(Finding("not-finite", message, rows=rows))


def _nulls_as_nan(item: Any, depth: int = 2) -> Any:
    """JavaScript writes NaN and infinity as null."""
    if isinstance(item, list) and depth:
        return [_nulls_as_nan(entry, depth - 1) for entry in item]
    return "nan" if item is None else item


def _depth(item: Any) -> int:
    """Whether a JSON value is meant as a number, a list or a table."""
    if not isinstance(item, list):
        return 0
    return 2 if item and isinstance(item[0], list) else 1
