"""Says what the removed squares for which a solution fails have in common."""

from collections.abc import Collection, Sequence

from tilegrade.tasks import Square, Trial

from .boards import asked
from .regions import QUARTERS
from .slips import is_tiled


def failure_pattern(trials: Sequence[Trial]) -> str:
    """For trials of one size, some of which pass: what the failing ones have in common."""
    failing = {asked(trial.case)[1:] for trial in trials if not is_tiled(trial)}
    everywhere = {asked(trial.case)[1:] for trial in trials}
    half = 2 ** (asked(trials[0].case)[0] - 1)
    summary = (
        f"At this size it fails for {len(failing)} of the {len(everywhere)} removed squares tried"
    )
    return f"{summary}{_shared(failing, everywhere, half) if len(failing) > 1 else ''}."


def _shared(failing: Collection[Square], everywhere: Collection[Square], half: int) -> str:
    if failing == {(row, column) for row, column in everywhere if row != column}:
        return ": all those off the main diagonal"
    quarters = sorted({2 * (row >= half) + (column >= half) for row, column in failing})
    if len(quarters) > 2 or half == 1:
        return ""
    names = " and ".join(QUARTERS[at] for at in quarters)
    return f", all in the {names} quadrant{'s' * (len(quarters) > 1)}"
