"""Every routine job. Arguments after `--` go to the session's main command."""

import nox

nox.options.sessions = ["tests", "lint", "types", "docs"]
nox.options.reuse_venv = "yes"

# Parallel tests do the work on every core, so threads inside NumPy would only compete with them.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
PARALLEL = ["--numprocesses=auto", "--dist=worksteal"]


def run_pytest(session: nox.Session, *arguments: str) -> None:
    """Run pytest on all cores."""
    session.install("-e", ".[test]")
    session.run("pytest", *PARALLEL, *arguments, *session.posargs, env=ONE_THREAD)


def run_mkdocs(session: nox.Session, *arguments: str) -> None:
    """Run MkDocs as a module, which lets it import the extension in docs/literate."""
    session.install("-e", ".[docs]")
    # A new .pyc file would make the server build again.
    environment = ONE_THREAD | {"PYTHONDONTWRITEBYTECODE": "1"}
    session.run("python", "-m", "mkdocs", *arguments, *session.posargs, env=environment)


@nox.session
def tests(session: nox.Session) -> None:
    """Run all tests."""
    run_pytest(session)


@nox.session
def oldest(session: nox.Session) -> None:
    """Run the package's tests on the least version of each dependency that it declares."""
    project = nox.project.load_toml("pyproject.toml")["project"]
    extras = project["optional-dependencies"]
    declared = [*project["dependencies"], *extras["sklearn"], *extras["plot"]]
    least = [requirement.replace(">=", "==") for requirement in declared]
    session.install("-e", ".", *least, "pandas", "pytest", "pytest-xdist")
    session.run("pytest", *PARALLEL, "--ignore=tests/docs", *session.posargs, env=ONE_THREAD)


@nox.session
def lint(session: nox.Session) -> None:
    """Check style and formatting."""
    session.install("ruff")
    session.run("ruff", "check", *session.posargs)
    session.run("ruff", "format", "--check", *session.posargs)


@nox.session
def types(session: nox.Session) -> None:
    """Check the type annotations."""
    session.install("-e", ".[docs]", "mypy", "nox", "types-Markdown", "types-Pygments")
    session.run("mypy", *session.posargs)


@nox.session
def docs(session: nox.Session) -> None:
    """Build the site strictly, into site/."""
    run_mkdocs(session, "build")


@nox.session
def serve(session: nox.Session) -> None:
    """Serve the site, and rebuild it when a page changes."""
    run_mkdocs(session, "serve", "--no-strict")


@nox.session
def claims(session: nox.Session) -> None:
    """Test the book's claims and their negative controls."""
    run_pytest(session, "tests/claims")


@nox.session
def deep(session: nox.Session) -> None:
    """Test the claims, hard inputs and campaigns on many more examples, with fresh seeds."""
    paths = ["tests/claims", "tests/solvers/test_hard.py", "tests/oracle"]
    run_pytest(session, *paths, "--hypothesis-profile=deep")


@nox.session
def bench(session: nox.Session) -> None:
    """Time the solver beside its peers."""
    has_wheels = "platform_machine in 'x86_64 AMD64' and sys_platform != 'darwin'"
    session.install("-e", ".[test]", f"scikit-learn-intelex; {has_wheels}")
    session.run("python", "-m", "tests.benchmarks", *session.posargs)


@nox.session
def libraries(session: nox.Session) -> None:
    """Check other people's SVM libraries. docs/guides/libraries.md says what to install first."""
    packages = ["scikit-learn-intelex", "opencv-python-headless>=4,<5", "mlpack", "torch"]
    session.install("-e", ".[test]", *packages)
    folder = session.cache_dir / "libraries"
    session.run("npm", "install", "--silent", "--prefix", str(folder), "libsvm-js", external=True)
    dlib = ["-y", "-q", "-p", str(folder / "dlib"), "-c", "conda-forge", "dlib=*=cpu*"]
    session.run("micromamba", "create", *dlib, external=True)
    found = {"NODE_PATH": folder / "node_modules", "DLIB_PYTHON": folder / "dlib/bin/python"}
    environment = ONE_THREAD | {name: str(path.resolve()) for name, path in found.items()}
    session.run("python", "-m", "tests.libraries", *session.posargs, env=environment)


@nox.session
def mutate(session: nox.Session) -> None:
    """Break each claim's listings and each part of the core, and list what the tests miss."""
    session.install("-e", ".[test]", "mutmut~=3.10.0")
    session.run("python", "-m", "tests.mutation", *session.posargs, env=ONE_THREAD)
