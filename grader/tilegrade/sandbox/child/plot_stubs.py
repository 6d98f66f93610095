"""Stands in for plotting and notebook libraries: everything works, and nothing happens."""

import sys
from collections.abc import Callable, Iterator
from opcode import opmap
from typing import Any

PLOTTING = frozenset(
    ("matplotlib", "mpl_toolkits", "pylab", "seaborn", "plotly", "turtle", "tkinter")
)
NOTEBOOK = frozenset(("IPython", "ipywidgets", "google", "tilegrade"))
_PARTS_OF_A_COLOUR = 4
_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or")


class Stub:
    def __init__(self, used: Callable[[], None], exported: Callable[[], list[str]] = list) -> None:
        self.__dict__.update(_used=used, _exported=exported)

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return self._exported()
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        self.__dict__[name] = self  # The next look-up is then as fast as any attribute's.
        return self

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        self._used()
        return self

    def __setattr__(self, name: object, value: object) -> None:
        pass

    def __iter__(self) -> Iterator["Stub"]:
        """Gives `fig, (a, b, c) = plt.subplots(1, 3)` as many items as it unpacks."""
        caller = sys._getframe(1)
        code, at = caller.f_code.co_code, caller.f_lasti
        at += 2 * (code[at] == opmap["EXTENDED_ARG"])  # Python 3.10 points at the prefix.
        operation, count = code[at : at + 2]
        counts = {opmap["UNPACK_SEQUENCE"]: count, opmap["UNPACK_EX"]: count + _PARTS_OF_A_COLOUR}
        return iter([self] * counts.get(operation, 1))

    def __mro_entries__(self, bases: object) -> tuple[()]:
        return ()

    def __exit__(self, *error: object) -> None:
        pass

    def __bool__(self) -> bool:
        return False  # Ends a loop that waits for a window to close.

    def __index__(self) -> int:
        return 1

    def __instancecheck__(self, value: object) -> bool:
        return type(value) is Stub

    def __format__(self, spec: str) -> str:
        return ""

    def _itself(self, *args: object) -> "Stub":
        return self

    __setitem__ = __setattr__
    __len__ = __index__
    __abs__ = __round__ = _itself
    __getitem__ = __enter__ = __neg__ = __lt__ = __le__ = __gt__ = __ge__ = _itself


for _operator in _OPERATORS:
    setattr(Stub, f"__{_operator}__", Stub._itself)
    setattr(Stub, f"__r{_operator}__", Stub._itself)
