"""Records what one test did to the student's code, and what ended it, for the feedback."""

import marshal
import reprlib
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from types import GeneratorType
from typing import Any, NamedTuple, NoReturn

from msgspec import Struct

from tilegrade.model.calls import Call
from tilegrade.model.text import printable, shorten
from tilegrade.sandbox.child.boundary.proxies import Proxy, is_special
from tilegrade.sandbox.replies import RawFailure

_HISTORY = 12
_MAX_TEXT = 300
_SPELLINGS = {
    "__call__": "{0}({1})",
    "__getitem__": "{0}[{1}]",
    "__contains__": "{1} in {0}",
    **{f"__{name}__": f"{name}({{0}})" for name in ("len", "iter", "next", "str", "repr", "bool")},
    **{
        f"__{name}__": f"{{0}} {sign} {{1}}"
        for name, sign in zip(
            ("eq", "ne", "lt", "le", "gt", "ge", "add", "sub", "mul", "truediv"),
            ("==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/"),
            strict=True,
        )
    },
}


class _Short(reprlib.Repr):
    """Runs no student code."""

    def repr1(self, value: Any, level: int) -> str:
        if isinstance(value, Proxy):
            bases = (list, tuple, dict, set, str, int, float)
            if base := next((it for it in bases if issubclass(type(value), it)), None):
                return f"{type(value).__name__}({base.__repr__(value)[:_MAX_TEXT]})"
            return f"<{type(value).__name__}>"
        if type(value) is int and value.bit_length() > 4000:
            return "<a huge integer>"
        if callable(value) and type(value).__module__ == "builtins":
            return str(getattr(value, "__name__", "<function>"))
        kind: Any = type(value)
        if kind.__repr__ is object.__repr__ or kind is GeneratorType:
            return f"<{type(value).__name__}>"  # Its address would differ from run to run.
        return super().repr1(value, level)

    def repr_dict(self, value: Any, level: int) -> str:
        """In its own order, where the standard one sorts."""
        pairs = islice(value.items(), self.maxdict if level > 0 else 0)
        shown = [f"{self.repr1(k, level - 1)}: {self.repr1(v, level - 1)}" for k, v in pairs]
        return "{" + ", ".join(shown + ["..."] * (len(value) > len(shown))) + "}"


_short = _Short()
_short.maxlevel = 3
_short.maxlist = _short.maxtuple = _short.maxdict = _short.maxset = _short.maxdeque = 20
_short.maxstring = _short.maxother = _short.maxlong = _MAX_TEXT


def show(value: object) -> str:
    if type(value) in (bool, float, type(None)):
        return repr(value)
    return shorten(printable(_short.repr(value)), _MAX_TEXT)


class Action(Struct):
    """One call, or one look at an attribute."""

    target: str  # The name of a function or class, or of an object's class.
    number: int  # The object's, if the target is one.
    member: str = ""
    arguments: str | None = None  # As they were before the call. None for an attribute.
    result: Any = None
    has_returned: bool = False

    def text(self, variables: Mapping[int, str]) -> str:
        """`variables` gives the test's own name for each object, by its number."""
        target = variables.get(self.number, f"<{self.target}>") if self.number else self.target
        if self.arguments is None:
            return printable(f"{target}.{self.member}" if self.member else target)
        spelling = _SPELLINGS.get(self.member or "__call__", "{0}.{2}({1})")
        return printable(spelling.format(target, self.arguments, self.member))

    @property
    def is_implicit(self) -> bool:
        """Such as the `==` of an assertion."""
        return is_special(self.member) and self.member != "__call__"


@dataclass(eq=False, repr=False)
class Halt(BaseException):
    """Ends a test, and says why. The test fails even if it catches this, as its log keeps it."""

    stop: RawFailure | None = None  # The student's code crashed, or passed a limit...
    action: Action | None = None  # ...in this.
    missing: str = ""  # A name that their file lacks.
    cannot_cross: str = ""  # What the test needs, and cannot have.
    agreeable: str = ""  # A class of theirs whose objects agree with anything.


