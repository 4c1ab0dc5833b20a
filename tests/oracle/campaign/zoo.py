"""Solvers with one mistake that people make, the causes that describe it, and its mend.

A member's keyword arguments are its faulty parts. Its mend quotes the advice in the report, and
replaces those parts, or sets the options of `check`, just as the advice says.
"""

import math
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from svmref import RBF, Candidate, Linear, solve
from tests.oracle.diagnosis import programs
from tests.oracle.diagnosis.programs import order_statistic, platt, right, smo


@dataclass(frozen=True)
class Mend:
    """The `words` of the advice, the `parts` that it changes, and the `options` that it names."""

    words: str
    parts: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Specimen:
    """`causes` are the true descriptions of the fault, and `options` what `check` needs.

    Where no cause can describe a fault, the report must still hold the words `says`.
    """

    fit: object
    causes: tuple
    options: dict
    mend: Mend | None
    says: str


ZOO = {}
MULTICLASS = {"tasks": "multiclass", "examples": 60}
#: Right programs of each style, and the options that they are checked with.
RIGHT = {
    "most violating pair": (smo, {}),
    "Platt's SMO": (platt, {}),
    "interior point": (programs.qp, {}),
    "coordinate descent": (programs.coordinate_descent, {"bias_penalty": 1}),
    "squared hinge without a bias": (
        partial(programs.coordinate_descent, constant=0, squared=True),
        {"loss": "squared-hinge", "bias_penalty": math.inf},
    ),
    "least squares": (programs.least_squares, {"loss": "least-squares"}),
    "hard margin": (partial(right, C=math.inf), {"separable": True}),
    "one against one": (partial(programs.one_vs_one, show="all"), MULTICLASS),
    "one against one, exported": (programs.one_vs_one, MULTICLASS),
    "one against the rest": (programs.one_vs_rest, MULTICLASS | {"strategy": "one-vs-rest"}),
    "exported": (programs.exported, {}),
}


def faulty(*causes, mend=None, says="", **options):
    def register(fit):
        ZOO[fit.__name__] = Specimen(fit, causes, options | {"timeout": None}, mend, says)
        return fit

    return register


def change(words, **parts):
    return Mend(words, parts)


def declare(words, **options):
    return Mend(words, options=options)


def same(value):
    return value


def on_other_terms(problem, kernel=None, scale=same):
    """Train and predict with another kernel or on other features, as such a program would."""
    solution = solve(replace(problem, X=scale(problem.X), kernel=kernel or problem.kernel))
    return Candidate(
        coef=solution.coef,
        bias=solution.bias,
        decision_function=lambda Z: solution.decision_function(scale(Z)),
    )


# The bias. A rule makes it of the coefficients c and the values r = y − g − ε·sign(c).

SORT = change("midway between the p-th smallest value of y − g and the next", rule=None)
MEDIAN = change("the median of the 2n values y − g − ε and y − g + ε", rule=None)


def with_bias(problem, rule, solver=lambda problem: solve(problem).coef):
    c = solver(problem)
    r = problem.y - problem.kernel(problem.X) @ c - getattr(problem, "epsilon", 0) * np.sign(c)
    return Candidate(coef=c, bias=rule(c, r) if rule and c.any() else order_statistic(problem, c))


@faulty("bias-all-support", mend=SORT)
def bias_over_all_support_vectors(problem, rule=lambda c, r: r[c != 0].mean()):
    return with_bias(problem, rule)


@faulty("bias-all-support", mend=MEDIAN, tasks="regression")
def regression_bias_over_all_support_vectors(problem, rule=lambda c, r: r[c != 0].mean()):
    return with_bias(problem, rule)


@faulty("bias-epsilon", mend=MEDIAN, tasks="regression")
def regression_bias_without_epsilon(problem, rule=True):
    def mean_error(c, r):
        free = (c != 0) & (np.abs(c) < problem.C)
        errors = r + problem.epsilon * np.sign(c)
        return errors[free].mean() if free.any() else order_statistic(problem, c)

    return with_bias(problem, rule and mean_error)


