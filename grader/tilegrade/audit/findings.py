"""What an audit found."""

from enum import Enum

from msgspec import Struct

from tilegrade.audit.mutants import Mutant
from tilegrade.model.result import CheckResult


class Fate(Enum):
    CAUGHT = "caught"  # It lost points.
    # It kept full marks, and the wider search proved it wrong. Or it passed a part's pytest tests,
    # beyond which there is nothing to search.
    SURVIVED = "survived"
    STILL_RIGHT = "still-right"


class Judged(Struct, frozen=True):
    mutant: Mutant
    fate: Fate
    failure: CheckResult | None = None  # Its first, in grading or else in the wider search.

    @property
    def diagnosis(self) -> str | None:
        return self.failure.finding.diagnosis if self.failure and self.failure.finding else None


class Audit(Struct, frozen=True):
    file: str
    parts: tuple[str, ...]  # Those that the file attempts.
    cases: int
    wider_cases: int
    mutants: tuple[Judged, ...]

    def having(self, fate: Fate) -> list[Judged]:
        return [judged for judged in self.mutants if judged.fate is fate]

    @property
    def diagnosed(self) -> int:
        """How many caught mutants were told a named cause."""
        return sum(judged.diagnosis is not None for judged in self.having(Fate.CAUGHT))
