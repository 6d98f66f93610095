"""Every case of an assignment, drawn once so that a regrade asks the same questions."""

from msgspec import Struct

from tilegrade.model.task import Case


class SuitePlan(Struct, frozen=True):
    """One suite's cases. A regrade keeps them while both digests stay the same."""

    recipe: str  # A digest of the boundary cases, and of how many more were to be drawn.
    cases: tuple[Case, ...]  # Least first.
    spares: tuple[Case, ...] = ()
    strategy: str = ""  # A digest of the strategy's code. Plans from version 0.1 lack it.
    code: str = ""  # A digest of a built-in task. While it holds, so do the answers.


class Plan(Struct, frozen=True):
    seed: int
    parts: dict[str, dict[str, SuitePlan]]  # By the part's name, then the suite's.
