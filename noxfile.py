"""Every routine job. Arguments after `--` go to the session's main command."""

import nox

nox.options.sessions = ["tests", "lint", "types", "docs"]
nox.options.reuse_venv = "yes"

# Parallel tests do the work on every core, so threads inside NumPy would only compete with them.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def run_pytest(session: nox.Session, *arguments: str) -> None:
    """Run pytest on all cores."""
    session.install("-e", ".[test]")
    parallel = ["--numprocesses=auto", "--dist=worksteal"]
    session.run("pytest", *parallel, *arguments, *session.posargs, env=ONE_THREAD)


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
def mutate(session: nox.Session) -> None:
    """Break each claim's listings and each part of the core, and list what the tests miss."""
    session.install("-e", ".[test]", "mutmut>=3.10")
    session.run("python", "-m", "tests.mutation", *session.posargs, env=ONE_THREAD)
