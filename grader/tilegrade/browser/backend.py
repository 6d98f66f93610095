"""The sandbox's back end inside check.html. `children.js` runs the children.

A browser's worker cannot wait, so a child answers each request before `send` returns. The time
that it took is then reported to the grader's watch, as if the child were still busy.
"""

from collections.abc import Collection
from typing import Any

from pyodide.ffi import to_js  # type: ignore[import-not-found]

from tilegrade.model.settings import Limits
from tilegrade.sandbox.backend import Backend, Ending, State, Usage
from tilegrade.sandbox.watch import INTERVAL


class Interrupted(BaseException):
    """Abandons a check. The worker knows why, and starts it again or starts a newer one."""


class BrowserBackend(Backend):
    name = "browser"
    is_native = False
    remedy = "Check it with the kit's check.py, which runs your own Python."

    def __init__(self, limits: Limits, children: Any, missing: Collection[str]) -> None:
        super().__init__(limits, {})  # The page holds the children's setup.
        self._children, self.missing = children, missing

    def start(self, preload: bool) -> "BrowserProcess":
        if not (child := self._children.start(preload)):
            raise Interrupted
        return BrowserProcess(child)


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
