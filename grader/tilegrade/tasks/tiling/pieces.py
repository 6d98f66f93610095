"""Finds what is wrong with the pieces on a board of the right size."""

from itertools import islice
from typing import NamedTuple

import numpy

from tilegrade.tasks import Grid, Square

from .boards import labels, square_left_over
from .pictures import name_of
from .regions import square_text

STARTING_VALUES = ("0", "-1", "0.0", "-1.0", "None", "nan", "''", "' '", "'.'", "'0'", "False")
_MAX_IDS, _MAX_SQUARES, _MAX_STEPS = 30, 4096, 20_000
# The other two squares of each L, from its first square in reading order.
_REST_OF_AN_L = (((0, 1), (1, 0)), ((0, 1), (1, 1)), ((1, 0), (1, 1)), ((1, -1), (1, 0)))


class Misfit(NamedTuple):
    """An ID that is not one L, leaving the removed square aside."""

    name: str
    size: int
    squares: list[Square]  # In reading order, and no more than can be looked into.


class BoardFault(NamedTuple):
    problem: str  # Follows "In the board that ... returned, ".
    squares: list[Square]
    hint: str = ""
    diagnosis: str | None = None


def misfits(grid: Grid, hole: Square) -> list[Misfit]:
    """The first few, in reading order."""
    flat = labels(grid).reshape(-1)
    others = numpy.delete(numpy.arange(flat.size), hole[0] * grid.width + hole[1])
    ordered = others[flat[others].argsort(kind="stable")]
    _, starts, counts = numpy.unique(flat[ordered], return_index=True, return_counts=True)
    rows, columns = numpy.divmod(ordered, grid.width)
    is_l = counts == 3
    for along in (rows, columns):
        is_l &= numpy.maximum.reduceat(along, starts) - numpy.minimum.reduceat(along, starts) == 1
    starts, counts = starts[~is_l], counts[~is_l]
    found = []
    for at in ordered[starts].argsort()[:_MAX_IDS]:
        start, count = int(starts[at]), int(counts[at])
        kept = slice(start, start + min(count, _MAX_SQUARES))
        squares = list(zip(rows[kept].tolist(), columns[kept].tolist(), strict=True))
        found.append(Misfit(name_of(grid, int(flat[ordered[start]])), count, squares))
    return found


def splits_into_ls(misfit: Misfit) -> bool:
    """Searches for a way to cut its squares into Ls, and gives up on a long search."""
    squares = misfit.squares
    if misfit.size % 3 or misfit.size > len(squares):
        return False
    free = set(squares)
    laid: list[tuple[int, int, list[Square]]] = []
    at = turn = 0
    for _ in range(_MAX_STEPS):
        if not free:
            return True
        if turn == len(_REST_OF_AN_L):
            if not laid:
                return False
            at, turn, piece = laid.pop()
            free.update(piece)
            turn += 1
            continue
        while squares[at] not in free:
            at += 1
        row, column = squares[at]
        piece = [
            (row, column),
            *((row + down, column + right) for down, right in _REST_OF_AN_L[turn]),
        ]
        if free.issuperset(piece):
            free.difference_update(piece)
            laid.append((at, turn, piece))
            turn = 0
        else:
            turn += 1
    return False


def reuses_ids(found: list[Misfit]) -> bool:
    """Whether every misfit is several Ls, and not all of it could be squares never filled."""
    written = any(misfit.name not in STARTING_VALUES for misfit in found)
    return written and all(map(splits_into_ls, found))


def _blank(found: list[Misfit]) -> Misfit | None:
    return next((m for m in found if m.name in STARTING_VALUES and m.size > 3), None)


def find_fault(grid: Grid, hole: Square, larger: list[Misfit]) -> BoardFault:
    """`larger` has the misfits of a larger board, which settle what a small one leaves open."""
    if spare := square_left_over(grid):
        return BoardFault(
            left_over_text(spare, hole), [spare], "Follow the removed square through each call."
        )
    found = misfits(grid, hole)
    if found and (reuses_ids(found) or (reuses_ids(larger) and all(map(splits_into_ls, found)))):
        return _reused(found[0])
    if blank := _blank(found):
        return unfilled(blank)
    if not found and (blank := _blank(larger)) and _name_at(grid, hole) == blank.name:
        squares = squares_like(grid, hole)  # All of a 2×2 board, which also looks like one L.
        return unfilled(Misfit(blank.name, len(squares), squares))
    for misfit in found:
        if misfit.size == 3 and _is_straight(misfit.squares):
            return BoardFault(
                f"ID {misfit.name} is three in a line, from {square_text(misfit.squares[0])}.",
                misfit.squares,
                "Every triomino must be an L: three squares of one 2×2 block.",
                "straight-triomino",
            )
    return _misshapen(found[0]) if found else _shared_with_hole(grid, hole)


def _is_straight(squares: list[Square]) -> bool:
    row, column = squares[0]
    return squares[1:] in (
        [(row, column + 1), (row, column + 2)],
        [(row + 1, column), (row + 2, column)],
    )


def _reused(misfit: Misfit) -> BoardFault:
    return BoardFault(
        f"ID {misfit.name} is on {misfit.size} squares, which make {misfit.size // 3} separate "
        "triominoes.",
        misfit.squares,
        "An ID is not a colour: no two triominoes may share one, even far apart. Make sure that "
        "no call, at any depth, can hand out an ID that another has used.",
        "reused-id",
    )


def unfilled(blank: Misfit) -> BoardFault:
    return BoardFault(
        f"{blank.size} squares hold {blank.name}, as if no triomino was ever laid on them. The "
        f"first is at {square_text(blank.squares[0])}."
        if blank.size > 1
        else f"{square_text(blank.squares[0])} still holds {blank.name}: nothing was laid on it.",
        blank.squares,
        "Find the call that should have covered that square, and see whether it is made, and "
        f"whether it writes an ID other than {blank.name} to the board that you return.",
        "unfilled-squares",
    )


def _misshapen(misfit: Misfit) -> BoardFault:
    listed = ", ".join(map(str, islice(misfit.squares, 4))) + ", ..." * (misfit.size > 4)
    if misfit.size == 3:
        return BoardFault(
            f"the squares with ID {misfit.name} are not an L: {listed}.", misfit.squares
        )
    squares = "1 square" if misfit.size == 1 else f"{misfit.size} squares"
    return BoardFault(
        f"ID {misfit.name} covers {squares}, where a triomino covers 3: {listed}.", misfit.squares
    )


def _shared_with_hole(grid: Grid, hole: Square) -> BoardFault:
    return BoardFault(sharing_text(grid, hole), squares_like(grid, hole))


def squares_like(grid: Grid, square: Square) -> list[Square]:
    board = labels(grid)[0]
    return [(r, c) for r, c in numpy.argwhere(board == board[square])[:_MAX_SQUARES].tolist()]


def left_over_text(spare: Square, hole: Square) -> str:
    return f"the square left over is {square_text(spare)}, but {square_text(hole)} was removed."


def sharing_text(grid: Grid, hole: Square) -> str:
    name = _name_at(grid, hole)
    return f"the removed square ({square_text(hole)}) shares ID {name} with a triomino."


def _name_at(grid: Grid, square: Square) -> str:
    return name_of(grid, int(labels(grid)[0][square]))
