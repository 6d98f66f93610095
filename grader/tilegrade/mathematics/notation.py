"""Pointer notation: a shape written as a walk from one of its squares.

`^ v < >` step up, down, left and right. `(a/b)` walks each branch and comes back.
"""

from tilegrade.mathematics.polyominoes import Shape, neighbours, shape_of
from tilegrade.model.errors import InputError
from tilegrade.model.picture import Square
from tilegrade.model.text import brief

MAX_SQUARES = 200
MAX_CHARACTERS = 1000

ARROWS = "^<>v"  # In the order of `neighbours`.
_PLAINEST_FIRST = str.maketrans("^><v", "0123")
_CONTEXT = 30  # Characters shown on each side of a mistake.


def parse_notation(text: str) -> Shape:
    """The squares that the walk visits. It may cross itself, and spaces mean nothing."""
    here = (0, 0)
    squares = {here}
    forks: list[tuple[int, Square]] = []  # Each open bracket's position, and where the walk was.
    previous = ""
    for position, character in enumerate(text):
        if position == MAX_CHARACTERS:
            raise _mistake(text, position, f"the limit is {MAX_CHARACTERS:,} characters")
        if character in ARROWS:
            here = neighbours(here)[ARROWS.index(character)]
            squares.add(here)
            if len(squares) > MAX_SQUARES:
                raise _mistake(text, position, f"the limit is {MAX_SQUARES} squares")
        elif character == "(":
            forks.append((position, here))
        elif character in "/)":
            if not forks:
                raise _mistake(text, position, f"this {character} needs a ( before it")
            if previous in ("(", "/"):
                raise _mistake(text, position, "the branch that ends here is empty. Give it a step")
            _, here = forks.pop() if character == ")" else forks[-1]
        elif character == " ":
            continue
        else:
            problem = f"{brief(character)} is not a step. Use ^ v < >, and (a/b) for branches"
            raise _mistake(text, position, problem)
        previous = character
    if forks:
        raise _mistake(text, forks[-1][0], "this ( is never closed. Add a )")
    return shape_of(squares)


def _mistake(text: str, position: int, problem: str) -> InputError:
    start = max(0, position - _CONTEXT)
    # Only plain characters are sure to be one column wide, and keep the pointer in line.
    excerpt = "".join(c if " " <= c <= "~" else "?" for c in text[start : position + _CONTEXT])
    return InputError(
        f"Pointer notation, character {position + 1}: {problem}.\n"
        f"  {excerpt}\n  {' ' * (position - start)}^"
    )


def write_notation(shape: Shape) -> str:
    """A walk that `parse_notation` reads back as exactly this shape. One square needs no step."""
    unvisited = set(shape)

    def walk(square: Square) -> str:
        unvisited.remove(square)
        branches = [
            arrow + walk(near)
            for arrow, near in zip(ARROWS, neighbours(square), strict=True)
            if near in unvisited
        ]
        return f"({'/'.join(branches)})" if len(branches) > 1 else "".join(branches)

    def loose_ends_first(square: Square) -> tuple[int, int, int]:
        return len(unvisited.intersection(neighbours(square))), -square[0], square[1]

    return walk(min(shape, key=loose_ends_first))


def notation_sort_key(notation: str) -> tuple[int, str]:
    """Sorts short walks first, and then those that head up and to the right."""
    return len(notation), notation.translate(_PLAINEST_FIRST)
