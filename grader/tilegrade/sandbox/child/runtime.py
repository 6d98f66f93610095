"""What student code finds around it: output that is kept, input that stops, limited imports."""

import builtins
import io
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn

from .plot_stubs import NOTEBOOK, PLOTTING, Stub
from .program import Program
from .shielding import SHIELD_NAME, Shield
from .wire import MAX_OUTPUT

_DEEPEST_REQUEST = 60_000  # Any deeper, and an endless recursion looks like a slow function.
# Absent where the class is graded, so they must not work at home either.
_NOT_ON_LINUX = frozenset(("msvcrt", "winreg", "winsound", "nt", "_winapi", "msilib"))


class Prompted(BaseException):
    """Not an `Exception`, so that a menu's `except Exception` does not ask again."""


class NotAllowed(ImportError):
    pass


class _Output(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, notice: Callable[[str], None]) -> None:
        self.room = MAX_OUTPUT
        self.pieces: list[str] = []
        self._notice = notice

    def write(self, text: str | bytes) -> int:
        self._notice("print")
        if self.room > 0:
            piece = text[: self.room]
            self.pieces.append(piece if isinstance(piece, str) else piece.decode(errors="replace"))
            self.room -= len(piece)
        return len(text)

    @property
    def buffer(self) -> "_Output":
        return self

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def reconfigure(self, **options: object) -> None:
        pass

    def close(self) -> None:
        pass


class _Input(io.TextIOBase):
    def __init__(self, prompt: Callable[..., NoReturn]) -> None:
        vars(self).update(read=prompt, readline=prompt, readlines=prompt, buffer=self)


def _hold_recursion_limit(promised: int) -> None:
    """Student code may raise the limit a little, and cannot lower it."""
    really_set = sys.setrecursionlimit

    def set_limit(depth: int, /) -> None:
        really_set(max(promised, min(depth, _DEEPEST_REQUEST)))

    sys.setrecursionlimit = set_limit
    set_limit(promised)


def _numpy_in_pylab(wanted: set[str]) -> dict[str, Any]:
    """pylab also hands out numpy, which a solution may compute with."""
    numpy = __import__("numpy.random")
    found = {"np": numpy, "numpy": numpy}
    for module in (numpy.random, numpy):
        found.update((name, getattr(module, name)) for name in wanted.intersection(module.__all__))
    return found


class Runtime:
    """`give_up` ends the process with a stop of the given kind."""

    def __init__(
        self,
        program: Program,
        limits: dict[str, Any],
        give_up: Callable[[str], NoReturn],
    ) -> None:
        self.noticed: dict[str, tuple[int, int | None]] = {}  # Where each thing first happened.
        self.imported: set[str] = set()
        self._program = program
        self._imports = limits["imports"]
        self._blocked_seconds = limits["blocked_seconds"]
        self._give_up = give_up
        self._output = _Output(self._notice)
        self._really_sleep, time.sleep = time.sleep, self._sleep
        _hold_recursion_limit(limits["recursion_depth"])
        self.start_turn()
        sys.stdout = sys.stderr = self._output
        sys.stdin = _Input(self._prompt)
        sys.argv = [program.filename]
        self._quiet = Stub(lambda: None)
        vars(builtins).update(
            print=self._print,
            input=self._prompt,
            exit=sys.exit,
            quit=sys.exit,
            **dict.fromkeys(("help", "breakpoint", "display", "get_ipython"), self._quiet),
        )
        shield = Shield(Stub(lambda: self._notice("plot")), program.cell_of)
        self.builtins = {**vars(builtins), "__import__": self._import, SHIELD_NAME: shield}

    def start_turn(self) -> None:
        """Called before each top-level statement and each call."""
        self._slept = 0.0
        self._prompts = 0

    def take_output(self) -> str:
        text = "".join(self._output.pieces)
        self._output.pieces.clear()
        return text

    def _notice(self, what: str) -> None:
        frame: Any = None if what in self.noticed else sys._getframe()
        while frame:
            if frame.f_code.co_filename in self._program.cell_of:
                self.noticed[what] = frame.f_lineno, self._program.cell_of[frame.f_code.co_filename]
                return
            frame = frame.f_back

    def _print(self, *values: object, _print: Any = print, **options: Any) -> None:
        # Once nothing more is kept, skip turning the values into text: that is printing's cost.
        if self._output.room <= 0 and (options.get("file") or sys.stdout) is self._output:
            self._notice("print")
        else:
            _print(*values, **options)

    def _prompt(self, *_: object) -> NoReturn:
        self._notice("prompt")
        self._prompts += 1
        if self._prompts > 10:  # A bare `except` keeps asking.
            self._give_up("prompt")
        raise Prompted

    def _sleep(self, seconds: Any) -> None:
        self._slept += seconds
        if self._slept > self._blocked_seconds:  # No need to wait and see.
            self._give_up("blocked")
        self._really_sleep(seconds)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        package = name.partition(".")[0]
        if package in NOTEBOOK:
            return self._quiet
        if package in PLOTTING:
            stand_in = Stub(lambda: self._notice("plot"), lambda: self._unbound_names(globals))
            if name.endswith("pylab") and "numpy" in self._imports:
                vars(stand_in).update(_numpy_in_pylab(self._program.names))
            return stand_in
        is_standard = package in sys.stdlib_module_names and package not in _NOT_ON_LINUX
        if level or not (is_standard or package in self._imports):
            allowed = ", ".join(["the standard library", *self._imports])
            raise NotAllowed(f"{name or 'Another file'} cannot be imported. Allowed: {allowed}")
        self.imported.add(package)
        return __import__(name, globals, locals, fromlist)

    def _unbound_names(self, namespace: dict[str, Any]) -> list[str]:
        """What `from matplotlib.pyplot import *` might have been expected to bring."""
        return sorted(self._program.names - namespace.keys() - self.builtins.keys())
