"""Forwards what a test does to the student's code, and distrusts all that comes back."""

import builtins
import logging
import marshal
import sys
import threading
import warnings
from abc import ABCMeta
from collections import deque
from collections.abc import Callable, Collection
from contextlib import nullcontext, suppress
from functools import cache
from os import getcwd as _getcwd
from traceback import walk_tb
from types import FunctionType
from typing import Any, NoReturn

from tilegrade.assignment.pytests.importing import course_path
from tilegrade.assignment.pytests.process import NoInput
from tilegrade.examine.pytests import exposure
from tilegrade.examine.pytests.history import Action, arguments_text
from tilegrade.examine.pytests.mirror import Mirror
from tilegrade.examine.pytests.patches import PatchWatcher
from tilegrade.examine.pytests.stand_ins import (
    CHECKED,
    agrees_with_anything,
    compare_here,
    special_behaviour,
)
from tilegrade.model.calls import Call, FailureKind
from tilegrade.model.errors import GraderError
from tilegrade.sandbox.child.boundary.codec import TooLarge
from tilegrade.sandbox.child.boundary.copies import MAX_BYTES
from tilegrade.sandbox.child.boundary.handles import EQUALITY, Handle, is_special, stand_in_class
from tilegrade.sandbox.child.boundary.peer import RAISE, REQUEST, RETURN, STOP, Pairs, Peer
from tilegrade.sandbox.child.wire import MAX_OUTPUT
from tilegrade.sandbox.client import Child
from tilegrade.sandbox.replies import RawStop, read_record

_HISTORY = 12
_MAX_NESTING = 300  # Of calls that cross back and forth.
_FRAMES_TO_CROSS = 20  # Of this process's stack, at most.
_PLAIN = (int, float, complex, str, bytes, list, tuple, dict, set, frozenset)
_REAL_INPUT = builtins.input
_Log = tuple[str, int, str, bool]


class Halt(BaseException):
    """Ends a test. It fails even if it catches this, as `Gateway.halt` is kept."""

    def __init__(
        self, stop: RawStop | None = None, *, missing: str = "", cannot_cross: str = ""
    ) -> None:
        self.stop, self.missing, self.cannot_cross = stop, missing, cannot_cross
        self.action: Action | None = None


