"""The WebAssembly back end. Each Deno process serves one submission, and is then ended."""

import contextlib
import queue
import struct
import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil

from tilegrade.model.errors import GraderError
from tilegrade.model.settings import Limits
from tilegrade.sandbox import launch
from tilegrade.sandbox.backend import Backend, Ending, Promises, Setup, State, Usage
from tilegrade.sandbox.child.wire import HEADER, MAX_EXCHANGE_BYTES
from tilegrade.sandbox.processes import Meter
from tilegrade.sandbox.wasm import cache, programs, runtime

# How many times longer code takes here than natively. benchmarks/webassembly.py measures it.
SLOWDOWN = 4.0
NUMPY_MODULES = ("numpy", "numpy.fft", "numpy.random")  # Each links a library as it is imported.

_REQUEST, _END, _DATA, _READY, _ENDED = b"q", b"e", b"d", b"r", b"x"  # As in deno.js.
_ENDING = struct.Struct("<iii")  # The exit status, memory used, and whether another can follow.
_RESET_SECONDS = 2
_SPARE_MB = 400  # For Deno's compiler, and for copies of a reply.
# Deno cannot notice, in the midst of an endless loop, that the grader was killed. This does.
_REAPER = """
import os, sys
running = set()
for line in sys.stdin:
    running ^= {int(line)}
for pid in running:
    try:
        os.kill(pid, 9)
    except OSError:
        pass
"""


def child_setup(setup: Setup, bundles: Mapping[str, Path], in_browser: bool) -> Setup:
    """What `Interpreter` in interpreter.js is given. It names no path of this machine."""
    return {
        "limits": setup["limits"],
        "without": setup["without"],
        "bundles": [path.name for path in bundles.values()],
        "packages": {name: f"/packages/{name}" for name in bundles},
        "preload": NUMPY_MODULES if "numpy" in bundles else (),
        "slowdown": SLOWDOWN,
        "in_browser": in_browser,
    }


class WasmBackend(Backend):
    name = "wasm"
    python = cache.PYTHON
    is_native = False
    refusal = "In WebAssembly, {faults}."
    remedy = (
        "Grade it on Linux, as in WSL2, where it runs natively. Or read it, check it with "
        "`tilegrade check --results DIR --no-sandbox`, and give that `score` in the adjustments."
    )

    def __init__(self, limits: Limits, setup: Setup) -> None:
        super().__init__(limits, setup)
        programs.deno()
        self._snapshot = runtime.snapshot()
        self._bundles = runtime.packages(setup["packages"])
        self.missing = runtime.missing_modules(setup["packages"], self._bundles)
        self._running: list[DenoProcess] = []
        self._idle: list[DenoProcess] = []
        self._reaper = launch.start_process([sys.executable, "-S", "-c", _REAPER])

    def try_guards(self, with_limits: bool = False) -> Promises:
        """Tries children that are given all of JavaScript, as the worst student code might get."""
        from tilegrade.sandbox.wasm import probe

        setup = {**self._setup, "without": ["rules"]}
        with contextlib.closing(WasmBackend(self.limits, setup)) as bare:
            return probe.try_access(bare) | (probe.try_limits(bare) if with_limits else {})

    def start(self, preload: bool) -> "WasmProcess":
        for process in [process for process in self._idle if process.preload == preload]:
            self._idle.remove(process)
            process.send(_REQUEST)
            if (child := WasmProcess(process, self)).wait(_RESET_SECONDS) is State.READY:
                return child
            self.kill(process)
        process = DenoProcess(self._task(preload), preload, self.limits.memory_mb)
        self._running.append(process)
        self._tell_reaper(process)
        return WasmProcess(process, self)

    def _task(self, preload: bool) -> dict[str, Any]:
        setup = child_setup(self._setup, self._bundles if preload else {}, in_browser=False)
        return {"setup": setup, "snapshot": self._snapshot.name, "stdlib": runtime.STDLIB}

    def keep(self, process: "DenoProcess") -> None:
        """Its child has ended, and it can start the same submission's next."""
        self._idle.append(process)

    def kill(self, process: "DenoProcess") -> None:
        if process in self._running:
            self._running.remove(process)
            process.kill()
            self._tell_reaper(process)

    def _tell_reaper(self, process: "DenoProcess") -> None:
        assert self._reaper.stdin
        with contextlib.suppress(OSError):
            self._reaper.stdin.write(b"%d\n" % process.pid)

    def forget(self) -> None:
        while self._idle:
            self.kill(self._idle.pop())

    def close(self) -> None:
        self._idle.clear()
        for process in self._running[:]:
            self.kill(process)
        if self._reaper.returncode is None:
            self._reaper.communicate()


open_backend = WasmBackend


