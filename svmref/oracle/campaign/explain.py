"""What explains a campaign's failures: the cause that fits the most, and what they have in common.

A tiny case fits many causes by chance. So every known mistake is tried on a few failing problems
of middling size, and those that fit are then tried on many more.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from svmref.numerics.arrays import spaced
from svmref.oracle.audit.assessment import TOL
from svmref.oracle.audit.function import Optimum, optimum_of
from svmref.oracle.campaign.generate import MAX_SMALL_ROWS, Purpose
from svmref.oracle.campaign.shrinking import size
from svmref.oracle.diagnosis.causes import CAUSES, TELLING_ROWS, Suspect, leading, suspects_of
from svmref.oracle.diagnosis.hypothesis import MISTAKES, Rank, steps_of
from svmref.oracle.report import Cause
from svmref.problems import Multiclass, Problem
from svmref.progress import progress

if TYPE_CHECKING:
    from svmref.oracle.campaign.trial import Trial

#: Every mistake is tried on this many failing problems, and those that fit on this many.
FIRST_CASES, ALL_CASES = 6, 40
#: Of the problems with more rows than this, only a few are diagnosed.
LARGE_ROWS, LARGE_CASES = 100, 3
#: A fitted parameter also absorbs a solver's own error, so each problem that it fits counts less.
FITTED_WORTH = 0.7
#: A cause is certain only if it alone fits every problem tried, and they are at least this many.
CONFIRMATIONS = 4
#: The audit's rules, from the most basic. A failure of any other counts as one of optimality.
RULES = ("support", "box", "balance", "optimality", "bias", "w", "predictions")

SECOND_CALL = Cause(
    "second-call",
    "The answer depends on the call before: the same problem passes when it is posed by itself. "
    "Something is kept between calls, such as multipliers, a bias or kernel values. Make it all "
    "afresh in each call.",
)
VARIES = "Its answers to one problem differ between runs, so the test may take several to fail."
RANDOM = (
    "Its answers to one problem differ with the seed of the random numbers. A solver that draws "
    "one partner j at random can miss the pair that is left: try every partner before stopping."
)
INEXACT = (
    "A solver that is not meant to reach the optimum fails in this way too: gradient descent, SGD, "
    "Pegasos, or any with a loose stopping rule. Tighten that rule, or test the program with "
    "approximate=True (--approximate)."
)
GIVE_STEPS = (
    "An SMO that returns Candidate(..., steps=[...]), with a copy of α at the start and after "
    "each step, is shown the first step that goes wrong."
)

#: The mistakes that fit each of some failed trials.
Votes = dict["Trial", list[Suspect]]
Rerun = Callable[..., "Trial"]


@dataclass(frozen=True)
class Explanation:
    """Why some trials failed in one way.

    Attributes:
        starts: The failed trials that show it, the smallest first.
        suspects: The mistakes that fit the most of them.
        agreeing: How many of the campaign's failing problems they fit.
        tried: How many they were tried on.
        relation: How the program's wrong parameter follows from the problem, in words.
        second_call: Whether the failures come from what an earlier call left behind.
        varies: Whether the answers to one problem differ between runs.
        notes: What else the failures have in common.
    """

    starts: Sequence[Trial]
    suspects: Sequence[Suspect] = ()
    agreeing: int = 0
    tried: int = 0
    relation: str = ""
    second_call: bool = False
    varies: bool = False
    notes: Sequence[str] = ()

    @property
    def certain(self) -> bool:
        """Whether one tested cause alone explains every failing problem that it was tried on."""
        alone = [fit.cause.tested for fit in self.suspects] == [True]
        return alone and self.agreeing == self.tried >= CONFIRMATIONS

    @property
    def evidence(self) -> str:
        """A sentence on how far the other failures bear the causes out."""
        if not self.suspects or self.tried < 2:
            return ""
        these = "This fits" if len(self.suspects) == 1 else "These fit"
        rest = ", so it is not the whole story" if self.agreeing < self.tried else ""
        return f"{these} {self.agreeing} of the {self.tried} failing problems examined{rest}."

    def shown_by(self, trial: Trial) -> bool:
        """Whether a failed trial has these causes or, with none, breaks the same rule."""
        if not self.suspects:
            return _rule(trial) == _rule(self.starts[0])
        return _shows(trial.problem, self._fits(trial), self.suspects, self.relation)

    def causes(self, trial: Trial) -> tuple[Cause, ...]:
        """The causes, in the numbers of a trial that shows them."""
        if self.second_call:
            return (SECOND_CALL,)
        told = f" Over the failing problems, it is {self.relation}." if self.relation else ""
        return tuple(
            replace(fit.cause, message=fit.cause.message + told)
            if fit.relations(trial.problem)
            else fit.cause
            for fit in self._fits(trial)
        )

    def _fits(self, trial: Trial) -> list[Suspect]:
        if not self.suspects or trial.assessment is None:
            return []
        ids = {id for fit in self.suspects for id in fit.ids}
        fits = suspects_of(trial.assessment, ids, in_pairs=self.suspects[0].second is not None)
        return [fit for fit in fits if fit in self.suspects]


def explain(failed: Sequence[Trial], trials: Sequence[Trial], rerun: Rerun) -> Explanation:
    """Explain trials that failed in one way.

    Args:
        failed: Those trials.
        trials: All of the campaign's trials.
        rerun: `rerun(trial, seed=0)` runs the program again on a trial's problem.
    """
    failed = sorted(failed, key=lambda trial: size(trial.problem))
    found = _by_vote(failed)
    if found.certain and not all(trial.after for trial in failed):
        return found
    history = _history(failed, trials, rerun)
    if history == SECOND_CALL.message:
        return Explanation(failed, second_call=True)

    notes = []
    rules = Counter(sorted(map(_rule, failed), key=RULES.index))
    if len(rules) > 1 and not any(fit.rank[0] <= Rank.TRACED for fit in found.suspects):
        found = _by_vote([trial for trial in failed if _rule(trial) == next(iter(rules))])
        counts = ", ".join(f"{rule} {count}" for rule, count in rules.items())
        notes.append(
            f"Failures by the first rule that they break: {counts}. Mend this one, and rerun."
        )
    notes += [history] if history else []
    if not found.certain:
        notes += [*_in_common(failed, trials), *_next_to_try(failed, trials, found)]
    return replace(found, varies=history == VARIES, notes=notes)


# The cause that fits the most failures.


def _by_vote(failed: Sequence[Trial]) -> Explanation:
    small = [t for t in failed if t.assessment and t.problem.n <= LARGE_ROWS]
    large = [t for t in failed if t.assessment and t.problem.n > LARGE_ROWS][:LARGE_CASES]
    first = (_spread(small[len(small) // 4 :], FIRST_CASES) + large)[:FIRST_CASES]
    votes = _votes(first, CAUSES, ())
    if not any(_support(fit, votes) == len(votes) for fit in _explanatory(votes)):
        votes = {trial: votes[trial] + fits for trial, fits in _votes(first, (), CAUSES).items()}

    # A fitted parameter takes a search, so only the likely ones go on to the other problems.
    likely = _explanatory(votes)
    named = [fit for fits in votes.values() for fit in fits if fit.rank[0] == Rank.NAMED]
    alone = {id for fit in likely + named for id in fit.ids}
    alone |= {mistake.id for mistake in MISTAKES if mistake.rank >= Rank.TRACED}
    paired = {id for fit in likely if fit.second for id in fit.ids}
    votes |= _votes([t for t in _spread(small, ALL_CASES) if t not in votes], alone, paired)

    suspects = _suspects(votes)
    agreeing = min((_support(fit, votes) for fit in suspects), default=0)
    fitted = {t: [fit for fit in votes[t] if fit in suspects] for t in failed if t in votes}
    relations = Counter(
        words for t in fitted for fit in fitted[t] for words in fit.relations(t.problem)
    )
    common = (words for words, count in relations.most_common(1) if count >= max(3, agreeing / 2))
    relation = next(common, "")
    starts = [t for t in fitted if _shows(t.problem, fitted[t], suspects, relation)]
    if not suspects or not starts:
        return Explanation(failed)
    return Explanation(starts, suspects, agreeing, len(votes), relation)


def _votes(trials: Sequence[Trial], alone: Collection[str], paired: Collection[str]) -> Votes:
    """For each trial, which of some mistakes fit alone, and which of some others in pairs."""
    votes = {}
    with progress("diagnosing", "problems", len(trials)) as tick:
        for trial in trials:
            if failed := trial.assessment:
                votes[trial] = suspects_of(failed, alone) + suspects_of(
                    failed, paired, in_pairs=True
                )
            tick("")
    return votes


def _suspects(votes: Votes) -> list[Suspect]:
    """The mistakes that fit the most problems, of the most telling kind that any does."""
    counts = Counter(fit for fits in votes.values() for fit in fits)
    bad_step = [fit for fit, _ in counts.most_common() if fit.rank[0] == Rank.TRACED][:1]
    patterns = [f for f in counts if f.rank[0] == Rank.PATTERN and f.mistake.least_cases == 1]
    pool = (
        _explanatory(votes) + [fit for fit in bad_step if fit.cause.tested]
        or bad_step
        or [fit for fit in patterns if 2 * counts[fit] >= len(votes)]
        or [f for f in counts if not f.cause.tested and counts[f] >= f.mistake.least_cases]
    )
    scores = {fit: _support(fit, votes) * (FITTED_WORTH if fit.fitted else 1) for fit in pool}
    return leading(fit for fit in pool if scores[fit] == max(scores.values()))


def _explanatory(votes: Votes) -> list[Suspect]:
    """The tested mistakes that fit too many of the problems for that to be chance."""
    counts = Counter(fit for fits in votes.values() for fit in fits)
    telling = [fits for trial, fits in votes.items() if trial.problem.n >= TELLING_ROWS]

    def enough(fit: Suspect) -> bool:
        # A program with several faults may show none of them alone on half its failures.
        if fit.rank[0] == Rank.NAMED and sum(fit in f for f in telling) >= max(3, len(telling) / 5):
            return True
        return min(3 * counts[fit], 2 * _support(fit, votes)) >= len(votes)

    return [f for f in counts if f.cause.tested and f.rank[0] < Rank.TRACED and enough(f)]


def _support(fit: Suspect, votes: Votes) -> int:
    """How many problems it fits. Where one of two mistakes has no effect, the other is enough."""

    def agrees(other: Suspect) -> bool:
        part = not other.second and other.cause.tested and other.ids < fit.ids
        return other == fit or (part and other.form in ("", fit.form))

    return sum(any(map(agrees, fits)) for fits in votes.values())


def _shows(
    problem: Problem, fits: list[Suspect], suspects: Sequence[Suspect], relation: str
) -> bool:
    related = not relation or any(relation in fit.relations(problem) for fit in fits)
    return related and set(suspects) <= set(fits)


def _spread(trials: Sequence[Trial], count: int) -> list[Trial]:
    return [trials[k] for k in spaced(len(trials), count)]


def _rule(trial: Trial) -> str:
    """The most basic rule that a failed trial breaks."""
    ids = [f.id if f.id in RULES else "optimality" for f in trial.report.findings]
    return min(ids, key=RULES.index, default="optimality")


# What the failures have in common.


def _history(failed: Sequence[Trial], trials: Sequence[Trial], rerun: Rerun) -> str:
    """Whether an answer depends on an earlier call or on chance, in words; or else nothing."""
    trial = failed[len(failed) // 2]
    if all(t.after for t in failed):
        # In reverse order the rows are new to the program, and the problem is the same.
        reverse = trial.problem.subset(np.arange(trial.problem.n)[::-1])
        if not rerun(replace(trial, problem=reverse, after=None)).kind:
            return SECOND_CALL.message
    others = [t for t in trials if not t.fault and t.problem.n != trial.problem.n][:1]
    if trial.fault:
        return ""

    def again(seed: int = 0) -> Trial:
        for other in others:
            rerun(replace(other, after=None))
        return rerun(replace(trial, after=None), seed)

    alone = again()
    if again().report != alone.report:
        return VARIES
    if not alone.kind:
        return SECOND_CALL.message
    return RANDOM if again(seed=1).report != alone.report else ""


def _in_common(failed: Sequence[Trial], trials: Sequence[Trial]) -> Iterator[str]:
    """What every failing problem has, where so few others do that chance is unlikely."""
    if all(trial.purpose is Purpose.MANY_STEPS for trial in failed):
        yield (
            "Every failing problem takes SMO over 5,000 steps. Look for a limit on the steps, and "
            "for shrunk variables that are not checked again before the solver stops."
        )
        return
    rows = min(trial.problem.n for trial in failed)
    features = min(trial.problem.X.shape[1] for trial in failed)
    costs = [trial.problem.scalars.get("C", 1) for trial in failed]
    kernel = failed[0].problem.kernel.name
    traits: dict[str, Callable[[Any], bool]] = {
        f"was large, with {rows} rows or more": lambda p: p.n >= rows > MAX_SMALL_ROWS,
        f"had {features} features or more": lambda p: p.X.shape[1] >= features > 8,
        f"had C ≥ {min(costs):g}": lambda p: p.scalars.get("C", 1) >= min(costs),
        f"had C ≤ {max(costs):g}": lambda p: p.scalars.get("C", 1) <= max(costs),
        f"had the {kernel} kernel": lambda p: p.kernel.name == kernel,
        "had two rows that are equal, or nearly": lambda p: (
            len(np.unique(p.X.round(5), axis=0)) < p.n
        ),
        "had no free support vector, with 0 < α < C": _has_no_free_support,
    }
    for words, has in traits.items():
        if all(has(trial.problem) for trial in _spread(failed, ALL_CASES)):
            share = np.mean([has(trial.problem) for trial in _spread(trials, 2 * ALL_CASES)])
            if share <= 0.55 and share ** len(failed) < 0.05:
                yield f"Before shrinking, every failing problem {words}."


def _has_no_free_support(problem: Problem) -> bool:
    if problem.n > LARGE_ROWS or isinstance(problem, Multiclass):
        return False
    if not isinstance(ours := optimum_of(problem, TOL, quick=True), Optimum):
        return False
    dual, c = problem.variables(ours.solution.coef.astype(float))
    return not (np.minimum(c - dual.lo, dual.hi - c) > 1e-9 * np.abs(c).max()).any()


def _next_to_try(failed: Sequence[Trial], trials: Sequence[Trial], found: Explanation) -> list[str]:
    """Advice on how to test further. Gradient steps seldom leave feasible multipliers."""
    shown = [trial.assessment for trial in failed if trial.assessment and trial.kind == "wrong"]
    if not shown or _rule(found.starts[0]) not in ("box", "balance", "optimality"):
        return []
    if any(steps_of(a) is not None and a.residuals and a.residuals.c.any() for a in shown):
        counts = {len(a.answer.steps) - 1 for a in shown if a.answer.steps is not None}
        alike = len(counts) == 1 < len(shown)
        return [f"Every failing run stops after exactly {counts.pop()} steps."] if alike else []
    explained = any(fit.cause.tested for fit in found.suspects)
    if shown[0].answer.coef is None:
        has_values = any(output.labels is None for output in shown[0].outputs)
        return [INEXACT] if has_values and found.agreeing <= 0.8 * found.tried else []
    infeasible = sum(bool(a.broken & {"box", "balance"}) for a in shown)
    notes = [INEXACT] if 3 * infeasible > 2 * len(trials) else []
    return notes if explained else [*notes, GIVE_STEPS]
