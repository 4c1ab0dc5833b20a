"""Maths, and values that the build computes."""

import importlib
import re
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from math_core import LatexError, LatexToMathML

from docs.literate.faults import Fault, report
from docs.literate.syntax import outside_code

TEX = (
    r"(?<!\\)\$\$(?P<display>[\s\S]+?)\$\$"
    r"|(?<![\\$])\$(?P<inline>[^\s$](?:(?:[^$\n]|\n(?!\n))*?[^\s$])?)\$"
)
VALUE = r"\{\{ (?P<value>.+?) \}\}"
CONVERTER = LatexToMathML(fancy_error=False)


class _FigureModules(dict[str, Any]):
    """Names in an expression are the modules of docs/figures, imported when first used."""

    def __missing__(self, name: str) -> Any:
        if find_spec(f"docs.figures.{name}") is None:
            raise KeyError(name)
        return importlib.import_module(f"docs.figures.{name}")


def evaluate(expression: str) -> Any:
    """The value of a Python expression over the modules of docs/figures."""
    try:
        return eval(expression, {}, _FigureModules())
    except Exception as error:
        raise Fault(f"cannot compute {expression}: {error!r}") from error


def with_values(text: str) -> str:
    """Replace each `{{ expression:format }}`, in prose and in maths."""

    def replace(match: re.Match[str]) -> str:
        if match["code"]:
            return match[0]
        if match["value"]:
            return _value(match["value"], tex=False)
        return re.sub(VALUE, lambda inner: _value(inner["value"], tex=True), match[0])

    return outside_code(f"{VALUE}|{TEX}").sub(replace, text)


def _value(field: str, tex: bool) -> str:
    try:
        text = evaluate(f"f'''{{{field}}}'''")
    except Fault as fault:
        return report(fault)
    number = re.fullmatch(r"(-?)([\d.]+%?)(?:e([-+]\d+))?", text)
    if not number:
        return text
    sign, digits, exponent = number.groups()
    if not digits.strip("0.%"):
        return digits if exponent is None else "0"
    if exponent:
        power = rf"{sign}{digits}\times 10^{{{int(exponent)}}}"
        return power if tex else f"${power}$"
    return text.replace("%", r"\%") if tex else text.replace("-", "−")


def with_maths(text: str, stash: Callable[[str], str]) -> str:
    """Replace `$TeX$` and `$$TeX$$` by MathML, which `stash` hides from Markdown."""

    def replace(match: re.Match[str]) -> str:
        if match["code"]:
            return match[0]
        if match["stray"]:
            return report(f"a $ is not closed: {text[match.start() :][:60]}")
        tex, display = match["display"] or match["inline"], bool(match["display"])
        # As in LaTeX, a sign that continues an aligned formula is a binary one.
        tex = re.sub(r"(&\s*\\q?quad\s*)(?=[+-])", r"\1{}", tex)
        try:
            mathml = CONVERTER.convert_with_local_state(tex, displaystyle=display)
        except LatexError as error:
            return report(f"bad TeX in {match[0]}: {error}")
        before, after = match["before"], match["after"]
        if display:
            return before + stash(f'<span class="equation">{mathml}</span>') + after
        return stash(f'<span class="maths">{before}{mathml}{after}</span>')

    # Punctuation goes inside a formula's span, so that no line breaks between them.
    formula = rf"(?P<before>\(?)(?:{TEX})(?P<after>[.,;:?!)]*)"
    return outside_code(formula + r"|(?<!\\)(?P<stray>\$)(?! )").sub(replace, text)
