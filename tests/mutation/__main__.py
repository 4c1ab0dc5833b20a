"""Break the code in small ways, and see whether the tests notice: `python -m tests.mutation`."""

import argparse
import os
import sys

os.environ["NUMBA_DISABLE_JIT"] = "1"  # A compiled function would not see its mutant.

from tests.mutation import claims, modules


def main():
    parts = ["claims", *modules.PARTS]
    parser = argparse.ArgumentParser(prog="nox -s mutate --", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; all if none")
    parser.add_argument("--claim", action="append", metavar="ID", help="only this claim's listings")
    parser.add_argument(
        "--sample", type=int, metavar="N", help="try N mutants of each part, or of each listing"
    )
    parser.add_argument("--seed", type=int, default=0, help="chooses the sample")
    parser.add_argument(
        "--survivors",
        action="store_true",
        help="leave out a part's mutants that were killed before",
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is called {unknown.pop()}; choose from {', '.join(parts)}")
    failed = []
    for part in options.parts or (["claims"] if options.claim else parts):
        if part == "claims":
            passed = claims.run(options.claim, options.sample, options.seed)
        else:
            passed = modules.run(part, options.sample, options.seed, options.survivors)
        if not passed:
            failed.append(part)
    if failed:
        sys.exit(f"Too many mutants survive in: {', '.join(failed)}")


main()
