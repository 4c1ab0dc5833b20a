"""A campaign's outcome in words, and its smallest cases as Python that rebuilds them exactly."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from svmref.kernels import Kernel
from svmref.numerics.arrays import dense
from svmref.oracle.audit.approximate import MEDIAN_LIMIT, TAIL_LIMIT, percent
from svmref.oracle.audit.residuals import function_tolerance
from svmref.oracle.report import encodable
from svmref.problems import SCALARS, Problem
from svmref.quoting import printable

if TYPE_CHECKING:
    from svmref.oracle.campaign.outcome import Failure, Outcome

WIDTH = 88
#: What a program did, for each kind of failure.
KINDS_OF_FAILURE = {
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
#: The most entries of X that a printed test may hold. JSON has the test whatever its size.
SHOWN_ENTRIES = 600


def describe(outcome: Outcome) -> str:
    """The verdict, and then each failure or else what was tested."""
    blocks = [block for failure in outcome.failures for block in _failure(outcome, failure)]
    return paragraphs(blocks or _summary(outcome))


def paragraphs(blocks: Iterable[str]) -> str:
    """Blocks of text, fit to print. A program's own words must not steer the terminal."""
    lines = "\n\n".join(filter(None, blocks)).split("\n")
    return encodable("\n".join(map(printable, lines)))


def _summary(outcome: Outcome) -> Iterator[str]:
    name, total, passed = outcome.subject.name, outcome.posed, len(outcome.passed)
    solved = "came near the optimum on" if outcome.subject.approximate else "solved"
    if not outcome:
        undecided = len(outcome.undecided)
        yield f"INCONCLUSIVE: {undecided} of {total} answers of {name} could not be judged."
    elif outcome.accepted:
        yield f"ACCEPTED: {name} {solved} {passed} of {total} problems, and has no new fault."
    elif passed < total:
        yield f"PASS: {name} {solved} {passed} of {total} problems, and failed none."
    else:
        yield f"PASS: {name} {solved} {f'all {total} problems' if total > 1 else 'the problem'}."
    if outcome.scope is not None:
        header = ["task", "kernel", "passed", *(["undecided"] if outcome.undecided else [])]
        rows = [
            [*key, f"{n['pass']} of {n.total()}", str(n["inconclusive"])][: len(header)]
            for key, n in outcome.tally.items()
        ]
        yield table([header, *rows])
        yield "\n".join(labelled(*pair) for pair in _coverage(outcome))
    for trial in outcome.undecided[:1]:
        yield "\n".join(labelled("Undecided", doubt) for doubt in trial.report.doubts)


def _coverage(outcome: Outcome) -> Iterator[tuple[str, str]]:
    assert outcome.scope is not None
    scope, tol = outcome.scope, outcome.subject.tol
    problems = [trial.problem for trial in outcome.trials]
    widths = [p.X.shape[1] for p in problems if p.kernel.takes_features]
    ranges = [f"{_span([p.n for p in problems])} rows"]
    ranges += [f"{_span(widths)} features"] if widths else []
    for name in SCALARS:
        if values := [p.scalars[name] for p in problems if name in p.scalars]:
            ranges.append(f"{name} {_span(values)}")
    ranges += ["sample weights"] if scope.weights else []
    ranges += ["hard level"] if scope.level == "hard" else []
    yield "Problems", f"{', '.join(ranges)} (seed {outcome.seed})"
    objective = {k: v for p in problems for k, v in p.settings.items() if k not in SCALARS}
    if objective:
        yield "Objective", ", ".join(_settings(objective))
    shown = outcome.answer_fields
    parts = ", ".join(part for part, names in PARTS.items() if shown.intersection(names))
    if shares := outcome.missed_share:
        median = f"median {percent(shares['median'])} ({percent(MEDIAN_LIMIT)} allowed)"
        tail = f"90th percentile {percent(shares['p90'])} ({percent(TAIL_LIMIT)} allowed)"
        yield "Missed share", f"{median}, {tail}"
        yield "Audited", f"{parts} (the objective only, so small faults can pass)"
    elif outcome.labels_only:
        yield "Audited", "labels, near the boundary on both sides. Only the boundary was seen"
    else:
        kkt = f"KKT residuals to {tol:g}, " if shown & {"coef", "alpha"} else ""
        yield "Audited", f"{parts} ({kkt}f to {function_tolerance(tol):g})"
    if outcome.accepted:
        yield "Accepted", ", ".join(f"{name} on {n}" for name, n in outcome.accepted.items())
    yield "Not tried", "; ".join(outcome.not_tried)


