"""The errors that svmref raises on purpose."""

from __future__ import annotations

from typing import Any


class SvmrefError(Exception):
    """The base of every error below."""


class InvalidInput(SvmrefError, ValueError):
    """The input is malformed, states no valid problem, or is past a stated limit."""


class IndefiniteKernel(InvalidInput):
    """The kernel makes the problem non-convex, so no answer can be certified optimal.

    Attributes:
        witness: A vector u, one entry for each row, with uᵀKu < 0. If the bias is free, Σu = 0.
    """

    def __init__(self, message: str, witness: Any = None) -> None:
        super().__init__(message)
        self.witness = witness


class Unavailable(InvalidInput, AttributeError):
    """A solution was asked for an attribute that it cannot have, so `hasattr` is false."""


class Infeasible(SvmrefError):
    """No plane separates the classes, so the hard margin has no solution.

    Attributes:
        witness: One weight for each row. The weights of each class sum to 1, and the two
            weighted means are the same point in feature space.
    """

    def __init__(self, message: str, witness: Any = None) -> None:
        super().__init__(message)
        self.witness = witness


class NotCertified(SvmrefError):
    """The solver could not prove its answer optimal.

    Attributes:
        solution: The best `Solution` found, with the certificate that falls short; or None.
    """

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution
