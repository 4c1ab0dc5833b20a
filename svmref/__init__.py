"""Reference support vector machines: a certified solver, and an oracle for other people's.

Each public name is imported when it is first used, so `import svmref` costs almost nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from svmref.certificate import Certificate as Certificate
    from svmref.certificate import certify as certify
    from svmref.errors import IndefiniteKernel as IndefiniteKernel
    from svmref.errors import Infeasible as Infeasible
    from svmref.errors import InvalidInput as InvalidInput
    from svmref.errors import NotCertified as NotCertified
    from svmref.errors import SvmrefError as SvmrefError
    from svmref.features import fourier_features as fourier_features
    from svmref.features import mercer_features as mercer_features
    from svmref.features import nystrom_features as nystrom_features
    from svmref.features import polynomial_features as polynomial_features
    from svmref.features import rbf_features as rbf_features
    from svmref.formats.saved import load as load
    from svmref.formats.saved import save as save
    from svmref.kernels import RBF as RBF
    from svmref.kernels import Custom as Custom
    from svmref.kernels import Kernel as Kernel
    from svmref.kernels import Linear as Linear
    from svmref.kernels import NegativeDistance as NegativeDistance
    from svmref.kernels import Polynomial as Polynomial
    from svmref.kernels import Precomputed as Precomputed
    from svmref.kernels import Sigmoid as Sigmoid
    from svmref.multiclass import OnePerClass as OnePerClass
    from svmref.multiclass import OneVsOne as OneVsOne
    from svmref.oracle.adapters.sklearn_audit import audit_estimator as audit_estimator
    from svmref.oracle.audit import audit as audit
    from svmref.oracle.audit import probe_points as probe_points
    from svmref.oracle.campaign.check import check as check
    from svmref.oracle.campaign.check import check_one as check_one
    from svmref.oracle.campaign.command import Command as Command
    from svmref.oracle.campaign.kernel_check import check_kernel as check_kernel
    from svmref.oracle.campaign.outcome import CheckFailed as CheckFailed
    from svmref.oracle.campaign.table import check_many as check_many
    from svmref.oracle.candidate import Candidate as Candidate
    from svmref.oracle.loss import check_loss as check_loss
    from svmref.oracle.report import Cause as Cause
    from svmref.oracle.report import Finding as Finding
    from svmref.oracle.report import Report as Report
    from svmref.probability import Platt as Platt
    from svmref.probability import fit_platt as fit_platt
    from svmref.problems import Classification as Classification
    from svmref.problems import Multiclass as Multiclass
    from svmref.problems import NuClassification as NuClassification
    from svmref.problems import NuRegression as NuRegression
    from svmref.problems import OneClass as OneClass
    from svmref.problems import Problem as Problem
    from svmref.problems import Regression as Regression
    from svmref.psd import check_psd as check_psd
    from svmref.solution import Solution as Solution
    from svmref.solvers import solve as solve

_EXPORTS = {
    "certificate": "Certificate certify",
    "errors": "IndefiniteKernel Infeasible InvalidInput NotCertified SvmrefError",
    "formats.saved": "load save",
    "features": (
        "fourier_features mercer_features nystrom_features polynomial_features rbf_features"
    ),
    "kernels": "RBF Custom Kernel Linear NegativeDistance Polynomial Precomputed Sigmoid",
    "multiclass": "OnePerClass OneVsOne",
    "oracle.adapters.sklearn_audit": "audit_estimator",
    "oracle.audit": "audit probe_points",
    "oracle.campaign.check": "check check_one",
    "oracle.campaign.command": "Command",
    "oracle.campaign.kernel_check": "check_kernel",
    "oracle.campaign.outcome": "CheckFailed",
    "oracle.candidate": "Candidate",
    "oracle.campaign.table": "check_many",
    "oracle.loss": "check_loss",
    "oracle.report": "Cause Finding Report",
    "problems": (
        "Classification Multiclass NuClassification NuRegression OneClass Problem Regression"
    ),
    "probability": "Platt fit_platt",
    "psd": "check_psd",
    "solution": "Solution",
    "solvers": "solve",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

__all__ = sorted(_MODULES)
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'svmref' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"svmref.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
