"""The API page has every public name, with its parameters, their defaults and what is returned."""

import inspect
import pkgutil
import re
from pathlib import Path

import svmref
from svmref import estimators

PAGE = (Path(__file__).parents[2] / "docs/reference/api.md").read_text("utf-8")
ENTRIES = """headings => Object.fromEntries(headings.map(heading => {
    const own = selector => [...heading.parentElement.querySelectorAll(`:scope > ${selector}`)];
    return [heading.id, {
        signature: own(".doc-signature code")[0]?.textContent ?? "",
        described: own(".doc-contents > ul > li > b:first-child").map(name => name.textContent),
        sections: own(".doc-contents > p > .doc-section-title").map(title => title.textContent),
        emphasis: own(".doc-contents em").map(words => words.textContent),
    }];
}))"""


def test_every_public_name_is_documented():
    assert set(svmref.__all__) <= set(re.findall(r"^::: svmref\.(\w+)$", PAGE, re.MULTILINE))


def faults_of(name, entry):
    """What a caller would miss in the entry of a function, or of a class that users construct."""
    thing = pkgutil.resolve_name(name)
    signature = inspect.signature(thing)
    for parameter in signature.parameters.values():
        has_default = parameter.default is not parameter.empty
        if has_default and f"{parameter.name}={parameter.default!r}" not in entry["signature"]:
            yield f"{name} does not show {parameter.name}={parameter.default!r}"
        # An estimator refers to scikit-learn's for the parameters that they share.
        described = {text.lstrip("*") for text in entry["described"]}
        if parameter.name not in described and ".estimators." not in name:
            yield f"{name} does not describe {parameter.name}"
    returns = inspect.isfunction(thing) and signature.return_annotation not in (None, "None")
    if returns and "Returns:" not in entry["sections"]:
        yield f"{name} does not say what it returns"


def test_the_page_shows_what_a_caller_needs(visit):
    entries = visit("reference/api/").locator(".doc-heading").evaluate_all(ENTRIES)
    inputs = svmref.Problem, svmref.Multiclass, svmref.Kernel, svmref.Candidate, svmref.Command
    public = {f"svmref.{name}": getattr(svmref, name) for name in svmref.__all__}
    called = [n for n, x in public.items() if inspect.isfunction(x) or issubclass(x, inputs)]
    called += [f"svmref.estimators.{name}" for name in estimators.__all__]
    faults = [fault for name in called for fault in faults_of(name, entries[name])]
    for name, entry in entries.items():
        if re.search(r"\._(?!_call__)", name):
            faults.append(f"{name} is private")
        if re.search(r"=[A-Z_]{2,}[,)]", entry["signature"]):
            faults.append(f"{name} names a constant in place of its value")
        if entry["emphasis"]:
            faults.append(f"{name} has lost the stars around {entry['emphasis']}")
    assert not faults, "\n".join(faults)
