"""Exercise: the Weston–Watkins loss and its gradient.

Mark it with

    svmref loss loss.py:loss
"""

import numpy as np


def loss(W, X, y, reg):
    """The mean loss plus reg/2·‖W‖², and its gradient.

    W is features × classes, X is points × features,
    and y counts from 0.
    """
    value, gradient = reg / 2 * np.sum(W**2), reg * W
    # Add each point's share of the loss and of the gradient.
    return value, gradient
