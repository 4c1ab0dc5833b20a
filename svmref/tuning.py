"""Every number that was fitted for speed. None of them weakens what the certificate must show.

The costs in nanoseconds come from profiles on AMD EPYC processors. The rest were set from
profiles too, and the main ones were then varied one at a time against the geometric mean of the
times of the benchmark's tuning cases (`python -m tests.benchmarks --only wide kernels`). Most of
those optima are flat: half or twice the value costs a few percent. The held-out cases played no
part. Choices rest on these fixed numbers and never on the clock, so equal inputs take equal paths.
"""

import math
from typing import NamedTuple

# Gram operators

#: With fewer kernel values to make, loading Numba costs more than its loops save.
MIN_COMPILED_ENTRIES = 10_000_000
#: Below about half a millisecond of multiplications, waking a thread costs more than it saves.
MIN_THREADED_WORK = 10_000_000
#: A kernel's formula costs as much as so many features.
FORMULA_COST = 8
#: NumPy halves the work of A @ A.T, but copying the other half costs as much as so many features.
MIRRORING_COST = 100
#: In float64, picking out a row of X, or an entry of a stored K, costs as much as using so many.
ROW_PICKING_COST, ENTRY_PICKING_COST = 4, 5
#: Up to this degree, a polynomial kernel is quickest as a compiled loop of multiplications.
MAX_LOOP_DEGREE = 8
#: A stored entry of a sparse row costs as much as so many features of a dense one.
SPARSE_ENTRY_COST = 4
#: A value of a user's own kernel is taken to cost as much as so many features.
CUSTOM_ENTRY_COST = 200
#: A tile that is kept for later products is read from memory anyway, so it can be larger.
KEPT_TILE_SIDE = 1024
#: A strip is never taller than if it had so many columns. K's diagonal is read from tiles so wide.
NARROWEST_TILE, DIAGONAL_SIDE = 16, 64
#: A product uses K's symmetry from so many strips of support vectors on, and runs so many at once.
SYMMETRIC_STRIPS, STRIPS_AT_ONCE = 3, 32
#: Exponents are kept above this, since `exp` is fifty times slower when it underflows.
LOWEST_EXPONENT = -60.0
#: A pass over a stored matrix is worth threads from this size on.
THREADED_BYTES = 6_000_000
#: The rows in a strip of that pass, by the bytes of an entry. Short sums keep float64's digits.
TRIANGLE_STRIP = {4: 768, 8: 64}

#: A sparse feature is multiplied as a dense one if at least this share of the rows have it.
FREQUENT_FEATURE = 0.12


def most_densified(stored: int, is_linear: bool) -> int:
    """Sparse data with so many stored entries is made dense if it then has at most this many."""
    return min(1 << 24, max(1 << 18, (3 if is_linear else 24) * stored))


def threads_pay(entries: int, entry_cost: int) -> bool:
    """Whether so many kernel values are worth threads."""
    return entries * (entry_cost + 32) >= MIN_THREADED_WORK


def tile_side(entry_cost: int, is_slow_to_start: bool) -> int:
    """A tile should stay in the processor's cache, unless fetching its rows is what costs."""
    return 1024 if is_slow_to_start else 512 if entry_cost > 100 else 240


# The plain solver

#: More digits are cheap if a product with the coefficients takes at most so many multiplications.
CHEAP_PRODUCT = 500_000
#: A dual of at most so many variables is solved whole: in float64, and beyond it.
SMALL_DUAL, SMALL_PRECISE_DUAL = 600, 48
#: A violation that stalls within this factor of the rounding level is put down to rounding.
NEAR_ROUNDING = 1000
#: The polish takes the free variables, and so many violators on each side.
VIOLATORS = 4
#: Newton steps with one factor. All but the first mend the error that the ridge causes.
REFINEMENTS = 4
#: A Cholesky factor of more than so many columns is made in panels, of so many.
SMALL_FACTOR, PANEL = 768, 192
#: The polish copies so many entries of the Hessian at a time.
STRIP_ENTRIES = 1 << 16


def share_of_level(fill: float) -> float:
    """The share of the rounding level to aim for, given Σ|c| over the free variables' widths."""
    return min(1, 30 * fill + 0.01)


