"""The interface under the sandbox: how a child is started, fed, timed and ended.

To add a sandbox, implement `Backend` and `Process`, and offer it in `runner.py`. Requests and
replies are plain bytes, so the grader and the child need share no file, pipe or memory.
"""

from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple, Protocol


class State(Enum):
    READY = auto()  # It has started, or has finished its reply, and waits for a request.
    BUSY = auto()
    GONE = auto()


class Usage(NamedTuple):
    """What a child has used since it started, as measured from outside it."""

    cpu_seconds: float
    memory_mb: int
    threads: int
    is_blocked: bool
    reply_bytes: int  # Grows each time that a call finishes.


class Ending(NamedTuple):
    code: int | None  # The exit status, negative for a signal. None if we had to kill it.
    peak_mb: int  # Zero where that is not known.
    unread: bytes  # What it had replied since the last request, unless `read` has given that.


class Process(Protocol):
    """One child. It runs `child.serve.Server`, and holds one submission."""

    def send(self, request: bytes) -> None: ...

    def wait(self, seconds: float) -> State:
        """Returns BUSY only once that long has passed."""

    def read(self) -> bytes:
        """The reply to the last request, once the child is READY."""

    def usage(self) -> Usage | None:
        """None if it cannot be measured just now, as when it is ending."""

    def end(self, patience: int) -> Ending:
        """Waits that many seconds for it to exit, kills it otherwise, and frees what it held."""


class Backend(Protocol):
    @property
    def name(self) -> str:
        """As recorded in the evidence."""

    @property
    def python(self) -> str:
        """The version of Python that its children run, such as "3.12.4"."""

    @property
    def is_native(self) -> bool:
        """False for WebAssembly, where code that is right on a laptop may fail."""

    @property
    def packages(self) -> Collection[str]:
        """The allowed packages that must be installed."""

    @property
    def missing(self) -> Collection[str]:
        """The allowed modules that a laptop has, and its children do not."""

    def lacking(self) -> dict[str, str]:
        """Each guard that is not on, and why. Empty if other people's code is safe to run."""

    def start(self, preload: bool) -> Process:
        """With `preload`, the allowed packages are imported before the child's clock starts."""

    def forget(self) -> None:
        """Lets go of whatever ended children have touched, before another student's code runs."""

    def close(self) -> None:
        """Ends every child."""
