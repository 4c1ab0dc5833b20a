"""The worked example that the book carries through its chapters: four points in the plane."""

import math
from functools import cache

from svmref import Classification, Solution, solve

X = ((2, 2), (4, 3), (0, 2), (2, 0))
Y = (1, 1, -1, -1)


@cache
def problem(C: float = math.inf) -> Classification:
    return Classification(X, Y, C=C)


@cache
def solution(C: float = math.inf) -> Solution:
    return solve(problem(C))
