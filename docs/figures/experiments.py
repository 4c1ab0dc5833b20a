"""The seven experiments."""

import functools
import itertools
import timeit
from collections.abc import Iterator
from time import process_time
from types import SimpleNamespace
from typing import Any

import numpy as np

from docs.figures import canvas, table
from docs.figures.datasets import Data, breast_cancer, circles, clouds, shells, spirals, wave
from docs.figures.models import (
    accuracy,
    classifier,
    compress,
    cross_validation,
    fold_scores,
    split,
    squares,
    standardised,
)
from svmref import (
    RBF,
    Classification,
    Linear,
    Polynomial,
    Regression,
    Solution,
    check_psd,
    plot,
    solve,
)

Frames = Iterator[tuple[str, Any]]

CIRCLES, MORE_CIRCLES = circles(0), circles(1, n=2000)
RIVALS = {"linear": Linear(), "RBF": RBF(1)}
DRAWS = 300
GAMMAS = (0.1, 0.5, 1, 5, 20)
SPIRAL_GAMMAS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 1, 3)


def draw(data: Data, kernel: Any, ax: Any, C: float = 10) -> Solution:
    """Solve a classification and draw it, without axes: the shape is what matters here."""
    problem = Classification(*data, kernel=kernel, C=C)
    solution = solve(problem)
    plot.boundary(problem, solution, ax=ax).set_axis_off()
    ax.get_legend().remove()
    return solution


def frame(name: str, data: Data, kernel: Any, test: Data | None = None) -> tuple[str, Any]:
    """One frame of a slider, labelled with how the machine does."""
    ax = canvas()
    model = draw(data, kernel, ax)
    tested = f", test {accuracy(model, test):.1%}" if test else ""
    scores = f"training {accuracy(model, data):.1%}{tested}"
    return f"{name}: {scores}, {len(model.support)} support vectors", ax


# Concentric circles


def circle_boundaries() -> Any:
    axes = canvas(2, height=2.9)
    for ax, (name, kernel) in zip(axes, RIVALS.items(), strict=True):
        draw(CIRCLES, kernel, ax)
        ax.set_title(name)
    return axes[0]


def circle_spectra() -> Any:
    axes = canvas(2, height=2.9)
    for ax, (name, kernel) in zip(axes, RIVALS.items(), strict=True):
        plot.spectrum(kernel(CIRCLES[0]), ax=ax).set_title(name)
    axes[1].set_ylabel("")
    return axes[0]


@functools.cache
def circle_results(name: str) -> Any:
    """Accuracy, support vectors, bias and the least and greatest α; the first row is seed 0."""
    rows = []
    for data in map(circles, range(DRAWS)):
        model = classifier(data, RIVALS[name])
        alpha = np.abs(model.coef[model.support])
        rows.append([100 * accuracy(model, data), len(alpha), model.bias, min(alpha), max(alpha)])
    return np.array(rows, dtype=float)


def circle_table() -> str:
    digits = {"training accuracy, %": 0, "support vectors": 0, "bias": 2}
    digits |= {"least α above 0": 3, "greatest α": 2}

    def cell(values: Any, places: int) -> str:
        low, high = np.percentile(values, [2.5, 97.5])
        spread = f"<small>({low:.{places}f} to {high:.{places}f})</small>"
        return f"{values[0]:.{places}f}<br>{spread}".replace("-", "−")

    rows = [
        [measure, *(cell(circle_results(name)[:, k], places) for name in RIVALS)]
        for k, (measure, places) in enumerate(digits.items())
    ]
    return table(["", *RIVALS], rows)


def least_eigenvalue(name: str) -> float:
    return check_psd(RIVALS[name](CIRCLES[0])).min_eigenvalue


# The width of the kernel


def gamma_sweep() -> Frames:
    for gamma in (0.02, 0.1, 0.5, 1, 2, 5, 10, 20, 50):
        yield frame(f"γ = {gamma}", CIRCLES, RBF(gamma), MORE_CIRCLES)


def gamma_table() -> str:
    models = {gamma: classifier(CIRCLES, RBF(gamma)) for gamma in GAMMAS}
    rows = [
        [gamma, f"{accuracy(m, CIRCLES):.1%}", f"{accuracy(m, MORE_CIRCLES):.1%}", len(m.support)]
        for gamma, m in models.items()
    ]
    return table(["γ", "training", "test", "support vectors"], rows)


# Two spirals


def spiral_polynomials() -> Any:
    axes = canvas(3, height=2.1)
    kernels = {"linear": Linear()} | {f"degree {p}": Polynomial(p, 0.3, 1) for p in (3, 5)}
    for ax, (name, kernel) in zip(axes, kernels.items(), strict=True):
        ax.set_title(f"{name}: {accuracy(draw(spirals(8), kernel, ax), spirals(8)):.0%}")
    return axes[0]


def spiral_sweep() -> Frames:
    for gamma in SPIRAL_GAMMAS:
        yield frame(f"γ = {gamma}", spirals(8), RBF(gamma))


