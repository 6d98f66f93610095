"""Slips: one misreading of the removed square, in a solution that is otherwise right.

Several look alike on one board, so a slip is proved against all the small ones.
"""

from collections.abc import Callable

from tilegrade.tasks import Grid, Square, Trial, Trials

from .boards import asked
from .suites import BY_SIZE, N1, N2, N3

SWAPPED, ONE_BASED = "swapped-row-column", "one-based"
ID_REUSED, IGNORED = "removed-id-reused", "ignores-removed-square"


def is_tiled(trial: Trial) -> bool:
    return trial.stop is None and bool(trial.facts.tiled)


def grid_in(trial: Trial) -> Grid | None:
    grid: Grid | None = None if trial.stop else trial.facts.grid
    return grid


def _left_over(trial: Trial) -> Square | None:
    square: Square | None = None if trial.stop else trial.facts.left_over
    return square


def _fits_swapped(trial: Trial, trials: Trials) -> bool:
    _, row, column = asked(trial.case)
    return _left_over(trial) == (column, row)


def _fits_one_based(trial: Trial, trials: Trials) -> bool:
    _, row, column = asked(trial.case)
    # To this student there is no row or column 0, so anything may happen there.
    return row == 0 or column == 0 or _left_over(trial) == (row - 1, column - 1)


def _fits_id_reused(trial: Trial, trials: Trials) -> bool:
    return not trial.stop and bool(trial.facts.tiled_but_for_holes_id)


def _fits_ignored(trial: Trial, trials: Trials) -> bool:
    same_size = trials.by_suite.get(BY_SIZE[asked(trial.case)[0] - 1], ())
    square = _left_over(trial)
    return bool(square and same_size) and square == _left_over(same_size[0])


# The more specific first. A solution with no slip fits the first, which then explains nothing.
_FITS: dict[str, Callable[[Trial, Trials], bool]] = {
    ID_REUSED: _fits_id_reused,
    SWAPPED: _fits_swapped,
    IGNORED: _fits_ignored,
    ONE_BASED: _fits_one_based,
}


def _proved_slip(trials: Trials) -> str | None:
    """The slip that fits every board up to 8×8."""
    if len(trials.of(N2)) < len(N2.boundary):
        return None
    small = trials.of(N1, N2, N3)
    return next((slip for slip, fits in _FITS.items() if all(fits(t, trials) for t in small)), None)


def slip_in(trial: Trial, trials: Trials) -> str | None:
    """The proved slip, if it is all that is wrong with this trial."""
    slip = None if is_tiled(trial) else trials.cached(_proved_slip)
    return slip if slip and _FITS[slip](trial, trials) else None
