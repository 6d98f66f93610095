"""Answers a test's comparisons on the student's objects, so that agreeing with all earns nothing.

Such an object is never asked whether it equals a plain value, and its other answers are checked
against some that must be wrong.
"""

from collections import UserList
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from functools import cache
from numbers import Number
from typing import Any

from tilegrade.examine.pytests.run_log import Halt, RunLog
from tilegrade.sandbox.child.boundary.copies import plain_base
from tilegrade.sandbox.child.boundary.peer import Peer
from tilegrade.sandbox.child.boundary.proxies import EQUALITY, ORDERING, Proxy

_CHECKED = frozenset([*EQUALITY, *ORDERING, "__contains__", "__sub__", "__rsub__"])
_PLAIN = (int, float, complex, str, bytes, list, tuple, dict, set, frozenset)
_COMPARED_BY_CONTENTS = (*EQUALITY, "__hash__")
_OPPOSITES = {"__lt__": "__ge__", "__ge__": "__lt__", "__gt__": "__le__", "__le__": "__gt__"}
_DECOYS = 20  # A Bloom filter holds some by chance.
_FAR = 1_000_003
_CONTENTS: dict[type, tuple[type, ...]] = {
    Mapping: (dict,),
    Set: (set, frozenset),
    UserList: (list,),
}


class Decoy:
    """A value that nothing of the student's can rightly equal or contain."""


class ComparisonGuard:
    """Stops an object that claims to equal everything from passing a test.

    For one test. `forward` calls a method of the student's, with no check.
    """

    def __init__(self, peer: Peer, forward: Callable[..., Any], log: RunLog) -> None:
        self._peer, self._forward, self._log = peer, forward, log
        self._asked: set[tuple[type, str, object]] = set()
        self._is_questioning = False

    def call_method(
        self, proxy: Any, name: str, owner: type, args: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        if found := _compare_here(proxy, name, args):
            if found[0] is NotImplemented and isinstance(args[0], _PLAIN):
                self._log.compared_with_plain = type(proxy).__name__
            if found[0] is NotImplemented and name in EQUALITY and not self._peer.is_busy:
                self._try_blank(proxy, name, owner, type(args[0]))
            return found[0]
        answer = self._forward(proxy, name, owner, args, options)
        if name in _CHECKED and len(args) == 1 and not self._peer.is_busy:
            self._check_answer(proxy, name, args[0], answer)
        return answer

    def _try_blank(self, proxy: Any, name: str, owner: type, kind: type) -> None:
        """`assert point != "text"` tests that `__eq__` copes. The value itself is kept back."""
        if kind not in (*_PLAIN, type(None), object) or (type(proxy), name, kind) in self._asked:
            return
        try:
            answer = self._forward(proxy, name, owner, (kind(),), {})
        except (AttributeError, TypeError):
            raise
        except Exception:  # Only the blank may be to blame.
            answer, self._log.raised = NotImplemented, None
        self._log.forget_last()
        self._asked.add((type(proxy), name, kind))
        self._check_answer(proxy, name, kind(), answer)

    def _check_answer(self, proxy: Any, name: str, other: object, answer: object) -> None:
        """Once for each class and kind of answer."""
        if answer is NotImplemented:
            return
        is_known_pair = isinstance(other, Proxy) and name not in (*EQUALITY, "__contains__")
        question = type(proxy), name, answer is False
        if is_known_pair or self._is_questioning or question in self._asked:
            return
        self._asked.add(question)
        self._is_questioning = True
        try:
            with self._log.paused():
                agrees = _agrees_with_anything(self._peer, proxy, name, other, answer)
        finally:
            self._is_questioning = False
        if agrees:
            self._log.stop(Halt(agreeable=type(proxy).__name__))


def _compare_here(proxy: Any, name: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """The answer, in a tuple, if this is a comparison that the student's code has no say in."""
    base = plain_base(type(proxy))
    is_plain = len(args) == 1 and not isinstance(args[0], Proxy)
    if base and (name in _COMPARED_BY_CONTENTS or (is_plain and name in ORDERING)):
        method = getattr(base, name, None)
        if method and (is_plain or name == "__hash__"):
            return (method(proxy, *args),)
    if name not in EQUALITY or not is_plain:
        return ()
    for family, kinds in _CONTENTS.items():
        if isinstance(proxy, family) and isinstance(args[0], kinds):
            return (getattr(kinds[0](proxy), name)(args[0]),)
    return (NotImplemented,)


def _agrees_with_anything(peer: Peer, proxy: Any, name: str, other: object, answer: Any) -> bool:
    """Whether an object that gave this answer also gives it where it cannot be right."""

    @cache
    def subject() -> Any:
        """A copy is asked, as the questions may change it."""
        try:
            return peer.request("copy", proxy, True)
        except Exception:
            return proxy

    def ask(method: str, operand: object) -> Any:
        return peer.request("method", subject(), method, type(proxy), (operand,), ())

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
