"""The whole of SMO, as the book derives it."""

import numpy as np


def train(K, y, C, tol=1e-3):
    """The coefficients c = αy and the bias b, for labels ±1, a PSD matrix K and a finite C."""
    lo, hi = np.minimum(0, C * y), np.maximum(0, C * y)
    c = np.zeros(len(y))
    r = y - K @ c
    while True:
        # The limits on the bias. They cross until c is optimal.
        rising = np.where(c < hi, r, -np.inf)
        falling = np.where(c > lo, r, np.inf)
        i = rising.argmax()
        if r[i] - falling.min() <= tol:
            return c, (r[i] + falling.min()) / 2

        # The partner that promises most. A flat line gets a tiny curvature.
        slope = r[i] - falling
        eta = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], 1e-100)
        j = np.where(slope > tol, slope**2 / eta, 0).argmax()

        # The step, clipped so that it lands on a bound exactly.
        room_i, room_j = hi[i] - c[i], c[j] - lo[j]
        t = min(slope[j] / eta[j], room_i, room_j)
        c[i] = hi[i] if t == room_i else c[i] + t
        c[j] = lo[j] if t == room_j else c[j] - t
        r -= t * (K[i] - K[j])
