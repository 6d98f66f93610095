"""The student's standard streams during a test, which gets the output and gives the input."""

import builtins
import io
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..stdio import OutputStream

MAX_TEST_OUTPUT = 1_000_000  # Characters, for each test.
_MAX_WARNINGS, _MAX_LOGS = 50, 1000
_CUT = f"\n[Only the first {MAX_TEST_OUTPUT:,} characters of output are kept.]\n"


def read_line(prompt: str) -> str:
    """Does what `input` does, where `sys.stdin` is not a terminal."""
    sys.stdout.write(prompt)
    if not (line := sys.stdin.readline()):
        raise EOFError("EOF when reading a line")
    return line.removesuffix("\n")


class _Output(OutputStream):
    def __init__(self, streams: "Streams", name: str) -> None:
        self._streams, self._name = streams, name

    def write(self, text: Any) -> int:
        self._streams.add(
            self._name, text.decode(errors="replace") if type(text) is bytes else text
        )
        return len(text)


class _Input(io.TextIOBase):
    def __init__(self, ask: Callable[..., Any], is_binary: bool = False) -> None:
        self._ask, self._is_binary = ask, is_binary

    def _read(self, method: str, size: int | None) -> Any:
        text = self._ask(method, -1 if size is None else size)
        return text.encode() if self._is_binary and isinstance(text, str) else text

    def read(self, size: int | None = -1, /) -> Any:
        return self._read("read", size)

    def readline(self, size: int | None = -1, /) -> Any:
        return self._read("readline", size)

    @property
    def buffer(self) -> "_Input":
        return _Input(self._ask, is_binary=True)

    def reconfigure(self, **options: object) -> None:
        pass


class Streams:
    """Passes student code's output to the test, and the test's input back.

    `ask` is given "input", "read" or "readline", and the arguments, and asks the test.
    """

    def __init__(self, ask: Callable[..., Any]) -> None:
        self.start_test()
        quiet_print = builtins.print
        self._stdout = sys.stdout = _Output(self, "stdout")
        sys.stderr = _Output(self, "stderr")
        sys.stdin = stdin = _Input(ask)

        def read_input(*prompt: object) -> Any:
            texts = map(str, prompt)
            return ask("input", *texts) if sys.stdin is stdin else read_line("".join(texts))

        def print_if_room(*values: object, **options: Any) -> None:
            if self._room >= 0 or (options.get("file") or sys.stdout) is not self._stdout:
                quiet_print(*values, **options)

        vars(builtins).update(input=read_input, print=print_if_room)
        warnings.simplefilter("always")
        warnings.showwarning = self._warn

    def start_test(self) -> None:
        self._room = MAX_TEST_OUTPUT
        self._pieces: dict[str, list[str]] = {}
        self._warnings: list[Any] = []
        self._logs: list[tuple[str, int, str, bool]] = []

    def gather_logs(self) -> None:
        """Of every level, as the test chooses which it wants unless the student's code has."""
        import logging

        def make_record(*args: Any, **options: Any) -> logging.LogRecord:
            record = logging.LogRecord(*args, **options)
            if len(self._logs) < _MAX_LOGS:
                has_level = bool(logging.getLogger(record.name).getEffectiveLevel())
                with suppress(TypeError, ValueError):  # Logging forgives a bad format too.
                    self._logs.append((record.name, record.levelno, record.getMessage(), has_level))
            return record

        logging.setLogRecordFactory(make_record)
        logging.root.addHandler(logging.NullHandler())
        logging.root.setLevel(logging.NOTSET)

    def add(self, stream: str, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if self._room >= 0:
            kept = text if len(text) <= self._room else text[: self._room] + _CUT
            self._pieces.setdefault(stream, []).append(kept)
            self._room -= len(text)

    def _warn(self, message: Any, *where: Any, **more: Any) -> None:
        if len(self._warnings) < _MAX_WARNINGS and not isinstance(message, ResourceWarning):
            self._warnings.append(message)

    def take(self) -> dict[str, Any]:
        """What has been written, warned of and logged since the last time."""
        taken: dict[str, Any] = {name: "".join(pieces) for name, pieces in self._pieces.items()}
        if self._warnings:
            taken["warnings"] = tuple(self._warnings)
        if self._logs:
            taken["logs"] = tuple(self._logs)
        self._pieces, self._warnings, self._logs = {}, [], []
        return taken
