"""Stops a test whose own code runs on for ever, as when it walks a student's circular list.

A signal also reaches into a regular expression or a `repr`, but only on the main thread. What
nothing can interrupt, such as `==` on two vast nests of lists, ends the process, so that a batch
goes on without that submission.
"""

import signal
import sys
import threading
from contextlib import ExitStack, suppress
from time import process_time

from tilegrade.examine.pytests.run_log import Halt

_INTERVAL = 0.25
_GRACE_SECONDS = 10
_HAS_TIMERS = sys.platform not in ("win32", "emscripten")


class Overrun(Halt):
    """The test's own code ran past its limit of time or memory."""


class Watchdog:
    """Interrupts the thread that makes it, once that passes a limit. In a browser it is idle."""

    def __init__(self, memory_mb: int) -> None:
        self._memory_mb = memory_mb
        self._lock, self._closing = threading.RLock(), ExitStack()
        self._deadline: float | None = None
        self._least_mb: int | None = None
        if _HAS_TIMERS and threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGPROF, self._on_signal)
            self._closing.callback(signal.signal, signal.SIGPROF, before or signal.SIG_DFL)
            self._closing.callback(signal.setitimer, signal.ITIMER_PROF, 0)
            signal.setitimer(signal.ITIMER_PROF, _INTERVAL, _INTERVAL)
            return
        closed = threading.Event()
        thread = threading.Thread(
            target=self._watch, args=(threading.get_ident(), closed), daemon=True
        )
        with suppress(RuntimeError):
            thread.start()
            self._closing.callback(thread.join)
            self._closing.callback(closed.set)

    def start(self, seconds: float) -> None:
        self._deadline, self._least_mb = process_time() + seconds, None
        _end_process_after(seconds + _GRACE_SECONDS)

    def stop(self) -> None:
        with self._lock:
            self._deadline = None
        _end_process_after(0)

    def close(self) -> None:
        self.stop()
        self._closing.close()

    def _on_signal(self, *_: object) -> None:
        if self._is_over():
            raise Overrun

    def _watch(self, watched: int, closed: threading.Event) -> None:
        import ctypes

        while not closed.wait(_INTERVAL):
            with self._lock:
                if self._is_over():
                    interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
                    interrupt(ctypes.c_ulong(watched), ctypes.py_object(Overrun))

    def _is_over(self) -> bool:
        return bool(self._deadline and (process_time() > self._deadline or self._has_grown()))

    def _has_grown(self) -> bool:
        import psutil

        try:
            used = psutil.Process().memory_info().rss >> 20
        except Exception:  # The test may have patched `open`.
            return False
        self._least_mb = min(used, self._least_mb or used)
        return used - self._least_mb > self._memory_mb


def _end_process_after(seconds: float) -> None:
    """Of CPU time. 0 is never. The signal has no handler, so it needs no help from Python."""
    if _HAS_TIMERS:
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