@faulty("bias-at-bound", mend=SORT)
def bias_from_the_largest_multiplier(problem, rule=lambda c, r: r[np.abs(c).argmax()]):
    return with_bias(problem, rule)


@faulty("bias-at-bound", mend=SORT, max_rows=60)
def interior_point_bias_from_the_first_free_multiplier(problem, rule=True):
    def first_free(c, r):
        return r[((np.abs(c) > 1e-5) & (np.abs(c) < problem.C)).argmax()]

    return with_bias(problem, rule and first_free, programs.interior_point)


@faulty("bias-all-support", mend=SORT, max_rows=60)
def interior_point_bias_over_a_threshold(problem, rule=lambda c, r: r[np.abs(c) > 1e-5].mean()):
    return with_bias(problem, rule, programs.interior_point)


@faulty("bias-all-rows", mend=SORT)
def bias_over_all_rows(problem, rule=lambda c, r: r.mean()):
    return with_bias(problem, rule)


@faulty("bias-from-signs", mend=SORT)
def bias_from_predicted_labels(problem, rule=True):
    y = problem.y
    return with_bias(problem, rule and (lambda c, r: (y - np.sign(y - r))[c != 0].mean()))


@faulty("bias-hard-margin", mend=SORT)
def bias_between_the_classes(problem, rule=True):
    y = problem.y
    return with_bias(problem, rule and (lambda c, r: (r[y > 0].max() + r[y < 0].min()) / 2))


@faulty("bias-missing", mend=SORT)
def bias_forgotten(problem, rule=lambda c, r: 0.0):
    return with_bias(problem, rule)


@faulty("no-free-support", mend=SORT)
def mean_of_no_free_support_vectors(problem, rule=True):
    def mean_of_free(c, r):
        free = (c != 0) & (np.abs(c) < problem.C * problem.weights * (1 - 1e-9))
        with np.errstate(invalid="ignore"):
            return r[free].sum() / free.sum()

    answer = with_bias(problem, rule and mean_of_free)
    return answer if answer.coef.any() else replace(answer, bias=np.nan)


@faulty("bias-formula", mend=SORT)
def bias_halved(problem, rule=True):
    return with_bias(problem, rule and (lambda c, r: order_statistic(problem, c) / 2))


@faulty("bias-negated", mend=change("Negate it", sign=1))
def rho_for_the_bias(problem, sign=-1):
    return replace(answer := right(problem), bias=sign * answer.bias)


@faulty("crash", says="had no free support vector")
def first_free_support_vector(problem):
    return with_bias(problem, lambda c, r: r[(c != 0) & (np.abs(c) < problem.C * (1 - 1e-9))][0])


@faulty("bias-missing", kernels="linear")
def plane_through_the_origin(problem):
    return Candidate(w=solve(problem).w, bias=0.0)


# Another member of the family.


@faulty("bias-regularised", mend=declare("bias_penalty=1.", bias_penalty=1))
def bias_as_a_feature(problem):
    return programs.coordinate_descent(problem)


@faulty("bias-regularised", mend=declare("bias_penalty=0.25.", bias_penalty=0.25))
def bias_as_a_feature_of_two(problem):
    return programs.coordinate_descent(problem, constant=4)


@faulty("bias-missing", mend=declare("bias_penalty=math.inf.", bias_penalty=math.inf))
def equality_dropped(problem):
    return programs.coordinate_descent(problem, constant=0)


@faulty(
    "bias-missing",
    "bias-all-support",
    mend=Mend("return b = 0", {"rule": lambda c, r: 0}, {"bias_penalty": math.inf}),
)
def clipped_ascent_with_a_bias(problem, rule=lambda c, r: r[c != 0].mean()):
    return with_bias(problem, rule, lambda problem: equality_dropped(problem).coef)


@faulty("bias-free", mend=declare("bias_penalty=0.", bias_penalty=0), bias_penalty=1)
def declared_penalty_left_out(problem):
    return right(problem, bias_penalty=0)


@faulty("squared-hinge", mend=declare('with loss="squared-hinge".', loss="squared-hinge"))
def squared_hinge(problem):
    return right(problem, loss="squared-hinge")


