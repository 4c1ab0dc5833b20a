"""Mistakes in how the machines of a `Multiclass` are chosen, ordered and combined."""

from __future__ import annotations

from collections.abc import Iterator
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
from svmref.pairs import class_sums, pairs_of, votes
from svmref.problems import STRATEGIES, Multiclass

#: The most classes for which other ways to order and to count the votes are tried.
MAX_VOTING_CLASSES = 10
VOTE = (
    "The pairs (0, 1), (0, 2), …, (1, 2), … of the sorted labels each vote for their greater label "
    "where f > 0, and else for their lesser. The most votes win, and a tie goes to the least label."
)


@mistake("other-strategy", on="multiclass")
def other_strategy(failed: Assessment) -> Hypotheses:
    """An answer that shows its machines must have as many as the other strategy."""
    problem = _problem(failed)
    for strategy in STRATEGIES:
        as_many = len(problem.classes) == 3 or "one-vs-one" not in (problem.strategy, strategy)
        if strategy != problem.strategy and (as_many or _labels_alone(failed)):
            message = (
                f"The answer is optimal for the strategy {strategy}. If that is meant, test the "
                f"program with {as_options(strategy=strategy)}."
            )
            yield from for_problem(failed, message, form=strategy, strategy=strategy)


@mistake("pair-order", on="multiclass")
def pair_order(failed: Assessment) -> Hypotheses:
    """Either the machines are handed over in another order, or the vote reads them so."""
    problem, answer = _problem(failed), failed.answer
    k, values = len(problem.classes), _machine_values(failed)
    for words, index, signs in _other_orders(problem):
        message, back = f"The pairs are taken in another order: {words}. {VOTE}", np.argsort(index)
        if failed.broken and not _labels_alone(failed):
            arrays = {name: getattr(answer, name) for name in ("coef", "bias", "w")}
            numbers = {name: (a.T * signs).T[back] for name, a in arrays.items() if a is not None}
            outputs = tuple(
                replace(o, values=(o.values * signs)[:, back]) if o.labels is None else o
                for o in answer.outputs
            )
            yield Hypothesis(message, failed.with_answer(outputs=outputs, **numbers), form=words)
        for f in values:
            readings = f[:, index] * signs, (f * signs)[:, back]
            if any(_gives_labels(failed, votes(read > 0, k)) for read in readings):
                yield Hypothesis(message, form=words)


@mistake("tie-rule", on="multiclass")
def tie_rule(failed: Assessment) -> Hypotheses:
    problem = _problem(failed)
    k = len(problem.classes)
    for f in _machine_values(failed) if problem.strategy == "one-vs-one" else ():
        preferences = {
            "the greatest label": np.arange(k) / k,
            "the label that comes first in y, as in LIBSVM": -_first_rows(problem) / problem.n,
            "the largest sum of decision values": np.arctan(class_sums(-f, f, k)) / 4,
        }
        for words, preference in preferences.items():
            if _gives_labels(failed, votes(f > 0, k) + preference):
                message = f"A tied vote goes to {words}. Here it goes to the least label."
                yield Hypothesis(message, form=words)


@mistake("wrong-vote", on="multiclass")
def wrong_vote(failed: Assessment) -> Hypotheses:
    problem = _problem(failed)
    k, by_pairs = len(problem.classes), problem.strategy == "one-vs-one"
    advice = VOTE if by_pairs else "The class with the largest f wins."
    for f in _machine_values(failed):
        if by_pairs:
            scores = {
                "Each pair votes for the wrong one of its classes.": votes(f <= 0, k),
                "The decision values are summed in place of the votes.": class_sums(-f, f, k),
                "Only the votes for a pair's greater label count.": class_sums(0 * f, f > 0, k),
                "Only the votes for a pair's lesser label count.": class_sums(f <= 0, 0 * f, k),
            }
        else:
            scores = {
                "The first class with f > 0 is chosen.": f > 0,
                "The last class with f > 0 is chosen.": (f > 0) * np.arange(1, k + 1),
                "The class with the least f is chosen.": -f,
                "The class with the largest |f| is chosen.": np.abs(f),
            }
        for fault, score in scores.items():
            if _gives_labels(failed, score):
                yield Hypothesis(f"{fault} {advice}", form=fault)


@mistake("predictions-bias", on="multiclass")
def biases_misused(failed: Assessment) -> Hypotheses:
    problem, biases = _problem(failed), failed.answer.bias
    if _labels_alone(failed):
        biases = np.array([float(optimum.solution.bias) for optimum in failed.optima])
    for f in _machine_values(failed) if biases is not None else ():
        for count, fault in ((1, "leave out the bias"), (2, "subtract the bias")):
            scores = f - count * biases.astype(float)
            if problem.strategy == "one-vs-one":
                scores = votes(scores > 0, len(problem.classes))
            if _gives_labels(failed, scores):
                yield Hypothesis(f"The predictions {fault}, where f adds it.", form=fault)


def _machine_values(failed: Assessment) -> list[Array]:
    """The machines' values where the program gave labels, if its machines are not at fault.

    Those values are known only within a range. So they come in several versions, one below the
    other: with all machines at one end, and with each machine in turn at the other.
    """
    problem = _problem(failed)
    if (
        not failed.outputs
        or failed.outputs[-1].labels is None
        or len(problem.classes) > MAX_VOTING_CLASSES
    ):
        return []
    Z = failed.outputs[-1].Z
    if _labels_alone(failed) and failed.optima:
        low, high = optimal_range(problem, failed.optima, Z, failed.tol)
    elif failed.holds:
        low, high = (failed.f(Z) + error for error in (-1e-6, 1e-6))
    else:
        return []
    masks = np.eye(low.shape[1] + 1, low.shape[1], dtype=bool)
    return [np.vstack([np.where(mask, low, high) for mask in (*masks, *~masks)])]


def _gives_labels(failed: Assessment, scores: Array) -> bool:
    """Whether the best score is the program's label, wherever all versions of f agree on it."""
    labels = failed.outputs[-1].values
    winners = scores.argmax(axis=1).reshape(-1, len(labels))
    clear = (winners == winners[0]).all(axis=0)
    return bool((winners[0] == labels)[clear].all() and clear.mean() > 0.25)


def _labels_alone(failed: Assessment) -> bool:
    return failed.answer.coef is None and all(o.labels is not None for o in failed.outputs)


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
        if problem.strategy == "one-vs-one" and pairs != ours and len(seen) <= MAX_VOTING_CLASSES:
            index = [ours.index((min(pair), max(pair))) for pair in pairs]
            yield words, np.array(index), np.sign([j - i for i, j in pairs])


def _first_rows(problem: Multiclass) -> Array:
    return problem.membership.argmax(axis=1)


def _problem(failed: Assessment) -> Multiclass:
    assert isinstance(failed.problem, Multiclass)
    return failed.problem
