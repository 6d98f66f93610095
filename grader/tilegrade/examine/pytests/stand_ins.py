"""How the student's objects behave in a test, where that differs from plain forwarding.

An object that agrees with everything must earn nothing, so it is never asked whether it equals a
plain value, and its other answers are first checked against some that must be wrong.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from numbers import Number
from types import FunctionType, GeneratorType, MethodType
from typing import Any

from tilegrade.sandbox.child.boundary.copies import plain_base
from tilegrade.sandbox.child.boundary.handles import (
    EQUALITY,
    ORDERING,
    Handle,
    bind_like_a_function,
)

_COMPARED_BY_CONTENTS = (*EQUALITY, "__hash__")
_OPPOSITES = {"__lt__": "__ge__", "__ge__": "__lt__", "__gt__": "__le__", "__le__": "__gt__"}
_DECOYS = 20  # A Bloom filter holds some by chance.
_FAR = 1_000_003
Ask = Callable[[str, object], Any]


class Decoy:
    """Nothing of the student's can rightly equal or contain one."""


def special_behaviour(module: str, name: str) -> dict[str, Any]:
    """What a stand-in for one of Python's own classes needs, for `inspect` to know it."""

    def await_it(handle: Any) -> Any:
        return handle._handle_peer.request("await", handle)
        yield

    def given(value: tuple[Any, ...]) -> Any:
        return value[0] if value else inspect.Parameter.empty

    def signature(handle: Any) -> inspect.Signature:
        return inspect.Signature(
            [
                inspect.Parameter(name, kind, default=given(default), annotation=given(hint))
                for name, kind, default, hint in handle._handle_peer.request("signature", handle)
            ]
        )

    behaviours: dict[str, dict[str, Any]] = {
        "generator": {"__class__": property(lambda _: GeneratorType)},
        "coroutine": {"__await__": await_it, **dict.fromkeys(("send", "throw", "close"), _finish)},
        "method": {"__class__": property(lambda _: MethodType)},
        "function": {
            "__class__": property(lambda _: FunctionType),
            "__get__": bind_like_a_function,
            "__signature__": property(signature),
        },
    }
    return behaviours.get(name, {}) if module == "builtins" else {}


def _finish(coroutine: Any, *_: object) -> None:
    """It runs to its end in the sandbox's own event loop."""
    raise StopIteration(coroutine._handle_peer.request("await", coroutine))


def compare_here(handle: Any, name: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """The answer, in a tuple, if this is a comparison that the student's code has no say in."""
    base = plain_base(type(handle))
    is_plain = len(args) == 1 and not isinstance(args[0], Handle)
    if base and (name in _COMPARED_BY_CONTENTS or (is_plain and name in ORDERING)):
        method = getattr(base, name, None)
        if method and (is_plain or name == "__hash__"):
            return (method(handle, *args),)
    return (NotImplemented,) if name in EQUALITY and is_plain else ()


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
