"""Mistakes in how the machines of a `Multiclass` are chosen, ordered and combined."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from svmref.numerics.arrays import Array
from svmref.oracle.audit.assessment import Assessment
from svmref.oracle.audit.probes import optimal_range
from svmref.oracle.diagnosis.hypothesis import (
    Hypotheses,
    Hypothesis,
    as_options,
    for_problem,
    mistake,
)
from svmref.pairs import pairs_of, votes
from svmref.problems import STRATEGIES, Multiclass

#: A rule for prediction: from the machines' values at some points to each class's score there.
Rule = Callable[[Array], Array]

VOTE = (
    "The pairs (0, 1), (0, 2), …, (1, 2), … of the sorted labels each vote for their greater label "
    "where f > 0, and else for their lesser. The most votes win, and a tie goes to the least label."
)


@mistake("other-strategy", on="multiclass")
def other_strategy(failed: Assessment) -> Hypotheses:
    problem, answer = _problem(failed), failed.answer
    # Three classes have three pairs, and otherwise the number of machines tells the kinds apart.
    any_count = len(problem.classes) == 3 or (
        answer.coef is None
        and answer.w is None
        and all(o.labels is not None for o in failed.outputs)
    )
    for strategy in STRATEGIES:
        if strategy != problem.strategy and (any_count or _by_pairs(problem, strategy) == 0):
            message = (
                f"The answer is optimal for the strategy {strategy}. If that is meant, test the "
                f"program with {as_options(strategy=strategy)}."
            )
            yield from for_problem(failed, message, form=strategy, strategy=strategy)


@mistake("pair-order", on="multiclass")
def pair_order(failed: Assessment) -> Hypotheses:
    """Either the machines are handed over in another order, or the vote reads them so."""
    problem, answer = _problem(failed), failed.answer
    for words, index, signs in _other_orders(problem):
        message = f"The pairs are taken in another order: {words}. {VOTE}"
        if failed.broken and failed.machines:
            back = np.argsort(index)
            arrays = {name: getattr(answer, name) for name in ("coef", "bias", "w")}
            numbers = {k: (a.T * signs).T[back] for k, a in arrays.items() if a is not None}
            outputs = tuple(
                replace(o, values=(o.values * signs)[:, back]) if o.labels is None else o
                for o in answer.outputs
            )
            yield Hypothesis(message, failed.with_answer(outputs=outputs, **numbers), form=words)
        for order in (index, np.argsort(index)):
            rule = lambda f: votes((f[:, order] * signs) > 0, len(problem.classes))  # noqa: B023, E731
            yield from _by_rule(failed, rule, message, words)


@mistake("tie-rule", on="multiclass")
def tie_rule(failed: Assessment) -> Hypotheses:
    problem = _problem(failed)
    if problem.strategy == "one-vs-one":
        k = len(problem.classes)
        preferences: dict[str, Rule] = {
            "the greatest label": lambda f: np.arange(k) / k,
            "the label that comes first in y, as in LIBSVM": lambda f: (
                -_first_rows(problem) / problem.n
            ),
            "the largest sum of decision values": lambda f: np.arctan(_sums(f, k)) / 4,
        }
        for words, preference in preferences.items():
            message = f"A tied vote goes to {words}. Here it goes to the least label."
            rule = lambda f: votes(f > 0, k) + preference(f)  # noqa: B023, E731
            yield from _by_rule(failed, rule, message, words)


@mistake("wrong-vote", on="multiclass")
def wrong_vote(failed: Assessment) -> Hypotheses:
    problem = _problem(failed)
    k = len(problem.classes)
    rules: dict[str, Rule]
    if problem.strategy == "one-vs-one":
        advice, rules = VOTE, {
            "Each pair votes for the wrong one of its classes.": lambda f: votes(f <= 0, k),
            "The decision values are summed in place of the votes.": lambda f: _sums(f, k),
            "Only the votes for a pair's greater label count.": lambda f: _sums(f > 0, k, lesser=0),
            "Only the votes for a pair's lesser label count.": lambda f: _sums(f <= 0, k, 0, 1),
        }  # fmt: skip
    else:
        advice, rules = "The class with the largest f wins.", {
            "The first class with f > 0 is chosen.": lambda f: 1.0 * (f > 0),
            "The last class with f > 0 is chosen.": lambda f: (f > 0) * np.arange(1, k + 1),
            "The class with the least f is chosen.": lambda f: -f,
            "The class with the largest |f| is chosen.": np.abs,
        }  # fmt: skip
    for fault, rule in rules.items():
        yield from _by_rule(failed, rule, f"{fault} {advice}", fault)


def _by_rule(failed: Assessment, rule: Rule, message: str, form: str) -> Hypotheses:
    """The hypothesis that the rule gives the program's labels, wherever they can be told."""
    problem, output = _problem(failed), failed.outputs[-1] if failed.outputs else None
    if output is None or output.labels is None:
        return
    if len(failed.outputs) > 1 or failed.answer.coef is not None:
        if failed.broken:
            return
        f = failed.f(output.Z)
        low, high = f - 1e-6, f + 1e-6
    elif failed.optima:
        low, high = optimal_range(problem, failed.optima, output.Z, failed.tol)
    else:
        return
    # A point counts if its winner stays the same while each machine in turn is at either end.
    ends = [
        np.where(one, a, b) for a, b in ((low, high), (high, low)) for one in np.eye(low.shape[1])
    ]
    winners = np.array([rule(f).argmax(axis=1) for f in (low, high, *ends)])
    clear = (winners == winners[0]).all(axis=0)
    if (winners[0] == output.values)[clear].all() and 2 * clear.sum() > len(clear):
        yield Hypothesis(message, form=form)


def _other_orders(problem: Multiclass) -> Iterator[tuple[str, Array, Array]]:
    """Other lists of pairs: their words, and for each pair our machine and its sign."""
    ours = pairs_of(len(problem.classes))
    seen = np.argsort(_first_rows(problem)).tolist()
    orders = {
        "(0, 1), (0, 2), (1, 2), (0, 3), …": sorted(ours, key=lambda pair: pair[::-1]),
        "from the last to the first": ours[::-1],
        "by the labels' first appearance in y": [(seen[i], seen[j]) for i, j in ours],
        "as in LIBSVM, by the labels' first appearance in y, and positive for the earlier": [
            (seen[j], seen[i]) for i, j in ours
        ],
    }
    for words, pairs in orders.items():
        if problem.strategy == "one-vs-one" and pairs != ours and len(ours) <= 100:
            index = [ours.index((min(pair), max(pair))) for pair in pairs]
            yield words, np.array(index), np.sign([j - i for i, j in pairs])


def _sums(f: Array, k: int, greater: float = 1, lesser: float = -1) -> Array:
    """For each class, the sum of its pairs' values, weighted by its side of each."""
    first, second = np.array(pairs_of(k)).T
    return f @ (greater * np.eye(k)[second] + lesser * np.eye(k)[first])


def _first_rows(problem: Multiclass) -> Array:
    return problem.membership.argmax(axis=1)


def _by_pairs(problem: Multiclass, other: str) -> int:
    return (problem.strategy, other).count("one-vs-one")


def _problem(failed: Assessment) -> Multiclass:
    assert isinstance(failed.problem, Multiclass)
    return failed.problem
