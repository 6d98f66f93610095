"""Makes the standard library work inside one process, with no real pipes, sockets, files or user.

The kernel's guards refuse those. Every sandbox uses these patches, so that home and grading agree.
"""

import _thread
import errno
import io
import os
import sys
from collections import deque
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, NoReturn

from .private_files import FOLDER, HOME, VirtualFile

USER = "student"
# A thread's stack counts against the memory limit, so only the first few get room to recurse.
_ROOMY_THREADS = 4
_DEFAULT_STACK, _LARGEST_STACK, _SMALL_STACK = 16 << 20, 64 << 20, 512 << 10
# The kernel's guards refuse these, and the audit hook cannot, since they raise no event.
_REFUSED = {
    "os": "eventfd fstatvfs getgroups getpgid getpgrp getresgid getresuid getsid memfd_create "
    "mkfifo mknod openpty pidfd_open pipe2 sched_getparam sched_getscheduler setpgid setpgrp "
    "sched_get_priority_max sched_get_priority_min sched_rr_get_interval set_blocking setsid "
    "statvfs",
    "fcntl": "flock lockf",
    "signal": "pthread_kill raise_signal sigpending sigtimedwait sigwait sigwaitinfo",
    "select": "epoll kqueue",
}


def _refuse(name: str, *args: object, **options: object) -> NoReturn:
    raise PermissionError(errno.EPERM, f"{name} is not permitted in graded code")


def _refuse_functions(module: Any) -> None:
    for name in vars(module).keys() & _REFUSED[module.__name__].split():
        setattr(module, name, partial(_refuse, f"{module.__name__}.{name}"))


class _Pipe:
    """Holds what one thread has written, until another reads it."""

    def __init__(self) -> None:
        from threading import Condition

        self.messages: deque[bytes] = deque()
        self.is_closed = False
        self._changed = Condition()

    def put(self, data: Any) -> None:
        with self._changed:
            self.messages.append(bytes(data))
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self.is_closed = True
            self._changed.notify_all()

    def wait(self, timeout: float | None = None) -> bool:
        """Until there is a message, or will never be one."""
        with self._changed:
            return self._changed.wait_for(lambda: bool(self.messages) or self.is_closed, timeout)


class _PipeEnd(VirtualFile):
    def __init__(self, pipe: _Pipe, is_reader: bool) -> None:
        self._pipe, self._is_reader = pipe, is_reader

    def readable(self) -> bool:
        return self._is_reader

    def writable(self) -> bool:
        return not self._is_reader

    def readinto(self, buffer: Any) -> int:
        self._pipe.wait()
        messages, filled = self._pipe.messages, 0
        while messages and filled < len(buffer):
            data, room = messages.popleft(), len(buffer) - filled
            buffer[filled : filled + min(len(data), room)] = data[:room]
            filled += min(len(data), room)
            if len(data) > room:
                messages.appendleft(data[room:])
        return filled

    def write(self, data: Any) -> int:
        if self._pipe.is_closed:
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE))
        if size := memoryview(data).nbytes:
            self._pipe.put(data)
        return size

    def close(self) -> None:
        self._pipe.close()
        super().close()


def _patch_os(os: Any) -> None:
    niceness = 0

    def nice(increment: int, /) -> int:
        nonlocal niceness
        niceness = min(niceness + increment, 19)
        return niceness

    def pipe() -> tuple[int, int]:
        shared = _Pipe()
        return _PipeEnd(shared, True).fileno(), _PipeEnd(shared, False).fileno()

    def expanduser(path: Any) -> Any:
        path = os.fspath(path)
        if (text := os.fsdecode(path))[:2] not in ("~", "~/", f"~{os.sep}"):
            return path
        return HOME + text[1:] if isinstance(path, str) else os.fsencode(HOME + text[1:])

    _refuse_functions(os)
    os.path.expanduser = expanduser
    vars(os).update(
        nice=nice,
        getpriority=lambda which, who: niceness,
        setpriority=lambda which, who, priority: nice(priority - niceness) and None,
        sched_setaffinity=lambda pid, mask: None,
        getlogin=lambda: USER,
        pipe=pipe,
    )


def _patch_pwd(pwd: Any) -> None:
    entry = pwd.struct_passwd((USER, "x", os.getuid(), os.getgid(), USER, HOME, "/bin/sh"))
    pwd.getpwuid, pwd.getpwall = lambda uid: entry, lambda: [entry]
    pwd.getpwnam = {USER: entry}.__getitem__


