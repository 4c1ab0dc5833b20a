"""Each library's trainer as a `fit` function, with its default stopping rule."""

import tempfile
from pathlib import Path

import numpy as np

from svmref import Candidate
from tests.libsvm_tools import tool, write_data
from tests.oracle.campaign.peers import svm_train


def libsvm(problem):
    with tempfile.TemporaryDirectory() as folder:
        return svm_train(Path(folder))(problem)


def liblinear(*options):
    def fit(problem):
        with tempfile.TemporaryDirectory() as folder:
            data, model = Path(folder, "data"), Path(folder, "model")
            write_data(data, problem.X, problem.y)
            tool("liblinear-train", "-q", "-B", 1, "-c", problem.C, *options, data, model)
            *w, b = map(float, model.read_text().split("w\n")[1].split())
        return Candidate(w=np.pad(w, (0, problem.X.shape[1] - len(w))), bias=b)

    return fit


def opencv(steps=None):
    def fit(problem):
        import cv2

        model = cv2.ml.SVM_create()
        model.setC(problem.C)
        model.setKernel(cv2.ml.SVM_LINEAR if problem.kernel.linear else cv2.ml.SVM_RBF)
        model.setGamma(vars(problem.kernel).get("gamma", 1))
        if steps:
            model.setTermCriteria((cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, steps, 1e-4))
        model.train(problem.X.astype("f4"), cv2.ml.ROW_SAMPLE, problem.y.astype("i4"))
        # Its f is positive for the lesser label, and a linear model keeps w as its one vector.
        (rho, coef, order), vectors = model.getDecisionFunction(0), model.getSupportVectors()
        if problem.kernel.linear:
            return Candidate(w=-vectors[0], bias=rho)
        return Candidate(support_vectors=vectors[order.ravel()], coef=-coef.ravel(), bias=rho)

    return fit


def mlpack(problem):
    """It fits one function for each class, with a penalised bias, so that λ = 2/(Cn)."""
    from mlpack import linear_svm

    labels, lam = (problem.y > 0).astype(int), 2 / (problem.C * problem.n)
    result = linear_svm(training=np.array(problem.X), labels=labels, lambda_=lam, seed=1)
    model = result["output_model"].get_cpp_params()["LinearSVMModel"]
    # Its classes are in the order in which they first appear.
    negative, positive = model["svm"]["parameters"][np.argsort(model["mappings"].ravel())]
    *w, b = positive - negative
    return Candidate(w=w, bias=b)
