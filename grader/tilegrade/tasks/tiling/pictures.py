"""Draws a board, and a map of the removed squares for which a solution fails."""

from collections.abc import Collection, Sequence

from tilegrade.tasks import Grid, Picture, Square, Trial, printable

from .boards import asked, labels
from .slips import is_tiled

REMOVED = "removed square"
_MAX_LABELLED_SIDE = 64


def name_of(grid: Grid, label: int) -> str:
    """The value as the student wrote it."""
    known = grid.names is not None and 0 <= label < len(grid.names)
    return printable(grid.names[label][:40]) if grid.names and known else str(label)


def board_picture(
    grid: Grid,
    caption: str,
    removed: Square | None = None,
    marked: Collection[Square] = (),
    window: int | None = 16,
) -> Picture:
    """The board or, if it is larger than `window`, the part around the first marked square."""
    height, width = min(grid.height, window or grid.height), min(grid.width, window or grid.width)
    row, column = next(iter(marked), removed or (0, 0))
    top, left = _start(row, height, grid.height), _start(column, width, grid.width)
    rows = labels(grid)[0, top : top + height, left : left + width].tolist()
    if (height, width) != (grid.height, grid.width):
        caption += (
            f" (rows {top} to {top + height - 1} and columns {left} to {left + width - 1} "
            f"of {grid.height}×{grid.width})"
        )

    def is_shown(square: Square) -> bool:
        return 0 <= square[0] - top < height and 0 <= square[1] - left < width

    labelled = max(height, width) <= _MAX_LABELLED_SIDE
    return Picture(
        caption,
        tuple(map(tuple, rows)),
        tuple(tuple(name_of(grid, label) for label in row) for row in rows) if labelled else None,
        tuple(filter(is_shown, marked)),
        removed if removed and is_shown(removed) else None,
        top,
        left,
        dark_name=REMOVED,
    )


def _start(focus: int, shown: int, whole: int) -> int:
    """Centres the window near `focus`, on an even row or column so that no 2×2 board is cut."""
    return max(min((focus - shown // 2 + 1) // 2 * 2, whole - shown), 0)


def failure_map(trials: Sequence[Trial]) -> Picture:
    """For trials of every square of one board: which removed squares fail."""
    side = 2 ** asked(trials[0].case)[0]
    failing = tuple(asked(trial.case)[1:] for trial in trials if not is_tiled(trial))
    return Picture(
        f"Each square of the {side}×{side} board, marked if your function fails when it is removed",
        ((0,) * side,) * side,
        marked=failing,
    )