def smo_steps_before_polish(m: int) -> int:
    """The steps that SMO gets in each turn of the plain loop, on m variables."""
    return 650 + m // 2


# SMO on lazy rows

#: The most entries of a Hessian that is made row by row. The C library reuses memory up to 32 MiB.
LAZY_ENTRIES = 4_000_000
#: SMO on all variables ends at this share of the first violation, if it has not ended before.
LAZY_ROUGH = 1 / 50
#: It has patience for so many steps, and each variable that leaves a bound renews so many.
PATIENCE, STEPS_FOR_A_NEWCOMER = 20, 4
#: Of more violators than this whose rows are yet to be made, a block takes those that have at
#: least this share of the violation.
MANY_NEWCOMERS, STEEP = 100, 0.3
#: The most blocks, turns of SMO and the polish in one block, and free variables. Ctrl-C waits.
LAZY_ROUNDS, LAZY_TURNS, LAZY_FREE = 30, 8, 700
#: Where single rows do not pay, the whole Hessian is made for at most so many variables; more in
#: a pair of classes, which shares half its entries with other pairs.
WHOLE_HESSIAN, WHOLE_PAIR = 1_000, 1_600
#: The most machines that are solved at once. They share the cache, however many threads there are.
MACHINES_AT_ONCE = 4
#: A linear machine that is solved beside others gets the steps of so many sweeps.
SIDE_BY_SIDE_SWEEPS = 500
#: The most rows in a stack of pairs, and the fewest that are worth threads.
STACK_ENTRIES, THREADED_STACK = 100_000, 1_000