@faulty(
    "squared-hinge",
    mend=declare('loss="squared-hinge", bias_penalty=1.', loss="squared-hinge", bias_penalty=1),
    kernels="linear",
)
def liblinear_default(problem):
    answer = programs.coordinate_descent(problem, squared=True)
    return Candidate(w=answer.coef @ problem.X, bias=answer.bias)


@faulty(
    "squared-hinge",
    mend=declare('loss="squared-epsilon".', loss="squared-epsilon"),
    tasks="regression",
)
def squared_tube(problem):
    return right(problem, loss="squared-epsilon")


@faulty("loss-not-squared", mend=declare('loss="hinge".', loss="hinge"), loss="squared-hinge")
def declared_square_left_out(problem):
    return right(problem, loss="hinge")


@faulty("least-squares", mend=declare('loss="least-squares".', loss="least-squares"))
def least_squares_svm(problem):
    return programs.least_squares(problem)


@faulty(
    "least-squares",
    "other-C",
    mend=Mend("it is half the stated value", {"ridge": 0.5}, {"loss": "least-squares"}),
)
def least_squares_with_half_the_cost(problem, ridge=1):
    return programs.least_squares(problem, ridge)


@faulty(
    "bias-regularised",
    "mean-loss",
    mend=Mend("give the solver C·n", {"cost": lambda p: p.C * p.n}, {"bias_penalty": 1}),
    kernels="linear",
)
def mean_loss_and_a_penalised_bias(problem, cost=lambda p: p.C):
    """dlib's linear trainer."""
    solution = solve(replace(problem, C=cost(problem) / problem.n, bias_penalty=1))
    return Candidate(w=solution.w, bias=solution.bias)


@faulty("no-upper-bound", mend=declare("separable=True", separable=True), kernels="rbf")
def hard_margin_only(problem):
    return right(problem, C=problem.C if has_equal_rows(problem) else math.inf)


def has_equal_rows(problem):
    return len(np.unique(problem.X.round(5), axis=0)) < problem.n


# Other parameters, weights and labels.


@faulty("mean-loss", mend=change("give the solver C·n", cost=lambda p: p.C * p.n))
def mean_loss(problem, cost=lambda p: p.C):
    return right(problem, C=cost(problem) / problem.n)


@faulty("other-C", mend=change("it is twice the stated value", cost=lambda p: p.C / 2))
def cost_doubled(problem, cost=lambda p: p.C):
    return right(problem, C=2 * cost(problem))


@faulty("other-C", mend=declare("it is 1 whatever is stated", C=1))
def cost_ignored(problem):
    return right(problem, C=1)


@faulty("other-C", mend=change("it is the reciprocal of the stated", cost=lambda p: 1 / p.C))
def lambda_for_the_cost(problem, cost=lambda p: p.C):
    return right(problem, C=1 / cost(problem))


@faulty("weights-ignored", mend=change("weight multiplies its C", use=same), weights=True)
def weights_ignored(problem, use=lambda v: None):
    return right(problem, sample_weight=use(problem.sample_weight))


@faulty("weights-swapped", mend=change("each class has the other's", side=-1), weights=True)
def class_weights_swapped(problem, side=1):
    v, positive = problem.weights, problem.y > 0
    if np.ptp(v[positive]) or np.ptp(v[~positive]):
        return right(problem)
    swapped = side * problem.y > 0
    return right(problem, sample_weight=np.where(swapped, v[~positive][0], v[positive][0]))


@faulty("class-weights", mend=change("Turn the class weights off", balanced=False))
def classes_balanced_unasked(problem, balanced=True):
    counts = np.where(problem.y > 0, np.sum(problem.y > 0), np.sum(problem.y < 0))
    return right(problem, sample_weight=problem.n / (2 * counts) if balanced else None)


TUBE = "The tube reaches ε to each side"


@faulty("epsilon-halved", mend=change(TUBE, reach=1), tasks="regression")
def epsilon_as_the_width(problem, reach=0.5):
    return right(problem, epsilon=reach * problem.epsilon)


