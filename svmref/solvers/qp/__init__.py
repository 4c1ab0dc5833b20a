"""The second solver: each machine's textbook primal and dual, given to cvxpy and Clarabel.

The programs are stated directly, not through `svmref.dual`, so that a mistake in that reduction
cannot hide. Nothing here uses SMO or its finish.
"""

from svmref.solvers.qp.answer import solve_by_qp
from svmref.solvers.qp.dual import DualOptimum, solve_dual
from svmref.solvers.qp.joint import solve_joint
from svmref.solvers.qp.primal import PrimalOptimum, solve_primal
from svmref.solvers.qp.program import MAX_QP_ROWS

__all__ = [
    "MAX_QP_ROWS",
    "DualOptimum",
    "PrimalOptimum",
    "solve_by_qp",
    "solve_dual",
    "solve_joint",
    "solve_primal",
]
