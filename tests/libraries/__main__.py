"""Check real SVM libraries, confirm each failure by the QP, and print the docs' table.

Arguments choose the programs whose names contain them. `--verbose` prints each whole report.
"""

import os
import sys
import warnings
from importlib import import_module

import numpy as np

import svmref
from svmref import Command
from tests.libraries import glue

RECIPES = "docs/examples/libraries"
JARS = "/usr/share/java/weka.jar:/usr/share/java/gson.jar"
DLIB = Command(f'"{os.environ.get("DLIB_PYTHON", "python")}" tests/libraries/dlib_fit.py')
LINEAR = {"kernels": "linear"}
PENALISED = {"bias_penalty": 1, **LINEAR}


def named(path):
    module, name = path.split(":")
    return getattr(import_module(module), name)


#: Each program, or the name under which to import it, and the options of its campaign.
PROGRAMS = {
    "LIBSVM": (glue.libsvm, {}),
    "LIBLINEAR -s 1": (glue.liblinear("-s", 1), {"loss": "squared-hinge", **PENALISED}),
    "LIBLINEAR -s 1, approximate": (
        glue.liblinear("-s", 1),
        {"loss": "squared-hinge", "approximate": True, **PENALISED},
    ),
    "LIBLINEAR -s 2 -e 1e-8": (
        glue.liblinear("-s", 2, "-e", 1e-8),
        {"loss": "squared-hinge", **PENALISED},
    ),
    "scikit-learn SVC": ("sklearn.svm:SVC", {}),
    "scikit-learn LinearSVC": ("sklearn.svm:LinearSVC", {}),
    "scikit-learn SGDClassifier": ("sklearn.linear_model:SGDClassifier", {"approximate": True}),
    "intelex SVC": ("sklearnex.svm:SVC", {}),
    "OpenCV": (glue.opencv(), {}),
    "OpenCV, more steps": (glue.opencv(steps=10**7), {}),
    "dlib linear": (DLIB, LINEAR),
    "dlib RBF": (DLIB, {"kernels": "rbf"}),
    "mlpack": (glue.mlpack, {"approximate": True, **PENALISED}),
    "e1071": (Command(f"Rscript {RECIPES}/fit.R e1071"), {}),
    "kernlab": (Command(f"Rscript {RECIPES}/fit.R kernlab"), {}),
    "Weka": (Command(f"java -cp {JARS} {RECIPES}/Fit.java"), {}),
    "libsvm-js": (Command("node tests/libraries/libsvm_fit.js"), {}),
    "PyTorch": ("docs.examples.libraries.torch_hinge:fit", {"approximate": True}),
}


def confirmation(problem, answer):
    """How the answer differs from the QP's, in words, or None if it does not."""
    X, best = problem.X, svmref.solve(problem, "qp")
    if "coef" in answer:
        coef = np.ravel(answer["coef"])
        vectors = answer.get("support_vectors", X[answer.get("support", slice(None))])
        g = problem.kernel(X, vectors) @ coef
    else:
        g = X @ np.ravel(answer["w"])
    off = g + answer["bias"] - best.decision_function(X) + best.bias
    kindest = np.clip((off.max() + off.min()) / 2, *best.bias_interval)
    if (distance := np.abs(off - kindest).max()) > 1e-3:
        return f"f is {distance:.2g} from the QP's"
    if "coef" in answer:
        value, optimum = (
            abs(coef).sum() - coef @ problem.kernel(vectors) @ coef / 2,
            best.certificate,
        )
        if abs(value - optimum.dual) > 1e-3 * optimum.dual:
            return f"the dual's value is {value:.3g}, and the QP's {optimum.dual:.3g}"
    return None


def row(name, outcome):
    findings = []
    for failure in outcome.failures:
        causes = ", ".join(f"`{cause.id}`" for cause in failure.report.causes) or "none named"
        if failure.kind != "wrong":
            findings.append(f"{failure.kind} on {failure.problem.n} rows")
            continue
        if not (difference := confirmation(failure.problem, failure.answer)):
            sys.exit(f"The QP does not confirm the failure of {name}:\n{outcome}")
        findings.append(f"{causes}. On {failure.problem.n} rows {difference}")
    passed = f"{len(outcome.passed)} of {outcome.posed}"
    return f"| {name} | {outcome.verdict} | {passed} | {'. '.join(findings)} |"


def main():
    warnings.simplefilter("ignore")
    wanted = [word for word in sys.argv[1:] if word != "--verbose"] or [""]
    print("| program | verdict | passed | cause |\n|---|---|---|---|")
    for name, (program, options) in PROGRAMS.items():
        if any(word in name for word in wanted):
            program = named(program) if isinstance(program, str) else program
            try:
                outcome = svmref.check(program, timeout=60, **options)
            except svmref.CheckFailed as failed:
                outcome = failed.outcome
            if "--verbose" in sys.argv:
                print(outcome)
            print(row(name, outcome), flush=True)


if __name__ == "__main__":
    main()