class Raised(NamedTuple):
    """An exception from the student's code. Unlike a `Halt`, the test may be expecting it."""

    error: BaseException
    stop: RawFailure
    action: Action | None


class Comparison(NamedTuple):
    operator: str
    left: Any
    right: Any


class RunLog:
    """What one test did to the student's code, and what came back.

    `names` gives the student's functions by their numbers. `file` is the student's.
    """

    def __init__(
        self, names: Mapping[int, str], file: str, keeps_history: bool, keeps_calls: bool
    ) -> None:
        self._names, self._file, self._keeps_history = names, file, keeps_history
        self.history: deque[Action] = deque(maxlen=_HISTORY)
        # Calls that can be made again without the test. None once it has done anything else.
        self.plain_calls: list[Call] | None = [] if keeps_calls else None
        self.crossings = 0  # How many times the test turned to the student's code.
        self.has_called = False
        self.output = ""
        self.halt: Halt | None = None
        # Each of the rest holds only the latest.
        self.raised: Raised | None = None
        self.comparison: Comparison | None = None  # Of an `assert` that failed.
        self.missing = ""  # A name that the test asked for in vain.
        self.refusal = ""  # Something that student code was not allowed to do, and might need.
        self.compared_with_plain = ""  # The class of an object that was compared with a value.

    def stop(self, halt: Halt) -> NoReturn:
        self.halt = self.halt or halt
        raise self.halt

    def cause_of(self, error: BaseException | None) -> Halt | None:
        """None unless the test ended on a halt, or on an exception from the student's code."""
        if self.halt:
            return self.halt
        if self.raised and self.raised.error is error:
            return Halt(self.raised.stop, self.raised.action)
        return error if isinstance(error, Halt) else None

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For the grader's own questions, which the feedback must not take for the test's."""
        before = self._keeps_history, self.raised, self.refusal
        self._keeps_history = False
        try:
            yield
        finally:
            self._keeps_history, self.raised, self.refusal = before

    def forget_last(self) -> None:
        if self._keeps_history:
            self.history.pop()

    def record(self, operation: str, operands: tuple[Any, ...]) -> Action | None:
        """Notes a request that is about to cross."""
        self.crossings += 1
        self.has_called |= operation in ("call", "method", "script")
        if self.plain_calls is not None:
            if operation == "method" and (call := self._plain_call(*operands)):
                self.plain_calls.append(call)
            else:
                self.plain_calls = None
        action = self._action(operation, operands) if self._keeps_history else None
        if action:
            self.history.append(action)
        return action

    def _plain_call(
        self, target: Any, member: str, _: type, args: Any, options: Any
    ) -> Call | None:
        name = member == "__call__" and not options and self._names.get(target._tilegrade_number)
        with suppress(ValueError):  # marshal refuses whatever is not plain data.
            return Call(name, marshal.loads(marshal.dumps(args))) if name else None
        return None

    def _action(self, operation: str, operands: tuple[Any, ...]) -> Action | None:
        if operation == "script":
            return Action(f"Running {self._file}", 0)
        if operation == "call":
            member, arguments = "", _arguments_text(*operands[1:])
        elif operation == "method":
            member, arguments = operands[1], _arguments_text(*operands[3:])
        elif operation in ("getattr", "member") and not is_special(operands[1]):
            member, arguments = operands[1], None
        else:
            return None
        target = operands[0]
        if not issubclass(type(target), Proxy):
            return Action(str(getattr(target, "__name__", "")), 0, member, arguments)
        number = target._tilegrade_number
        if number in self._names:
            return Action(self._names[number], 0, member, arguments)
        last = self.history[-1] if self.history else None
        if member == "__call__" and last and last.arguments is None and last.result is target:
            self.history.pop()  # A method that was looked up first.
            return Action(last.target, last.number, last.member, arguments)
        return Action(type(target).__name__, number, member, arguments)


def _arguments_text(args: tuple[Any, ...], options: Any) -> str:
    return ", ".join([*map(show, args), *(f"{name}={show(value)}" for name, value in options)])