class Gateway(Peer):
    """The tests' end of the boundary. There is one for each child."""

    def __init__(
        self, child: Child, given: Collection[str], file: str, patches: PatchWatcher, mirror: Mirror
    ) -> None:
        super().__init__(1, given)
        self.child, self._file, self._patches, self._mirror = child, file, patches, mirror
        patches.forget_sent()
        mirror.forget_sent()
        self._extras: dict[str, Any] = {"setup": (tuple(given), mirror.folder)}
        self._turn = threading.RLock()  # A test may call from several threads.
        self._depth, self._folder = 0, mirror.folder
        self._is_questioning = False
        self.names: dict[int, str] = {}  # Of the student's functions, by their numbers.
        self.fault: GraderError | None = None
        # While the tests are imported, this gives a value for a call that failed.
        self.forgive: Callable[[Halt], object] | None = None
        self.start_test(1, 0)

    def start_test(
        self,
        seconds: float,
        seed: int,
        *,
        max_steps: int = 0,
        records_lines: bool = False,
        records_calls: bool = False,
        keeps_history: bool = False,
    ) -> None:
        self._extras["start"] = seconds, seed, max_steps, records_lines
        self._seconds, self._keeps_history = seconds, keeps_history
        self._deadline = self.child.seconds_used + seconds
        self.halt: Halt | None = None
        self.refusal = ""  # Something that student code was not allowed to do, and might need.
        self.history: deque[Action] = deque(maxlen=_HISTORY)
        self.raised: tuple[BaseException, RawStop, Action | None] | None = None
        self.output = ""
        self.compared_with_plain = self.agreed_with_anything = ""  # The name of the class.
        self.crossings, self.has_called = 0, False
        self._trusted: set[tuple[type, str, object]] = set()
        self.plain_calls: list[Call] | None = [] if records_calls else None

    def forward_logs(self) -> None:
        self._extras["logs"] = ()

    def finish_test(self) -> None:
        """A test that gives up waiting for a thread must not leave its call for the next one."""
        with self._turn:
            pass

    def stop_test(self, halt: Halt) -> NoReturn:
        self.halt = self.halt or halt
        raise self.halt

    # Asking.

    def request(self, operation: str, *operands: Any) -> Any:
        with self._turn, nullcontext() if self._depth else self._patches.lifted():
            if self.halt:
                raise self.halt
            if self.is_busy:
                raise RuntimeError("half of a message has crossed")
            if self.forgive and operation == "getattr" and operands[1] == "__wrapped__":
                raise AttributeError(operands[1])  # pytest is searching the file for fixtures.
            action = self._record(operation, operands) if self._keeps_history else None
            self._record_plain_call(operation, operands)
            self._depth += 1
            self.crossings += 1
            try:
                kind, content, stop = self._converse((operation, *operands))
            except BaseException as error:  # The child is left in the middle of something.
                self.child.close()
                if isinstance(error, GraderError | OSError) and not _is_the_tests_alarm(error):
                    self.fault = GraderError(str(error))
                elif isinstance(error, Halt):
                    error.action = error.action or action
                    self.stop_test(error)
                raise
            finally:
                self._depth -= 1
        if kind == RETURN:
            if action:
                action.result, action.has_returned = content, True
            return content
        halt = Halt(stop)
        halt.action = action
        if self.forgive and stop and operation in ("call", "method", "import") and not self._depth:
            return self.forgive(halt)
        if kind == STOP:
            self.stop_test(halt)
        if stop and self._is_worth_telling(operation, operands):
            self.raised = content, stop, action
        raise content

    def _is_worth_telling(self, operation: str, operands: tuple[Any, ...]) -> bool:
        """Not what pytest itself provokes as it describes a failure."""
        return not (operation == "getattr" and is_special(operands[1]))

    def _converse(self, request: tuple[Any, ...]) -> tuple[str, Any, RawStop | None]:
        kind, content = REQUEST, request
        while True:
            kind, content, extras = self._exchange(kind, content)
            if kind != REQUEST:
                return kind, content, extras.get("stop")
            self.plain_calls = None
            if self._depth > _MAX_NESTING:
                raise Halt(cannot_cross=f"calls cross back and forth over {_MAX_NESTING} deep")
            needed = 1000 + _FRAMES_TO_CROSS * self._depth
            if needed > sys.getrecursionlimit():
                sys.setrecursionlimit(needed)  # Until the session ends.
            kind, content = self._serve(content, extras.get("caller"))
            if self.halt:
                raise self.halt

    def _exchange(self, kind: str, content: Any) -> tuple[str, Any, dict[str, Any]]:
        budget = self._deadline - self.child.seconds_used
        if not self.child.is_alive or budget < -self._seconds:
            raise Halt(RawStop(FailureKind.TIMEOUT))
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
                extras["stop"] = read_record(extras["stop"], RawStop)
            is_error = kind == RAISE and isinstance(content, BaseException)
            if not (is_error or kind in (REQUEST, RETURN) or (kind == STOP and extras["stop"])):
                raise ValueError("not a message")
            if "files" in extras:
                self._mirror.apply(extras["files"])
            output = [
                (name, str.__str__(extras[name])) for name in ("stdout", "stderr") if name in extras
            ]
            warned = [
                it for it in tuple.__iter__(extras.get("warnings", ())) if isinstance(it, Warning)
            ]
            logs = read_record(extras["logs"], list[_Log]) if "logs" in extras else ()
        except Exception:
            raise Halt(RawStop(FailureKind.REPLY)) from None
        for name, level, text, has_level in logs:
            if (logger := logging.getLogger(name)).isEnabledFor(level) or has_level:
                logger.handle(logging.LogRecord(name, level, self._file, 0, text, None, None))
        for name, text in output:
            getattr(sys, name).write(text.encode(errors="replace").decode())
            self.output += text[: MAX_OUTPUT - len(self.output)]
        for warning in warned:
            warnings.warn(warning, stacklevel=1)
        return kind, content, extras

    def _take_extras(self, content: object) -> dict[str, Any]:
        extras, self._extras = self._extras, {}
        if seeds := self._patches.seeds:
            extras["seeds"], self._patches.seeds = tuple(seeds.items()), {}
        if patches := self._patches.changes():
            extras["patches"] = tuple(patches)
        self._mirror.note_paths((content, patches))
        if files := self._mirror.changes():
            extras["files"] = files
        if (folder := _getcwd()) != self._folder:
            extras["folder"], self._folder = (folder,), folder
        if seeds or patches or any(type(content) is bytes for _, content in files):
            self.plain_calls = None
        return extras

    def _record_plain_call(self, operation: str, operands: tuple[Any, ...]) -> None:
        """Such calls can be made again without the test. Anything else ends the record."""
        calls, self.plain_calls = self.plain_calls, None
        self.has_called |= operation in ("call", "method", "script")
        if calls is not None and operation == "method" and operands[1] == "__call__":
            name = self.names.get(operands[0]._tilegrade_number)
            with suppress(ValueError):
                if name and not operands[4]:
                    calls.append(Call(name, marshal.loads(marshal.dumps(operands[3]))))
                    self.plain_calls = calls

    def _record(self, operation: str, operands: tuple[Any, ...]) -> Action | None:
        if operation == "script":
            action = Action(f"Running {self._file}", 0)
        elif operation == "call":
            action = self._action_on(operands[0], "", arguments_text(*operands[1:]))
        elif operation == "method":
            action = self._action_on(operands[0], operands[1], arguments_text(*operands[3:]))
        elif operation in ("getattr", "member") and not is_special(operands[1]):
            action = self._action_on(operands[0], operands[1], None)
        else:
            return None
        self.history.append(action)
        return action

    def _action_on(self, target: Any, member: str, arguments: str | None) -> Action:
        if not issubclass(type(target), Handle):
            return Action(str(getattr(target, "__name__", "")), 0, member, arguments)
        number = target._tilegrade_number
        if number in self.names:
            return Action(self.names[number], 0, member, arguments)
        last = self.history[-1] if self.history else None
        if member == "__call__" and last and last.arguments is None and last.result is target:
            self.history.pop()  # A method that was looked up first.
            return Action(last.target, last.number, last.member, arguments)
        return Action(type(target).__name__, number, member, arguments)

    def call_method(
        self, handle: Any, name: str, owner: type, args: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        if found := compare_here(handle, name, args):
            if found[0] is NotImplemented and isinstance(args[0], _PLAIN):
                self.compared_with_plain = type(handle).__name__
            if found[0] is NotImplemented and name in EQUALITY and not self.is_busy:
                self._try_blank(handle, name, owner, type(args[0]))
            return found[0]
        answer = super().call_method(handle, name, owner, args, options)
        if name in CHECKED and len(args) == 1 and answer is not NotImplemented and not self.is_busy:
            self._check_answer(handle, name, args[0], answer)
        return answer

    def _try_blank(self, handle: Any, name: str, owner: type, kind: type) -> None:
        """`assert point != "text"` tests that `__eq__` copes. The value itself is kept back."""
        if kind not in (*_PLAIN, type(None), object) or (type(handle), name, kind) in self._trusted:
            return
        try:
            answer = super().call_method(handle, name, owner, (kind(),), {})
        except (AttributeError, TypeError):
            raise
        except Exception:  # Only the blank may be to blame.
            answer, self.raised = NotImplemented, None
        if self._keeps_history:
            self.history.pop()
        self._trusted.add((type(handle), name, kind))
        if answer is not NotImplemented:
            self._check_answer(handle, name, kind(), answer)

    def _check_answer(self, handle: Any, name: str, other: object, answer: object) -> None:
        """Once in a test for each class and kind of answer. A copy is asked, as it may change."""
        is_known_pair = isinstance(other, Handle) and name not in (*EQUALITY, "__contains__")
        question = type(handle), name, answer is False
        if is_known_pair or self._is_questioning or question in self._trusted:
            return
        self._trusted.add(question)

        @cache
        def subject() -> Any:
            try:
                return self.request("copy", handle, True)
            except Exception:
                return handle

        def ask(method: str, operand: object) -> Any:
            return self.request("method", subject(), method, type(handle), (operand,), ())

        before = self._keeps_history, self.raised, self.refusal
        self._keeps_history, self._is_questioning = False, True
        try:
            agrees = agrees_with_anything(name, other, answer, ask)
        finally:
            self._is_questioning = False
            self._keeps_history, self.raised, self.refusal = before
        if agrees:
            self.agreed_with_anything = type(handle).__name__
            self.stop_test(Halt())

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
            self.refusal = f"it passes a {kind.__module__}.{kind.__name__} to the student's code"
        raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")

    def do_call(self, function: Any, args: tuple[Any, ...], options: Pairs) -> Any:
        self._require(function, "__call__")
        return super().do_call(function, args, options)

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
        return super().do_signature(value)

    def do_copy(self, value: Any, is_deep: bool) -> Any:
        if self.is_foreign(value) or not (exposure.is_record(value) or exposure.is_function(value)):
            self._refuse()
        return super().do_copy(value, is_deep)

    def do_setattr(self, value: Any, name: str, new: Any) -> None:
        if type(name) is not str or self.is_foreign(value) or not exposure.may_set(value, name):
            self._refuse()
        setattr(value, name, new)

    def do_read(self, method: str, *args: Any) -> tuple[Any, ...]:
        """The text, in a tuple. That is empty if the test has provided no input."""
        is_patched = method == "input" and builtins.input is not _REAL_INPUT
        if is_patched:
            return (builtins.input(*args),)
        if isinstance(sys.stdin, NoInput):
            return ()
        if method == "input":
            sys.stdout.write("".join(args))
            if not (line := sys.stdin.readline()):
                raise EOFError("EOF when reading a line")
            return (line.removesuffix("\n"),)
        return ({"read": sys.stdin.read, "readline": sys.stdin.readline}[method](*args),)

    # The student's classes.

    def make_class(
        self, name: str, module: str, bases: list[type], members: Any, family: str
    ) -> type:
        is_error = any(issubclass(base, BaseException) for base in bases)
        extras = {} if is_error else special_behaviour(module, name)
        kind = stand_in_class(self, name[:80], module[:80], bases, members, family, extras)
        if isinstance(real := extras.get("_tilegrade_real"), ABCMeta):
            real.register(kind)  # type: ignore[arg-type]
        return kind

    def make_path(self, text: str) -> Any:
        return self._mirror.path_for(text)

    def import_given(self, name: str) -> Any:
        __import__(name)
        return sys.modules[name]

    def name_function(self, value: Any) -> tuple[str, str] | None:
        return exposure.shared_name(value)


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
