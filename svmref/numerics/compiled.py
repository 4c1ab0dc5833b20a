"""Loops compiled with Numba. With `NUMBA_DISABLE_JIT=1` they run as the Python that they are."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

F = TypeVar("F", bound=Callable[..., Any])


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache on disk, except that a failure to write costs only a later compilation."""

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, data)


def jit(function: F, **options: Any) -> F:
    """The function, compiled on its first call and cached on disk where that is possible."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(function, **options)
    with suppress(RuntimeError):  # Neither the package's folder nor the user's cache is writable.
        compiled._cache = _OptionalCache(function)  # `cache=True` does this with Numba's class.
    return compiled
