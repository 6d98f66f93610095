"""Makes parts of the standard library work without the sockets, pipes and files they expect.

Each is adjusted in Python, inside the submission's own process, so that no guard need be opened.
"""

import _thread
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from .private_files import FOLDER

# A thread's stack counts against the memory limit, so only the first few get room to recurse.
_ROOMY_THREADS = 4
_DEFAULT_STACK, _LARGEST_STACK, _SMALL_STACK = 16 << 20, 64 << 20, 512 << 10


def _share_out_stacks(threading: Any) -> None:
    really_start = threading.Thread.start
    asked = 0

    def stack_size(size: int = 0, /) -> int:
        nonlocal asked
        before, asked = asked, size
        return before

    def start(thread: Any) -> None:
        most = _LARGEST_STACK if threading.active_count() <= _ROOMY_THREADS else _SMALL_STACK
        _thread.stack_size(min(asked or _DEFAULT_STACK, most))
        really_start(thread)

    threading.stack_size, threading.Thread.start = stack_size, start


def _signal_without_a_pipe(pool: Any) -> None:
    """`ThreadPool` inherits a queue that was made to wake other processes."""
    from queue import Queue

    class Wakeups(Queue[None]):
        @property
        def _reader(self) -> "Wakeups":
            return self

    pool.get_context = lambda: SimpleNamespace(SimpleQueue=Wakeups)
    pool.wait = lambda sentinels, timeout=None: sentinels[-1].get()


def _loop_without_sockets(asyncio: Any) -> None:
    from threading import Event

    class Loop(asyncio.BaseEventLoop):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self._selector, self._woken = self, Event()

        def select(self, timeout: float | None) -> None:
            self._woken.wait(timeout)
            self._woken.clear()

        def _write_to_self(self) -> None:
            self._woken.set()

        def _process_events(self, events: None) -> None:
            pass

    get_policy = getattr(asyncio.events, "_get_event_loop_policy", asyncio.get_event_loop_policy)
    get_policy()._loop_factory = Loop
    asyncio.set_event_loop(Loop())


def _databases_in_memory(sqlite3: Any) -> None:
    """SQLite opens files from C, where the private folder cannot be seen."""
    really_connect = sqlite3.connect

    def connect(database: Any, *args: Any, **options: Any) -> Any:
        if database in (":memory:", "") or options.get("uri") or not FOLDER.holds(database):
            return really_connect(database, *args, **options)
        with open(database, "ab") as file:
            entry = file.entry  # type: ignore[attr-defined]
        address = f"file:{id(entry)}?mode=memory&cache=shared"
        # The database lasts as long as one connection to it, and this one as long as its file.
        vars(entry).setdefault("connection", really_connect(address, uri=True))
        return really_connect(address, *args, **{**options, "uri": True})

    sqlite3.connect = connect


def _shelves_in_python(dbm: Any) -> None:
    dbm._names[:] = ["dbm.dumb"]  # The others open files from C.


PATCHES: dict[str, Callable[[Any], None]] = {
    "threading": _share_out_stacks,
    "multiprocessing.pool": _signal_without_a_pipe,
    "asyncio": _loop_without_sockets,
    "dbm": _shelves_in_python,
    "sqlite3": _databases_in_memory,
}
