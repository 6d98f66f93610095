"""The Tris section's pieces and worked move, from the rules that the grader plays by."""

from typing import Any

from msgspec.structs import replace

from tilegrade.mathematics.notation import parse_notation
from tilegrade.mathematics.polyominoes import orientations, shape_of
from tilegrade.mathematics.tris import EMPTY, TRIS
from tilegrade.tasks import Picture, Suite

_PIECES = (1, 1, 2)
_MOVES = ((1, 0), (1, 3), (3, 6))  # Two flat Tropels, then a Treeb in the gap.


def variables(suites: list[Suite]) -> dict[str, Any]:
    return {
        "width": TRIS.width,
        "height": TRIS.height,
        "tropel": _piece(1, "^^"),
        "treeb": _piece(2, "^>"),
        "move": _worked_move(),
    }


def _piece(number: int, notation: str) -> dict[str, Any]:
    pictures = [
        _hashed(TRIS.orientation_picture(number, turn), f"Orientation {turn}")
        for turn in range(len(TRIS.pieces[number].orientations))
    ]
    rows = pictures[0].pieces
    squares = [(r, c) for r, row in enumerate(rows) for c, at in enumerate(row) if at is not None]
    if shape_of(squares) not in orientations(parse_notation(notation)):
        raise ValueError(f"the handout's {notation} is not piece {number}.")
    return {"notation": notation, "orientations": pictures}


def _worked_move() -> dict[str, Any]:
    before = after = EMPTY
    for piece, move in zip(_PIECES, _MOVES, strict=True):
        before, after = after, TRIS.drop(after, piece, move) or EMPTY
    if after.bit_count() != before.bit_count() + 3 - TRIS.width:
        raise ValueError("the handout's move does not fill a row.")
    landing = TRIS.replay(_PIECES, _MOVES)[-1]
    return {
        "rows": TRIS.rows(before),
        "piece": _PIECES[-1],
        "answer": _MOVES[-1],
        "left": TRIS.rows(after),
        "pictures": [
            _hashed(replace(landing, steady=True), "The piece lands."),
            _board(("." * TRIS.width, *TRIS.rows(after)), "The full row vanishes."),
        ],
    }


def _board(rows: tuple[str, ...], caption: str) -> Picture:
    pieces = tuple(tuple(1 if mark == "#" else None for mark in row) for row in rows)
    return _hashed(Picture("", pieces, axes=False, steady=True), caption)


def _hashed(picture: Picture, caption: str) -> Picture:
    """Marked as `tris_move` sees a board."""
    labels = tuple(tuple("." if at is None else "#" for at in row) for row in picture.pieces)
    return replace(picture, caption=caption, labels=labels)
