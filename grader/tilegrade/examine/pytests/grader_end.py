"""The grader's end of the boundary: forwards what a test does, and distrusts all that returns."""

import builtins
import logging
import re
import sys
import threading
import warnings
from abc import ABCMeta
from collections.abc import Collection, Iterator
from contextlib import nullcontext
from copy import copy, deepcopy
from enum import EnumMeta
from traceback import walk_tb
from types import FunctionType, GeneratorType, MethodType
from typing import Any, NamedTuple, NoReturn

from tilegrade.assignment.pytests.importing import Placeholder, course_path, is_course_class
from tilegrade.assignment.pytests.process import NoInput
from tilegrade.examine.pytests import exposure
from tilegrade.examine.pytests.comparisons import ComparisonGuard
from tilegrade.examine.pytests.run_log import Halt, Raised, RunLog
from tilegrade.examine.pytests.sharing import PatchWatcher, SharedFolder
from tilegrade.model.calls import FailureKind
from tilegrade.model.errors import GraderError
from tilegrade.sandbox.child.boundary.copies import MAX_BYTES, find_class
from tilegrade.sandbox.child.boundary.peer import (
    RAISE,
    REQUEST,
    RETURN,
    STOP,
    Peer,
    TooLarge,
    copied_members,
)
from tilegrade.sandbox.child.boundary.proxies import (
    LIKE_A_FUNCTION,
    ProxyClass,
    ask,
    is_special,
    parameters_of,
)
from tilegrade.sandbox.child.boundary.streams import read_line
from tilegrade.sandbox.child.wire import MAX_OUTPUT
from tilegrade.sandbox.client import Child
from tilegrade.sandbox.replies import RawFailure, read_record

_MAX_NESTING = 300  # Of calls that cross back and forth.
_FRAMES_TO_CROSS = 20  # Of this process's stack, at most.
_REAL_INPUT = builtins.input
_METHODS = (FunctionType, property, classmethod, staticmethod)  # Other descriptors do not cross.
_Log = tuple[str, int, str, bool]
# A proxy passes for an instance of these modules' abstract classes, and of these classes.
_FAMILIES = ("abc", "collections", "collections.abc", "enum", "numbers")
_ITERATORS = (GeneratorType, map, filter, zip, enumerate, reversed)
_IMITATED = {kind.__name__: kind for kind in (FunctionType, MethodType, re.Match, *_ITERATORS)}


class _Mixin(NamedTuple):
    """The `Mixin` of a test's `class Sub(Mixin, Stack)`. A proxy for it would not do as a base."""

    kind: type


