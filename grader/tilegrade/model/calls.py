"""A call to student code, and the plain data that comes back."""

from enum import Enum
from typing import Any

from msgspec import Struct

from tilegrade.model.source import Place
from tilegrade.model.text import brief


class Call(Struct, frozen=True):
    """A function of the student's, by name, and its arguments."""

    function: str
    args: tuple[Any, ...]

    def __str__(self) -> str:
        return f"{self.function}({', '.join(brief(arg, 400) for arg in self.args)})"


class Opaque(Struct, frozen=True):
    """Stands for a returned object that is not plain data. It equals no right answer."""

    type_name: str
    text: str

    def __repr__(self) -> str:
        return self.text


class Grid(Struct, frozen=True):
    """A returned rectangle, packed so that it can be judged without making Python objects.

    Each cell is a 32-bit label, and equal values have equal labels. `names[label]` is the value
    as text; without `names`, the label is the value.
    """

    height: int
    width: int
    # Five-byte records, a tag and a little-endian label. One leads the grid, and one each row.
    packed: bytes
    names: tuple[str, ...] | None = None
    outer_type: str = "list"
    row_type: str = "list"  # The first that is not a list, if there is one.
    cell_type: str = "int"  # The first that is not an integer, if there is one.
    shares_rows: bool = False  # Two rows are one object.


class Frame(Struct, frozen=True, omit_defaults=True):
    """One of the student's own stack frames."""

    function: str
    place: Place
    code: str
    values: tuple[tuple[str, str], ...] = ()  # Local names, and their values as short text.
    repeats: int = 0  # How many more frames of the recursion were left out after this one.


class FailureKind(Enum):
    SYNTAX_ERROR = "syntax-error"
    MISSING = "missing"
    UNWRITTEN = "unwritten"  # Still the starter's.
    SIGNATURE = "signature"
    EXCEPTION = "exception"
    PROMPT = "prompt"
    EXIT = "exit"
    TIMEOUT = "timeout"
    BLOCKED = "blocked"
    BUDGET = "budget"  # The part's total time ran out.
    MEMORY = "memory"
    FULL = "full"  # Its folder is.
    REPLY = "reply"  # The value was too large, or the channel was tampered with.


class CallFailure(Struct, frozen=True):
    """Why a call gave no value: a crash, a limit, or a fault in the file."""

    kind: FailureKind
    error: str = ""  # The exception's class.
    message: str = ""
    frames: tuple[Frame, ...] = ()  # Outermost first.
    stubs: tuple[str, ...] = ()  # The innermost frame's names that hold a plotting library's stub.

    @property
    def place(self) -> Place | None:
        """The innermost line of the student's that was running."""
        return self.frames[-1].place if self.frames else None

    @property
    def is_ordinary_crash(self) -> bool:
        """An exception, but not a RecursionError, which is slow to reach."""
        return self.kind is FailureKind.EXCEPTION and self.error != "RecursionError"


class CallFailed(Exception):
    """Raised by `ask` when a call gives no value."""

    def __init__(self, call: Call, stop: CallFailure) -> None:
        self.call = call
        self.stop = stop


class Function(Struct, frozen=True):
    """A function that the submission defines, as read from its text."""

    name: str
    parameters: tuple[str, ...]
    place: Place
    owner: str | None = None  # The class, function or `if __name__` block that it is inside.
    is_helper: bool = False  # Another function uses it.
    recursive: bool = False  # It reaches a function that calls itself. For `judge_code`, one did.
