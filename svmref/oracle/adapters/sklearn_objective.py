"""Moved to `sklearn_attributes`."""

from svmref.oracle.adapters.sklearn_attributes import is_one_vs_rest, is_sgd, kind_of, objective_of

__all__ = ["is_one_vs_rest", "is_sgd", "kind_of", "objective_of"]