def _map_privately(mmap: Any) -> None:
    """Anonymous memory is shared by default. With no other process, private memory is the same."""
    if sys.platform == "win32":
        return

    class Private(mmap.mmap):  # type: ignore[misc]
        def __new__(cls, fileno: int, length: int, *args: Any, **options: Any) -> Any:
            if fileno == -1:
                options |= dict(zip(("flags", "prot", "access"), args, strict=False))
                args, options["flags"] = (), mmap.MAP_PRIVATE
                if options.pop("access", None) == mmap.ACCESS_READ:
                    options["prot"] = mmap.PROT_READ
            return super().__new__(cls, fileno, length, *args, **options)

    Private.__name__ = Private.__qualname__ = Private.__module__ = "mmap"
    mmap.mmap = Private


def _lock_among_threads(synchronize: Any) -> None:
    """Each lock, semaphore, event and queue of `multiprocessing` is built on this one class."""
    from threading import Semaphore

    class SemLock:
        name = handle = None

        def __init__(self, kind: int, value: int, maxvalue: int, *naming: object) -> None:
            self.kind, self.maxvalue = kind, maxvalue
            self._free: Any = Semaphore(value)
            self._owner = self._depth = 0

        def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
            is_again = self.kind == synchronize.RECURSIVE_MUTEX and self._is_mine()
            if not (is_again or self._free.acquire(block, timeout if block else None)):
                return False
            self._owner, self._depth = _thread.get_ident(), self._depth + 1
            return True

        def release(self) -> None:
            is_recursive = self.kind == synchronize.RECURSIVE_MUTEX
            if is_recursive and not self._is_mine():
                raise AssertionError("attempt to release recursive lock not owned by thread")
            if self._get_value() >= self.maxvalue:
                raise ValueError("semaphore or lock released too many times")
            self._depth -= 1
            if not (is_recursive and self._depth):
                self._free.release()

        __enter__ = acquire

        def __exit__(self, *error: object) -> None:
            self.release()

        def _count(self) -> int:
            return self._depth

        def _is_mine(self) -> bool:
            return self._depth > 0 and self._owner == _thread.get_ident()

        def _get_value(self) -> Any:
            return self._free._value

        def _is_zero(self) -> bool:
            return not self._get_value()

    synchronize._multiprocessing = SimpleNamespace(SemLock=SemLock)


def _connect_threads(connection: Any) -> None:
    class Connection(connection._ConnectionBase):  # type: ignore[misc]
        def __init__(self, incoming: _Pipe | None, outgoing: _Pipe | None) -> None:
            super().__init__(0, readable=bool(incoming), writable=bool(outgoing))
            self._incoming: Any = incoming
            self._outgoing: Any = outgoing

        def _send_bytes(self, data: Any) -> None:
            self._outgoing.put(data)

        def _recv_bytes(self, maxsize: int | None = None) -> io.BytesIO:
            self._incoming.wait()
            if not self._incoming.messages:
                raise EOFError
            return io.BytesIO(self._incoming.messages.popleft())

        def _poll(self, timeout: float | None) -> Any:
            return self._incoming.wait(timeout)

        def _close(self) -> None:
            if self._outgoing:
                self._outgoing.close()

    def pipe(duplex: bool = True) -> tuple[Connection, Connection]:
        there, back = _Pipe(), _Pipe() if duplex else None
        return Connection(there, back), Connection(back, there)

    connection.Pipe = pipe


def _share_among_threads(heap: Any) -> None:
    """`multiprocessing.Value` and `Array` take their memory from here."""

    class Arena:
        def __init__(self, size: int) -> None:
            self.size, self.buffer = size, heap.mmap.mmap(-1, size)

    heap.Arena = Arena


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
    "os": _patch_os,
    "signal": _refuse_functions,
    "select": _refuse_functions,
    "fcntl": _refuse_functions,
    "selectors": lambda module: vars(module).update(DefaultSelector=module.SelectSelector),
    "grp": lambda grp: vars(grp).update(getgrgid={}.__getitem__, getgrnam={}.__getitem__),
    "pwd": _patch_pwd,
    "getpass": lambda getpass: vars(getpass).update(getuser=lambda: USER),
    "mmap": _map_privately,
    "multiprocessing.synchronize": _lock_among_threads,
    "multiprocessing.connection": _connect_threads,
    "multiprocessing.heap": _share_among_threads,
    "multiprocessing.pool": _signal_without_a_pipe,
    "threading": _share_out_stacks,
    "asyncio": _loop_without_sockets,
    "sqlite3": _databases_in_memory,
    "dbm": _shelves_in_python,
}
