"""Mistakes in how the machines of a `Multiclass` are chosen, ordered and combined."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from svmref.numerics.arrays import Array
from svmref.oracle.audit.assessment import Assessment
from svmref.oracle.audit.optimum import optimal_range
from svmref.oracle.diagnosis.conventions import BIAS_MISUSES
from svmref.oracle.diagnosis.hypothesis import (
    Hypotheses,
    Hypothesis,
    for_problem,
    map_values,
    mistake,
)
from svmref.oracle.report import as_arguments
from svmref.pairs import class_sums, pairs_of, votes
from svmref.problems import (
    STRATEGIES,
    Multiclass,
)

#: The most classes for which other ways to order and to count the votes are tried.
MAX_VOTING_CLASSES = 10
VOTE = (
    "The pairs (0, 1), (0, 2), …, (1, 2), … of the sorted labels each vote for their greater label "
    "where f > 0, and else for their lesser. The most votes win, and a tie goes to the least label."
)


@mistake("other-strategy", on=Multiclass)
def other_strategy(problem: Multiclass, failed: Assessment) -> Hypotheses:
    """An answer that shows its machines must have as many as the other strategy."""
    for strategy in STRATEGIES:
        as_many = len(problem.classes) == 3 or "one-vs-one" not in (problem.strategy, strategy)
        if strategy != problem.strategy and (as_many or failed.answer.only_labels):
            message = (
                f"The answer is optimal for the strategy {strategy}. If that is meant, test the "
                f"program with {as_arguments(strategy=strategy)}."
            )
            yield from for_problem(failed, message, form=strategy, strategy=strategy)


@mistake("pair-order", on=Multiclass)
def pair_order(problem: Multiclass, failed: Assessment) -> Hypotheses:
    """Either the machines are handed over in another order, or the vote reads them so."""
    k, f = len(problem.classes), _machine_values(failed)
    for words, index, signs in _other_orders(problem):
        message, back = f"The pairs are taken in another order: {words}. {VOTE}", np.argsort(index)
        reordered = partial(_reordered, signs=signs, order=back)
        if failed.broken and not failed.answer.only_labels:
            arrays = {name: getattr(failed.answer, name) for name in ("coef", "bias", "w")}
            numbers = {name: reordered(a.T).T for name, a in arrays.items() if a is not None}
            changed = failed.with_answer(outputs=map_values(failed, reordered), **numbers)
            yield Hypothesis(message, changed, form=words)
        if f is not None:
            readings = f[:, index] * signs, reordered(f)
            if any(_gives_labels(failed, votes(read > 0, k)) for read in readings):
                yield Hypothesis(message, form=words)


@mistake("tie-rule", on=Multiclass)
def tie_rule(problem: Multiclass, failed: Assessment) -> Hypotheses:
    if not problem.by_votes or (f := _machine_values(failed)) is None:
        return
    k = len(problem.classes)
    preferences = {
        "the greatest label": np.arange(k) / k,
        "the label that comes first in y, as in LIBSVM": -_first_rows(problem) / problem.n,
        "the largest sum of decision values": np.arctan(class_sums(-f, f, k)) / 4,
    }
    for words, preference in preferences.items():
        if _gives_labels(failed, votes(f > 0, k) + preference):
            message = f"A tied vote goes to {words}. Here it goes to the least label."
            yield Hypothesis(message, form=words)


@mistake("wrong-vote", on=Multiclass)
def wrong_vote(problem: Multiclass, failed: Assessment) -> Hypotheses:
    if (f := _machine_values(failed)) is None:
        return
    k, advice = len(problem.classes), VOTE
    if problem.by_votes:
        scores = {
            "Each pair votes for the wrong one of its classes.": votes(f <= 0, k),
            "The decision values are summed in place of the votes.": class_sums(-f, f, k),
            "Only the votes for a pair's greater label count.": class_sums(0 * f, f > 0, k),
            "Only the votes for a pair's lesser label count.": class_sums(f <= 0, 0 * f, k),
        }
    else:
        advice = "The class with the largest f wins."
        scores = {
            "The first class with f > 0 is chosen.": f > 0,
            "The last class with f > 0 is chosen.": (f > 0) * np.arange(1, k + 1),
            "The class with the least f is chosen.": -f,
            "The class with the largest |f| is chosen.": np.abs(f),
        }
    for fault, score in scores.items():
        if _gives_labels(failed, score):
            yield Hypothesis(f"{fault} {advice}", form=fault)


@mistake("predictions-bias", on=Multiclass)
def biases_misused(problem: Multiclass, failed: Assessment) -> Hypotheses:
    f, biases = _machine_values(failed), failed.answer.bias
    if failed.answer.only_labels:
        biases = np.array([optimum.solution.bias for optimum in failed.optima])
    if f is not None and biases is not None:
        for factor, message in BIAS_MISUSES.items():
            g = f + (factor - 1) * biases.astype(float)
            if _gives_labels(failed, votes(g > 0, len(problem.classes)) if problem.by_votes else g):
                yield Hypothesis(message, form=message)


def _machine_values(failed: Assessment) -> Array | None:
    """The machines' values where the program gave labels, if its machines are not at fault.

    Those values are known only within a range. So they come in several versions, one below the
    other: with all machines at one end, and with each machine in turn at the other.
    """
    has_labels = failed.outputs and failed.outputs[-1].labels is not None
    if not has_labels or len(failed.problem.labels) > MAX_VOTING_CLASSES:
        return None
    Z = failed.outputs[-1].Z
    if failed.answer.only_labels and failed.optima:
        low, high = optimal_range(failed.problem, failed.optima, Z, failed.tol)
    elif failed.model_is_right:
        low, high = (failed.f(Z) + error for error in (-1e-6, 1e-6))
    else:
        return None
    masks = np.eye(low.shape[1] + 1, low.shape[1], dtype=bool)
    return np.vstack([np.where(mask, low, high) for mask in (*masks, *~masks)])


def _gives_labels(failed: Assessment, scores: Array) -> bool:
    """Whether the best score is the program's label, wherever all versions of f agree on it."""
    labels = failed.outputs[-1].values
    winners = scores.argmax(axis=1).reshape(-1, len(labels))
    clear = (winners == winners[0]).all(axis=0)
    return bool((winners[0] == labels)[clear].all() and clear.mean() > 0.25)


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
        if problem.by_votes and pairs != ours and len(seen) <= MAX_VOTING_CLASSES:
            index = [ours.index((min(pair), max(pair))) for pair in pairs]
            yield words, np.array(index), np.sign([j - i for i, j in pairs])


def _reordered(values: Array, signs: Array, order: Array) -> Array:
    """Values whose last axis is the machines, with these signs and then in this order."""
    return (values * signs)[..., order]


def _first_rows(problem: Multiclass) -> Array:
    return problem.membership.argmax(axis=1)
