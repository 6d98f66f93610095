"""Makes the standard library work inside one process, with no shared memory and no real user.

The kernel's guards refuse those. Every sandbox uses these patches, so that home and grading agree.
"""

import _thread
import errno
import os
import sys
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, NoReturn

from .folder import FOLDER, USER

# A thread's stack counts against the memory limit, so only the first few get room to recurse.
_ROOMY_THREADS = 4
_DEFAULT_STACK, _LARGEST_STACK, _SMALL_STACK = 16 << 20, 64 << 20, 512 << 10
# The kernel's guards refuse these, and the audit hook cannot, since they raise no event.
_REFUSED = {
    "os": "eventfd fstatvfs getgroups getpgid getpgrp getresgid getresuid getsid memfd_create "
    "mkfifo mknod openpty pidfd_open sched_getparam sched_getscheduler setpgid setpgrp "
    "sched_get_priority_max sched_get_priority_min sched_rr_get_interval set_blocking setsid "
    "statvfs",
    "signal": "pthread_kill raise_signal sigpending sigtimedwait sigwait sigwaitinfo",
    "select": "epoll kqueue",
}


def _refuse(name: str, *args: object, **options: object) -> NoReturn:
    raise PermissionError(errno.EPERM, f"{name} is not permitted in graded code")


def _refuse_functions(module: Any) -> None:
    for name in vars(module).keys() & _REFUSED[module.__name__].split():
        setattr(module, name, partial(_refuse, f"{module.__name__}.{name}"))


def _patch_os(os: Any) -> None:
    niceness = 0

    def nice(increment: int, /) -> int:
        nonlocal niceness
        niceness = min(niceness + increment, 19)
        return niceness

    def truncate(path: Any, length: int) -> None:  # An older Landlock covers only opening.
        with open(path, "r+b", closefd=not isinstance(path, int)) as file:
            file.truncate(length)

    _refuse_functions(os)
    vars(os).update(
        truncate=truncate,
        nice=nice,
        getpriority=lambda which, who: niceness,
        setpriority=lambda which, who, priority: nice(priority - niceness) and None,
        sched_setaffinity=lambda pid, mask: None,
        getlogin=lambda: USER,
    )


def _patch_pwd(pwd: Any) -> None:
    def entry(uid: int = 0) -> Any:
        return pwd.struct_passwd((USER, "x", os.getuid(), os.getgid(), USER, FOLDER.home, "sh"))

    pwd.getpwuid, pwd.getpwall = entry, lambda: [entry()]
    pwd.getpwnam = lambda name: {USER: entry()}[name]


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


PATCHES: dict[str, Callable[[Any], None]] = {
    "os": _patch_os,
    "signal": _refuse_functions,
    "select": _refuse_functions,
    "selectors": lambda module: vars(module).update(DefaultSelector=module.SelectSelector),
    "grp": lambda grp: vars(grp).update(getgrgid={}.__getitem__, getgrnam={}.__getitem__),
    "pwd": _patch_pwd,
    "mmap": _map_privately,
    "multiprocessing.synchronize": _lock_among_threads,
    "multiprocessing.heap": _share_among_threads,
    "threading": _share_out_stacks,
    "asyncio": _loop_without_sockets,
}
