"""Stands in for the student's code before any is handed in, and for a name that it lacks."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

_OPERATORS = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"


class Placeholder:
    """Whatever is done to it gives another, so that a test file can be imported.

    `on_use` is told of each use, and raises once that is an error, as it is during a test.
    """

    def __init__(self, name: str, on_use: Callable[[], None]) -> None:
        vars(self).update(__name__=name, on_use=on_use)

    def _use(self, *args: Any, **options: Any) -> "Placeholder":
        self.on_use()
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return self._use()

    def __call__(self, *args: Any, **options: Any) -> Any:
        self.on_use()
        is_decorator = len(args) == 1 and getattr(args[0], "__name__", "").startswith("test")
        return args[0] if is_decorator else self

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        def refuse(*args: Any, **options: Any) -> None:
            self.on_use()

        return (type(self.__name__, (), {"__init__": refuse}),)

    def __iter__(self) -> Any:
        self.on_use()
        raise TypeError(
            f"the tests are listed before any student's code runs, so which tests there are "
            f"cannot depend on {self.__name__}. Use it inside a test"
        )

    def __eq__(self, other: object) -> bool:
        self.on_use()
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __bool__(self) -> bool:
        return self._use() is self

    def __instancecheck__(self, value: object) -> bool:
        return self._use() is None

    def __repr__(self) -> str:
        return str(self.__name__)

    __getitem__ = __setitem__ = __neg__ = __lt__ = __le__ = __gt__ = __ge__ = _use


for _name in _OPERATORS.split():
    setattr(Placeholder, f"__{_name}__", Placeholder._use)
    setattr(Placeholder, f"__r{_name}__", Placeholder._use)


class AbsentModule(ModuleType):
    """The student's file while the tests are first listed."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return Placeholder(name, lambda: None)
