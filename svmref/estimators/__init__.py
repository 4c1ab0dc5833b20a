"""scikit-learn's support vector machines, with certified answers.

They take scikit-learn's parameters and have its fitted attributes, and two more: `certificate_`,
and `solution_`, which holds the answer in its full precision.
"""

try:
    import sklearn  # noqa: F401 (only to say how to install it)
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "svmref.estimators needs scikit-learn: pip install scikit-learn", name="sklearn"
    ) from error

from svmref.estimators.classifiers import SVC, NuSVC
from svmref.estimators.linear import LinearSVC, LinearSVR
from svmref.estimators.single import SVR, NuSVR, OneClassSVM

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM"]
