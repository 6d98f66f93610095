"""Loads a submission statement by statement, and times, seeds and watches whatever it runs."""

import builtins
import os
import signal
import sys
import time
import warnings
from _thread import get_ident
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from . import versions
from .imports import Importer, patch_on_import
from .plot_stubs import STUB_NAME, Stub
from .private_files import FOLDER, HOME
from .program import CellId, Program, Statement
from .seeding import Seeder
from .stdio import Console
from .stdlib_patches import PATCHES
from .tracebacks import ChildFailure, describe_error, describe_stack

_DEEPEST_REQUEST = 60_000  # Any deeper, and an endless recursion looks like a slow function.
_set_recursion_limit, _sleep = sys.setrecursionlimit, time.sleep  # Student code gets stand-ins.


def set_timer(seconds: float) -> None:
    """Zero switches it off."""
    if sys.platform != "win32":  # There, the grader's own watch ends a call.
        signal.setitimer(signal.ITIMER_PROF, seconds)


class Runtime:
    """Loads a submission, and times and seeds its calls.

    Takes over the process, from its main thread. `end` reports a stop, and exits.
    """

    def __init__(self, limits: dict[str, Any], end: Callable[[ChildFailure], NoReturn]) -> None:
        self.namespace: dict[str, Any] = {}
        self.noticed: dict[str, tuple[int, CellId]] = {}  # Where each thing first happened.
        self.console = Console(self._notice, self.give_up)
        self._limits, self._end = limits, end
        self._reserve = bytes(4 << 20)  # Untouched, so free. Given back to report a MemoryError.
        self._thread = 0  # The one that runs student code, once there is some.
        self._remarks: list[Any] | None = None  # None unless a file is being loaded.
        self._running: Statement | None = None
        self._seeder = Seeder()
        self._stub = Stub(lambda: self._notice("plot"))
        self._importer = Importer(limits["imports"], self._stub, self._run_file)
        self._install()

    def _install(self) -> None:
        if sys.platform != "win32":
            signal.signal(signal.SIGPROF, lambda *_: self.give_up("timeout"))
        sys.setrecursionlimit, time.sleep = self._set_recursion_limit, self._sleep
        sys.setrecursionlimit(0)
        warnings.showwarning = lambda *_, **__: None
        self.console.install()
        quiet = ("help", "breakpoint", "display", "get_ipython")
        vars(builtins).update(dict.fromkeys(quiet, self._importer.quiet_stub))
        vars(builtins).update({"exit": sys.exit, "quit": sys.exit, STUB_NAME: self._stub})
        patch_on_import(PATCHES | self._seeder.patches)

    def compile(self, request: dict[str, Any]) -> Program:
        """Takes a load request, whose program replaces any earlier one. Runs none of it."""
        self._thread, self._top_level_seconds = get_ident(), request["top_level_seconds"]
        sys.argv = [request["file"]]
        text = "\n".join(text for text, _ in request["cells"])
        everything = "\n".join([text, *request["modules"].values()])
        versions.hold_to_version(request["python"], everything, self._limits["imports"])
        self.program = self._importer.program = Program(request["cells"], request["file"])
        texts: Mapping[str, str] = {request["file"]: text, **request["modules"]}
        self._files = {
            path: text.encode(errors="replace")
            for path, text in {**texts, **self.program.written}.items()
        } | request["files"]
        return self.program

    def load(self, announce: Callable[[Statement], None] = lambda statement: None) -> list[Any]:
        """Runs the program in a new module. Returns a remark on each statement that did more."""
        FOLDER.reset(self._files)
        self.namespace = self._importer.start(list(self._files))
        self._seeder.restart(0)
        remarks: list[Any] = []
        self._announce, self._remarks = announce, remarks
        noticed_in_calls, self.noticed = self.noticed, {}
        self._run_statements(self.program.statements, self.namespace)
        self._remarks, self.noticed = None, noticed_in_calls
        self.console.output.volume = 0
        self._seeder.find_numpy_generators()
        if sys.platform != "win32":
            signal.alarm(0)  # One left by a demo would go off in some later call.
        return remarks

    def _run_file(self, path: str, namespace: dict[str, Any]) -> None:
        """Loads another file of the student's, as forgivingly as the first."""
        text = (FOLDER.read(os.path.join(HOME, path)) or b"").decode(errors="replace")
        importing = self._running
        self._run_statements(self.program.compile_module(path, text), namespace)
        if importing and self._remarks is not None:
            self._start_statement(importing)

    def _run_statements(self, statements: list[Statement], namespace: dict[str, Any]) -> None:
        for statement in statements:
            if self._remarks is None:  # Imported during a call, whose own timer is running.
                self._run(statement, namespace)
                continue
            self._start_statement(statement)
            stop = self._run(statement, namespace)
            set_timer(0)
            if stop or self.noticed:
                self._remarks.append((statement.span, stop, list(self.noticed)))
                self.noticed = {}

    def _start_statement(self, statement: Statement) -> None:
        self._running = statement
        self._announce(statement)
        # A large package may be slow to import, so only the grader's looser watch times that.
        self._start_timers(0 if statement.is_import else self._top_level_seconds)

    def _run(self, statement: Statement, namespace: dict[str, Any]) -> ChildFailure | None:
        try:
            try:
                exec(statement.code, namespace)
            except Exception:
                if not statement.is_function_or_class:
                    raise
                # From Python 3.14 a faulty annotation is harmless, so it is in every version here.
                exec(statement.code_without_annotations(), namespace)
        except BaseException as error:
            stop = self.describe(error)
            if stop.kind != "exception" or not stop.stubs:
                return stop
            for name in statement.binds:  # It worked on a plot, so what it makes is a stub too.
                namespace.setdefault(name, self._stub)
            self.noticed["plot"] = statement.node.lineno, statement.cell
        return None

    def start_call(self, seconds: float, seed: int) -> None:
        """Call `set_timer(0)` once the student's code has returned."""
        self._seeder.restart(seed)
        self._start_timers(seconds)

    def _start_timers(self, seconds: float) -> None:
        self._slept, self.console.prompts = 0.0, 0
        set_timer(seconds)

    def describe(self, error: BaseException) -> ChildFailure:
        """Does not return if memory ran out, since the process cannot be trusted after that."""
        if isinstance(error, MemoryError):
            set_timer(0)
            self._reserve = b""
            self._end(describe_error(error, self.program))
        return describe_error(error, self.program)

    def give_up(self, kind: str) -> NoReturn:
        """Ends the process, since an exception could be caught."""
        set_timer(0)
        sys.settrace(None)
        _set_recursion_limit(sys.getrecursionlimit() + 1000)
        self._end(describe_stack(kind, sys._current_frames()[self._thread], self.program))

    def _notice(self, what: str) -> None:
        frame: Any = None if what in self.noticed else sys._getframe()
        while frame:
            if frame.f_code.co_filename in self.program.cell_of:
                self.noticed[what] = frame.f_lineno, self.program.cell_of[frame.f_code.co_filename]
                return
            frame = frame.f_back

    def _set_recursion_limit(self, depth: int, /) -> None:
        _set_recursion_limit(max(self._limits["recursion_depth"], min(depth, _DEEPEST_REQUEST)))

    def _sleep(self, seconds: Any) -> None:
        if get_ident() == self._thread:  # Other threads may sleep side by side, or for ever.
            self._slept += seconds
            if self._slept > self._limits["blocked_seconds"]:  # No need to wait and see.
                self.give_up("blocked")
        _sleep(seconds)