def first_separating_gamma(C: float) -> float:
    """The least multiple of 0.01 at which RBF makes no error on the spirals."""
    data = spirals(8)
    gammas = np.arange(1, 100) / 100
    return next(g for g in gammas if accuracy(classifier(data, RBF(g), C), data) == 1)


# The penalty and the tube


def c_sweep() -> Frames:
    X, y = clouds(0, n=30, d=2, apart=7)
    # A negative point, most of the way to the positive class.
    data = np.vstack([X, [2.9, 0.4]]), np.append(y, -1)
    for C in (0.01, 0.03, 0.1, 0.3, 0.6, 1, 1.5, 2, np.inf):
        ax = canvas()
        ax.set(xlim=(-7.5, 7.5), ylim=(-5, 5))
        model = draw(data, Linear(), ax, C)
        ax.annotate("outlier", data[0][-1], (8, -3), textcoords="offset points")
        width, alpha = 2 / np.linalg.norm(model.w), abs(model.coef[-1])
        yield (
            f"C = {C:g}: width {width:.2f}, outlier's α = {alpha:.3g}".replace("inf", "∞"),
            ax,
        )


def epsilon_sweep() -> Frames:
    for epsilon in (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8, 1.1, 1.4):
        problem = Regression(*wave(0), kernel=RBF(0.5), C=10, epsilon=epsilon)
        model, ax = solve(problem), canvas(height=3.2)
        ax.set_ylim(-2, 2)
        total = f"Σ|c| = {np.abs(model.coef).sum():.1f}"
        label = f"ε = {epsilon}: {len(model.support)} support vectors, {total}"
        yield label, plot.tube(problem, model, ax=ax)


# Choosing a kernel

TRIALS = 5
TASKS = {
    "clouds, n = 40, d = 40": (functools.partial(clouds, d=40), 40),
    "clouds, n = 200, d = 2": (functools.partial(clouds, d=2), 200),
    "rings, n = 200": (functools.partial(circles, noise=2), 200),
    "rings, n = 2,000": (functools.partial(circles, noise=2), 2000),
}


@functools.cache
def contest(task: str) -> dict[str, float]:
    """Each method's mean test accuracy, with its settings chosen on separate validation rows."""
    make, n = TASKS[task]
    scores: dict[str, list[float]] = {"linear": [], "RBF": [], "linear on squares": []}
    for trial in range(TRIALS):
        sets = [make(3 * trial + k, size) for k, size in enumerate([n, 200, 2000])]
        d = sets[0][0].shape[1]
        methods = {
            "linear": (sets, [Linear()]),
            "RBF": (sets, [RBF(gamma / d) for gamma in (0.1, 1)]),
            "linear on squares": ([squares(data) for data in sets], [Linear()]),
        }
        for name, ((train, validation, test), kernels) in methods.items():
            models = [classifier(train, kernel, C) for kernel in kernels for C in (0.01, 0.1, 1)]
            best = np.argmax([accuracy(model, validation) for model in models])
            scores[name].append(accuracy(models[best], test))
    return {name: float(np.mean(values)) for name, values in scores.items()}


def contest_chart() -> Any:
    ax = canvas(height=3.8)
    colours = [plot.BLUE, plot.ORANGE, plot.GREEN]
    for k, (name, colour) in enumerate(zip(contest(next(iter(TASKS))), colours, strict=True)):
        scores = [100 * contest(task)[name] for task in TASKS]
        bars = ax.barh(np.arange(len(TASKS)) + (k - 1) * 0.27, scores, 0.24, color=colour)
        bars.set_label(name)
        ax.bar_label(bars, fmt="%.1f", padding=3, fontsize=9)
    ax.set_yticks(range(len(TASKS)), [task.replace(", ", "\n", 1) for task in TASKS])
    ax.set(xlim=(0, 110), xlabel="test accuracy, %")
    ax.invert_yaxis()
    ax.figure.legend(loc="outside upper center", ncols=3)
    return ax


def accuracy_on_clouds(gamma: float) -> float:
    return accuracy(classifier(clouds(0, 40, d=40), RBF(gamma), C=1), clouds(1, 2000, d=40))


def accuracy_on_shells(name: str) -> float:
    kernel = {"linear": Linear(), "RBF": RBF(1 / 160)}[name]
    return accuracy(classifier(shells(0, 40, d=40), kernel), shells(1, 2000, d=40))


def accuracy_in_other_units(standardise: bool) -> float:
    """RBF on the circles, with the first feature in units a thousand times smaller."""
    train, test = ((X * [1000, 1], y) for X, y in (CIRCLES, MORE_CIRCLES))
    if standardise:
        train, test = standardised(train, train), standardised(test, train)
    return accuracy(classifier(train, RBF(1)), test)


# The cost of a kernel model

NOISY, MORE_NOISY = circles(0, n=1000, noise=2.5), circles(1, n=4000, noise=2.5)


@functools.cache
def noisy_model(gamma: float) -> Solution:
    return classifier(NOISY, RBF(gamma))


