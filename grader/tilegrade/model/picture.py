"""A drawing as data. The terminal, SVG and PNG renderers all start from this."""

from msgspec import Struct

Square = tuple[int, int]


class Picture(Struct, frozen=True, omit_defaults=True):
    """A rectangle of squares, perhaps a window on a larger board.

    Neighbours with the same number in `pieces` share one outline and one colour. None is an
    empty square. `marked`, `removed` and `dividers` use the whole board's rows and columns.
    """

    caption: str  # Also the start of the text alternative.
    pieces: tuple[tuple[int | None, ...], ...]
    labels: tuple[tuple[str, ...], ...] | None = None  # Text to write in each square.
    marked: tuple[Square, ...] = ()  # The squares at fault.
    removed: Square | None = None  # One square that is drawn dark.
    top: int = 0
    left: int = 0
    axes: bool = True  # Whether to number the rows and columns.
    steady: bool = False  # A piece's number alone sets its colour, as in a series of pictures.
    # Dashed lines, each from the top left corner of one square to that of another.
    dividers: tuple[tuple[Square, Square], ...] = ()
    removed_name: str = "dark square"  # What the key calls `removed`.