class DenoProcess:
    """Student code may have taken it over, so all that it sends and uses is bounded from here."""

    def __init__(self, task: dict[str, Any], preload: bool, memory_mb: int) -> None:
        self.preload = preload
        self._popen = launch.start_process(*programs.deno_command(task), stdout=subprocess.PIPE)
        self.pid = self._popen.pid
        self.meter = Meter(self.pid)
        self.reply = bytearray()
        self.messages: queue.Queue[tuple[bytes, bytes]] = queue.Queue()
        self.base_mb: int | None = None  # Its size before any student code ran.
        self.peak_mb = 0
        self._most_mb = memory_mb + _SPARE_MB
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._is_killed = threading.Event()
        # Windows cannot wait on a pipe with a time limit, but a thread can.
        for job in (self._read, self._write, self._limit_memory):
            threading.Thread(target=job, daemon=True).start()

    def send(self, kind: bytes, payload: bytes = b"") -> None:
        self.reply = bytearray()
        self._outbox.put(HEADER.pack(kind, len(payload)) + payload)

    def _write(self) -> None:
        assert self._popen.stdin
        with contextlib.suppress(OSError), self._popen.stdin as pipe:
            while message := memoryview(self._outbox.get()):
                while message:
                    message = message[pipe.write(message) :]

    def _read(self) -> None:
        assert self._popen.stdout
        with self._popen.stdout as raw, open(raw.fileno(), "rb", 1 << 16, closefd=False) as pipe:
            while len(header := pipe.read(HEADER.size)) == HEADER.size:
                kind, length = HEADER.unpack(header)
                if len(self.reply) + length > MAX_EXCHANGE_BYTES or self.messages.qsize() > 2:
                    self.messages.put((_READY, b""))  # The reply is then found to be unfinished.
                    break
                if kind == _DATA:
                    self.reply += pipe.read(length)
                else:
                    self.messages.put((kind, pipe.read(length)))
        self.messages.put((b"", b""))

    def _limit_memory(self) -> None:
        """JavaScript's buffers escape the cap on Python's memory, even between requests."""
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self.pid)
            while not self._is_killed.wait(0.05):
                if self.base_mb is not None:
                    used_mb = (process.memory_info().rss >> 20) - self.base_mb
                    if used_mb > self._most_mb:
                        self.peak_mb = used_mb
                        process.kill()

    def exit_status(self, patience: float) -> int | None:
        try:
            return self._popen.wait(patience)
        except subprocess.TimeoutExpired:
            return None

    def errors(self) -> bytes:
        assert self._popen.stderr
        self._popen.kill()
        return self._popen.stderr.read()

    def kill(self) -> None:
        assert self._popen.stderr
        self._is_killed.set()
        self._outbox.put(b"")
        self._popen.kill()
        self._popen.wait()
        self._popen.stderr.close()


class WasmProcess:
    """One child's turn in a Deno process."""

    def __init__(self, deno: DenoProcess, backend: WasmBackend) -> None:
        self._deno, self._backend = deno, backend
        self._state = State.BUSY
        self._start: Usage | None = None
        self._ending: tuple[int, ...] | None = None
        self._is_read = True

    def send(self, request: bytes) -> None:
        self._state, self._is_read = State.BUSY, False
        self._deno.send(_REQUEST, request)

    def wait(self, seconds: float) -> State:
        if self._state is not State.BUSY:
            return self._state
        try:
            kind, payload = self._deno.messages.get(timeout=seconds)
        except queue.Empty:
            return State.BUSY
        self._state = State.READY if kind == _READY else State.GONE
        if kind == _ENDED and len(payload) == _ENDING.size:
            self._ending = _ENDING.unpack(payload)
        if self._state is State.READY and self._start is None:
            self._start = self._deno.meter.usage(0)
            if self._start and self._deno.base_mb is None:
                self._deno.base_mb = self._start.memory_mb
        elif self._state is State.GONE and self._deno.base_mb is None:
            cause = programs.error_line(self._deno.errors())
            self._backend.kill(self._deno)
            raise GraderError(
                f"The WebAssembly sandbox could not start ({cause}). Delete {cache.folder()}, "
                "and run `tilegrade doctor`."
            )
        return self._state

    def read(self) -> bytes:
        self._is_read = True
        return bytes(self._deno.reply)

    def usage(self) -> Usage | None:
        now = self._deno.meter.usage(len(self._deno.reply))
        if not now or not self._start:
            return None
        return now._replace(
            cpu_seconds=(now.cpu_seconds - self._start.cpu_seconds) / SLOWDOWN,
            memory_mb=0,  # The interpreter caps Python's, and the Deno process's thread the rest.
        )

    def end(self, patience: int) -> Ending:
        deno, was_ready = self._deno, self._state is State.READY
        used = None if was_ready else deno.meter.usage(0)
        unread = b"" if self._is_read else self.read()
        if was_ready:
            deno.send(_END)
            self._state = State.BUSY
            self.wait(_RESET_SECONDS)
        if self._ending and self._ending[2]:
            self._backend.keep(deno)
        else:
            code = deno.exit_status(0 if self._ending else patience)
            self._backend.kill(deno)
        if self._ending:
            return Ending(None if was_ready else self._ending[0], self._ending[1], unread)
        if deno.peak_mb:
            return Ending(None, deno.peak_mb, unread)
        return Ending(code, used.memory_mb - (deno.base_mb or 0) if used else 0, unread)
