"""Finds the step of the proof at which a wrong board goes wrong."""

from collections.abc import Collection, Sequence

from tilegrade.tasks import Grid, Square, Trial

from .boards import asked, labels
from .slips import is_tiled

_QUADRANTS = {
    (0, 0): "top-left",
    (0, 1): "top-right",
    (1, 0): "bottom-left",
    (1, 1): "bottom-right",
}


def broken_step(grid: Grid, hole: Square, faulty: Sequence[Square]) -> tuple[str, str]:
    """Follows the proof from the whole board down to a fault. Gives the step, and a hint."""
    board = labels(grid)[0]
    fault = next((square for square in faulty if square != hole), hole)
    top = left = 0
    size = grid.width
    path: list[str] = []
    while size > 2:
        half = size // 2
        holes = {(d, r): (top + half - 1 + d, left + half - 1 + r) for d, r in _QUADRANTS}
        own = _quadrant_of(hole, top, left, half)
        centre = [square for quadrant, square in holes.items() if quadrant != own]
        if len({int(board[square]) for square in centre}) > 1 or set(centre) <= set(faulty):
            return (
                f"The proof breaks at the central triomino of {_place(path, top, left, size)}. "
                "One triomino, with an ID of its own, should cover "
                f"{centre[0]}, {centre[1]} and {centre[2]}.",
                "Either that triomino is not laid there, or its ID changes while it is laid, or a "
                "recursive call writes over it. See which square each of the four calls is told "
                "is missing.",
            )
        quadrant = _quadrant_of(fault, top, left, half)
        hole = hole if quadrant == own else holes[quadrant]
        top, left, size = top + quadrant[0] * half, left + quadrant[1] * half, half
        path.append(_QUADRANTS[quadrant])
    return (
        f"The central triominoes on the way are in place. The proof breaks at the base case, in "
        f"{_place(path, top, left, size)}, whose missing square is {hole}.",
        "Look at the corner and the missing square that reach that call, and at the ID it uses.",
    )


def _quadrant_of(square: Square, top: int, left: int, half: int) -> Square:
    return int(square[0] >= top + half), int(square[1] >= left + half)


def _place(path: list[str], top: int, left: int, size: int) -> str:
    if not path:
        return "the whole board"
    within = f", reached by {', then '.join(path)}" if len(path) > 1 else ""
    return (
        f"the {path[-1]} quadrant at depth {len(path)} (rows {top} to {top + size - 1}, "
        f"columns {left} to {left + size - 1}{within})"
    )


def failure_pattern(trials: Sequence[Trial]) -> str:
    """For trials of one size, some of which pass: what the failing ones have in common."""
    failing = {asked(trial.case)[1:] for trial in trials if not is_tiled(trial)}
    everywhere = {asked(trial.case)[1:] for trial in trials}
    half = 2 ** (asked(trials[0].case)[0] - 1)
    summary = f"At this size it fails for {len(failing)} of the {len(everywhere)} squares tried"
    return f"{summary}{_shared(failing, everywhere, half) if len(failing) > 1 else ''}."


def _shared(failing: Collection[Square], everywhere: Collection[Square], half: int) -> str:
    if failing == {(row, column) for row, column in everywhere if row != column}:
        return ": all those off the main diagonal"
    quadrants = sorted({_quadrant_of(square, 0, 0, half) for square in failing})
    if len(quadrants) > 2 or half == 1:
        return ""
    names = " and ".join(_QUADRANTS[quadrant] for quadrant in quadrants)
    return f", all in the {names} quadrant{'s' * (len(quadrants) > 1)}"
