"""Every machine on every kind of data, through the estimators, against the quickest peer."""

import warnings
from importlib import import_module

import numpy as np
from scipy.sparse import csr_matrix

import svmref
from tests.benchmarks import peers
from tests.benchmarks.data import binary, correlated, curved, many_classes, plane, text
from tests.benchmarks.measure import Timing, head, quickest, row, speedup, summarise, timed


def sparse_binary(n, d, seed=0):
    X, y = binary(n, d, seed)
    return csr_matrix(X), y


def classes(count):
    """A maker of so many overlapping classes."""

    def blobs(n, d, seed=0):
        return many_classes(max(n, 3 * count), count, d, seed)

    return blobs


LINEAR, CUBIC = {"kernel": "linear"}, {"kernel": "poly", "coef0": 1}
#: Each case: its estimator, the maker of its data, rows, features, and any other parameters.
TUNED_ON = [
    ("SVC", text, 5_000, 30_000, LINEAR),
    ("SVC", text, 20_000, 50_000, LINEAR),
    ("SVC", text, 4_000, 30_000, {}),
    ("SVC", plane, 100_000, 50, LINEAR),
    ("SVC", correlated, 500, 166, {"C": 10}),
    ("SVC", correlated, 3_000, 784, {"C": 10}),
    ("SVC", curved, 3_000, 180, CUBIC),
    ("SVC", curved, 1_000, 10, {}),
    ("SVC", sparse_binary, 15_000, 120, {}),
    ("SVC", classes(3), 3_000, 180, {}),
    ("SVC", classes(11), 990, 10, {"C": 10}),
    ("SVC", classes(26), 13_000, 16, {"C": 10}),
    ("SVC", curved, 4_000, 20, {"loss": "squared-hinge"}),
    ("SVC", curved, 3_000, 20, {"loss": "least-squares"}),
    ("SVC", curved, 12_000, 20, {"loss": "hinge", "bias_penalty": 1}),
    ("SVR", curved, 3_000, 180, {}),
    ("SVR", curved, 1_000, 10, {}),
    ("NuSVC", binary, 6_000, 85, {"nu": 0.4}),
    ("NuSVC", curved, 5_000, 10, {"nu": 0.4}),
    ("NuSVR", curved, 3_000, 180, {}),
    ("NuSVR", curved, 5_000, 10, {}),
    ("OneClassSVM", curved, 3_000, 180, {"nu": 0.1}),
    ("OneClassSVM", binary, 6_000, 85, {}),
    ("LinearSVC", text, 20_000, 50_000, {}),
    ("LinearSVC", plane, 300_000, 20, {}),
    ("LinearSVR", text, 20_000, 50_000, {}),
    ("LinearSVR", plane, 30_000, 50, {}),
    ("SVC", correlated, 5_000, 784, {"C": 3}),
    ("SVC", classes(16), 2_400, 12, {"C": 3}),
    ("SVR", correlated, 6_000, 40, {"C": 3}),
    ("NuSVC", correlated, 4_000, 300, {"nu": 0.3}),
    ("LinearSVR", plane, 150_000, 12, {"loss": "squared_epsilon_insensitive"}),
]
#: Other shapes, with another seed. Never tune on these; to do so, move them up and add new ones.
HELD_OUT = [
    ("SVC", text, 40_000, 70_000, LINEAR | {"C": 2}),
    ("SVC", text, 3_000, 15_000, {"C": 5}),
    ("SVC", plane, 60_000, 80, LINEAR),
    ("SVC", correlated, 6_500, 784, {"C": 5}),
    ("SVC", correlated, 700, 45, {}),
    ("SVC", binary, 5_500, 160, CUBIC),
    ("SVC", curved, 35_000, 7, {"C": 2}),
    ("SVC", classes(6), 9_000, 36, {}),
    ("SVC", classes(20), 3_400, 14, {"C": 5}),
    ("SVC", correlated, 2_800, 120, {"loss": "squared-hinge", "bias_penalty": 1}),
    ("SVR", correlated, 7_000, 32, {"C": 2}),
    ("SVR", curved, 2_400, 12, CUBIC | {"degree": 2}),
    ("NuSVC", correlated, 4_500, 250, {"nu": 0.25}),
    ("NuSVC", classes(7), 4_200, 20, {"nu": 0.3}),
    ("NuSVR", correlated, 2_300, 70, {"nu": 0.4}),
    ("OneClassSVM", correlated, 14_000, 24, {"nu": 0.08}),
    ("LinearSVC", text, 80_000, 120_000, {"C": 0.5}),
    ("LinearSVC", correlated, 12_000, 784, {"C": 0.02}),
    ("LinearSVC", classes(8), 25_000, 40, {}),
    ("LinearSVC", plane, 1_500, 25, {}),
    ("LinearSVR", plane, 200_000, 30, {"loss": "squared_epsilon_insensitive"}),
]