def cost_chart() -> Any:
    size, time = canvas(2, height=2.6)
    models = [classifier(circles(0, n, noise=2.5), RBF(0.5)) for n in range(500, 3001, 500)]
    counts = [len(model.support) for model in models]
    kilobytes = [(m.support_vectors.nbytes + m.coef[m.support].nbytes) / 1000 for m in models]
    calls = [functools.partial(model.decision_function, MORE_NOISY[0]) for model in models]
    seconds = np.array(
        [min(timeit.repeat(call, timer=process_time, number=1, repeat=5)) for call in calls]
    )
    for ax, values, label in [
        (size, kilobytes, "size, kB"),
        (time, seconds / seconds[0], "relative prediction time"),
    ]:
        ax.plot(counts, values, "o-", color=plot.BLUE)
        ax.set(xlabel="support vectors", ylabel=label, xlim=(0, None), ylim=(0, None))
    return size


def bandwidth_table() -> str:
    models = {gamma: noisy_model(gamma) for gamma in (100, 10, 0.5)}
    rows = [[g, len(m.support), f"{accuracy(m, MORE_NOISY):.1%}"] for g, m in models.items()]
    return table(["γ", "support vectors", "test accuracy"], rows)


def compression_table() -> str:
    model, (Z, y) = noisy_model(0.5), MORE_NOISY
    rows = []
    for N in (5, 10, 20, 40, 60):
        small = compress(model, N)
        f = small.decision_function(Z)
        worst = np.abs(f - model.decision_function(Z)).max()
        rows.append([N, f"{small.error:.2g}", f"{worst:.2g}", f"{np.mean(f * y > 0):.1%}"])
    return table(["features", "bound", "largest error seen", "test accuracy"], rows)


# A real data set

PENALTIES, WIDTHS = (0.01, 0.1, 1, 10, 100), (0.0001, 0.001, 0.01, 0.1, 1)
GRID = list(itertools.product(PENALTIES, WIDTHS))
NOISE_ROWS = 40


def cancer_size() -> int:
    return len(breast_cancer()[1])


def cancer_split() -> tuple[Data, Data]:
    return split(breast_cancer(), np.random.default_rng(0).permutation(cancer_size()) >= 400)


def cancer_scales() -> Any:
    return np.sort(cancer_split()[0][0].std(axis=0))[[0, -1]]


def search(data: Data) -> Any:
    """The training and the held-out accuracy of each setting of the grid."""
    return np.array([cross_validation(data, RBF(gamma), C) for C, gamma in GRID]).T


@functools.cache
def cancer_result() -> SimpleNamespace:
    train, test = cancer_split()
    scores = search(train)
    C, gamma = GRID[scores[1].argmax()]
    tested = fold_scores(train, test, RBF(gamma), C)[1]
    best = scores[1].max()
    error = np.sqrt(best * (1 - best) / len(test[1]))
    return SimpleNamespace(
        scores=scores, C=C, gamma=gamma, validation=best, test=tested, error=error
    )


def cancer_linear() -> float:
    train, test = cancer_split()
    best = max(PENALTIES, key=lambda C: cross_validation(train, Linear(), C)[1])
    return fold_scores(train, test, Linear(), best)[1]


def cancer_grid() -> Any:
    result, axes = cancer_result(), canvas(2, height=2.9, sharey=True)
    for ax, name, scores in zip(axes, ("training", "held out"), result.scores, strict=True):
        percent = 100 * scores.reshape(len(PENALTIES), len(WIDTHS))
        for (row, column), value in np.ndenumerate(percent):
            shade = np.clip((value - 60) / 40, 0, 1) ** 3 / 2
            ax.bar(column, 1, 1, row - 0.5, color=plot.BLUE, alpha=shade, linewidth=0)
            ax.text(column, row, f"{value:.0f}", ha="center", va="center")
        ax.set(title=name, xlabel="γ", xlim=(-0.5, 4.5), ylim=(-0.5, 4.5))
        ax.set_xticks(range(len(WIDTHS)), ["10⁻⁴", "10⁻³", "0.01", "0.1", "1"])
    axes[0].set_yticks(range(len(PENALTIES)), map(str, PENALTIES))
    axes[0].set_ylabel("C")
    column, row = WIDTHS.index(result.gamma), PENALTIES.index(result.C)
    axes[1].bar(column, 1, 1, row - 0.5, fill=False, edgecolor="black", linewidth=1.5)
    return axes[0]


def best_score_on_noise() -> float:
    X, rng = breast_cancer()[0][:NOISE_ROWS], np.random.default_rng(0)
    return np.mean([search((X, rng.choice([-1, 1], len(X))))[1].max() for _ in range(TRIALS)])


# Exercises


def quadratic_on_circles() -> tuple[float, int]:
    model = classifier(CIRCLES, Polynomial(2, 1, 0))
    return accuracy(model, CIRCLES), len(model.support)


def narrow_on_circles() -> Solution:
    return classifier(CIRCLES, RBF(100))


def narrow_accuracy() -> float:
    return accuracy(narrow_on_circles(), MORE_CIRCLES)
