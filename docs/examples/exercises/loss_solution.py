"""The Weston–Watkins loss and its gradient."""

import numpy as np


def loss(W, X, y, reg):
    value, gradient = reg / 2 * np.sum(W**2), reg * W
    for x, true in zip(X, y, strict=True):
        f = x @ W
        for j in range(len(f)):
            hinge = 1 + f[j] - f[true]
            if j != true and hinge > 0:
                value += hinge / len(X)
                gradient[:, j] += x / len(X)
                gradient[:, true] -= x / len(X)
    return value, gradient
