"""The code that a chapter shows beside each claim, and whether the claim's test runs it."""

import functools
import inspect
import pkgutil
import sys
from dataclasses import dataclass

import pytest
from numba.extending import is_jitted

from docs.literate.syntax import BLOCK, Block, names


@dataclass(frozen=True)
class Stated:
    """The dotted names in a claim's `code:` option, and whether it is a ★ claim."""

    listings: tuple[str, ...]
    star: bool


@functools.cache
def stated_claims(root):
    """What the chapters under `root` say of each claim, by its id."""
    chapters = (path.read_text("utf-8") for path in sorted(root.glob("docs/book/*.md")))
    blocks = (Block.of(match) for text in chapters for match in BLOCK.finditer(text))
    return {
        block.argument: Stated(
            names(block.options.get("code", "")), block.options.get("star") == "yes"
        )
        for block in blocks
        if block.kind == "claim"
    }


def functions_of(listing):
    """The Python functions that a listing shows: one, or the methods of a class."""
    shown = pkgutil.resolve_name(listing)
    parts = map(_undecorated, vars(shown).values() if inspect.isclass(shown) else [shown])
    # Leave out the methods that `dataclass` writes, which the listing does not show.
    return [f for f in parts if inspect.isfunction(f) and f.__code__.co_filename.endswith(".py")]


def listings_not_run(listings, statement, instances):
    """Those of the listings that `statement` calls on none of the instances."""
    waiting = {name: {f.__code__ for f in functions_of(name)} for name in listings}
    compiled = any(is_jitted(pkgutil.resolve_name(name)) for name in listings)
    for instance in instances:
        with pytest.MonkeyPatch.context() as patch:
            if compiled:
                _interpret(patch, statement)
            called = _calls(statement, instance)
        waiting = {name: code for name, code in waiting.items() if code.isdisjoint(called)}
        if not waiting:
            break
    return list(waiting)


def _undecorated(member):
    for inner in ("fget", "func", "py_func", "__func__"):  # Properties, Numba, static methods.
        member = getattr(member, inner, member)
    return inspect.unwrap(member)


def _interpret(patch, statement):
    """Put the Python behind each Numba function in its place, as compiled calls cannot be seen."""
    ours = [m for name, m in sys.modules.items() if name.startswith(("svmref", "docs", "tests"))]
    for namespace in [statement.__globals__, *map(vars, ours)]:
        for name, value in list(namespace.items()):
            if is_jitted(value):
                patch.setitem(namespace, name, value.py_func)
    defaults = (getattr(value, "py_func", value) for value in statement.__defaults__ or ())
    patch.setattr(statement, "__defaults__", tuple(defaults))


def _calls(statement, arguments):
    """The code of every Python function that the statement calls."""
    called = set()
    previous = sys.gettrace()
    sys.settrace(lambda frame, _event, _argument: called.add(frame.f_code))
    try:
        statement(**arguments)
    finally:
        sys.settrace(previous)
    return called