def _failure(outcome: Outcome, failure: Failure) -> Iterator[str]:
    problem = failure.problem
    count = f" on {failure.cases} of {outcome.posed} problems" if outcome.scope else ""
    yield f"FAIL: {outcome.subject.name} {KINDS_OF_FAILURE[failure.kind]}{count}."
    yield from _case(failure, "The smallest case" if outcome.scope else "The case")
    if problem.n <= SHOWN_ROWS or (outcome.missed_share and "w" in failure.answer):
        yield "\n".join(_answers(failure))
    yield "\n".join(_findings(failure))
    for title, text in (("Traceback", failure.traceback), ("Its last output", failure.output)):
        if text.strip():
            body = textwrap.dedent(text).rstrip().expandtabs()
            yield f"{title}:\n{textwrap.indent(body, '    ')}"
    if outcome.scope is not None and math.prod(problem.X.shape) <= SHOWN_ENTRIES:
        yield "A regression test to paste:"
        yield textwrap.indent(regression_test(outcome, failure), "    ")
    elif outcome.scope is not None:
        yield "Its regression test is too long to show here; the outcome's JSON holds it."


def _case(failure: Failure, title: str) -> Iterator[str]:
    problem, (n, d) = failure.problem, failure.problem.X.shape
    terms = ", ".join([problem.task, str(problem.kernel), *_settings(problem.settings)])
    wide = f" of {d} features" if d > 4 and problem.kernel.takes_features else ""
    yield f"{title} has {n} rows{wide}: {terms}"
    if after := failure.after:
        terms = ", ".join([str(after.kernel), *_settings(after.scalars)])
        yield f"It comes straight after a call on the same rows with {terms}."
    if n <= SHOWN_ROWS and d <= 4 and isinstance(problem.X, np.ndarray):
        y = problem.arrays.get("y")
        columns = {"row": np.arange(n), "x": problem.X, "y": y, "weight": problem.sample_weight}
        cells = [[k, *map(literal, values)] for k, values in columns.items() if values is not None]
        yield table(list(zip(*cells, strict=True)))


def _answers(failure: Failure) -> Iterator[str]:
    if failure.answer:
        yield _on_lines("Its answer", _numbers(failure.answer))
    solution, right = failure.solution, failure.right_answer
    if solution is None or right is None:
        return
    problem, interval = failure.problem, right.pop("bias_interval")
    if problem.n > SHOWN_ROWS:
        del right["coef"]
    elif "alpha" in failure.answer and problem.is_classification:
        right = {"alpha": [abs(c) for c in right.pop("coef")]} | right
    items = dict(zip(right, _numbers(right), strict=True))
    if np.ndim(interval) == 1:
        least, greatest = map(_short, interval)
        items["bias"] += f" (or any from {least} to {greatest})" if least != greatest else ""
        if problem.n <= SHOWN_ROWS:
            items["f"] = f"f = {_short(solution.decision_function(problem.X))}"
    yield _on_lines("Right answer", list(items.values()))


def _findings(failure: Failure) -> Iterator[str]:
    report = failure.report
    for line in str(replace(report, causes=(), notes=())).split("\n")[1:]:
        yield _wrapped(line.lstrip(), " " * (len(line) - len(line.lstrip())))
    for cause in report.causes:
        label = "Seen" if not cause.tested else "Cause" if failure.certain else "Possible cause"
        first, *details = cause.message.split("\n")
        yield _wrapped(f"{label}: {first}", "  ")
        yield from (" " * 6 + t if t.startswith(" ") else _wrapped(t, " " * 6) for t in details)
    if failure.evidence:
        yield _wrapped(failure.evidence, " " * 6)
    yield from (_wrapped(f"Note: {note}", "  ") for note in report.notes)


def regression_test(outcome: Outcome, failure: Failure) -> str:
    """A pytest module that fails as the program did."""
    preamble, program = outcome.subject.reference()
    options = outcome.subject.options(failure.kind)
    name = failure.report.causes[0].id if failure.certain else failure.kind
    name = "_".join(re.findall(r"[a-z0-9]+", "wrong answer" if name == "wrong" else name.lower()))
    if (scope := outcome.scope) and outcome.missed_share and failure.kind == "wrong":
        # No one problem shows that an inexact solver is wrong, so the test is the campaign.
        options |= scope.arguments() | {"seed": outcome.seed, "examples": outcome.posed}
        given = [program, *(_arguments({name: value}) for name, value in options.items())]
        lines = ["svmref.check(", *(f"    {argument}," for argument in given), ")"]
    else:
        lines = [f"problem = {problem_source(failure.problem, 4)}"]
        given = [program, "problem"]
        if after := failure.after:
            preamble += "from dataclasses import replace\n"
            changes = _arguments({"kernel": after.kernel} | after.scalars)
            lines.append(f"first = replace(problem, {changes})")
            given.append("after=first")
        given += [_arguments(options)] if options else []
        lines.append(f"svmref.check_one({', '.join(given)})")
    return f"import svmref\n{preamble}\n\ndef test_{name}():\n    " + "\n    ".join(lines)


