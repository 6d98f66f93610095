"""Captures a submission's output, and blocks `input()`."""

import builtins
import io
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from .wire import MAX_OUTPUT

_MAX_PROMPTS = 10  # A bare `except` keeps asking.
_FLOOD = 500_000  # In calls of `print`, or as much text as would take that long to make.
_CHARACTERS_PER_PRINT = 8


class Prompted(BaseException):
    """Raised by `input()`. It is no `Exception`, so that a menu's handler does not ask again."""


class OutputStream(io.TextIOBase):
    """Has what programs expect of `sys.stdout`, but for `write`."""

    encoding = "utf-8"

    @property
    def buffer(self) -> "OutputStream":
        return self

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def reconfigure(self, **options: object) -> None:
        pass

    def close(self) -> None:
        pass


class _Output(OutputStream):
    def __init__(self, notice: Callable[[str], None]) -> None:
        self.room = MAX_OUTPUT
        self.pieces: list[str] = []
        self.volume = 0
        self._notice = notice

    def write(self, text: str | bytes) -> int:
        self.count(text)
        if self.room > 0:
            piece = text[: self.room]
            self.pieces.append(piece if isinstance(piece, str) else piece.decode(errors="replace"))
            self.room -= len(piece)
        return len(text)

    def count(self, value: object) -> None:
        self.volume += 1 + (len(value) // _CHARACTERS_PER_PRINT if type(value) is str else 0)
        self._notice("print")
        if self.volume > _FLOOD:
            self._notice("flood")


class _Input(io.TextIOBase):
    def __init__(self, prompt: Callable[..., NoReturn]) -> None:
        vars(self).update(read=prompt, readline=prompt, readlines=prompt, buffer=self)


class Console:
    """Replaces `print`, `input` and the standard streams.

    `notice` is told of each "print", "flood" and "prompt". `give_up` ends the process.
    """

    def __init__(self, notice: Callable[[str], None], give_up: Callable[[str], NoReturn]) -> None:
        self.output = _Output(notice)
        self.prompts = 0
        self._notice, self._give_up = notice, give_up
        self.no_input = _Input(self._prompt)

    def install(self) -> None:
        sys.stdout = sys.stderr = self.output
        sys.stdin = self.no_input
        vars(builtins).update(print=self._print, input=self._input)

    def take_output(self) -> str:
        text = "".join(self.output.pieces)
        self.output.pieces.clear()
        return text

    def _print(self, *values: object, _print: Any = print, **options: Any) -> None:
        # Once nothing more is kept, skip turning the values into text: that is printing's cost.
        if self.output.room <= 0 and (options.get("file") or sys.stdout) is self.output:
            self.output.count(values and values[-1])
        else:
            _print(*values, **options)

    def _input(self, prompt: object = "", /, _input: Any = input) -> Any:
        """Code that supplies its own standard input may read it."""
        return self._prompt() if isinstance(sys.stdin, _Input) else _input(prompt)

    def _prompt(self, *_: object) -> NoReturn:
        self._notice("prompt")
        self.prompts += 1
        if self.prompts > _MAX_PROMPTS:
            self._give_up("prompt")
        raise Prompted
