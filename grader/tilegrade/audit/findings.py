"""The results of an audit: what became of each mutant."""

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


class MutantResult(Struct, frozen=True):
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
    mutants: tuple[MutantResult, ...]

    def having(self, fate: Fate) -> list[MutantResult]:
        return [result for result in self.mutants if result.fate is fate]

    @property
    def diagnosed(self) -> int:
        """How many caught mutants were told a named cause."""
        return sum(result.diagnosis is not None for result in self.having(Fate.CAUGHT))
