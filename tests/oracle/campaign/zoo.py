"""Faulty solvers, each with one mistake that people make, and the causes that describe it."""

from dataclasses import dataclass, replace

import numpy as np

from svmref import RBF, Candidate, Classification, Linear, Precomputed, solve


@dataclass(frozen=True)
class Specimen:
    """`causes` are the true descriptions of the fault, and `options` what `check` needs."""

    fit: object
    causes: tuple
    options: dict


ZOO = {}


def faulty(*causes, **options):
    def register(fit):
        ZOO[fit.__name__] = Specimen(fit, causes, options)
        return fit

    return register


def right(problem, **changes):
    """The optimum of the problem or, with changes, of another one."""
    solution = solve(replace(problem, **changes))
    return Candidate(coef=solution.coef, bias=solution.bias)


def on_other_terms(problem, kernel=None, scale=lambda X: X):
    """Train and predict with another kernel or on other features, as such a program would."""
    solution = solve(replace(problem, X=scale(problem.X), kernel=kernel or problem.kernel))
    return Candidate(
        coef=solution.coef,
        bias=solution.bias,
        decision_function=lambda Z: solution.decision_function(scale(Z)),
    )


def with_bias(problem, rule):
    """The right coefficients, and the bias that `rule` makes of c and the residuals y − Kc."""
    c = solve(problem).coef
    r = problem.y - problem.kernel(problem.X) @ c - getattr(problem, "epsilon", 0) * np.sign(c)
    return Candidate(coef=c, bias=rule(c, r) if c.any() else solve(problem).bias)


def box(problem):
    most = problem.y * problem.C * problem.weights
    return np.minimum(most, 0), np.maximum(most, 0)


def smo(problem, tol=1e-4, steps=20_000, clip_both=True, skip_flat=False):
    """SMO on the most violating pair, with switches for its usual slips."""
    K, (lo, hi) = problem.kernel(problem.X), box(problem)
    c, r = np.zeros(problem.n), problem.y.astype(float)
    for step in range(steps + 1):
        i, j = np.where(c < hi, r, -np.inf).argmax(), np.where(c > lo, r, np.inf).argmin()
        curvature = K[i, i] + K[j, j] - 2 * K[i, j]
        if r[i] - r[j] < tol or step == steps or (skip_flat and curvature <= 0):
            break
        t = min((r[i] - r[j]) / max(curvature, 1e-12), c[j] - lo[j])
        t = min(t, hi[i] - c[i]) if clip_both else t
        c[i], c[j] = c[i] + t, c[j] - t
        r -= t * (K[i] - K[j])
    return Candidate(coef=c, bias=(r[i] + r[j]) / 2)


def without_equality(problem, K):
    """The dual with its box alone. Mirroring each row makes the best bias zero."""
    twice = np.block([[K, -K], [-K, K]])
    y, weights = np.append(problem.y, -problem.y), np.tile(problem.weights, 2)
    mirrored = Classification(
        twice, y, kernel=Precomputed(), C=problem.C / 2, sample_weight=weights
    )
    c = solve(mirrored).coef
    return c[: problem.n] - c[problem.n :]


# The bias.


@faulty("bias-all-support")
def bias_over_all_support_vectors(problem):
    return with_bias(problem, lambda c, r: r[c != 0].mean())


@faulty("bias-all-support", tasks="regression")
def regression_bias_over_all_support_vectors(problem):
    return bias_over_all_support_vectors(problem)


@faulty("bias-at-bound")
def bias_from_the_largest_multiplier(problem):
    return with_bias(problem, lambda c, r: r[np.abs(c).argmax()])


@faulty("bias-all-rows")
def bias_over_all_rows(problem):
    return with_bias(problem, lambda c, r: r.mean())


@faulty("bias-negated")
def rho_for_the_bias(problem):
    return replace(answer := right(problem), bias=-answer.bias)


@faulty("bias-missing")
def bias_forgotten(problem):
    return replace(right(problem), bias=0.0)


@faulty("bias-regularised")
def bias_as_a_feature(problem):
    c = without_equality(problem, problem.kernel(problem.X) + 1)
    return Candidate(coef=c, bias=c.sum())


@faulty("not-finite")
def mean_of_no_free_support_vectors(problem):
    def rule(c, r):
        free = (c != 0) & (np.abs(c) < problem.C * problem.weights * (1 - 1e-9))
        with np.errstate(invalid="ignore"):
            return r[free].sum() / free.sum()

    answer = with_bias(problem, rule)
    return answer if answer.coef.any() else replace(answer, bias=np.nan)


# The problem.


@faulty("squared-hinge")
def squared_hinge(problem):
    K = problem.kernel(problem.X)
    ridge = np.diag(1 / (2 * problem.C * problem.weights))
    return right(problem, X=K + ridge, kernel=Precomputed(), C=np.inf)


@faulty("mean-loss", "other-C")
def mean_loss(problem):
    return right(problem, C=problem.C / problem.n)


@faulty("other-C")
def cost_doubled(problem):
    return right(problem, C=2 * problem.C)


@faulty("other-C")
def cost_ignored(problem):
    return right(problem, C=1)


@faulty("other-C")
def lambda_for_the_cost(problem):
    return right(problem, C=1 / problem.C)


@faulty("weights-ignored", weights=True)
def weights_ignored(problem):
    return right(problem, sample_weight=None)


@faulty("weights-swapped", weights=True)
def class_weights_swapped(problem):
    w, positive = problem.weights, problem.y > 0
    if np.ptp(w[positive]) or np.ptp(w[~positive]):
        return right(problem)
    return right(problem, sample_weight=np.where(positive, w[~positive][0], w[positive][0]))