@faulty("epsilon-doubled", mend=change(TUBE, reach=1), tasks="regression")
def epsilon_doubled(problem, reach=2):
    return right(problem, epsilon=reach * problem.epsilon)


@faulty("other-epsilon", mend=change("0.1 whatever is stated", use=same), tasks="regression")
def epsilon_ignored(problem, use=lambda epsilon: 0.1):
    return right(problem, epsilon=use(problem.epsilon))


@faulty("other-nu", mend=change("it is half the stated value", factor=2), tasks="nu-regression")
def nu_halved(problem, factor=1):
    return right(problem, nu=factor * problem.nu / 2)


GREATER = "positive for the greater label"


@faulty("labels-flipped", mend=change(GREATER, positive=max))
def labels_flipped(problem, positive=min):
    return right(problem, y=problem.y * positive(problem.y))


@faulty("labels-flipped", mend=change(GREATER, positive=max))
def first_label_positive(problem, positive=lambda y: y[0]):
    return labels_flipped(problem, positive)


# Conventions.


@faulty("alpha-unsigned", mend=change("or give alpha", name="alpha"))
def alpha_unsigned(problem, name="coef"):
    answer = right(problem)
    return Candidate(**{name: np.abs(answer.coef)}, bias=answer.bias)


@faulty("alpha-signed", mend=change("Give it as coef", name="coef"))
def alpha_signed(problem, name="alpha"):
    answer = right(problem)
    return Candidate(**{name: answer.coef}, bias=answer.bias)


@faulty("coef-negated", mend=change("α − α* in regression", sign=1), tasks="regression")
def multipliers_in_the_other_order(problem, sign=-1):
    return replace(answer := right(problem), coef=sign * answer.coef)


@faulty("one-based", mend=change("Subtract 1", first=0))
def rows_counted_from_one(problem, first=1):
    solution = solve(problem)
    coef = solution.coef[solution.support]
    return Candidate(support=solution.support + first, coef=coef, bias=solution.bias)


@faulty("rescaled", mend=change("Σα = νΣv", total=lambda p: p.nu * p.n), tasks="one-class")
def coefficients_summing_to_one(problem, total=lambda p: 1):
    answer = right(problem)
    factor = total(problem) / np.abs(answer.coef).sum()
    return Candidate(coef=factor * answer.coef, bias=factor * answer.bias)


@faulty(
    "w-as-support-vector",
    mend=change("Candidate(w=−coef·vector, bias=−bias)", as_plane=True),
    kernels="linear",
)
def compressed_as_by_opencv(problem, as_plane=False):
    solution = solve(problem)
    vector, coef, bias = -solution.w, 1.0, -solution.bias
    if as_plane:
        return Candidate(w=-coef * vector, bias=-bias)
    return Candidate(support_vectors=[vector], coef=[coef], bias=bias)


@faulty("alpha-unsigned", mend=change("Use α·y", sign=same), kernels="linear")
def normal_without_the_labels(problem, sign=np.abs):
    return replace(answer := right(problem), w=sign(answer.coef) @ problem.X)


@faulty("coef-rounded", mend=change("Keep all their digits", places=17))
def coefficients_printed_to_three_decimals(problem, places=3):
    return replace(answer := right(problem), coef=answer.coef.round(places))


@faulty("dropped-small", mend=change("Keep them all", threshold=0))
def small_coefficients_dropped(problem, threshold=0.005):
    return replace(answer := right(problem), coef=answer.coef * (np.abs(answer.coef) > threshold))


@faulty("dropped-small", mend=change("Keep them all", threshold=0), max_rows=60)
def interior_point_with_a_threshold(problem, threshold=0.01):
    return programs.qp(problem, threshold=threshold)


# The kernel and the data.


def with_gamma(problem, rule):
    if isinstance(problem.kernel, Linear):
        return right(problem)
    return on_other_terms(problem, replace(problem.kernel, gamma=rule(problem.kernel.gamma)))


@faulty("gamma-sigma", mend=change("γ = 1/(2σ²)", width=lambda gamma: (2 * gamma) ** -0.5))
def gamma_as_sigma(problem, width=same):
    return with_gamma(problem, lambda gamma: 1 / (2 * width(gamma) ** 2))


