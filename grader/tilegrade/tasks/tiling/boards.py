"""A board: its regions, whether it is a tiling, and whether that is the proof's own."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy
from msgspec import Struct
from numpy.typing import NDArray

from tilegrade.tasks import Case, Grid, Square, Trial

REMOVED = "removed square"
QUARTERS = ("top-left", "top-right", "bottom-left", "bottom-right")
_CELLS_AT_ONCE = 1 << 17


class Region(NamedTuple):
    top: int
    left: int
    height: int
    width: int

    def __str__(self) -> str:
        return f"{_span('row', self.top, self.height)}, {_span('column', self.left, self.width)}"

    @staticmethod
    def of(rows: Sequence[Sequence[object]]) -> "Region":
        return Region(0, 0, len(rows), len(rows[0]))

    def holds(self, square: Square) -> bool:
        return 0 <= square[0] - self.top < self.height and 0 <= square[1] - self.left < self.width

    def squares(self) -> list[Square]:
        rows, columns = range(self.height), range(self.width)
        return [(self.top + row, self.left + column) for row in rows for column in columns]

    def quarters(self) -> list["Region"]:
        half = self.height // 2
        return [
            Region(self.top + down, self.left + right, half, half)
            for down in (0, half)
            for right in (0, half)
        ]

    def centre(self) -> list[Square]:
        """One square from each quarter."""
        return Region(
            self.top + self.height // 2 - 1, self.left + self.width // 2 - 1, 2, 2
        ).squares()

    def taken(self, hole: Square) -> list[Square]:
        """The square that each quarter lacks, once the central triomino is laid."""
        pairs = zip(self.quarters(), self.centre(), strict=True)
        return [hole if quarter.holds(hole) else square for quarter, square in pairs]


def square_text(square: Square) -> str:
    return f"row {square[0]}, column {square[1]}"


def _span(noun: str, start: int, length: int) -> str:
    return f"{noun} {start}" if length == 1 else f"{noun}s {start} to {start + length - 1}"


class Board(Struct, frozen=True, dict=True):
    """What one call returned. The properties are worked out only for wrong boards, and once."""

    value: Any
    grid: Grid | None = None  # The value, if it is a square of the right size.
    hole: Square = (0, 0)  # The square that the call asked to remove.
    tiled: bool = False
    by_the_proof: bool = False

    @cached_property
    def left_over(self) -> Square | None:
        """The square that it leaves out, if it is a tiling of all the others."""
        if not self.grid:
            return None
        flat = labels(self.grid).reshape(-1)
        ordered = numpy.sort(flat)
        # In a tiling, the sorted IDs come in threes until the lone one puts them out of step.
        out_of_step = numpy.append(ordered[:-1:3] != ordered[1::3], True)
        lone = ordered[min(3 * int(out_of_step.argmax()), flat.size - 1)]
        square = divmod(int((flat == lone).argmax()), self.grid.width)
        return square if are_tilings(labels(self.grid), [square])[0] else None

    @cached_property
    def tiled_but_for_holes_id(self) -> bool:
        """Whether it would be a tiling if the removed square had an ID of its own."""
        if self.tiled or not self.grid:
            return self.tiled
        board = labels(self.grid).astype("int64")
        board[0][self.hole] = board.max() + 1
        return bool(are_tilings(board, [self.hole])[0])


def board_of(trial: Trial) -> Board:
    board: Board = Board(None) if trial.stop else trial.facts
    return board


def asked(case: Case) -> tuple[int, int, int]:
    """n, row and column, with the defaults filled in."""
    n, row, column = (*case.args, 0, 0)[:3]
    return n, row, column


def labels(*grids: Grid) -> NDArray[Any]:
    """Grids of one shape, stacked."""
    first = grids[0]
    shape = len(grids), first.height, first.width
    strides = len(first.packed), 5 * (first.width + 1), 5
    packed = b"".join([grid.packed for grid in grids])
    return numpy.ndarray(shape, "<i4", packed, offset=11, strides=strides).copy()


def are_tilings(boards: NDArray[Any], holes: Sequence[Square]) -> NDArray[Any]:
    """Whether each of a stack of boards is tiled, but for its hole.

    Call a square a corner if a square beside it and one above or below it share its ID. An ID
    with a corner covers an L at least. A tiling has k corners, for 3k + 1 squares. Conversely,
    if k corners and the hole all have different IDs, those Ls and the hole account for every
    square, so no ID can cover anything more.
    """
    count, side, _ = boards.shape
    # The stack is compared as one long row, which is much faster than board by board.
    flat = boards.reshape(-1)
    across, down = numpy.zeros(flat.size + 1, bool), numpy.zeros(flat.size + side, bool)
    numpy.equal(flat[1:], flat[:-1], out=across[1:-1])
    numpy.equal(flat[side:], flat[:-side], out=down[side:-side])
    across[::side] = False
    down[:-side].reshape(count, -1)[:, :side] = False
    chosen = (across[1:] | across[:-1]) & (down[side:] | down[:-side])
    chosen[[(at * side + row) * side + column for at, (row, column) in enumerate(holes)]] = True
    by_board = chosen.reshape(count, -1)
    pieces = (side * side + 2) // 3
    tiled: NDArray[Any] = numpy.array(list(map(numpy.count_nonzero, by_board))) == pieces
    by_board[~tiled] = False
    ids = flat.compress(chosen).reshape(-1, pieces)
    ids.sort()
    tiled[tiled] = (ids[:, 1:] != ids[:, :-1]).all(axis=1)
    return tiled


def are_the_proofs(tilings: NDArray[Any]) -> NDArray[Any]:
    """Whether each tiling has an L at the centre of itself, of its quadrants, and so on down.

    That places every piece. Which way each one faces is then forced.
    """
    follows = numpy.ones(len(tilings), bool)
    size = tilings.shape[1]
    while size > 1:
        before, after = slice(size // 2 - 1, None, size), slice(size // 2, None, size)
        # In a tiling, only an L inside those four squares can hold two that touch at a corner.
        falling = tilings[:, before, before] == tilings[:, after, after]
        rising = tilings[:, after, before] == tilings[:, before, after]
        follows &= (falling | rising).all(axis=(1, 2))
        size //= 2
    return follows


def study(cases: Sequence[Case], values: Sequence[Any]) -> list[Board]:
    """Judges boards of one size together, since numpy's cost on a small one is nearly all fixed."""
    boards = [Board(value) for value in values]
    by_side: dict[int, list[tuple[int, Square]]] = {}
    for index, (case, value) in enumerate(zip(cases, values, strict=True)):
        n, row, column = asked(case)
        if type(value) is Grid and value.height == value.width == 1 << n:
            by_side.setdefault(value.width, []).append((index, (row, column)))
    for side, group in by_side.items():
        at_once = max(_CELLS_AT_ONCE // side**2, 1)
        for start in range(0, len(group), at_once):
            indexes, holes = zip(*group[start : start + at_once], strict=True)
            stack = labels(*[values[index] for index in indexes])
            tiled, proofs = are_tilings(stack, holes).tolist(), are_the_proofs(stack).tolist()
            for index, *facts in zip(indexes, holes, tiled, proofs, strict=True):
                boards[index] = Board(values[index], values[index], *facts)
    return boards