@faulty("epsilon-halved", "other-epsilon", tasks="regression")
def epsilon_as_the_width(problem):
    return right(problem, epsilon=problem.epsilon / 2)


@faulty("epsilon-doubled", "other-epsilon", tasks="regression")
def epsilon_doubled(problem):
    return right(problem, epsilon=problem.epsilon * 2)


@faulty("labels-flipped")
def labels_flipped(problem):
    return right(problem, y=-problem.y)


@faulty("labels-flipped")
def first_label_positive(problem):
    return right(problem, y=problem.y * problem.y[0])


@faulty("alpha-unsigned")
def alpha_unsigned(problem):
    return replace(answer := right(problem), coef=np.abs(answer.coef))


@faulty("one-based")
def rows_counted_from_one(problem):
    solution = solve(problem)
    coef = solution.coef[solution.support]
    return Candidate(support=solution.support + 1, coef=coef, bias=solution.bias)


@faulty("other-nu", tasks="nu-regression")
def nu_halved(problem):
    return right(problem, nu=problem.nu / 2)


@faulty("rescaled", tasks="one-class")
def coefficients_summing_to_one(problem):
    answer = right(problem)
    total = np.abs(answer.coef).sum()
    return Candidate(coef=answer.coef / total, bias=answer.bias / total)


# The kernel.


def with_gamma(problem, rule):
    if isinstance(problem.kernel, Linear):
        return right(problem)
    return on_other_terms(problem, replace(problem.kernel, gamma=rule(problem.kernel.gamma)))


@faulty("gamma-sigma", "other-gamma")
def gamma_as_sigma(problem):
    return with_gamma(problem, lambda gamma: 1 / (2 * gamma**2))


@faulty("other-gamma")
def gamma_from_the_width_of_the_data(problem):
    return with_gamma(problem, lambda gamma: 1 / problem.X.shape[1])


@faulty("distance-not-squared")
def distance_not_squared(problem):
    def laplacian(X, Z):
        return np.exp(-problem.kernel.gamma * np.linalg.norm(X[:, None] - Z, axis=2))

    return on_other_terms(problem, laplacian if isinstance(problem.kernel, RBF) else None)


@faulty("kernel-ignored")
def always_linear(problem):
    return on_other_terms(problem, Linear())


@faulty("other-coef0", kernels="poly")
def coef0_ignored(problem):
    return on_other_terms(problem, replace(problem.kernel, coef0=0))


def scaled(problem, origin, spread):
    return on_other_terms(
        problem, scale=lambda X: (X - origin) / np.where(spread > 1e-9, spread, 1)
    )


@faulty("standardised")
def standardised_unasked(problem):
    return scaled(problem, problem.X.mean(axis=0), problem.X.std(axis=0))


@faulty("min-max")
def min_max_scaled_unasked(problem):
    return scaled(problem, problem.X.min(axis=0), np.ptp(problem.X, axis=0))


# The solver.


@faulty("outside-box")
def one_multiplier_clipped(problem):
    return smo(problem, clip_both=False, steps=2000)


@faulty("unbalanced", "bias-missing")
def equality_dropped(problem):
    return Candidate(coef=without_equality(problem, problem.kernel(problem.X)), bias=0.0)


@faulty("dropped-small")
def small_coefficients_dropped(problem):
    answer = right(problem)
    return replace(answer, coef=np.where(np.abs(answer.coef) > 0.005, answer.coef, 0))


@faulty("stopped-early")
def loose_tolerance(problem):
    return smo(problem, tol=0.3)


@faulty("stopped-early")
def one_step_for_each_row(problem):
    return smo(problem, steps=problem.n)


@faulty("stopped-early")
def flat_pair_ends_the_search(problem):
    return smo(problem, skip_flat=True, steps=2000) if has_equal_rows(problem) else right(problem)


def has_equal_rows(problem):
    return len(np.unique(problem.X, axis=0)) < problem.n


# The predictions, and the program's conduct.


@faulty("predictions-bias")
def predictions_without_the_bias(problem):
    solution = solve(problem)
    return replace(
        right(problem), decision_function=lambda Z: solution.decision_function(Z) - solution.bias
    )


@faulty("predictions-negated")
def predicted_labels_swapped(problem):
    solution = solve(problem)
    return replace(right(problem), predict=lambda Z: -solution.predict(Z))


@faulty("bias-missing")
def plane_through_the_origin(problem):
    if not isinstance(problem.kernel, Linear):
        return right(problem)
    return Candidate(w=solve(problem).w, bias=0.0)


@faulty("crash")
def first_free_support_vector(problem):
    return with_bias(problem, lambda c, r: r[(c != 0) & (np.abs(c) < problem.C * (1 - 1e-9))][0])


@faulty("changed-input")
def labels_recoded_in_place(problem):
    answer = right(problem)
    problem.y[problem.y < 0] = 0
    return answer


# Faults that no hypothesis describes. They must be caught, and not given a cause as certain.


@faulty("bias-formula")
def bias_halved(problem):
    return replace(answer := right(problem), bias=answer.bias / 2)


@faulty()
def features_truncated_to_integers(problem):
    return on_other_terms(problem, scale=np.trunc)


@faulty()
def least_squares_svm(problem):
    K = problem.kernel(problem.X) + np.eye(problem.n) / problem.C
    system = np.pad(K, (0, 1), constant_values=1)
    system[-1, -1] = 0
    *coef, bias = np.linalg.solve(system, np.append(problem.y, 0))
    return Candidate(coef=coef, bias=bias)