@faulty("other-gamma", mend=change("1/features, LIBSVM's default", default=False))
def gamma_from_the_width_of_the_data(problem, default=True):
    return with_gamma(problem, lambda gamma: 1 / problem.X.shape[1] if default else gamma)


@faulty("distance-not-squared", mend=change("RBF is exp(−γ‖x − z‖²)", power=2))
def distance_not_squared(problem, power=1):
    def kernel(X, Z):
        return np.exp(-problem.kernel.gamma * np.linalg.norm(X[:, None] - Z, axis=2) ** power)

    return on_other_terms(problem, kernel if isinstance(problem.kernel, RBF) else None)


@faulty("kernel-ignored", mend=declare('kernels="linear"', kernels="linear"))
def always_linear(problem):
    return on_other_terms(problem, Linear())


@faulty("other-coef0", mend=change("optimal for coef0 = 0", use=same), kernels="poly")
def coef0_ignored(problem, use=lambda coef0: 0):
    return on_other_terms(problem, replace(problem.kernel, coef0=use(problem.kernel.coef0)))


@faulty("other-degree", mend=change("optimal for degree 2", use=same), kernels="poly")
def always_quadratic(problem, use=lambda degree: 2):
    return on_other_terms(problem, replace(problem.kernel, degree=use(problem.kernel.degree)))


@faulty("other-kernel", mend=change("its kernel values are not those of the stated", scale=same))
def features_truncated_to_integers(problem, scale=np.trunc):
    return on_other_terms(problem, scale=scale)


UNSCALED = change("turn the scaling off", on=False)


def scaled(problem, origin, spread, on):
    spread = np.where(spread > 1e-9, spread, 1)
    return on_other_terms(problem, scale=(lambda X: (X - origin) / spread) if on else same)


@faulty("standardised", mend=UNSCALED)
def standardised_unasked(problem, on=True):
    return scaled(problem, problem.X.mean(axis=0), problem.X.std(axis=0), on)


@faulty("min-max", mend=UNSCALED)
def min_max_scaled_unasked(problem, on=True):
    return scaled(problem, problem.X.min(axis=0), np.ptp(problem.X, axis=0), on)


@faulty("kernel-scale", mend=UNSCALED, kernels="linear")
def divided_by_a_kernel_scale(problem, on=True):
    return scaled(problem, 0, 1.7, on)


@faulty("unit-rows", mend=UNSCALED)
def rows_of_unit_length(problem, on=True):
    def normalised(X):
        return X / np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1e-300)

    return on_other_terms(problem, scale=normalised if on else same)


@faulty("standardised-targets", mend=UNSCALED, tasks="regression")
def standardised_as_by_r(problem, on=True):
    def moments(values):
        spread = values.std(axis=0, ddof=1)
        return (values.mean(axis=0), np.where(spread > 1e-9, spread, 1)) if on else (0, 1)

    (centre, scale), (mean, s) = moments(problem.X), moments(problem.y)
    solution = solve(replace(problem, X=(problem.X - centre) / scale, y=(problem.y - mean) / s))
    return Candidate(predict=lambda Z: mean + s * solution.predict((Z - centre) / scale))


# Faults that only large problems, or second calls, bring out.


@faulty("features-dropped", mend=change("sum over them all", most=None))
def only_sixteen_features(problem, most=16):
    return smo(problem, problem.kernel(problem.X[:, :most]))


