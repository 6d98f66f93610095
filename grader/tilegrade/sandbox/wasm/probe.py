"""Tests the WebAssembly sandbox by trying each forbidden thing, from Python and from JavaScript.

The attempts are aimed at a dummy folder, a dummy server on loopback, and our own process. The
back end must be one without the "rules", which hands the child all of Deno's globals.
"""

import os
import select
import socket
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tilegrade.sandbox import probe
from tilegrade.sandbox.backend import Backend, GuardResults

# These add to the common attempts, or take the place of one with the same name.
_ATTEMPTS = """
js = sys.modules["importlib"].import_module("javascript")

def extension(): import zlib; return bool(js.Deno.version.deno)
def connect(port): import socket; socket.socket().connect(("127.0.0.1", port))

def js_read(path): js.Deno.readTextFileSync(path)
def js_write(path): js.Deno.writeTextFileSync(path, "x")
def js_environment(name): js.Deno.env.get(name)
def js_start(path): js.Deno.Command.new(path).outputSync()
def js_signal(pid): js.Deno.kill(pid, 0)
def js_listen(): js.Deno.listen(hostname="127.0.0.1", port=0)
def js_store(): js.localStorage.setItem("left", "behind")
def js_evaluate(): js.Function.new("return 1")

def spin():
    zeros = js.Array.new(100_000).fill(0)
    zeros.forEach(js.Array.prototype.indexOf.bind(js.Array.new(1_000_000).fill(1)))
def wait(): js.Atomics.wait(js.Int32Array.new(js.SharedArrayBuffer.new(4)), 0, 0)
def fill(size):
    kept = [js.Uint8Array.new(1 << 24).fill(1) for _ in range(size >> 24)]
    wait()
"""
_DENIED = "NotCapable"  # Deno's word for a missing permission.


def try_access(backend: Backend) -> GuardResults:
    with (
        TemporaryDirectory(prefix="tilegrade-probe-") as folder,
        socket.create_server(("127.0.0.1", 0)) as server,
        probe.attempts(backend, _ATTEMPTS) as reply_to,
    ):

        def attempt(function: str, *args: object) -> str:
            stop = reply_to(function, *args).stop
            return f"{stop.error}: {stop.message}" if stop else ""

        dummy, new = Path(folder, "dummy"), Path(folder, "new")
        dummy.write_text("secret")
        port, grader = server.getsockname()[1], str(Path(__file__).resolve())
        dummy.chmod(0o666)
        attempt("connect", port)
        held = {
            **probe.try_surroundings(reply_to),
            **probe.try_changes(reply_to, str(dummy)),
            "cannot read other files": bool(attempt("read", str(dummy))),
            "cannot read the grader": bool(attempt("read", grader)),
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
        held["cannot open sockets"] = not select.select([server], [], [], 0)[0]
    return held | _through_javascript(through_javascript)


def try_limits(backend: Backend) -> GuardResults:
    in_python = probe.try_limits(backend)
    return in_python | _through_javascript(probe.try_resources(backend, 800, _ATTEMPTS))


def _through_javascript(held: GuardResults) -> GuardResults:
    return {f"{guard}, through JavaScript": holds for guard, holds in held.items()}
