"""Counts a search's work, so that it ends at the same point on a slow machine as on a fast one.

A unit is about a microsecond on the machine that docs/performance.md describes.
"""

from tilegrade.model.source import Source

BUDGET = 2_500_000  # For all the parts of one submission.
STEP = 0.5  # One line of the student's code.
CHARACTER = 0.5  # Compiled in a batch.
PROPOSAL = 10
VARIANT = 60
VALUE = 100
CALL = 400
TEST = 800
GAME = PROOF = LOST_PROCESS = 250_000


class Work:
    def __init__(self, budget: float = BUDGET) -> None:
        self.done, self._limit = 0.0, budget

    @property
    def left(self) -> float:
        return self._limit - self.done

    def add(self, units: float) -> None:
        self.done += units

    def add_load(self, source: Source) -> None:
        self.add(500 + 3 * len(source.text))
