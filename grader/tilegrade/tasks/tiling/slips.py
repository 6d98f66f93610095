"""Slips: one misreading of the removed square, in a solution that is otherwise right.

Several look alike on one board, so a slip is proved against all the small ones.
"""

from collections.abc import Callable

import numpy

from tilegrade.tasks import Grid, Square, Trial, Trials

from .boards import are_tilings, asked, is_tiling, labels
from .suites import BY_SIZE, N1, N2, N3

SWAPPED, ONE_BASED = "swapped-row-column", "one-based"
ID_REUSED, IGNORED = "removed-id-reused", "ignores-removed-square"


def is_tiled(trial: Trial) -> bool:
    return trial.stop is None and bool(trial.facts.tiled)


def grid_in(trial: Trial) -> Grid | None:
    grid: Grid | None = None if trial.stop else trial.facts.grid
    return grid


def square_left_over(grid: Grid) -> Square | None:
    """The square that the board leaves out, if it is a tiling of all the others."""
    _, firsts, counts = numpy.unique(labels(grid), return_index=True, return_counts=True)
    alone = firsts[counts == 1]
    square = divmod(int(alone[0]), grid.width) if len(alone) == 1 else None
    return square if square and is_tiling(grid, *square) else None


def _fits_swapped(trial: Trial, trials: Trials) -> bool:
    _, row, column = asked(trial.case)
    return (grid := grid_in(trial)) is not None and is_tiling(grid, column, row)


def _fits_one_based(trial: Trial, trials: Trials) -> bool:
    _, row, column = asked(trial.case)
    if row == 0 or column == 0:  # To this student there is no such square, so anything may happen.
        return True
    return (grid := grid_in(trial)) is not None and is_tiling(grid, row - 1, column - 1)


def _fits_id_reused(trial: Trial, trials: Trials) -> bool:
    _, row, column = asked(trial.case)
    if is_tiled(trial) or (grid := grid_in(trial)) is None:
        return is_tiled(trial)
    board = labels(grid).astype("int64")
    board[0, row, column] = board.max() + 1
    return bool(are_tilings(board, [(row, column)])[0])


def _first_left_over(trials: Trials, n: int) -> Square | None:
    first = next(map(grid_in, trials.of(BY_SIZE[n - 1])), None)
    return square_left_over(first) if first else None


def _fits_ignored(trial: Trial, trials: Trials) -> bool:
    square, grid = trials.cached(_first_left_over, asked(trial.case)[0]), grid_in(trial)
    return square is not None and grid is not None and is_tiling(grid, *square)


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
