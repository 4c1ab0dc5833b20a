"""What explains a campaign's failures: the mistake that fits the most, and what they share.

A tiny case fits many causes by chance. So every known mistake is tried on a few failing problems
of middling size, and those that fit are then tried on many more.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from svmref.numerics.arrays import spaced
from svmref.oracle.audit.assessment import TOL
from svmref.oracle.audit.optimum import quick_optimum
from svmref.oracle.campaign.generate import MAX_SMALL_ROWS
from svmref.oracle.campaign.trial import LARGE, OPTIONAL, Purpose, Trial
from svmref.oracle.diagnosis import CAUSES, TELLING_ROWS, Suspect, leading, suspects_of
from svmref.oracle.diagnosis.hypothesis import MISTAKES, Rank, infeasible, steps_of
from svmref.oracle.report import Cause, as_arguments
from svmref.problems import Problem
from svmref.progress import progress

#: Every mistake is tried on this many failing problems, and those that fit on this many.
FIRST_CASES, ALL_CASES = 6, 40
#: Of the problems with more rows than this, only a few are diagnosed.
LARGE_ROWS, LARGE_CASES = 100, 3
#: A fitted parameter also absorbs a solver's own error, so each problem that it fits counts less.
FITTED_WEIGHT = 0.7
#: A cause is certain only if it alone fits every problem tried, and they are at least this many.
CONFIRMATIONS = 4
#: The audit's rules, from the most basic. A failure of any other counts as one of optimality.
RULES = ("support", "box", "balance", "optimality", "bias", "w", "predictions")

INEXACT = (
    "A solver that is not meant to reach the optimum fails in this way too: gradient descent, SGD, "
    "Pegasos, or any with a loose stopping rule. Tighten that rule, or test the program with "
    "approximate=True."
)
GIVE_STEPS = (
    "An SMO that returns Candidate(..., steps=[...]), with a copy of α at the start and after "
    "each step, is shown the first step that goes wrong."
)
ONLY_LINEAR = f"If the program is linear only, say so with {as_arguments(kernels='linear')}."
ONLY_LARGE = f"If it is for small problems only, say {as_arguments(max_rows=60, max_features=8)}."

#: The mistakes that fit each of some failed trials.
Fits = dict[Trial, list[Suspect]]


@dataclass(frozen=True)
class Explanation:
    """Why some trials failed in one way.

    Attributes:
        cases: The failed trials that show it, the smallest first.
        suspects: The mistakes that fit the most of them.
        agreeing: How many of the campaign's failing problems they fit.
        tried: How many they were tried on.
        relation: How the program's wrong parameter follows from the problem, in words.
    """

    cases: Sequence[Trial]
    suspects: Sequence[Suspect] = ()
    agreeing: int = 0
    tried: int = 0
    relation: str = ""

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
            return first_rule(trial) == first_rule(self.cases[0])
        return _shows(trial.problem, self._fits(trial), self.suspects, self.relation)

    def causes(self, trial: Trial) -> tuple[Cause, ...]:
        """The causes, in the numbers of a trial that shows them."""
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


def explain(failed: Sequence[Trial]) -> Explanation:
    """The mistakes that fit the most of some trials that failed in one way, smallest first."""
    small = [t for t in failed if t.assessment and t.problem.n <= LARGE_ROWS]
    large = [t for t in failed if t.assessment and t.problem.n > LARGE_ROWS][:LARGE_CASES]
    first = (_evenly_spaced(small[len(small) // 4 :], FIRST_CASES) + large)[:FIRST_CASES]
    fitting = _fits_of(first, CAUSES, ())
    if not any(_agreeing(fit, fitting) == len(fitting) for fit in _explanatory(fitting)):
        pairs = _fits_of(first, (), CAUSES)
        fitting = {trial: fits + pairs[trial] for trial, fits in fitting.items()}

    # A fitted parameter takes a search, so only the likely ones go on to the other problems.
    likely = _explanatory(fitting)
    named = [fit for fits in fitting.values() for fit in fits if fit.rank[0] == Rank.NAMED]
    alone = {id for fit in likely + named for id in fit.ids}
    alone |= {mistake.id for mistake in MISTAKES if mistake.rank >= Rank.TRACED}
    paired = {id for fit in likely if fit.second for id in fit.ids}
    rest = [trial for trial in _evenly_spaced(small, ALL_CASES) if trial not in fitting]
    fitting |= _fits_of(rest, alone, paired)

    suspects = _suspects(fitting)
    agreeing = min((_agreeing(fit, fitting) for fit in suspects), default=0)
    fitted = {t: [fit for fit in fitting[t] if fit in suspects] for t in failed if t in fitting}
    relations = Counter(
        words for t in fitted for fit in fitted[t] for words in fit.relations(t.problem)
    )
    common = (words for words, count in relations.most_common(1) if count >= max(3, agreeing / 2))
    relation = next(common, "")
    cases = [t for t in fitted if _shows(t.problem, fitted[t], suspects, relation)]
    if not suspects or not cases:
        return Explanation(failed)
    return Explanation(cases, suspects, agreeing, len(fitting), relation)


def _fits_of(trials: Sequence[Trial], alone: Collection[str], paired: Collection[str]) -> Fits:
    """For each trial, which of some mistakes fit alone, and which of some others in pairs."""
    fitting = {}
    with progress("diagnosing", "problems", len(trials)) as tick:
        for trial in trials:
            if failed := trial.assessment:
                fitting[trial] = suspects_of(failed, alone)
                fitting[trial] += suspects_of(failed, paired, in_pairs=True)
            tick("")
    return fitting


def _suspects(fitting: Fits) -> list[Suspect]:
    """The mistakes that fit the most problems, of the most specific rank that has any."""
    counts = Counter(fit for fits in fitting.values() for fit in fits)
    bad_step = [fit for fit, _ in counts.most_common() if fit.rank[0] == Rank.TRACED][:1]
    patterns = [f for f in counts if f.rank[0] == Rank.PATTERN and f.mistake.least_cases == 1]
    pool = (
        _explanatory(fitting) + [fit for fit in bad_step if fit.cause.tested]
        or bad_step
        or [fit for fit in patterns if 2 * counts[fit] >= len(fitting)]
        or [f for f in counts if not f.cause.tested and counts[f] >= f.mistake.least_cases]
    )
    scores = {fit: _agreeing(fit, fitting) * (FITTED_WEIGHT if fit.fitted else 1) for fit in pool}
    return leading(fit for fit in pool if scores[fit] == max(scores.values()))


def _explanatory(fitting: Fits) -> list[Suspect]:
    """The tested mistakes that fit too many of the problems for that to be chance."""
    counts = Counter(fit for fits in fitting.values() for fit in fits)
    large_enough = [fits for trial, fits in fitting.items() if trial.problem.n >= TELLING_ROWS]
    least = max(3, len(large_enough) / 5)

    def enough(fit: Suspect) -> bool:
        # A program with several faults may show none of them alone on half its failures.
        if fit.rank[0] == Rank.NAMED and sum(fit in f for f in large_enough) >= least:
            return True
        return min(3 * counts[fit], 2 * _agreeing(fit, fitting)) >= len(fitting)

    return [f for f in counts if f.cause.tested and f.rank[0] < Rank.TRACED and enough(f)]


def _agreeing(fit: Suspect, fitting: Fits) -> int:
    """How many problems it fits. Where one of two mistakes has no effect, the other is enough."""

    def agrees(other: Suspect) -> bool:
        part = not other.second and other.cause.tested and other.ids < fit.ids
        return other == fit or (part and other.form in ("", fit.form))

    return sum(any(map(agrees, fits)) for fits in fitting.values())


def _shows(
    problem: Problem, fits: list[Suspect], suspects: Sequence[Suspect], relation: str
) -> bool:
    related = not relation or any(relation in fit.relations(problem) for fit in fits)
    return related and set(suspects) <= set(fits)


def _evenly_spaced(trials: Sequence[Trial], count: int) -> list[Trial]:
    """At most so many of the trials."""
    return [trials[k] for k in spaced(len(trials), count)]


def first_rule(trial: Trial) -> str:
    """The most basic rule that a failed trial breaks."""
    ids = [f.id if f.id in RULES else "optimality" for f in trial.report.findings]
    return min(ids, key=RULES.index, default="optimality")


# Notes on failures that no one mistake explains.


def in_common(failed: Sequence[Trial], trials: Sequence[Trial]) -> Iterator[str]:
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
    traits: dict[str, Callable[[Problem], bool]] = {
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
        if all(has(trial.problem) for trial in _evenly_spaced(failed, ALL_CASES)):
            share = np.mean([has(trial.problem) for trial in _evenly_spaced(trials, 2 * ALL_CASES)])
            if share <= 0.55 and share ** len(failed) < 0.05:
                yield f"Before shrinking, every failing problem {words}."


def _has_no_free_support(problem: Problem) -> bool:
    if problem.n > LARGE_ROWS or problem.is_multiclass:
        return False
    if (ours := quick_optimum(problem, TOL)) is None:
        return False
    dual, c = problem.variables(ours.solution.coef.astype(float))
    return not (np.minimum(c - dual.lo, dual.hi - c) > 1e-9 * np.abs(c).max()).any()


def next_to_try(failed: Sequence[Trial], trials: Sequence[Trial], found: Explanation) -> list[str]:
    """Advice on how to test further. Gradient steps seldom leave feasible multipliers."""
    shown = [trial.assessment for trial in failed if trial.assessment and trial.kind == "wrong"]
    if not shown or first_rule(found.cases[0]) not in ("box", "balance", "optimality"):
        return []
    if any(steps_of(a) is not None and a.residuals and a.residuals.c.any() for a in shown):
        counts = {len(a.answer.steps) - 1 for a in shown if a.answer.steps is not None}
        alike = len(counts) == 1 < len(shown)
        return [f"Every failing run stops after exactly {counts.pop()} steps."] if alike else []
    explained = any(fit.cause.tested for fit in found.suspects)
    if shown[0].answer.coef is None:
        has_values = any(output.labels is None for output in shown[0].outputs)
        return [INEXACT] if has_values and found.agreeing <= 0.8 * found.tried else []
    notes = [INEXACT] if 3 * sum(map(infeasible, shown)) > 2 * len(trials) else []
    return notes if explained else [*notes, GIVE_STEPS]


def on_scope(failed: Sequence[Trial], trials: Sequence[Trial]) -> list[str]:
    """Remarks on failures that come only from problems which the program may not be meant for."""
    purposes = list(dict.fromkeys(trial.purpose for trial in failed))
    if all(purpose in OPTIONAL for purpose in purposes):
        names = " or ".join(purpose.value for purpose in purposes)
        return [f"It fails only with {names}. If that is not supported, `fit` should raise."]
    if not failed[0].fault:
        return []
    if all(purpose in LARGE for purpose in purposes):
        return [ONLY_LARGE]
    curved = sum(not trial.problem.kernel.linear for trial in trials)
    all_curved = not any(trial.problem.kernel.linear for trial in failed)
    return [ONLY_LINEAR] if all_curved and len(failed) == curved < len(trials) else []
