"""The tiling section's figures. They are stored boards, so that the package needs no tiler."""

from typing import Any

from msgspec.structs import replace

from tilegrade.tasks import Call, Case, Picture, Square, Suite, grid_of

from .boards import QUARTERS, REMOVED, Region, study

Ids = list[list[int]]

BASE_CASES: dict[Square, Ids] = {
    (0, 0): [[0, 1], [1, 1]],
    (0, 1): [[1, 0], [1, 1]],
    (1, 0): [[1, 1], [0, 1]],
    (1, 1): [[1, 1], [1, 0]],
}
EXAMPLES: dict[tuple[int, int, int], Ids] = {
    (1, 1, 1): [[1, 1], [1, 2]],
    (2, 3, 3): [[1, 1, 2, 2], [1, 3, 3, 2], [4, 3, 5, 5], [4, 4, 5, 6]],
}
# Its pieces are numbered in the order in which the recursion lays them.
WORKED: Ids = [
    [3, 3, 4, 4, 8, 8, 9, 9],
    [3, 2, 2, 4, 8, 7, 7, 9],
    [5, 2, 6, 6, 10, 0, 7, 11],
    [5, 5, 6, 1, 10, 10, 11, 11],
    [13, 13, 14, 1, 1, 18, 19, 19],
    [13, 12, 14, 14, 18, 18, 17, 19],
    [15, 12, 12, 16, 20, 17, 17, 21],
    [15, 15, 16, 16, 20, 20, 21, 21],
]
WORKED_REMOVED = (2, 5)
_PIECES = max(map(max, WORKED))
_IN_A_QUADRANT = (_PIECES - 1) // 4


def variables(suites: list[Suite]) -> dict[str, Any]:
    sizes = [(args[0], suite.large) for suite in suites for args in suite.boundary]
    steps = _steps(_judged(WORKED, WORKED_REMOVED))
    return {
        "base_cases": [
            replace(_judged(board, removed), labels=None, axes=False, steady=True)
            for removed, board in BASE_CASES.items()
        ],
        "inductive_step": _inductive_step(steps),
        "steps": steps,
        "stages": [replace(steps[laid], caption=f"After {laid} pieces") for laid in (2, 6, 13)],
        "examples": [_example(args, board) for args, board in EXAMPLES.items()],
        "largest_n": max(n for n, _ in sizes),
        "large_from": min((n for n, large in sizes if large), default=None),
    }


def _judged(board: Ids, removed: Square) -> Picture:
    (judged,) = study([Case((len(board).bit_length() - 1, *removed))], [grid_of(board)])
    if not (judged.tiled and judged.by_the_proof):
        raise ValueError(f"the handout's board {board} is not the proof's tiling.")
    labels = tuple(tuple(map(str, row)) for row in board)
    return Picture("", tuple(map(tuple, board)), labels, dark=removed, dark_name=REMOVED)


def _example(args: tuple[int, int, int], board: Ids) -> dict[str, Any]:
    call = str(Call("triominoes", args))
    return {
        "call": call,
        "board": "[" + ",\n ".join(map(str, board)) + "]",
        "picture": replace(_judged(board, args[1:]), caption=call),
    }


def _steps(whole: Picture) -> list[Picture]:
    """The board after each piece is laid, starting with none."""
    return [
        Picture(
            _step_caption(laid),
            tuple(tuple(piece if piece <= laid else None for piece in row) for row in WORKED),
            tuple(tuple(str(p) if 0 < p <= laid else "" for p in row) for row in WORKED),
            dark=whole.dark,
            dark_name=REMOVED,
            steady=True,
            axes=False,
            dividers=_cuts(laid),
        )
        for laid in range(_PIECES + 1)
    ]


def _cuts(laid: int) -> tuple[tuple[Square, Square], ...]:
    """The lines that cut the board, and the quadrant being tiled, into quadrants."""
    regions = [Region.of(WORKED)]
    if laid > 1:
        regions.append(regions[0].quarters()[(laid - 2) // _IN_A_QUADRANT])
    return tuple(
        line
        for top, left, size, _ in regions
        for line in (
            ((top + size // 2, left), (top + size // 2, left + size)),
            ((top, left + size // 2), (top + size, left + size // 2)),
        )
    )


def _step_caption(laid: int) -> str:
    if laid == 0:
        return "One square is removed. Press Next to lay the first piece."
    if laid == 1:
        return "Piece 1 goes in the centre. Now each quadrant lacks one square."
    quadrant, position = divmod(laid - 2, _IN_A_QUADRANT)
    region = f"the {QUARTERS[quadrant].replace('-', ' ')} quadrant"
    if position == 0:
        return f"Piece {laid} goes in the centre of {region}."
    return f"Piece {laid} is a base case: a 2 × 2 corner of {region}."


def _inductive_step(steps: list[Picture]) -> list[Picture]:
    half = len(WORKED) // 2
    first = 26  # Unused numbers, whose colours differ from the central piece's.

    def in_quadrants(step: Picture, caption: str) -> Picture:
        """Outlines what is left of each quadrant, as if it were one piece."""
        pieces = tuple(
            tuple(
                first + 2 * (r // half) + c // half if piece is None else piece
                for c, piece in enumerate(row)
            )
            for r, row in enumerate(step.pieces)
        )
        return replace(step, caption=caption, pieces=pieces, labels=None)

    return [
        in_quadrants(steps[0], "Cut the board into quadrants."),
        in_quadrants(steps[1], "Lay one piece at the centre."),
        replace(
            steps[-1], caption="Use the hypothesis four times.", labels=None, dividers=_cuts(0)
        ),
    ]
