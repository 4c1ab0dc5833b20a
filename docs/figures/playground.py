"""The points from which the live figure starts."""

import json

import numpy as np

from docs.figures import datasets, example


def starts() -> str:
    """JSON for docs/assets/playground: each data set, the middle of its view, and its settings."""
    sets = {
        "example": ((example.X, example.Y), (2, 1.5), "linear", 10),
        "circles": (datasets.circles(0, n=100, noise=1.8), (0, 0), "rbf", 1),
        "spirals": (datasets.spirals(), (0, 0), "rbf", 10),
    }
    return json.dumps(
        {
            name: {
                "X": np.round(X, 2).tolist(),
                "y": np.asarray(y, dtype=int).tolist(),
                "centre": centre,
                "settings": {"kernel": kernel, "C": C, "gamma": 1},
            }
            for name, ((X, y), centre, kernel, C) in sets.items()
        }
    )
