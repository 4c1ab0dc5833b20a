"""A Griffe extension that makes the API page show what a caller needs.

Griffe reads the source without running it. It therefore sees the name of a default and not its
value, and it misses a constructor that comes from a dataclass or from another library.
"""

import inspect
import pkgutil
import re
from typing import Any

import griffe

from docs.literate.syntax import outside_code

STAR = outside_code(r"(?<=[^\s*])\*")
FIELDS = griffe.DocstringSectionAttributes | griffe.DocstringSectionParameters


class AsCalled(griffe.Extension):
    """`constructed` names the classes that users call, or their bases. Others are results."""

    def __init__(self, constructed: list[str]) -> None:
        self.constructed = set(constructed)

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        """Keep the star of αᵢ* from being read as emphasis."""
        if obj.docstring:
            obj.docstring.value = STAR.sub(lambda star: star["code"] or r"\*", obj.docstring.value)

    def on_function(self, *, func: griffe.Function, **_: Any) -> None:
        """Give each default that is a named constant by its value."""
        named = [p for p in func.parameters if re.fullmatch(r"[A-Z_\d]+", str(p.default))]
        if named and func.is_public:
            live = inspect.signature(pkgutil.resolve_name(func.path)).parameters
            for parameter in named:
                parameter.default = _default(live[parameter.name])

    def on_class(self, *, cls: griffe.Class, **_: Any) -> None:
        """Show the whole constructor of a class that users call, and none of a result."""
        if not (cls.runtime and cls.is_public):
            return
        if self.constructed & {base.__name__ for base in pkgutil.resolve_name(cls.path).__mro__}:
            _document_constructor(cls)
        else:
            cls.members.pop("__init__", None)


def _document_constructor(cls: griffe.Class) -> None:
    """Describe each parameter in the words of the nearest class that has any for it."""
    live = inspect.signature(pkgutil.resolve_name(cls.path)).parameters
    described = {
        name.strip(): entry
        for base in reversed([cls, *cls.mro()])
        for section in (base.docstring.parse("google", warnings=False) if base.docstring else [])
        if isinstance(section, FIELDS)
        for entry in section.value
        for name in entry.name.split(",")
    }
    parameters = [
        griffe.Parameter(name, kind=griffe.ParameterKind[p.kind.name.lower()], default=_default(p))
        for name, p in live.items()
    ]
    constructor = griffe.Function("__init__", parameters=griffe.Parameters(*parameters))
    cls.set_member("__init__", constructor)
    if cls.docstring is None:
        return
    entries = [
        griffe.DocstringParameter(
            name,
            description=described[name].description,
            annotation=getattr(cls.all_members.get(name), "annotation", None),
            value=_default(parameter),
        )
        for name, parameter in live.items()
        if name in described
    ]
    sections = cls.docstring.parse("google", warnings=False)
    for section in sections:
        if isinstance(section, FIELDS):
            fields: list[Any] = section.value
            section.value = [entry for entry in fields if entry.name not in live]
    sections.insert(1, griffe.DocstringSectionParameters(entries))
    cls.docstring.parsed = [section for section in sections if section.value]


def _default(parameter: inspect.Parameter) -> str | None:
    return None if parameter.default is parameter.empty else repr(parameter.default)
