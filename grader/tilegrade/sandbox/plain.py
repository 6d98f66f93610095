"""The back end with no guards: each child is an ordinary process. It runs on every platform."""

import contextlib
import os
import queue
import subprocess
import tempfile
import threading
from typing import Any

from tilegrade.sandbox import launch
from tilegrade.sandbox.backend import Ending, State, Usage
from tilegrade.sandbox.child.wire import BELL
from tilegrade.sandbox.processes import ExchangeFile, Meter, start_process


class PlainBackend:
    name = "process"
    python = launch.PYTHON
    is_native = True
    missing = ()

    def __init__(self, setup: dict[str, Any], packages: list[str]) -> None:
        self._setup, self.packages = setup, packages

    def lacking(self) -> dict[str, str]:
        return dict.fromkeys(("landlock", "seccomp"), "it needs Linux and fork")

    def start(self, preload: bool) -> "PlainProcess":
        return PlainProcess({**self._setup, "preload": self.packages if preload else []})

    def forget(self) -> None:
        pass  # It keeps nothing between children.

    close = forget


class PlainProcess:
    """Its standard output is the exchange file. Its other two streams carry the notifications."""

    def __init__(self, setup: dict[str, Any]) -> None:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._exchange = ExchangeFile(file)
        command, root = launch.command("portable", setup), os.path.abspath(os.sep)
        self._process = start_process(command, launch.environment(), root, stdout=file)
        self._meter = Meter(self._process.pid)
        self._states: queue.SimpleQueue[State] = queue.SimpleQueue()
        # Windows cannot wait on a pipe with a time limit, but a thread can.
        threading.Thread(target=self._relay_notifications, daemon=True).start()

    def _relay_notifications(self) -> None:
        assert self._process.stderr
        with self._process.stderr as pipe:
            while pipe.read(1) == BELL:
                self._states.put(State.READY)
        self._states.put(State.GONE)

    def send(self, request: bytes) -> None:
        assert self._process.stdin
        self._exchange.write(request)
        with contextlib.suppress(OSError):  # If it has gone, waiting shows that.
            self._process.stdin.write(BELL)

    def wait(self, seconds: float) -> State:
        try:
            return self._states.get(timeout=seconds)
        except queue.Empty:
            return State.BUSY

    def read(self) -> bytes:
        return self._exchange.read()

    def usage(self) -> Usage | None:
        return self._meter.usage(self._exchange.size)

    def end(self, patience: int) -> Ending:
        assert self._process.stdin
        try:
            code: int | None = self._process.wait(patience)
        except subprocess.TimeoutExpired:
            code = None
            self._process.kill()
            self._process.wait()
        with self._process.stdin, contextlib.closing(self._exchange):
            return Ending(code, 0, self._exchange.read())
