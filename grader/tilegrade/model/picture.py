"""Drawings as data: a picture, and a replay of a call. `reports/` renders them."""

from msgspec import Struct

from tilegrade.model.source import Place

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


class Moment(Struct, frozen=True, array_like=True):
    """One frame of a replay."""

    place: Place  # The line to show beside the board.
    text: str  # Follows "Line 3 ".
    writes: tuple[tuple[int, int, str], ...] = ()  # Row, column and label. "" empties a square.
    outline: tuple[int, int, int, int] | None = None  # A box's top, left, height and width.
    dot: Square | None = None  # One square to point out.


class Replay(Struct, frozen=True, omit_defaults=True):
    """A call played back on an empty grid, up to where it goes wrong. A label has one colour."""

    title: str  # The call, as the student could type it.
    height: int
    width: int
    moments: tuple[Moment, ...]  # The last is the mistake.
    marked: tuple[Square, ...] = ()  # The squares at fault, in the last moment.
    removed: Square | None = None  # One square that is drawn dark.
    removed_name: str = "dark square"
    dot_name: str = ""  # What the key calls a moment's `dot`.
