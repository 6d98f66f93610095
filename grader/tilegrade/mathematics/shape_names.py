"""Names small polyominoes, and finds the shape that a typed name or notation means."""

import re
from functools import cache
from typing import NamedTuple

from tilegrade.mathematics.notation import parse_notation, write_notation
from tilegrade.mathematics.polyominoes import Shape, mirrored, orientations
from tilegrade.model.errors import InputError, nearest
from tilegrade.model.text import brief


class Name(NamedTuple):
    name: str  # The course's own, where it has one.
    common_name: str
    notation: str  # The way up that it is usually drawn.


_TETROMINOES = {
    "I": "^^^",
    "O": "^>v",
    "T": "^(</>)",
    "J": ">^^",
    "L": "<^^",
    "S": ">^>",
    "Z": "<^<",
}
_PENTOMINOES = {
    "F": "^(^>/<)",
    "I": "^^^^",
    "L": "<^^^",
    "N": "^>^^",
    "P": "^^>v",
    "T": "^^(</>)",
    "U": "v>>^",
    "V": "<<^^",
    "W": "<^<^",
    "X": "^(^/</>)",
    "Y": "^^(^/<)",
    "Z": "<^^<",
}
NAMES = (
    Name("monomino", "monomino", ""),
    Name("Doon", "domino", "^"),
    Name("Tropel", "I-tromino", "^^"),
    Name("Treeb", "L-tromino", "^>"),
    *(
        Name(f"{letter}-{family}", f"{letter}-{family}", notation)
        for family, letters in (("tetromino", _TETROMINOES), ("pentomino", _PENTOMINOES))
        for letter, notation in letters.items()
    ),
)


def name_of(shape: Shape) -> Name | None:
    """The shape's name, whichever way it is turned."""
    return _names_by_shape().get(shape)


@cache
def _names_by_shape() -> dict[Shape, Name]:
    names = {turn: name for name in NAMES for turn in orientations(parse_notation(name.notation))}
    for name in NAMES:
        mirror, text = mirrored(parse_notation(name.notation)), f"mirrored {name.name}"
        if mirror not in names:
            names |= dict.fromkeys(orientations(mirror), Name(text, text, write_notation(mirror)))
    return names


@cache
def usual_shapes() -> dict[str, Shape]:
    """Each name, and its shape the usual way up."""
    return {"L": parse_notation("^>"), "I": parse_notation("^^")} | {
        word: parse_notation(name.notation)
        for name in dict.fromkeys(_names_by_shape().values())
        for word in (name.name, name.common_name)
    }


def find_shape(text: str) -> Shape:
    """The shape with this name, in any letter case, or with this pointer notation."""
    word = text.strip()
    if not re.fullmatch(r"[\w -]+", word) or not word.strip("v "):
        return parse_notation(text)
    shapes = usual_shapes()
    for name, shape in shapes.items():
        if _folded(word) == _folded(name):
            return shape
    lettered = [name for name in shapes if name.startswith(f"{word.upper()}-")]
    match = lettered[0] if lettered else nearest(word[:40], shapes)
    raise InputError(
        f"No piece is called {brief(word, 40)}. "
        + (f"Did you mean {match}? " if match else "")
        + "Use domino, L, I, a name from `tilegrade shapes`, or pointer notation such as '^>'."
    )


def _folded(name: str) -> str:
    return name.casefold().replace(" ", "-").replace("triomino", "tromino")


def find_pieces(text: str) -> list[Shape]:
    """The shapes in a list such as `domino,L,^^`."""
    words = [word for word in text.split(",") if word.strip()]
    if not words:
        raise InputError("No piece is named. List some, such as domino,L.")
    return [find_shape(word) for word in words]
