"""A campaign's outcome, in words."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from svmref.kernels import Linear
from svmref.oracle.campaign.source import WIDTH, literal
from svmref.problems import SCALARS
from svmref.quoting import printable

if TYPE_CHECKING:
    from svmref.oracle.campaign.outcome import Failure, Outcome
    from svmref.problems import Problem

DEEDS = {
    "wrong": "gave a wrong answer",
    "not-finite": "gave NaN or infinity",
    "crash": "crashed",
    "hang": "ran out of time",
    "malformed": "gave a malformed answer",
    "changed-input": "changed its input",
}
PARTS = {
    "coefficients": ("coef", "alpha"),
    "w": ("w",),
    "bias": ("bias",),
    "decision values": ("decision_function",),
    "predictions": ("predict",),
}
#: The most rows for which the problem and the answers are written out beside the test.
SHOWN_ROWS = 12


def describe(outcome: Outcome) -> str:
    """The verdict, and then each failure or else what was tested."""
    if outcome.failures:
        blocks = [block for failure in outcome.failures for block in _failure(outcome, failure)]
    else:
        blocks = list(_summary(outcome))
    lines = "\n\n".join(filter(None, blocks)).split("\n")
    # The program's own words are in here, and must not steer a terminal.
    return "\n".join(map(printable, lines))


def _summary(outcome: Outcome) -> Iterator[str]:
    name, total, undecided = outcome.subject.name, len(outcome.trials), outcome.undecided
    if not outcome:
        yield f"INCONCLUSIVE: {len(undecided)} of {total} answers of {name} could not be judged."
    elif undecided:
        yield f"PASS: {name} solved {total - len(undecided)} of {total} problems, and failed none."
    else:
        yield f"PASS: {name} solved {f'all {total} problems' if total > 1 else 'the problem'}."
    if outcome.scope is not None:
        header = ["task", "kernel", "passed", *["undecided"] * bool(undecided)]
        rows = [
            [*kind, f"{n['pass']} of {n.total()}", str(n["inconclusive"])][: len(header)]
            for kind, n in outcome.tally.items()
        ]
        yield _table([header, *rows])
        yield "\n".join(_labelled(*pair) for pair in _coverage(outcome))
    for trial in undecided[:1]:
        yield "\n".join(_labelled("Undecided", doubt) for doubt in trial.report.doubts)


def _coverage(outcome: Outcome) -> Iterator[tuple[str, str]]:
    assert outcome.scope is not None
    scope, problems = outcome.scope, [trial.problem for trial in outcome.trials]
    ranges = [f"{_span([p.n for p in problems])} rows"] + [
        f"{name} {_span(values)}"
        for name in SCALARS
        if (values := [getattr(p, name) for p in problems if hasattr(p, name)])
    ]
    ranges += ["sample weights"] * scope.weights + ["hard level"] * (scope.level == "hard")
    yield "Problems", f"{', '.join(ranges)} (seed {outcome.seed})"
    shown = {k for t in outcome.trials for k, v in vars(t.candidate).items() if v is not None}
    parts = [part for part, fields in PARTS.items() if shown.intersection(fields)]
    yield "Audited", f"{', '.join(parts)} (tolerance {outcome.subject.tol:g})"
    left = ["the polynomial kernel"] * ("poly" not in scope.kernels)
    left += ["sample weights"] * (not scope.weights) + ["the hard level"] * (scope.level != "hard")
    if left:
        yield "Not tried", ", ".join(left)


def _failure(outcome: Outcome, failure: Failure) -> Iterator[str]:
    count = f" on {failure.cases} of {len(outcome.trials)} problems" if outcome.scope else ""
    yield f"FAIL: {outcome.subject.name} {DEEDS[failure.kind]}{count}."
    yield from _case(failure.problem, "The smallest case" if outcome.scope else "The case")
    if failure.problem.n <= SHOWN_ROWS:
        yield "\n".join(_answers(failure))
    yield "\n".join(_findings(failure))
    for title, text in (("Traceback", failure.traceback), ("Its last output", failure.output)):
        if text.strip():
            body = textwrap.dedent(text).rstrip().expandtabs()
            yield f"{title}:\n{textwrap.indent(body, '    ')}"
    if outcome.scope is not None:
        yield "A regression test to paste:"
        yield textwrap.indent(outcome.regression_test(failure), "    ")


def _case(problem: Problem, title: str) -> Iterator[str]:
    scalars = [f"{name} = {value:.12g}" for name, value in problem.scalars.items()]
    terms = ", ".join([problem.task, str(problem.kernel), *scalars])
    yield f"{title} has {problem.n} rows: {terms}"
    if problem.n <= SHOWN_ROWS and problem.X.shape[1] <= 4 and isinstance(problem.X, np.ndarray):
        columns = {
            "row": np.arange(problem.n),
            "x": problem.X,
            "y": getattr(problem, "signs", getattr(problem, "y", None)),
            "weight": problem.sample_weight,
        }
        cells = [[k, *map(literal, values)] for k, values in columns.items() if values is not None]
        yield _table(list(zip(*cells, strict=True)))


def _answers(failure: Failure) -> Iterator[str]:
    if failure.answer:
        yield _listed("Its answer", _numbers(failure.answer))
    if (right := failure.solution) is not None:
        fields = {"coef": right.coef, "bias": right.bias}
        if "alpha" in failure.answer and right.classes is not None:
            fields = {"alpha": abs(right.coef), "bias": right.bias}
        if isinstance(right.kernel, Linear):
            fields["w"] = right.w
        items = _numbers(fields | {"f": right.decision_function(failure.problem.X)})
        least, greatest = map(_short, right.bias_interval)
        items[1] += f" (or any from {least} to {greatest})" * (least != greatest)
        yield _listed("Right answer", items)


def _findings(failure: Failure) -> Iterator[str]:
    report, causes = failure.report, failure.report.causes
    for line in str(replace(report, causes=(), notes=())).split("\n")[1:]:
        yield _wrapped(line.lstrip(), " " * (len(line) - len(line.lstrip())))
    for cause in causes:
        yield _wrapped(f"{'Cause' if failure.certain else 'Possible cause'}: {cause}", "  ")
    if causes and failure.others:
        these = "This fits" if len(causes) == 1 else "These fit"
        share = f"{failure.agreeing} of the {failure.others} other failing cases tried"
        more = ", so it is not the whole story" if failure.agreeing < failure.others else ""
        yield _wrapped(f"{these} {share}{more}.", "      ")
    yield from (_wrapped(f"Note: {note}", "  ") for note in report.notes)


def _numbers(fields: dict[str, Any]) -> list[str]:
    return [f"{name} = {_short(values)}" for name, values in fields.items()]


def _listed(label: str, items: list[str]) -> str:
    """The items on one line if they fit, and otherwise on one each."""
    line = _labelled(label, ", ".join(items))
    labels = [label, *[""] * (len(items) - 1)]
    return "\n".join(map(_labelled, labels, items)) if "\n" in line else line


def _short(values: Any) -> str:
    try:
        numbers = np.asarray(values, float)
    except (TypeError, ValueError):
        return " ".join(str(values).split())[:200]
    # Rounding noise would read as a number that matters.
    noise = 1e-12 * np.abs(numbers).max(where=np.isfinite(numbers), initial=1 * (numbers.size < 2))
    text = " ".join(literal(np.where(np.abs(numbers) < noise, 0, numbers), figures=4).split())
    return textwrap.shorten(re.sub(r'float\("(.*?)"\)', r"\1", text), 400, placeholder=" ...")


def _span(values: list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{end:g}" for end in (min(values), max(values))))


def _table(rows: list[Any]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _labelled(label: str, text: str) -> str:
    return textwrap.fill(text, WIDTH, initial_indent=f"  {label:<14}", subsequent_indent=" " * 16)


def _wrapped(text: str, indent: str) -> str:
    return textwrap.fill(
        text, WIDTH, initial_indent=indent, subsequent_indent=" " * 6, break_on_hyphens=False
    )