def problem_source(problem: Problem, indent: int = 0) -> str:
    """The call that makes the problem, to follow text that is indented by `indent`."""
    lines = [f"svmref.{type(problem).__name__}("]
    for name, values in problem.arrays.items():
        # Labels keep their type, as a program may treat whole numbers differently.
        exact = name == "y" and problem.is_classification
        lines.append(f"    {name}={literal(values, indent + len(name) + 5, as_typed=exact)},")
    settings = {"kernel": problem.kernel} | problem.settings
    lines += [f"    {_arguments({name: value})}," for name, value in settings.items()]
    return f"\n{' ' * indent}".join([*lines, ")"])


def _arguments(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={_source(value)}" for name, value in values.items())


def _source(value: Any) -> str:
    if isinstance(value, Kernel):
        return f"svmref.{type(value).__name__}({_arguments(vars(value))})"
    return f"[{', '.join(map(_source, value))}]" if isinstance(value, list) else literal(value)


def literal(values: Any, indent: int = 0, figures: int = 17, as_typed: bool = False) -> str:
    """A value or an array as a literal, whose later lines start at column `indent`.

    Whole numbers lose their point, unless `as_typed`.
    """
    values = np.asarray(dense(values))
    if values.ndim == 0:
        if as_typed or values.dtype.kind in "biuUS":
            return repr(values.item())
        x = float(values.item())
        rounded = repr(float(f"{x:.{figures}g}") + 0).removesuffix(".0")
        return rounded if math.isfinite(x) else f'float("{x}")'
    items = [literal(item, indent + 1, figures, as_typed) for item in values]
    text, margin = ", ".join(items), "\n" + " " * (indent + 1)
    if indent + len(text) + 3 > WIDTH:
        per_line = 1 if values.ndim > 1 else (WIDTH - indent - 3) // (2 + max(map(len, items))) or 1
        lines = (", ".join(items[i : i + per_line]) for i in range(0, len(items), per_line))
        text = f",{margin}".join(lines)
    return f"[{text}]"


def assignment(name: str, values: Any, figures: int = 17) -> str:
    """An indented line of Python, or several, that gives a name these values."""
    return f"    {name} = {literal(values, len(name) + 7, figures)}"


def _settings(settings: dict[str, Any]) -> list[str]:
    return [f"{k} = {v if isinstance(v, str) else f'{v:.12g}'}" for k, v in settings.items()]


def _numbers(fields: dict[str, Any]) -> list[str]:
    return [f"{name} = {_short(values)}" for name, values in fields.items()]


def _on_lines(label: str, items: list[str]) -> str:
    """The items on one line if they fit, and otherwise on one each."""
    line = labelled(label, ", ".join(items))
    labels = [label, *[""] * (len(items) - 1)]
    return "\n".join(map(labelled, labels, items)) if "\n" in line else line


def _short(values: Any) -> str:
    try:
        numbers = np.asarray(values, float)
    except (TypeError, ValueError):
        return " ".join(str(values).split())[:200]
    # Rounding noise would read as a number that matters.
    noise = 1e-12 * np.abs(numbers).max(where=np.isfinite(numbers), initial=1 * (numbers.size < 2))
    text = " ".join(literal(np.where(np.abs(numbers) < noise, 0, numbers), figures=4).split())
    return textwrap.shorten(re.sub(r'float\("(.*?)"\)', r"\1", text), 400, placeholder=" ...")


def _span(values: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(f"{end:g}" for end in (min(values), max(values))))


def table(rows: Sequence[Sequence[str]]) -> str:
    """Rows of cells, in aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def labelled(label: str, text: str) -> str:
    """A paragraph with a label in its margin."""
    return _wrapped(text, f"  {label:<14}", 16)


def _wrapped(text: str, first: str, indent: int = 6) -> str:
    return textwrap.fill(
        text, WIDTH, initial_indent=first, subsequent_indent=" " * indent, break_on_hyphens=False
    )
