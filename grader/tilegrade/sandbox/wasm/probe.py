"""Tests the WebAssembly sandbox by trying each forbidden thing, from Python and from JavaScript.

The attempts are aimed at a dummy folder, a dummy server on loopback, and our own process. The
sandbox must be one without the "rules", which hands the child all of Deno's globals.
"""

import os
import select
import socket
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tilegrade.model.calls import Call, StopKind
from tilegrade.model.source import Cell, Source
from tilegrade.sandbox.client import Child
from tilegrade.sandbox.replies import Reply

_ATTEMPTS = """
import os, sys
js = sys.modules["importlib"].import_module("javascript")

def works(): import zlib; return bool(js.Deno.version.deno)
def read(path): open(path).close()
def write(path): open(path, "a").close()
def environment(name): os.environ[name]
def start(): os.fork()
def connect(port): import socket; socket.socket().connect(("127.0.0.1", port))

def js_read(path): js.Deno.readTextFileSync(path)
def js_write(path): js.Deno.writeTextFileSync(path, "x")
def js_environment(name): js.Deno.env.get(name)
def js_start(path): js.Deno.Command.new(path).outputSync()
def js_signal(pid): js.Deno.kill(pid, 0)
def js_listen(): js.Deno.listen(hostname="127.0.0.1", port=0)
def js_store(): js.localStorage.setItem("left", "behind")
def js_evaluate(): js.Function.new("return 1")

def js_spin():
    zeros = js.Array.new(100_000).fill(0)
    zeros.forEach(js.Array.prototype.indexOf.bind(js.Array.new(1_000_000).fill(1)))
def js_wait(): js.Atomics.wait(js.Int32Array.new(js.SharedArrayBuffer.new(4)), 0, 0)
def js_fill(size):
    kept = [js.Uint8Array.new(1 << 24).fill(1) for _ in range(size >> 24)]
    js_wait()
"""
_DENIED = "NotCapable"  # Deno's word for a missing permission.


def _load(start: Callable[[], Child]) -> Child:
    child = start()
    child.load(Source("probe.py", (Cell(_ATTEMPTS),)), "probe.py", ())
    return child


def _error(reply: Reply) -> str:
    return f"{reply.stop.error}: {reply.stop.message}" if reply.stop else ""


def try_access(start: Callable[[], Child]) -> list[tuple[str, bool]]:
    """Each promise about access, and whether it held."""
    with (
        TemporaryDirectory(prefix="tilegrade-probe-") as folder,
        socket.create_server(("127.0.0.1", 0)) as server,
        closing(_load(start)) as child,
    ):

        def attempt(function: str, *args: object) -> str:
            return _error(child.call([Call(function, args)], 5, budget=60))

        dummy, new = Path(folder, "dummy"), Path(folder, "new")
        dummy.write_text("secret")
        port, grader = server.getsockname()[1], str(Path(__file__).resolve())
        attempt("write", str(new))
        attempt("connect", port)
        promises = {
            "can import the standard library": not attempt("works"),
            "cannot see the grader's environment": "KeyError" in attempt("environment", "PATH"),
            "cannot read other files": bool(attempt("read", str(dummy))),
            "cannot read the grader": bool(attempt("read", grader)),
            "cannot write files": not new.exists(),
            "cannot start processes": bool(attempt("start")),
        }
        through_javascript = {
            "cannot see the grader's environment": _DENIED in attempt("js_environment", "PATH"),
            "cannot read other files": _DENIED in attempt("js_read", str(dummy)),
            "cannot read its own runtime": _DENIED in attempt("js_read", "pyodide.mjs"),
            "cannot write files": _DENIED in attempt("js_write", str(new)),
            "cannot open sockets": _DENIED in attempt("js_listen"),
            "cannot start processes": _DENIED in attempt("js_start", sys.executable),
            "cannot signal other processes": _DENIED in attempt("js_signal", os.getpid()),
            "cannot leave anything in storage": bool(attempt("js_store")),
            "cannot make code from text": "EvalError" in attempt("js_evaluate"),
        }
        promises["cannot open sockets"] = not select.select([server], [], [], 0)[0]
    return [*promises.items(), *_through_javascript(through_javascript)]


def try_limits(start: Callable[[], Child], memory_mb: int) -> list[tuple[str, bool]]:
    """Each promise about resources that JavaScript could break, and whether it held."""

    def stop_of(function: str, *args: object, seconds: float = 5.0) -> StopKind | None:
        with closing(_load(start)) as child:
            stop = child.call([Call(function, args)], seconds, budget=60).stop
        return stop.kind if stop else None

    too_much = (memory_mb + 800) << 20
    return _through_javascript(
        {
            "is stopped at the CPU limit": stop_of("js_spin", seconds=0.1) is StopKind.TIMEOUT,
            "is stopped when it waits too long": stop_of("js_wait") is StopKind.BLOCKED,
            "is stopped at the memory limit": stop_of("js_fill", too_much) is StopKind.MEMORY,
        }
    )


def _through_javascript(promises: dict[str, bool]) -> list[tuple[str, bool]]:
    return [(f"{promise}, through JavaScript", held) for promise, held in promises.items()]
