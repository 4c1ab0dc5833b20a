from svmref.solvers.polish import line_search as line_search
from svmref.solvers.polish import polish

finish = polish
