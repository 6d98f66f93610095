"""Remembers a test's last few calls into student code, as text for the feedback."""

import reprlib
from collections.abc import Mapping
from itertools import islice
from types import GeneratorType
from typing import Any

from msgspec import Struct

from tilegrade.model.text import printable, shorten
from tilegrade.sandbox.child.boundary.handles import Handle, is_special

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
        if isinstance(value, Handle):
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


def arguments_text(args: tuple[Any, ...], options: Any) -> str:
    return ", ".join([*map(show, args), *(f"{name}={show(value)}" for name, value in options)])
