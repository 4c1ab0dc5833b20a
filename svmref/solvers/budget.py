"""What one solve may spend. These limits are why a solve always ends."""

from __future__ import annotations

from dataclasses import dataclass

from svmref.numerics.precision import FLOAT64, MAX_PRECISE_WORK, Precision


@dataclass
class Budget:
    """Counts steps, and multiplications beyond float64. It never looks at the clock.

    Attributes:
        max_steps: The most steps of SMO and of the finish, together.
        entries: The most kernel values to hold in memory.
        steps: The steps taken so far.
        precise_work: The multiplications beyond float64 so far.
        max_precise_work: The most of those.
    """

    max_steps: int
    entries: int
    steps: int = 0
    precise_work: int = 0
    max_precise_work: int = MAX_PRECISE_WORK

    @property
    def steps_left(self) -> int:
        return self.max_steps - self.steps

    @property
    def spent(self) -> bool:
        return self.steps_left <= 0 or self.precise_work > self.max_precise_work

    def charge(self, precision: Precision, multiplications: int) -> None:
        if precision != FLOAT64:
            self.precise_work += multiplications
