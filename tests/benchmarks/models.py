"""How fast the estimators are, and prediction."""

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale

import svmref.estimators
from svmref import solve
from tests.benchmarks import peers
from tests.benchmarks.data import describe, many_classes, problem_for, two_classes
from tests.benchmarks.measure import head, row, speedup, summarise, timed


def estimators(setting):
    """Estimators.

    RBF on standardised rows. The fit has C = 10 and γ = 1/d. The search tries three values each
    of C and γ, with three folds. The score is accuracy on the training rows or over the folds.
    """
    name = "letter" if "letter" in setting.files else "26 blobs"
    X, y = setting.files.get(name) or many_classes(max(setting.size(20_000), 200))
    X, (rows, labels) = scale(X), two_classes(setting.size(3_000))
    grid = {"C": [0.1, 1, 10], "gamma": [0.01, 0.03, 0.1]}

    def fit(SVC):
        timing = timed(SVC(C=10, gamma=1 / X.shape[1]).fit, X, y)
        return timing, timing.value.score(X[:2000], y[:2000])

    def search(SVC):
        timing = timed(GridSearchCV(SVC(), grid, cv=3).fit, rows, labels)
        return timing, timing.value.best_score_

    columns = [column for peer in peers.PEERS for column in (peer, "score", "speed-up")]
    head("job", "svmref", "score", *columns)
    kinds = [svmref.estimators.SVC, *(peers.machines(peer).SVC for peer in peers.PEERS)]
    for kind in kinds:
        kind().fit(rows[:60], labels[:60])
    jobs = {f"{name}, {len(y):,} rows": fit, f"grid search, {len(labels):,} rows": search}
    races = []
    for title, job in jobs.items():
        (ours, score), *theirs = map(job, kinds)
        races.append((title, ours, theirs[-1][0]))
        cells = [cell for t, s in theirs for cell in (t, f"{s:.4f}", speedup(ours, t))]
        row(title, ours, f"{score:.4f}", *cells)
    summarise("26 classes and a grid search, against scikit-learn", races)


def predict(setting):
    """`decision_function` on 100,000 rows.

    Each library predicts with the model that it trained. The difference is the largest between
    its values and ours.
    """
    columns = [column for peer in peers.PEERS for column in (peer, "difference", "speed-up")]
    head("training data", "problem", "support", "svmref", *columns)
    races = []
    for d, kernel in setting.some([(20, "rbf"), (150, "rbf"), (20, "poly"), (20, "linear")]):
        problem = problem_for(*two_classes(setting.size(2_000), d), kernel, 1)
        Z, solution = two_classes(setting.size(100_000), d, seed=1)[0], solve(problem)
        ours, cells = timed(solution.decision_function, Z), []
        for peer in peers.PEERS:
            theirs = timed(peers.fit(peer, problem).decision_function, Z)
            difference = np.abs(theirs.value - ours.value).max()
            cells += [theirs, f"{difference:.0e}", speedup(ours, theirs)]
        row(*describe(problem), f"{len(solution.support):,}", ours, *cells)
        races.append((f"{kernel}, {d} features", ours, min(cells[::3], key=lambda t: t.seconds)))
    summarise("Prediction", races)
