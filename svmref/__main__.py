"""`python -m svmref` runs the command line."""

from svmref.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
