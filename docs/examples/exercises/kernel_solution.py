"""The intersection kernel, for rows of any sign."""

import numpy as np


def kernel(x, z):
    return (np.abs(x) + np.abs(z) - np.abs(x - z)).sum() / 2
