"""Loads one submission, and then makes the calls that the grader asks for."""

import json
import signal
import sys
import warnings
from _thread import get_ident
from collections.abc import Callable
from time import process_time
from types import ModuleType
from typing import Any, NoReturn

from . import wire
from .grids import grid_frames
from .program import MAX_LISTED, Program
from .runtime import Runtime
from .tracebacks import describe_error, describe_stack
from .values import to_json

_HAS_TIMER = sys.platform != "win32"
_set_recursion_limit = sys.setrecursionlimit  # Student code gets a stand-in for it.


def _set_timer(seconds: float) -> None:
    if sys.platform != "win32":  # There, the grader's own watch ends a call.
        signal.setitimer(signal.ITIMER_PROF, seconds)


class Server:
    """Must be made in the main thread, where signals are handled."""

    def __init__(self, channel: wire.Channel) -> None:
        self._channel = channel
        self._request = request = channel.receive()
        self._skip = set(request["skip"])
        self._reserve = bytes(4 << 20)  # Untouched, so free. Given back to report a MemoryError.
        warnings.simplefilter("ignore")
        if sys.platform != "win32":
            signal.signal(signal.SIGPROF, lambda *_: self._give_up("timeout"))

    def serve(self) -> NoReturn:
        request = self._request
        self._thread = get_ident()
        self._program = program = Program(request["cells"], request["file"])
        self._runtime = Runtime(program, request, self._give_up)
        self._channel.send_json(wire.LOADED, self._load_and_describe())
        while True:
            self._report()
            self._channel.notify()
            self._answer(*self._channel.receive())

    def _load_and_describe(self) -> dict[str, Any]:
        program, graded = self._program, self._request["graded"]
        demos, clashes = program.demos(graded), program.clashes(graded)
        if self._request["without_demos"]:
            self._skip.update(demos, clashes)
        if self._request["definitions_only"]:
            self._skip.update(program.actions())
        remarks = self._load(announce=True)
        unwritten = program.unwritten()
        found = {name: self._namespace.get(name) for name in graded}
        return {
            "syntax_errors": program.syntax_errors[:MAX_LISTED],
            "magics": program.magics[:1],
            "functions": program.functions(graded),
            "demos": list(map(self._where, demos[:MAX_LISTED])),
            "clashes": list(map(self._where, clashes[:MAX_LISTED])),
            "remarks": remarks[:MAX_LISTED],
            "missing": [name for name, function in found.items() if function is None],
            "unwritten": [
                name
                for name, function in found.items()
                if getattr(function, "__code__", None) in unwritten
            ],
        }

    def _where(self, index: int) -> tuple[int, int | None, int]:
        statement = self._program.statements[index]
        return statement.node.lineno, statement.cell, index

    def _load(self, announce: bool) -> list[Any]:
        """Runs each statement that it can, in a new module. Returns what happened in them."""
        module = ModuleType(self._program.filename.removesuffix(".py"))
        sys.modules[module.__name__] = module
        self._namespace = vars(module)
        self._namespace.update(__builtins__=self._runtime.builtins, __file__=self._program.filename)
        remarks = []
        noticed_in_calls, self._runtime.noticed = self._runtime.noticed, {}
        for index, statement in enumerate(self._program.statements):
            if index in self._skip:
                continue
            where = self._where(index)
            if announce:
                self._channel.send_json(wire.STATEMENT, where)
            # A large package may be slow to import, so only the grader's looser watch times that.
            seconds = 0 if statement.is_import else self._request["top_level_seconds"]
            self._start_turn(seconds, seed=index)
            stop = None
            try:
                exec(statement.code, self._namespace)
            except BaseException as error:
                stop = self._describe(error)
            _set_timer(0)
            if stop or self._runtime.noticed:
                remarks.append((where, stop, list(self._runtime.noticed)))
                self._runtime.noticed = {}
        self._runtime.noticed = noticed_in_calls
        if sys.platform != "win32":
            signal.alarm(0)  # One left by a demo would go off in some later call.
        return remarks

    def _answer(
        self, calls: list[tuple[str, Any, int]], seconds: float, as_grid: bool, reload: bool
    ) -> None:
        """Makes the calls in order, up to the first that gives no value, or fills the reply."""
        for name, args, seed in calls:
            if reload:
                self._load(announce=False)
            function: Any = self._namespace.get(name)
            started = 0 if _HAS_TIMER else process_time()
            self._start_turn(seconds, seed)
            try:
                value = function(*args)
            except BaseException as error:
                stop = self._describe(error)
                if isinstance(error, TypeError) and (signature := _refuses(function, args)):
                    stop = ["signature", "TypeError", signature[:400], []]
                self._channel.send_json(wire.STOP, stop)
                return
            _set_timer(0)
            if not _HAS_TIMER and process_time() - started > seconds:
                self._give_up("timeout")
            if not self._send(value, as_grid) or self._channel.is_full:
                return
            del value  # It must not count against the next call's memory.

    def _start_turn(self, seconds: float, seed: int) -> None:
        runtime = self._runtime
        runtime.start_turn()
        # The same call draws the same numbers in a regrade, and in a fresh process.
        if "random" in runtime.imported:
            sys.modules["random"].seed(seed)
        if "numpy.random" in sys.modules and "random" in self._program.names:
            sys.modules["numpy.random"].seed(seed % 2**32)
        _set_timer(seconds)

    def _send(self, value: object, as_grid: bool) -> bool:
        try:
            if frames := as_grid and grid_frames(value):
                for frame in frames:
                    self._channel.send(*frame)
            else:
                self._channel.send_json(wire.VALUE, to_json(value))
        except wire.ReplyTooLarge:
            stop = ["reply", "", "it is too large, or nested too deeply", []]
        except BaseException as error:  # Reading the value ran the student's own methods.
            stop = self._describe(error)
        else:
            return True
        self._channel.send_json(wire.STOP, stop)
        return False

    def _describe(self, error: BaseException) -> list[Any]:
        _set_timer(0)
        if isinstance(error, MemoryError):
            self._reserve = b""
            self._end_with(describe_error(error, self._program))
        return describe_error(error, self._program)

    def _give_up(self, kind: str) -> NoReturn:
        """Ends the process, since an exception could be caught."""
        _set_timer(0)
        _set_recursion_limit(sys.getrecursionlimit() + 1000)
        self._end_with(describe_stack(kind, sys._current_frames()[self._thread], self._program))

    def _end_with(self, stop: list[Any]) -> NoReturn:
        self._channel.send_json(wire.STOP, stop)
        self._report(ending=True)
        self._channel.hang_up()

    def _report(self, ending: bool = False) -> None:
        report = [self._runtime.take_output(), self._runtime.noticed, process_time(), ending]
        self._channel.send_json(wire.REPORT, report)


def rehearse() -> None:
    """Python sets much up on first use. The zygote pays for that once, and no child does."""
    text = (
        "def f(n, m=0):\n    for i in (1, 2):\n        if n < 2 and m:\n            n[i] += f(-m)\n"
    )
    for _ in range(10):
        program = Program([(f"{text}    return [0 for _ in n]", None)], "rehearsal.py")
        json.dumps([program.functions(["f"]), program.demos(["f"]), len(program.unwritten())])
        grid_frames([[1, 1], [1, 2]])


def _refuses(function: Callable[..., Any], args: tuple[Any, ...]) -> str:
    """The function's signature, if the arguments do not fit it."""
    import inspect

    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return ""
    try:
        signature.bind(*args)
    except TypeError:
        plain = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
        return str(inspect.Signature(plain))
    return ""
