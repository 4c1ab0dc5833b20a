"""dlib's trainers as a command, since its package brings a Python of its own."""

import json
import sys

import dlib

for line in sys.stdin:
    problem = json.loads(line)
    X, y = dlib.vectors(list(map(dlib.vector, problem["X"]))), dlib.array(problem["y"])
    if problem["kernel"]["name"] == "linear":
        trainer = dlib.svm_c_trainer_linear()
    else:
        trainer = dlib.svm_c_trainer_radial_basis()
        trainer.gamma = problem["kernel"]["gamma"]
    trainer.set_c(problem["C"])
    model = trainer.train(X, y)
    if problem["kernel"]["name"] == "linear":
        answer = {"w": list(model.weights), "bias": -model.bias}
    else:
        vectors = [list(vector) for vector in model.basis_vectors]
        answer = {"coef": list(model.alpha), "support_vectors": vectors, "bias": -model.b}
    print(json.dumps(answer), flush=True)
