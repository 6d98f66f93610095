"""A call played back on a board, one moment at a time, up to where it goes wrong."""

from msgspec import Struct

from tilegrade.model.picture import Square
from tilegrade.model.source import Place


class Moment(Struct, frozen=True, array_like=True):
    place: Place  # The line to show beside the board.
    text: str  # Follows "Line 3 ".
    writes: tuple[tuple[int, int, str], ...] = ()  # Row, column and label. "" empties a square.
    outline: tuple[int, int, int, int] | None = (
        None  # Top, left, height, width of the part in hand.
    )
    dot: Square | None = None  # One square to point out.


class Replay(Struct, frozen=True, omit_defaults=True):
    """The board starts empty. Squares with one label share a colour."""

    title: str  # The call, as the student could type it.
    height: int
    width: int
    moments: tuple[Moment, ...]  # The last is the mistake.
    marked: tuple[Square, ...] = ()  # The squares at fault, in the last moment.
    removed: Square | None = None  # One square that is drawn dark.
    removed_name: str = "dark square"
    dot_name: str = ""  # What the key calls a moment's `dot`.