class GraderEnd(Peer):
    """Forwards a test's operations to one child. `log` is that of the running test."""

    def __init__(
        self,
        child: Child,
        given: Collection[str],
        file: str,
        patches: PatchWatcher,
        folder: SharedFolder,
    ) -> None:
        super().__init__(is_grader=True, given=given)
        self.child, self._file, self._patches, self._folder = child, file, patches, folder
        patches.forget_sent()
        folder.forget_sent()
        self._extras: dict[str, Any] = {"setup": (tuple(given), folder.folder)}
        self._turn = threading.RLock()  # A test may call from several threads.
        self._depth = 0
        # Each with the number of its copy in the sandbox, and the members that the copy has.
        self._mixins: dict[type, tuple[int, dict[str, Any]]] = {}
        self.names: dict[int, str] = {}  # Of the student's functions, by their numbers.
        self.fault: GraderError | None = None
        self.is_collecting = False  # While the tests are imported, a failure gives a placeholder.
        self.start_test(1, 0, is_hidden=True)

    def start_test(
        self,
        seconds: float,
        seed: int,
        is_hidden: bool,
        max_steps: int = 0,
        records_lines: bool = False,
    ) -> None:
        """A limit on steps is for the repair search, which also wants the test's calls."""
        self._extras["start"] = seconds, seed, max_steps, records_lines
        self._seconds, self._deadline = seconds, self.child.seconds_used + seconds
        self.log = RunLog(self.names, self._file, not is_hidden, keeps_calls=max_steps > 0)
        self._comparisons = ComparisonGuard(self, super().call_method, self.log)

    def forward_logs(self) -> None:
        self._extras["logs"] = ()

    def finish_test(self) -> None:
        """A test that gives up waiting for a thread must not leave its call for the next one."""
        with self._turn:
            pass

    def refuse_test(self, reason: str) -> NoReturn:
        """Ends a test that needs something that cannot cross."""
        self.log.stop(Halt(cannot_cross=reason))

    def placeholder_for(self, halt: Halt, name: str = "") -> Placeholder:
        """Lets the tests be imported without a value. It fails those that use it."""

        def use() -> None:
            if not self.is_collecting:
                self.log.stop(halt)

        return Placeholder(name, use)

    # Asking.

    def call_method(self, *call: Any) -> Any:
        return self._comparisons.call_method(*call)

    def request(self, operation: str, *operands: Any) -> Any:
        with self._turn, nullcontext() if self._depth else self._patches.lifted():
            if self.log.halt:
                raise self.log.halt
            if self.is_busy:
                raise RuntimeError("half of a message has crossed")
            if self.is_collecting and operation == "getattr" and operands[1] == "__wrapped__":
                raise AttributeError(operands[1])  # pytest is searching the file for fixtures.
            action = self.log.record(operation, operands)
            self._depth += 1
            try:
                kind, content, stop = self._converse((operation, *operands))
            except BaseException as error:  # The child is left in the middle of something.
                self.child.close()
                if isinstance(error, GraderError | OSError) and not _is_the_tests_alarm(error):
                    self.fault = GraderError(str(error))
                elif isinstance(error, Halt):
                    error.action = error.action or action
                    self.log.stop(error)
                raise
            finally:
                self._depth -= 1
        if kind == RETURN:
            if action:
                action.result, action.has_returned = content, True
            return content
        is_outermost_call = operation in ("call", "method", "import") and not self._depth
        if self.is_collecting and stop and is_outermost_call:
            return self.placeholder_for(Halt(stop, action))
        if kind == STOP:
            self.log.stop(Halt(stop, action))
        # pytest itself asks for special attributes, as it describes a failure.
        if stop and not (operation == "getattr" and is_special(operands[1])):
            self.log.raised = Raised(content, stop, action)
        raise content

    def _converse(self, request: tuple[Any, ...]) -> tuple[str, Any, RawFailure | None]:
        kind, content = REQUEST, request
        while True:
            kind, content, extras = self._exchange(kind, content)
            if kind != REQUEST:
                return kind, content, extras.get("stop")
            self.log.plain_calls = None
            if self._depth > _MAX_NESTING:
                raise Halt(cannot_cross=f"calls cross back and forth over {_MAX_NESTING} deep")
            needed = 1000 + _FRAMES_TO_CROSS * self._depth
            if needed > sys.getrecursionlimit():
                sys.setrecursionlimit(needed)  # Until the session ends.
            kind, content = self._serve(content, extras.get("caller"))
            if self.log.halt:
                raise self.log.halt

    def _exchange(self, kind: str, content: Any) -> tuple[str, Any, dict[str, Any]]:
        budget = self._deadline - self.child.seconds_used
        if not self.child.is_alive or budget < -self._seconds:
            raise Halt(RawFailure(FailureKind.TIMEOUT))
        try:
            data = self.dumps(kind, content, self._take_extras(content))
        except (TooLarge, ValueError) as error:
            reason = (
                str(error) or f"a value takes over {MAX_BYTES >> 20} MB, or is nested too deeply"
            )
            raise Halt(cannot_cross=reason) from None
        reply = self.child.converse(data, self._seconds)
        if reply.stop:
            raise Halt(reply.stop)
        try:
            kind, content, extras = self.loads(reply.message)
            if "stop" in extras:
                extras["stop"] = read_record(extras["stop"], RawFailure)
            is_error = kind == RAISE and isinstance(content, BaseException)
            if not (is_error or kind in (REQUEST, RETURN) or (kind == STOP and extras["stop"])):
                raise ValueError("not a message")
            if "files" in extras:
                self._folder.apply(extras["files"])
            output = [
                (name, str.__str__(extras[name])) for name in ("stdout", "stderr") if name in extras
            ]
            warned = [
                it for it in tuple.__iter__(extras.get("warnings", ())) if isinstance(it, Warning)
            ]
            logs = read_record(extras["logs"], list[_Log]) if "logs" in extras else ()
        except Exception:
            raise Halt(RawFailure(FailureKind.REPLY)) from None
        for name, level, text, has_level in logs:
            if (logger := logging.getLogger(name)).isEnabledFor(level) or has_level:
                logger.handle(logging.LogRecord(name, level, self._file, 0, text, None, None))
        for name, text in output:
            getattr(sys, name).write(text.encode(errors="replace").decode())
            self.log.output += text[: MAX_OUTPUT - len(self.log.output)]
        for warning in warned:
            warnings.warn(warning, stacklevel=1)
        return kind, content, extras

    def _take_extras(self, content: object) -> dict[str, Any]:
        extras, self._extras = self._extras, {}
        patched = self._patches.take_changes()
        self._folder.note_paths((content, patched.get("patches"), patched.get("variables")))
        extras |= patched | self._folder.take_changes()
        if changes := tuple(self._take_mixin_changes()):
            extras["mixins"] = changes
        if patched or any(type(data) is bytes for _, data in extras.get("files", ())):
            self.log.plain_calls = None
        return extras

    # Answering.

    def _serve(self, request: Any, caller: object) -> tuple[str, Any]:
        try:
            operation, *operands = tuple.__iter__(request)
            serve = getattr(self, f"do_{str.__str__(operation)}", self._refuse)
            return RETURN, _as_if_called_by(caller, self._file)(serve, operands)
        except BaseException as error:
            if isinstance(error, Halt) or type(error) is KeyboardInterrupt:
                raise
            return RAISE, error

    def _refuse(self, *operands: object) -> NoReturn:
        raise TypeError("this cannot be done to an object that belongs to the tests")

    def _require(self, value: object, name: str) -> None:
        if type(name) is str and not self.is_foreign(value) and exposure.may_use(value, name):
            return
        kind = type(value)
        is_own = type(name) is str and hasattr(kind, name) and name not in vars(object)
        if is_own and not exposure.is_understood(value) and not self.is_foreign(value):
            full_name = f"{kind.__module__}.{kind.__name__}"
            self.log.refusal = f"it passes a {full_name} to the student's code"
        raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")

    def do_call(self, function: Any, args: tuple[Any, ...], options: Any) -> Any:
        self._require(function, "__call__")
        return function(*args, **dict(options))

    def do_method(self, value: Any, name: str, owner: type, args: Any, options: Any) -> Any:
        return self.do_member(value, name, owner)(*args, **dict(options))

    def do_member(self, value: Any, name: str, owner: type) -> Any:
        self._require(value, name)
        return getattr(value, name)

    def do_getattr(self, value: Any, name: str) -> Any:
        if name in ("__init__", "__call__"):  # Either may be called, and not be handed out.
            self._refuse()
        if name == "__dict__" and not self.is_foreign(value) and exposure.is_record(value):
            return {key: it for key, it in vars(value).items() if exposure.may_use(value, key)}
        return self.do_member(value, name, type(value))

    def do_signature(self, value: Any) -> Any:
        self._require(value, "__call__")
        return parameters_of(value)

    def do_copy(self, value: Any, is_deep: bool) -> Any:
        if self.is_foreign(value) or not (exposure.is_record(value) or exposure.is_function(value)):
            self._refuse()
        return deepcopy(value) if is_deep else copy(value)

    def do_setattr(self, value: Any, name: str, new: Any) -> None:
        if type(name) is not str or self.is_foreign(value) or not exposure.may_set(value, name):
            self._refuse()
        setattr(value, name, new)

    def do_read(self, method: str, *args: Any) -> tuple[Any, ...]:
        """The text, in a tuple. That is empty if the test has provided no input."""
        if method == "input" and builtins.input is not _REAL_INPUT:
            return (builtins.input(*args),)
        if isinstance(sys.stdin, NoInput):
            return ()
        if method == "input":
            return (read_line("".join(args)),)
        return ({"read": sys.stdin.read, "readline": sys.stdin.readline}[method](*args),)

    # Values.

    def take_apart(self, value: Any) -> tuple[Any, ...]:
        if type(value) is _Mixin:
            return self._take_mixin_apart(value.kind)
        place = exposure.shared_name(value)
        return ("function", place) if place else super().take_apart(value)

    def as_base(self, kind: type) -> object:
        is_known = isinstance(kind, ProxyClass) or kind.__module__ in ("builtins", *self.given)
        return kind if is_known or find_class(kind.__module__, kind.__qualname__) else _Mixin(kind)

    def _take_mixin_apart(self, kind: type) -> tuple[Any, ...]:
        if kind.__module__ in ("abc", "collections.abc"):
            return "function", f"{kind.__module__}:{kind.__name__}"
        if not is_course_class(kind):
            name = f"{kind.__module__}.{kind.__name__}"
            raise ValueError(f"it has a class that extends both the student's and {name}")
        members = copied_members(kind)
        for name, value in members.items():
            if hasattr(type(value), "__get__") and type(value) not in _METHODS:
                raise ValueError(f"its {kind.__name__}.{name} is a {type(value).__name__}")
        if kind not in self._mixins:  # Its own number is kept for its proxy.
            self._mixins[kind] = (number := next(self._numbers)), members
            self._objects[number] = kind
        return self.copy_of_class(kind, self._mixins[kind][0])

    def _take_mixin_changes(self) -> Iterator[tuple[Any, ...]]:
        for kind, (number, old) in self._mixins.items():
            new = copied_members(kind)
            self._mixins[kind] = number, new
            yield from ((number, name) for name in old if name not in new)
            for name, value in new.items():
                if name not in old or old[name] is not value:
                    yield number, name, value

    def build_path(self, text: str) -> Any:
        return self._folder.path_for(str.__str__(text))

    def imitation(self, module: str, name: str) -> dict[str, Any]:
        real = vars(sys.modules[module]).get(name) if module in _FAMILIES else None
        if isinstance(real, ABCMeta | EnumMeta):
            return {"_tilegrade_real": real}
        if module not in ("builtins", "re"):
            return {}
        if name == "coroutine":
            return {"__await__": _await, **dict.fromkeys(("send", "throw", "close"), _finish)}
        claim = {"__class__": property(lambda _: _IMITATED[name])} if name in _IMITATED else {}
        return claim | LIKE_A_FUNCTION if name == "function" else claim


def _await(coroutine: Any) -> Any:
    """It runs to its end in the sandbox's own event loop."""
    return ask(coroutine, "await")
    yield


def _finish(coroutine: Any, *_: object) -> None:
    raise StopIteration(ask(coroutine, "await"))


def _is_the_tests_alarm(error: BaseException) -> bool:
    """A test's own time limit often raises TimeoutError, from a signal handler."""
    return any(course_path(frame.f_code.co_filename) for frame, _ in walk_tb(error.__traceback__))


def _serve(serve: Any, operands: list[Any]) -> Any:
    return serve(*operands)


def _as_if_called_by(function: object, file: str) -> Any:
    """A test's callback may look at the stack, to see which of the student's functions called."""
    if type(function) is not str or not function.isidentifier():
        return _serve
    return FunctionType(_serve.__code__.replace(co_name=function, co_filename=f"<{file}>"), {})
