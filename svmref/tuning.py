"""Every number that was fitted for speed. None of them changes an answer beyond rounding.

They were fitted one at a time, to the geometric mean of the times of the benchmark's tuning
cases (`python -m tests.benchmarks --only kernels wide`), on two cores of an AMD EPYC with AVX2.
The held-out cases played no part. Most optima are flat: half or twice the value costs a few
percent. Choices rest on these fixed numbers and never on the clock, so equal inputs take equal
paths.
"""

# Gram operators

#: With fewer kernel values to make, loading Numba costs more than its loops save.
MIN_COMPILED_ENTRIES = 10_000_000
#: Below about half a millisecond of multiplications, waking a thread costs more than it saves.
MIN_THREADED_WORK = 10_000_000
#: Exponents are kept above this, since `exp` is fifty times slower when it underflows.
LOWEST_EXPONENT = -60.0


def tile_side(entry_work: int, is_slow_to_start: bool) -> int:
    """A tile should stay in the processor's cache, unless fetching its rows is what costs."""
    return 1024 if is_slow_to_start else 512 if entry_work > 100 else 200


# The plain solver

#: A dual of at most so many variables is solved whole: in float64, and beyond it.
SMALL_DUAL, SMALL_PRECISE_DUAL = 400, 48
#: The steps that SMO gets before each polish.
SMO_STEPS_PER_VARIABLE = 6
#: The polish takes the free variables, and so many violators on each side.
VIOLATORS = 4
#: Newton steps with one factor. All but the first mend the error that the ridge causes.
REFINEMENTS = 4
#: The columns of a large Cholesky factor that are made at once.
PANEL = 192
#: The polish copies so many entries of the Hessian at a time.
STRIP_ENTRIES = 1 << 16

# Working sets

#: With fewer rows, looking for repeated ones costs more than it can save.
MIN_ROWS_TO_MERGE = 2_000
#: The largest block beyond float64, where factorising it takes some seconds, and its batch.
MAX_PRECISE_BLOCK, PRECISE_BATCH = 400, 8
#: Rounds are rough until the violation has fallen to this share of the first.
ROUGH = 1 / 200
#: A rough round divides the violation by this: if it has all the violators, and if not.
GAIN_WITH_ALL, GAIN_WITH_SOME = 50, 10
#: A variable is shrunk if its r is this many violations inside its KKT condition.
SHRINKING_MARGIN = 0.7
#: The factor on that margin in each pass. Nearly every solve ends after the first.
PASS_MARGINS = (1, 100, 1e4, *[float("inf")] * 20)
#: So many variables that nearly violate join a batch, and half as many as do violate.
NEAR_VIOLATORS = 48
#: With fewer kernel values to make, float32 saves nothing.
MIN_FLOAT32_ENTRIES = 500_000


def batch_size(variables: int, kernel_rows: float, free_share: float) -> int:
    """The violators that join a round on each side.

    A round pays for the free variables' kernel rows, and for a block that grows as batch². But
    where most support vectors are free, most newcomers stay, so their entries are not wasted.
    """
    return int(max(96, (variables * (kernel_rows + 80) / 24) ** 0.5, kernel_rows * free_share**4))


def smo_burst(m: int, steps_so_far: int) -> int:
    """The steps between two looks at SMO's progress in a block of m. Ctrl-C waits for them."""
    if not steps_so_far:
        return 300 + m
    return min(max(250, m // 2, steps_so_far // 4), 300_000_000 // smo_step_cost(m))


def smo_step_cost(m: int) -> int:
    """The nanoseconds of one step in a block of m variables."""
    return m + 60


def factor_cost(f: int) -> float:
    """The nanoseconds to make and factorise the Hessian of f free variables."""
    return 150_000 + 3 * f * f + f**3 / 300


def bound_cost(f: int) -> float:
    """The nanoseconds for each variable that meets a bound in a polish of f variables."""
    return 25_000 + f * f / 5
