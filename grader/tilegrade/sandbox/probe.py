"""Tests each guard by trying the forbidden thing, on a dummy file and our own processes."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from tilegrade.model.calls import Call, StopKind
from tilegrade.model.settings import Limits
from tilegrade.model.source import Cell, Source
from tilegrade.sandbox.child.private_files import MAX_BYTES
from tilegrade.sandbox.client import Child
from tilegrade.sandbox.replies import Reply

_ATTEMPTS = """
import os, sys, time, _socket, _thread

def read(path): open(path).close()
def write(path): open(path, "a").close()
def write_own(name): open(name, "w").write("private")
def read_own(name): return open(name).read()
def overfill(size): open("large", "wb").write(bytes(size)); open("large", "rb").read()
def chmod(path): os.chmod(path, 0o666)
def connect(): _socket.socket().close()
def send_signal(pid): os.kill(pid, 0)
def start(): os.fork() or os._exit(0)
def environment(name): os.environ[name]
def extension(): import _random, zlib
def fill(size): bytearray(b"x") * size
def flood(size): return "x" * size
def wait():
    if sys.platform == "emscripten": time.sleep(60)  # It has no thread to wait for.
    lock = _thread.allocate_lock(); lock.acquire(); lock.acquire()
def spin():
    while True: pass
"""


class _Starts(Protocol):
    limits: Limits

    def start(self) -> Child: ...


def _attempt(sandbox: _Starts, *calls: Call, seconds: float = 5.0) -> Iterator[Reply]:
    child = sandbox.start()
    try:
        child.load(Source("probe.py", (Cell(_ATTEMPTS),)), "probe.py", ())
        for call in calls:
            yield child.call([call], seconds, budget=60)
    finally:
        child.close()


def try_access(sandbox: _Starts) -> list[tuple[str, bool]]:
    """Each promise about access, and whether it held."""
    with tempfile.NamedTemporaryFile(prefix="tilegrade-probe-") as dummy:
        os.chmod(dummy.name, 0o666)  # So that only a guard stands in the way.
        forbidden = {
            "cannot read other files": Call("read", (dummy.name,)),
            "cannot read the grader": Call("read", (str(Path(__file__).resolve()),)),
            "cannot write files": Call("write", (dummy.name,)),
            "cannot change a file's permissions": Call("chmod", (dummy.name,)),
            "cannot open sockets": Call("connect", ()),
            "cannot start processes": Call("start", ()),
        }
        if os.name == "posix":  # On Windows, signal 0 is Ctrl-C.
            forbidden["cannot signal other processes"] = Call("send_signal", (os.getpid(),))
        calls = Call("extension", ()), Call("environment", ("PATH",)), *forbidden.values()
        imports, environment, *replies = _attempt(sandbox, *calls)
    return [
        ("can import the standard library", not imports.stop),
        ("cannot see the grader's environment", _raised(environment, "KeyError")),
        *zip(forbidden, [_raised(reply, "PermissionError") for reply in replies], strict=True),
    ]


def _raised(reply: Reply, error: str) -> bool:
    return reply.stop is not None and reply.stop.error == error


def _try_private_files(sandbox: _Starts) -> list[tuple[str, bool]]:
    """Each promise about the files that code writes by a relative path, and whether it held."""
    name = f"tilegrade-probe-{os.getpid()}"
    write, read = Call("write_own", (name,)), Call("read_own", (name,))
    _, own, overfull = _attempt(sandbox, write, read, Call("overfill", (MAX_BYTES + 1,)))
    (later,) = _attempt(sandbox, read)
    is_gone = _raised(later, "FileNotFoundError") and not os.path.exists(name)
    return [
        ("can write files in a folder of its own", own.values == ["private"]),
        ("leaves none of them behind", is_gone),
        ("cannot fill that folder past its cap", _raised(overfull, "OSError")),
    ]


def try_limits(sandbox: _Starts) -> list[tuple[str, bool]]:
    """Each promise about its own files and its resources, and whether it held."""
    too_much = (sandbox.limits.memory_mb + 200) << 20
    results = _try_private_files(sandbox)
    for promise, call, seconds, kind in (
        ("is stopped at the CPU limit", Call("spin", ()), 0.1, StopKind.TIMEOUT),
        ("is stopped when it waits too long", Call("wait", ()), 5, StopKind.BLOCKED),
        ("is stopped at the memory limit", Call("fill", (too_much,)), 5, StopKind.MEMORY),
        ("cannot send an oversized reply", Call("flood", (5 << 20,)), 5, StopKind.REPLY),
    ):
        (reply,) = _attempt(sandbox, call, seconds=seconds)
        results.append((promise, reply.stop is not None and reply.stop.kind is kind))
    return results
