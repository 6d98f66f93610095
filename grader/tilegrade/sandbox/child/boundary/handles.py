"""Stand-ins for the other side's objects and classes. Whatever is done to one is sent across."""

from __future__ import annotations

from abc import ABCMeta
from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .peer import Peer


def _special(names: str) -> frozenset[str]:
    return frozenset(f"__{name}__" for name in names.split())


_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
EQUALITY = _special("eq ne")
ORDERING = _special("lt le gt ge")
# The special methods that are forwarded. A stand-in has only those that its original has.
OPERATORS = EQUALITY.union(
    ORDERING,
    *(_special(f"{name} r{name} i{name}") for name in _ARITHMETIC.split()),
    _special("divmod rdivmod neg pos abs invert round trunc floor ceil int float complex index"),
    _special("hash bool repr str format bytes call enter exit missing"),
    _special("len iter next reversed contains getitem setitem delitem"),
)
# Libraries look for these on whatever they are given, and would act on the answer.
_NEVER_FORWARDED = (
    *("__array", "_pytest", "pytest", "__test__", "_hypothesis", "_is_coroutine", "__unittest"),
    *("__signature__", "__notes__", "__traceback", "__fspath__", "__abstractmethods__"),
    *("__isabstract", "__mro_entries__", "__reduce", "__getstate__", "__bases__", "_handle_"),
    *("_partialmethod", "__partialmethod__", "__text_signature__", "_repr_pretty_"),
)


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _attribute(handle: Any, name: str) -> Any:
    if name.startswith(_NEVER_FORWARDED) or handle._handle_peer.is_busy:
        raise AttributeError(name)
    return handle._handle_peer.request("getattr", handle, name)


class _Forwarded:
    """An attribute that every class has, and that `__getattr__` is therefore never asked for."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, handle: Any, kind: Any = None) -> Any:
        owner = kind if handle is None else handle
        return _attribute(owner, self._name) if "_abc_impl" in vars(kind) else None


class Member:
    """A name that the original class defines. Knowing that class lets `super()` work."""

    def __init__(self, name: str, is_method: bool) -> None:
        self.name, self._is_method = name, is_method

    def __set_name__(self, owner: Any, name: str) -> None:
        self.owner = owner

    def __get__(self, handle: Any, kind: Any = None) -> Any:
        if handle is None:
            is_built = "_abc_impl" in vars(kind)
            return _attribute(kind, self.name) if is_built and not is_special(self.name) else self
        if self._is_method:
            return MethodType(self, handle)
        return self.owner._handle_peer.request("member", handle, self.name, self.owner)

    def __call__(self, handle: Any, /, *args: Any, **options: Any) -> Any:
        return self.owner._handle_peer.call_method(handle, self.name, self.owner, args, options)

    @property
    def __name__(self) -> str:
        return self.name


class HandleClass(ABCMeta):
    """The class of every stand-in class, so that `Stack()`, `Color.RED` and `list(Color)` work."""

    _handle_peer: Peer

    def __call__(cls, /, *args: Any, **options: Any) -> Any:
        return cls._handle_peer.call(cls, args, options)

    def __getattr__(cls, name: str) -> Any:
        if name == "_handle_peer" or "_abc_impl" not in vars(cls):  # It is still being built.
            raise AttributeError(name)
        return _attribute(cls, name)

    def __setattr__(cls, name: str, value: Any) -> None:
        if name == "__abstractmethods__":  # The original's are checked where it is.
            type.__setattr__(cls, name, frozenset())
        elif name == "_abc_impl":
            type.__setattr__(cls, name, value)
        else:
            cls._handle_peer.request("setattr", cls, name, value)

    def __delattr__(cls, name: str) -> None:
        cls._handle_peer.request("delattr", cls, name)

    __instancecheck__, __subclasscheck__ = type.__instancecheck__, type.__subclasscheck__

    def __dir__(cls) -> Any:
        return cls._handle_peer.request("dir", cls)


class HandleEnum(HandleClass):
    """For a class that is itself a collection."""

    def __iter__(cls) -> Any:
        return iter(cls._handle_peer.request("list", cls))

    def __len__(cls) -> int:
        return len(cls._handle_peer.request("list", cls))

    def __getitem__(cls, name: Any) -> Any:
        return cls._handle_peer.request("getitem", cls, name)

    def __bool__(cls) -> bool:
        return True


class Handle(metaclass=HandleClass):
    """An object that lives on the other side."""

    _handle_peer: Peer
    _handle_number: int

    def __getattr__(self, name: str) -> Any:
        return _attribute(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(self, BaseException) and is_special(name):  # Such as its traceback.
            BaseException.__setattr__(self, name, value)
        else:
            self._handle_peer.request("setattr", self, name, value)

    def __delattr__(self, name: str) -> None:
        self._handle_peer.request("delattr", self, name)

    def __dir__(self) -> Any:
        return self._handle_peer.request("dir", self)

    def __copy__(self) -> Any:
        return self._handle_peer.request("copy", self, False)

    def __deepcopy__(self, memo: object) -> Any:
        return self._handle_peer.request("copy", self, True)


def stand_in_class(
    peer: Peer,
    name: str,
    module: str,
    bases: list[type],
    members: dict[str, bool | None],
    is_enum: bool,
    extras: dict[str, Any],
) -> HandleClass:
    """`members` says whether each name is a method. None is an operator that is switched off."""
    bases = [base for base in bases if base is not object]
    if not any(isinstance(base, HandleClass) for base in bases):
        bases.insert(0, Handle)
    namespace: dict[str, Any] = {"__module__": module, "_handle_peer": peer}
    namespace.update({it: _Forwarded(it) for it in ("__doc__", "__dict__", "__annotations__")})
    for member, is_method in members.items():
        if member in OPERATORS or member == "__init__":
            namespace[member] = None if is_method is None else Member(member, True)
        elif not is_special(member) and not member.startswith(("_abc_", *_NEVER_FORWARDED)):
            namespace[member] = Member(member, bool(is_method))
    maker: Any = HandleEnum if is_enum else HandleClass
    kind: HandleClass = maker(name, tuple(bases), {**namespace, **extras})
    return kind


def bind_like_a_function(function: Callable[..., Any], instance: Any, kind: Any = None) -> Any:
    return function if instance is None else partial(function, instance)