def lazy_entries(cache: int) -> int:
    """The most entries of a lazy Hessian. The rest of the cache is for a block and its factor."""
    return min(max(cache // 4, cache // 2 - LAZY_FREE**2), LAZY_ENTRIES)


def stacking_pays(classes: int, rows: int) -> bool:
    """Whether to solve pairs together. A few tiny ones are not worth compiling more loops for."""
    return classes >= 5 or (classes > 2 and rows > SMALL_DUAL)


def side_by_side_pays(stored: int) -> bool:
    """Whether to solve linear machines in threads, on data with so many stored entries."""
    return 100_000 <= stored <= 10_000_000


def lazy_rows_pay(m: int, features: int, is_pair: bool) -> bool:
    """Whether to make single rows for m variables. Each reads all the data, which must be near.

    Two of many classes seldom overlap much, so a pair needs few of its rows.
    """
    return m <= 5_000 and features <= (min(128, 200_000 // m) if is_pair else 40)


# Working sets

#: A large C multiplies each residual in the gap. Above this relative gap, another pass is made.
CLOSED_GAP = 2e-11
#: With fewer rows, looking for repeated ones costs more than it can save.
MIN_ROWS_TO_MERGE = 2_000
#: The largest block beyond float64, where factorising it takes some seconds, and its batch.
MAX_PRECISE_BLOCK, PRECISE_BATCH = 400, 8
#: Rounds are rough until the violation has fallen to this share of the first.
ROUGH = 1 / 200
#: A rough round divides the violation by this: if it has all the violators, and if not.
GAIN_WITH_ALL, GAIN_WITH_SOME = 25, 10
#: A variable is shrunk if its r is this many violations inside its KKT condition.
SHRINKING = 0.7
#: The factor on that threshold in each pass. Nearly every solve ends after the first.
PASS_FACTORS = (1, 100, 1e4, *[math.inf] * 20)
#: So many variables that nearly violate join a batch, and half as many as do violate.
NEAR_VIOLATORS = 48
#: With fewer kernel values to make, float32 saves nothing.
MIN_FLOAT32_ENTRIES = 100_000
#: A machine with ν ends with about so many times the support vectors that it starts with.
SUPPORT_OVER_NU = 1.5
#: With the Gram matrix stored, a batch on each side is the rows divided by this.
STORED_BATCHES = 3
#: Free variables that fill the first share of a block take the polish's room. At the second, they
#: have outgrown even that.
CROWDED, CG_SHARE = 0.6, 0.75
#: In a block, conjugate gradients get another turn if their last gained this factor.
CG_GAIN = 1e-4
#: While at most this share of a working set stays free, mass is only moving between bounds.
FEW_FREE = 0.1
#: A round of conjugate gradients takes at most so many products, and gains at most this factor.
MAX_PRODUCTS, GAIN_IN_FLOAT32 = 100, 1e-5


def storing_pays(entry_cost: int, share: float) -> bool:
    """Whether to store the Gram matrix, when this share of the rows support or violate."""
    return 5 * share * entry_cost > entry_cost + 230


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
    """The nanoseconds that each method would take to finish a block, and CG's most products."""

    smo: float
    polish: float
    cg: float
    most_products: int


def costs(m: int, f: int, changes: int, steps: int, products: int, steps_to_come: float) -> Costs:
    """The costs in a block of m variables, f of them free, after so many steps and products.

    `changes` variables met or left a bound in SMO's last burst, and as many are expected to in
    the polish. While that would cost more than has been spent so far, SMO is the way to settle
    them. Conjugate gradients also need the free variables settled, and most of the block free.
    """
    step = 100 + m * (1.4 + min(m, 3000) / 3000)  # Large blocks are read from main memory.
    product = 50_000 + m * m / 12
    bounds = changes * (60_000 + f * f / 2)
    polish = 300_000 + 8 * f * f + f**3 / 100 + bounds
    needed = min(10 + 10 * steps_to_come / max(f, 1), 1e9)
    spent = step * steps + product * products
    return Costs(
        smo=1.5 * step * steps_to_come + spent / 3,  # SMO slows down as it goes.
        polish=polish if 2 * bounds < spent else math.inf,
        cg=(needed + 10) * product if f > m / 2 and changes < f / 30 else math.inf,
        most_products=int(min(2 * needed, 50 + polish / product, 1000)),
    )


# Large linear problems

#: The relative gap at which coordinate descent and Newton's method stop.
LINEAR_GAP = 4e-11
#: Coordinate descent is tried only if Newton's method costs more than so many sweeps.
FEWEST_SWEEPS = 60
#: From so many rows on, Newton's method is preferred to working sets wherever it applies.
NEWTON_ALWAYS = 2_000
#: The penalty ρ on a group's sum, as a share of the mean ‖x‖².
SUM_PENALTY = 0.03
#: A sweep shrinks the variables that are this many violations inside their KKT condition.
SWEEP_SHRINKING = 0.7
#: All variables are swept again whenever the violation has fallen to this share.
RECHECK = 1e-3
#: With more features, Newton's equations are solved by at most so many conjugate gradient steps.
MAX_NEWTON_FEATURES, CG_STEPS = 2_000, 500
#: The first width of the smoothed hinge's bend, in mean |target|, and its divisor in each round.
FIRST_SMOOTHING, SMOOTHING_FALL = 0.3, 4
#: A round shrinks the variables that are further inside than this many typical changes in f.
NEWTON_SHRINKING = 1.0
#: The most steps in a round, and the most rounds in a row that do not halve the violation.
NEWTON_STEPS, NEWTON_STALLS = 150, 6
#: The rows that are added to the Hessian at once.
NEWTON_ROWS = 2_048


def relaxation(rate: float) -> float:
    """How far a coordinate step overshoots. The slower the descent's rate, the more that pays."""
    return 1 + 0.8 * rate**2


def coordinate_step_cost(shape: tuple[int, int], stored: int | None) -> float:
    """The nanoseconds of one coordinate step, given how many entries a sparse X stores."""
    return 30 + (0.4 * shape[1] if stored is None else 1.5 * stored / shape[0])


def newton_cost(n: int, d: int, stored: int | None, squared: bool) -> float:
    """The nanoseconds of a whole solve by Newton's method."""
    product = 50 * n + (n * d if stored is None else 2 * stored)
    if d > MAX_NEWTON_FEATURES:
        return 600 * product
    outer_sum = n * d * d / 30 if stored is None else min(n * d * d / 30, 8 * stored**2 / n)
    steps = 12 if squared else 80
    return steps * (product / (1 if squared else 4) + d**3 / 60 + 10 * d * d) + 2 * outer_sum


def linear_working_sets_cost(n: int, free: int, step_cost: float) -> float:
    """The nanoseconds that working sets take to finish, with so many free variables."""
    rounds = 30 + free / 20
    return 2e6 + rounds * (n * step_cost + free**3 / 30) + free * free * (step_cost / 10 + 30)
