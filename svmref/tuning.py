"""Every number that was fitted for speed. None of them changes an answer beyond rounding.

They were fitted one at a time, to the geometric mean of the times of the benchmark's tuning
cases (`python -m tests.benchmarks --only kernels wide`), on two cores of an AMD EPYC with AVX2.
The held-out cases played no part. Most optima are flat: half or twice the value costs a few
percent. Choices rest on these fixed numbers and never on the clock, so equal inputs take equal
paths.
"""

import math
from typing import NamedTuple

# Gram operators

#: With fewer kernel values to make, loading Numba costs more than its loops save.
MIN_COMPILED_ENTRIES = 10_000_000
#: Below about half a millisecond of multiplications, waking a thread costs more than it saves.
MIN_THREADED_WORK = 10_000_000
#: A tile that is kept for later products is read from memory anyway, so it can be larger.
KEPT_TILE_SIDE = 400
#: Exponents are kept above this, since `exp` is fifty times slower when it underflows.
LOWEST_EXPONENT = -60.0


def tile_side(entry_work: int, is_slow_to_start: bool) -> int:
    """A tile should stay in the processor's cache, unless fetching its rows is what costs."""
    return 1024 if is_slow_to_start else 512 if entry_work > 100 else 200


# The plain solver

#: A dual of at most so many variables is solved whole: in float64, and beyond it.
SMALL_DUAL, SMALL_PRECISE_DUAL = 800, 48
#: The polish takes the free variables, and so many violators on each side.
VIOLATORS = 4
#: Newton steps with one factor. All but the first mend the error that the ridge causes.
REFINEMENTS = 4
#: The columns of a large Cholesky factor that are made at once.
PANEL = 192
#: The polish copies so many entries of the Hessian at a time.
STRIP_ENTRIES = 1 << 16


def smo_steps_before_polish(m: int) -> int:
    """The steps that SMO gets in each turn of the plain loop, on m variables."""
    return 4 * m + 400


# Working sets

#: With fewer rows, looking for repeated ones costs more than it can save.
MIN_ROWS_TO_MERGE = 2_000
#: The largest block beyond float64, where factorising it takes some seconds, and its batch.
MAX_PRECISE_BLOCK, PRECISE_BATCH = 400, 8
#: Rounds are rough until the violation has fallen to this share of the first.
ROUGH = 1 / 200
#: A rough round divides the violation by this: if it has all the violators, and if not.
GAIN_WITH_ALL, GAIN_WITH_SOME = 25, 10
#: A variable is shrunk if its r is this many violations inside its KKT condition.
SHRINKING_MARGIN = 0.7
#: The factor on that margin in each pass. Nearly every solve ends after the first.
PASS_MARGINS = (1, 100, 1e4, *[math.inf] * 20)
#: So many variables that nearly violate join a batch, and half as many as do violate.
NEAR_VIOLATORS = 48
#: With fewer kernel values to make, float32 saves nothing.
MIN_FLOAT32_ENTRIES = 500_000
#: With the Gram matrix stored, a batch on each side is the rows divided by this.
STORED_BATCHES = 3
#: Free variables have outgrown a block when they fill this share of it.
CG_SHARE = 0.55
#: A round of conjugate gradients takes at most so many products, and gains at most this factor.
MAX_PRODUCTS, GAIN_IN_FLOAT32 = 100, 1e-5


def storing_pays(entry_work: int, share: float) -> bool:
    """Whether to store the Gram matrix, when this share of the rows support or violate."""
    return share**2 * (entry_work - 40) > 0.25 * entry_work + 10


def batch_size(variables: int, kernel_rows: float, free_share: float) -> int:
    """The violators that join a round on each side.

    A round pays for the free variables' kernel rows, and for a block that grows as batch². But
    where most support vectors are free, most newcomers stay, so their entries are not wasted.
    """
    return int(max(96, (variables * (kernel_rows + 80) / 24) ** 0.5, kernel_rows * free_share**4))


def smo_burst(m: int, steps_so_far: int) -> int:
    """The steps between two looks at SMO's progress in a block of m. Ctrl-C waits for them."""
    return min(max(300 + m // 2, steps_so_far // 4), 100_000_000 // m)


class Costs(NamedTuple):
    """The nanoseconds that each method would take to finish a block."""

    smo: float
    polish: float
    cg: float


def costs(m: int, f: int, changes: int, steps_so_far: int, steps_to_come: float) -> Costs:
    """The costs in a block of m variables, f of them free.

    `changes` variables met or left a bound in SMO's last burst, and as many are expected to in
    the polish. While that would cost more than SMO has so far, SMO is the way to settle them.
    Conjugate gradients also need the free variables settled, and most of the block to be free.
    """
    step = 100 + m * (0.7 + min(m, 3000) / 1500)  # Large blocks are read from main memory.
    bounds = changes * (60_000 + f * f / 2)
    polish = 300_000 + 6 * f * f + f**3 / 130 + bounds
    cg = cg_products(f, steps_to_come) * (60_000 + m * m / 5)
    return Costs(
        smo=1.5 * step * steps_to_come,  # SMO slows down as it goes.
        polish=polish if 2 * bounds < step * steps_so_far else math.inf,
        cg=cg if f > m / 2 and changes < f / 30 and steps_to_come < math.inf else math.inf,
    )


def cg_products(f: int, smo_steps: float) -> float:
    """The products that conjugate gradients need where SMO needs so many steps."""
    return 10 + 8 * smo_steps / max(f, 1)
