"""Exercise: extend the intersection kernel to rows with negative entries.

Mark it with

    svmref kernel kernel.py:kernel
"""

import numpy as np


def kernel(x, z):
    # This is a kernel only where no entry is negative.
    return np.minimum(x, z).sum()