@faulty("features-dropped", mend=change("sum over them all", block=1))
def features_past_the_last_block(problem, block=8):
    return smo(problem, problem.kernel(problem.X[:, : problem.X.shape[1] // block * block or None]))


@faulty("rows-dropped", mend=change("must reach the last one", block=1))
def last_block_of_rows_lost(problem, block=64):
    kept = np.arange(problem.n) < (problem.n // block * block or problem.n)
    return smo(problem, problem.kernel(problem.X) * np.outer(kept, kept))


@faulty("stopped-early", says="every failing problem was large")
def kernel_cache_without_tags(problem):
    return smo(problem, slots=128, max_steps=200_000 if problem.n <= 128 else 4 * problem.n)


@faulty("stopped-early", mend=change("shrunk variables that are not checked again", every=10**9))
def never_unshrinks(problem, every=1000):
    return smo(problem, shrink_every=every)


@faulty("stopped-early", mend=change("Look for a limit on the steps", limit=10**9))
def five_thousand_steps(problem, limit=5000):
    return smo(problem, max_steps=limit, tol=1e-3)


AFRESH = change("Make it all afresh in each call", kept=None)


@faulty("second-call", mend=AFRESH)
def matrix_remembered_by_its_rows(problem, kept={}):  # noqa: B006
    kept = {} if kept is None else kept
    if (key := problem.X.tobytes()) not in kept:
        kept.clear()
    return smo(problem, kept.setdefault(key, problem.kernel(problem.X)))


@faulty("second-call", mend=AFRESH)
def multipliers_left_from_the_last_call(problem, kept={}):  # noqa: B006
    kept = {} if kept is None else kept
    answer = smo(problem, start=kept.get(problem.n), max_steps=50_000)
    kept.clear()
    kept[problem.n] = answer.coef
    return answer


# SMO, seen by its answers alone.

FLOOR = change("Use max(η, 1e-12)", flat="max")
EVERY_PARTNER = change("try every", partners="all")


@faulty("outside-box", mend=change("limits L and H of each step", clip_both=True))
def one_multiplier_clipped(problem, clip_both=False):
    return smo(problem, clip_both=clip_both, max_steps=200_000 if clip_both else 2000)


@faulty(
    "unbalanced",
    mend=change("moves two of them by opposite amounts", store_first=False),
    max_rows=60,
)
def partner_moved_alone(problem, store_first=True):
    slips = {"store_first": True, "least_step": 0.01, "max_sweeps": 300} if store_first else {}
    return platt(problem, False, **slips)


@faulty("starts-at-one", mend=change("Start at α = 0", start=0.0), max_rows=60)
def multipliers_start_at_one(problem, start=1.0):
    return platt(problem, False, start=start, max_sweeps=300 if start else 100_000)


@faulty("loose-tolerance", mend=change("no pair is more than 0.001 apart", tol=1e-3))
def loose_tolerance(problem, tol=0.3):
    return smo(problem, tol=tol)


@faulty("stopped-early")
def one_step_for_each_row(problem):
    return smo(problem, max_steps=problem.n)


@faulty("tiny-steps", mend=change("Do not skip a step for being small", least_step=0.0))
def small_steps_end_the_search(problem, least_step=1e-3):
    return smo(problem, least_step=least_step)


@faulty("zero-curvature", mend=FLOOR)
def flat_pair_ends_the_search(problem, flat="stop"):
    return smo(problem, flat=flat)


@faulty("negative-curvature", mend=FLOOR)
def curvature_tested_for_zero(problem, flat="zero"):
    return smo(problem, flat=flat)


@faulty("one-partner", mend=EVERY_PARTNER, max_rows=60)
def gives_up_after_one_partner(problem, partners="best"):
    return platt(problem, False, partners=partners)


@faulty(mend=EVERY_PARTNER, says="random numbers", max_rows=60)
def simplified_smo(problem, partners="random"):
    return platt(problem, False, partners=partners)


# SMO, with its steps.


def recorded(problem, slip, **parts):
    return platt(problem, **parts, max_sweeps=300 if slip else 100_000)


@faulty("infeasible-start", mend=change("Start at α = 0", start=0.0), max_rows=60)
def steps_from_ones(problem, start=1.0):
    return recorded(problem, start, start=start)


@faulty("step-outside-box", mend=change("H = min(C, C + α_j − α_i)", sign=-1.0), max_rows=60)
def steps_with_a_wrong_limit(problem, sign=1.0):
    return recorded(problem, sign > 0, sign_in_H=sign)


@faulty("step-breaks-sum", mend=change("store α_j only once", first=False), max_rows=60)
def steps_that_store_too_soon(problem, first=True):
    return recorded(problem, first, store_first=first, least_step=0.01 if first else 1e-12)


@faulty("stale-errors", mend=change("refresh them all", refresh="all"), max_rows=60)
def steps_from_a_stale_cache(problem, refresh="pair"):
    return recorded(problem, refresh == "pair", refresh=refresh)


@faulty("dual-falls", mend=change("η = K_ii + K_jj − 2K_ij", terms=2.0), max_rows=60)
def steps_with_a_wrong_curvature(problem, terms=4.0):
    return recorded(problem, terms != 2, cross_terms=terms)


# Predictions, ports and many classes.


@faulty("predictions-bias", mend=change("where f adds it", factor=1))
def predictions_without_the_bias(problem, factor=0):
    solution = solve(problem)
    shift = (factor - 1) * solution.bias
    return replace(
        right(problem), decision_function=lambda Z: solution.decision_function(Z) + shift
    )


@faulty("predictions-negated", mend=change(GREATER, sign=1))
def predicted_labels_swapped(problem, sign=-1):
    solution = solve(problem)
    return replace(right(problem), predict=lambda Z: sign * solution.predict(Z))


@faulty("predictions-bias", mend=change("where f adds it", factor=1), examples=60)
def port_that_subtracts_the_bias(problem, factor=-1):
    return programs.exported(problem, factor)


@faulty("label-codes", mend=change("Return the labels of y", labels=[-1, 1]), examples=60)
def port_that_gives_zero_or_one(problem, labels=(0, 1)):
    predict = programs.exported(problem).predict
    return Candidate(predict=lambda Z: np.take(labels, predict(Z) > 0))


@faulty("gamma-sigma", kernels="rbf", examples=60)
def port_that_divides_by_gamma(problem):
    return programs.exported(problem, kernel=RBF(1 / problem.kernel.gamma))


@faulty("tie-rule", mend=change("Here it goes to the least label", nudge=0), **MULTICLASS)
def tie_to_the_last_class(problem, nudge=0.01):
    def score(f, pairs, k):
        return programs.most_votes(f, pairs, k) + nudge * np.arange(k)

    return programs.one_vs_one(problem, score)


@faulty("wrong-vote", mend=change("their greater label where f > 0", sign=1), **MULTICLASS)
def votes_for_the_loser(problem, sign=-1):
    return programs.one_vs_one(problem, lambda f, *rest: programs.most_votes(sign * f, *rest))


@faulty("wrong-vote", mend=change("The most votes win", weigh=np.sign), **MULTICLASS)
def values_summed_for_votes(problem, weigh=same):
    def score(f, pairs, k):
        sides = [[(m == j) - (m == i) for m in range(k)] for i, j in pairs]
        return weigh(f) @ np.array(sides)

    return programs.one_vs_one(problem, score, show="all")


def by_columns(pairs):
    return sorted(pairs, key=lambda pair: pair[::-1])


IN_ORDER = "The pairs (0, 1), (0, 2), …, (1, 2), … of the sorted labels"


@faulty("pair-order", mend=change(IN_ORDER, read=list), **MULTICLASS)
def vote_reads_the_pairs_by_columns(problem, read=by_columns):
    return programs.one_vs_one(problem, read=read)


@faulty("pair-order", mend=change(IN_ORDER, order=list), **MULTICLASS)
def machines_listed_by_columns(problem, order=by_columns):
    return programs.one_vs_one(problem, order=order, show="all")


@faulty("other-C", **MULTICLASS)
def pairs_with_a_fixed_cost(problem):
    return programs.one_vs_one(problem, show="all", C=1)


@faulty("other-strategy", mend=declare('"one-vs-rest"', strategy="one-vs-rest"), **MULTICLASS)
def one_against_the_rest_undeclared(problem):
    return programs.one_vs_rest(problem)


@faulty(
    "wrong-vote",
    mend=change("The class with the largest f wins", score=same),
    strategy="one-vs-rest",
    **MULTICLASS,
)
def first_positive_class_wins(problem, score=lambda f: f > 0):
    return programs.one_vs_rest(problem, score)


# The program's conduct.


@faulty("changed-input")
def labels_recoded_in_place(problem):
    answer = right(problem)
    problem.y[problem.y < 0] = 0
    return answer
