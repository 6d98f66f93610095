"""The sandbox's back end inside check.html. `children.js` runs the children.

A browser's worker cannot wait, so a child answers each request before `send` returns. The time
that it took is then reported to the grader's watch, as if the child were still busy.
"""

from collections.abc import Collection
from typing import Any

from pyodide.ffi import to_js  # type: ignore[import-not-found]

from tilegrade.sandbox.backend import Ending, State, Usage
from tilegrade.sandbox.watch import INTERVAL


class Interrupted(BaseException):
    """Abandons a check. The worker knows why, and starts it again or starts a newer one."""


class BrowserBackend:
    name = "browser"
    is_native = False

    def __init__(
        self, children: Any, python: str, packages: Collection[str], missing: Collection[str]
    ) -> None:
        self._children = children
        self.python, self.packages, self.missing = python, packages, missing

    def lacking(self) -> dict[str, str]:
        return {}

    def start(self, preload: bool) -> "BrowserProcess":
        if not (child := self._children.start(preload)):
            raise Interrupted
        return BrowserProcess(child)

    def forget(self) -> None:
        pass  # Only one student's code ever runs here.

    close = forget


class BrowserProcess:
    def __init__(self, child: Any) -> None:
        self._child = child
        self._reply = b""
        self._seconds = 0.0
        self._peak_mb = 0
        self._status: int | None = None
        self._is_stuck = self._is_slow = False

    def send(self, request: bytes) -> None:
        if not (answer := self._child.answer(to_js(request))):
            raise Interrupted
        self._reply = answer.reply.to_bytes()
        self._seconds += answer.seconds
        self._peak_mb, self._is_stuck = answer.peakMb, answer.isStuck
        self._status = answer.status if answer.hasEnded else None
        self._is_slow = answer.seconds > INTERVAL

    def wait(self, seconds: float) -> State:
        if self._is_stuck:
            self._seconds += seconds
            return State.BUSY
        if self._is_slow:
            self._is_slow = False
            return State.BUSY
        return State.READY if self._status is None else State.GONE

    def read(self) -> bytes:
        reply, self._reply = self._reply, b""
        return reply

    def usage(self) -> Usage:
        return Usage(self._seconds, 0, 1, False, len(self._reply))

    def end(self, patience: int) -> Ending:
        self._child.end()
        return Ending(self._status, self._peak_mb, self.read())
