"""Stops a test whose own code runs on for ever, as when it walks a student's circular list."""

import ctypes
import threading
import time
from contextlib import suppress

from tilegrade.examine.pytests.gateway import Halt

_INTERVAL = 0.25


class Overrun(Halt):
    pass


class Watchdog:
    """Watches the thread that makes it. Where there are no threads, as in a browser, it is idle."""

    def __init__(self, memory_mb: int) -> None:
        self._memory_mb = memory_mb
        self._watched = threading.get_ident()
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._deadline: float | None = None
        self._least_mb: int | None = None
        self._thread = threading.Thread(target=self._watch, daemon=True)
        with suppress(RuntimeError):
            self._thread.start()

    def start(self, seconds: float) -> None:
        self._deadline, self._least_mb = time.process_time() + seconds, None

    def stop(self) -> None:
        with self._lock:
            self._deadline = None

    def close(self) -> None:
        self.stop()
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join()

    def _watch(self) -> None:
        while not self._closed.wait(_INTERVAL):
            with self._lock:
                if self._deadline and (time.process_time() > self._deadline or self._has_grown()):
                    interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
                    interrupt(ctypes.c_ulong(self._watched), ctypes.py_object(Overrun))

    def _has_grown(self) -> bool:
        import psutil

        used = psutil.Process().memory_info().rss >> 20
        self._least_mb = min(used, self._least_mb or used)
        return used - self._least_mb > self._memory_mb
