"""How the student's objects behave in a test, where that differs from plain forwarding.

An object that agrees with everything must earn nothing, so it is never asked whether it equals a
plain value, and its other answers are first checked against some that must be wrong.
"""

import re
import sys
from abc import ABCMeta
from collections import UserList
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from enum import EnumMeta
from numbers import Number
from types import FunctionType, GeneratorType, MethodType
from typing import Any

from tilegrade.sandbox.child.boundary.copies import plain_base
from tilegrade.sandbox.child.boundary.handles import (
    EQUALITY,
    LIKE_A_FUNCTION,
    ORDERING,
    Handle,
)

_COMPARED_BY_CONTENTS = (*EQUALITY, "__hash__")
_OPPOSITES = {"__lt__": "__ge__", "__ge__": "__lt__", "__gt__": "__le__", "__le__": "__gt__"}
_DECOYS = 20  # A Bloom filter holds some by chance.
_FAR = 1_000_003
_FAMILIES = ("abc", "collections", "collections.abc", "enum", "numbers")
_CLAIMED = (
    FunctionType,
    GeneratorType,
    MethodType,
    map,
    filter,
    zip,
    enumerate,
    reversed,
    re.Match,
)
_NAMED = {kind.__name__: kind for kind in _CLAIMED}
_CONTENTS: dict[type, tuple[type, ...]] = {
    Mapping: (dict,),
    Set: (set, frozenset),
    UserList: (list,),
}
Ask = Callable[[str, object], Any]


class Decoy:
    """Nothing of the student's can rightly equal or contain one."""


def special_behaviour(module: str, name: str) -> dict[str, Any]:
    """What a stand-in for one of Python's own classes needs, for `inspect` to know it."""

    def await_it(handle: Any) -> Any:
        return handle._tilegrade_peer.request("await", handle)
        yield

    real = vars(sys.modules[module]).get(name) if module in _FAMILIES else None
    if isinstance(real, ABCMeta | EnumMeta):
        return {"_tilegrade_real": real}
    if module not in ("builtins", "re"):
        return {}
    if name == "coroutine":
        return {"__await__": await_it, **dict.fromkeys(("send", "throw", "close"), _finish)}
    claim = {"__class__": property(lambda _: _NAMED[name])} if name in _NAMED else {}
    return claim | LIKE_A_FUNCTION if name == "function" else claim


def _finish(coroutine: Any, *_: object) -> None:
    """It runs to its end in the sandbox's own event loop."""
    raise StopIteration(coroutine._tilegrade_peer.request("await", coroutine))


def compare_here(handle: Any, name: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """The answer, in a tuple, if this is a comparison that the student's code has no say in."""
    base = plain_base(type(handle))
    is_plain = len(args) == 1 and not isinstance(args[0], Handle)
    if base and (name in _COMPARED_BY_CONTENTS or (is_plain and name in ORDERING)):
        method = getattr(base, name, None)
        if method and (is_plain or name == "__hash__"):
            return (method(handle, *args),)
    if name not in EQUALITY or not is_plain:
        return ()
    for family, kinds in _CONTENTS.items():
        if isinstance(handle, family) and isinstance(args[0], kinds):
            return (getattr(kinds[0](handle), name)(args[0]),)
    return (NotImplemented,)


def agrees_with_anything(name: str, other: object, answer: Any, ask: Ask) -> bool:
    """Whether an object that gave this answer also gives it where it cannot be right."""
    with suppress(Exception):
        if name in ("__eq__", "__contains__"):
            return bool(answer) and all(_is_yes(ask(name, Decoy())) for _ in range(_DECOYS))
        if name == "__ne__":
            return not answer and ask(name, Decoy()) is False
        if name in ORDERING:
            return _is_yes(answer) and _is_yes(ask(_OPPOSITES[name], other))
        if name in ("__sub__", "__rsub__") and isinstance(other, Number):
            far: Any = other
            return abs(answer) < 1 and all(abs(ask(name, far + it)) < 1 for it in (_FAR, -_FAR))
    return False


def _is_yes(answer: object) -> bool:
    return answer is not NotImplemented and bool(answer)


CHECKED = frozenset([*EQUALITY, *ORDERING, "__contains__", "__sub__", "__rsub__"])
