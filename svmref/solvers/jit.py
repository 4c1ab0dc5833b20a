"""Compile plain loops with Numba. With `NUMBA_DISABLE_JIT=1` they run as the Python they are."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])


def jit(function: F) -> F:
    """The function, compiled on its first call and cached on disk where that is possible."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # Neither the package's folder nor the user's cache is writable.
        return numba.njit(function, **options)
