"""Import the object that a command line names."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from functools import reduce
from pathlib import Path
from typing import Any

from svmref.errors import InvalidInput
from svmref.oracle.campaign.program import Fault, guarded


def load(target: str) -> Any:
    """The object that "module:name" or "file.py:name" names. Loading it runs its module."""
    place, colon, name = target.rpartition(":")
    if not (place and colon and name):
        raise InvalidInput(f"{target!r} names no function: write module:name or file.py:name")
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise InvalidInput(f"{place}: no such file")
    # As when Python runs a script or `-m`, the neighbours of the code can be imported.
    folder = str(Path(place).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        module = guarded(_run_file if is_file else importlib.import_module, place)
    except Fault as fault:
        extra = '. Install it with pip install "svmref[sklearn]"' * ("'sklearn'" in fault.message)
        where = "".join(p for p in fault.where.splitlines(True) if "importlib" not in p)
        message = f"{place} cannot be imported. {fault.message}{extra}\n{where}"
        raise InvalidInput(message.rstrip()) from None
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        names = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise InvalidInput(
            f"{place} has no {name!r}; it has {', '.join(names[:20]) or 'no functions'}"
        ) from None


def _run_file(path: str) -> Any:
    """Run a file as a module, without displacing any other module of the same name."""
    file = Path(path).resolve()
    taken = getattr(sys.modules.get(file.stem), "__file__", str(file)) != str(file)
    spec: Any = importlib.util.spec_from_file_location(file.stem + "_checked" * taken, file)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