def tuned_on(setting):
    """The wide benchmark: cases that the solver was tuned on.

    Each is an estimator's `fit`, with RBF and the defaults unless it says otherwise. No peer has
    kernels under a squared loss or a penalised bias, so there `solve` races the peers' SVM.
    """
    _race("Wide, tuned on", TUNED_ON, setting, seed=0)


def held_out(setting):
    """The wide benchmark: held-out cases.

    The same, on shapes and a seed that played no part in tuning.
    """
    _race("Wide, held out", HELD_OUT, setting, seed=2)


def _race(title, cases, setting, seed):
    head("case", "svmref", "gap", "quickest peer", "its time", "speed-up")
    races = []
    for estimator, make, n, d, parameters in setting.some(cases):
        X, y = make(setting.size(n), d, seed=seed)
        if estimator.endswith("SVC") and y.dtype.kind == "f":
            y = y > 0
        counted = f", {len(set(y))} classes" if make.__name__ == "blobs" else ""
        shown = "".join(f", {key}={value}" for key, value in parameters.items())
        name = (
            f"{estimator}{shown} on {make.__name__.replace('_', ' ')} {len(y):,} × {d:,}{counted}"
        )
        ours = timed(_fit, estimator, parameters, X, y, warm_up=True)
        entrants = [(peer, _timed_fit, *how, X, y) for peer, *how in _peers(estimator, parameters)]
        peer, theirs = quickest(entrants, limit=30)
        row(name, ours, f"{ours.value.relative_gap:.0e}", peer, theirs, speedup(ours, theirs))
        races.append((name, ours, theirs))
    summarise(title, races)


def _fit(estimator, parameters, X, y):
    """Our certificate."""
    if estimator == "SVC" and "loss" in parameters:
        kernel = svmref.RBF(1 / (X.shape[1] * X.var()))
        return svmref.solve(svmref.Classification(X, y, kernel=kernel, **parameters)).certificate
    machine = getattr(import_module("svmref.estimators"), estimator)
    return machine(**parameters).fit(X, y).certificate_


def _peers(estimator, parameters):
    """Each peer's name, library, estimator and parameters. The likely winner comes first."""
    if estimator.startswith("Linear"):
        yield "LIBLINEAR", "scikit-learn", estimator, parameters
        return
    if parameters.get("kernel") == "linear":
        yield (
            "LIBLINEAR",
            "scikit-learn",
            "LinearSVC",
            {"loss": "hinge", "C": parameters.get("C", 1)},
        )
    common = {
        key: value for key, value in parameters.items() if key not in ("loss", "bias_penalty")
    }
    for peer in peers.PEERS:
        if hasattr(peers.machines(peer), estimator):
            yield peer, peer, estimator, common


def _timed_fit(library, estimator, parameters, X, y):
    machine = getattr(peers.machines(library), estimator)
    with warnings.catch_warnings(action="ignore"):  # LIBLINEAR often stops at its limit.
        machine().fit(np.eye(4), [0, 1, 0, 1])
        return Timing(timed(machine(**parameters).fit, X, y).seconds)
