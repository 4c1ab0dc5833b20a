from svmref.solvers.smo import Point as Point
