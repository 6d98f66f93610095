"""Stand-ins for the other side's objects and classes. Whatever is done to one is sent across."""

from __future__ import annotations

from abc import ABCMeta
from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import TYPE_CHECKING, Any

from .copies import plain_base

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
    *("__signature__", "__notes__", "__traceback", "__fspath__"),
    *("__mro_entries__", "__reduce", "__getstate__", "__bases__", "_tilegrade_"),
    *("_partialmethod", "__partialmethod__", "__text_signature__", "_repr_pretty_"),
)
_IS_ABSTRACT = 1 << 20  # Among a class's flags.


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _attribute(handle: Any, name: str) -> Any:
    if name.startswith(_NEVER_FORWARDED) or handle._tilegrade_peer.is_busy:
        raise AttributeError(name)
    return handle._tilegrade_peer.request("getattr", handle, name)


def _is_built(kind: type) -> bool:
    """Until it is, Python itself is asking, and nothing may be forwarded."""
    return "_tilegrade_built" in vars(kind) and kind.__module__ != __name__


def signature_of(handle: Any) -> Any:
    from inspect import Parameter, Signature

    def given(value: tuple[Any, ...]) -> Any:
        return value[0] if value else Parameter.empty

    return Signature(
        [
            Parameter(name, kind, default=given(default), annotation=given(hint))
            for name, kind, default, hint in handle._tilegrade_peer.request("signature", handle)
        ]
    )


class _Forwarded:
    """An attribute that every class has, and that `__getattr__` is therefore never asked for."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, handle: Any, kind: Any = None) -> Any:
        owner = kind if handle is None else handle
        return _attribute(owner, self._name) if _is_built(kind) else None


class Member:
    """A name that the original class defines. Knowing that class lets `super()` work.

    To a test that inspects it, it looks like the original function or property.
    """

    def __init__(self, name: str, is_method: bool) -> None:
        self.name, self._is_method = name, is_method

    def __set_name__(self, owner: Any, name: str) -> None:
        self.owner = owner

    def __get__(self, handle: Any, kind: Any = None) -> Any:
        if handle is None:
            is_own = is_special(self.name) or not _is_built(kind)
            return self if is_own else _attribute(kind, self.name)
        if self._is_method:
            return MethodType(self, handle)
        return self.owner._tilegrade_peer.request("member", handle, self.name, self.owner)

    def __call__(self, handle: Any, /, *args: Any, **options: Any) -> Any:
        return self.owner._tilegrade_peer.call_method(handle, self.name, self.owner, args, options)

    @property
    def __name__(self) -> str:
        return self.name

    def original(self) -> Any:
        peer = vars(self).get("owner") and self.owner._tilegrade_peer
        if not peer or peer.is_busy or not peer.is_tests_end:
            raise AttributeError(self.name)
        return peer.request("defined", self.owner, self.name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original(), name)

    __class__ = property(lambda self: self.original().__class__)
    __doc__ = property(lambda self: self.original().__doc__)


def _as_shown(classes: tuple[type, ...]) -> tuple[type, ...]:
    """Without Handle, and with this side's own `Enum` or `ABC` for the stand-in of one."""
    real = (vars(it).get("_tilegrade_real", it) for it in classes if it.__module__ != __name__)
    return tuple(dict.fromkeys(real)) or (object,)


class HandleClass(type):
    """The class of every stand-in class, so that `Stack()`, `Color.RED` and `list(Color)` work."""

    _tilegrade_peer: Peer

    def __init__(cls, *args: Any, **options: Any) -> None:
        type.__setattr__(cls, "_tilegrade_built", True)

    def __call__(cls, /, *args: Any, **options: Any) -> Any:
        return cls._tilegrade_peer.call(cls, args, options)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_tilegrade_") or not _is_built(cls):
            raise AttributeError(name)
        return _attribute(cls, name)

    def __setattr__(cls, name: str, value: Any) -> None:
        if name == "_abc_impl":
            type.__setattr__(cls, name, value)
        elif name != "__abstractmethods__":  # The original's are checked where it is.
            cls._tilegrade_peer.request("setattr", cls, name, value)

    def __delattr__(cls, name: str) -> None:
        cls._tilegrade_peer.request("delattr", cls, name)

    __instancecheck__, __subclasscheck__ = type.__instancecheck__, type.__subclasscheck__

    def __dir__(cls) -> Any:
        return cls._tilegrade_peer.request("dir", cls)

    def mro(cls) -> list[type]:
        """`isinstance(card, Enum)` asks no hook, so the real class comes last in the order."""
        *own, root = type.mro(cls)
        real = [vars(kind).get("_tilegrade_real") for kind in own]
        enums = [it for it in real if it and it.__module__ == "enum" and not plain_base(it)]
        return [*(kind for kind in own if kind not in enums), *enums, root]

    @property  # type: ignore[misc]
    def __mro__(cls) -> tuple[type, ...]:
        return _as_shown(vars(type)["__mro__"].__get__(cls))

    @property
    def __bases__(cls) -> tuple[type, ...]:  # type: ignore[override]
        return _as_shown(vars(type)["__bases__"].__get__(cls))

    @property
    def __abstractmethods__(cls) -> Any:
        return HandleClass.__getattr__(cls, "__abstractmethods__")

    @property  # type: ignore[misc]
    def __flags__(cls) -> int:
        flags: int = vars(type)["__flags__"].__get__(cls)
        return flags | _IS_ABSTRACT * bool(getattr(cls, "__abstractmethods__", ()))

    __signature__ = property(signature_of)


class HandleABC(HandleClass, ABCMeta):  # type: ignore[override]
    pass


class HandleEnum(HandleABC):
    """For a class that is itself a collection."""

    def __iter__(cls) -> Any:
        return iter(cls._tilegrade_peer.request("list", cls))

    def __reversed__(cls) -> Any:
        return reversed(cls._tilegrade_peer.request("list", cls))

    def __len__(cls) -> int:
        return len(cls._tilegrade_peer.request("list", cls))

    def __getitem__(cls, name: Any) -> Any:
        return cls._tilegrade_peer.request("getitem", cls, name)

    def __bool__(cls) -> bool:
        return True

    __class__ = property(lambda _: __import__("enum").EnumMeta)


class Handle(metaclass=HandleClass):
    """An object that lives on the other side."""

    _tilegrade_peer: Peer
    _tilegrade_number: int

    def __getattr__(self, name: str) -> Any:
        return _attribute(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(self, BaseException) and is_special(name):  # Such as its traceback.
            BaseException.__setattr__(self, name, value)
        else:
            self._tilegrade_peer.request("setattr", self, name, value)

    def __delattr__(self, name: str) -> None:
        self._tilegrade_peer.request("delattr", self, name)

    def __dir__(self) -> Any:
        return self._tilegrade_peer.request("dir", self)

    def __copy__(self) -> Any:
        return self._tilegrade_peer.request("copy", self, False)

    def __deepcopy__(self, memo: object) -> Any:
        return self._tilegrade_peer.request("copy", self, True)

    def __reduce_ex__(self, protocol: object) -> Any:
        raise TypeError("an object that is on the other side of the sandbox cannot be pickled")


def family_of(kind: type) -> str:
    """Which metaclass its stand-in needs."""
    return "enum" if hasattr(type(kind), "__iter__") else "abc" * isinstance(kind, ABCMeta)


def stand_in_class(
    peer: Peer,
    name: str,
    module: str,
    bases: list[type],
    members: dict[str, bool | None],
    family: str,
    extras: dict[str, Any],
) -> HandleClass:
    """`members` says whether each name is a method. None is an operator that is switched off."""
    bases = [base for base in bases if base is not object]
    if not any(isinstance(base, HandleClass) for base in bases):
        bases.insert(0, Handle)
    namespace: dict[str, Any] = {"__module__": module, "_tilegrade_peer": peer}
    namespace.update({it: _Forwarded(it) for it in ("__doc__", "__dict__", "__annotations__")})
    for member, is_method in members.items():
        if member in OPERATORS or member == "__init__":
            namespace[member] = None if is_method is None else Member(member, True)
        elif not is_special(member) and not member.startswith(("_abc_", *_NEVER_FORWARDED)):
            namespace[member] = Member(member, bool(is_method))
    maker: Any = {"enum": HandleEnum, "abc": HandleABC}.get(family, HandleClass)
    kind: HandleClass = maker(name, tuple(bases), {**namespace, **extras})
    return kind


def _bind(function: Callable[..., Any], instance: Any, kind: Any = None) -> Any:
    return function if instance is None else partial(function, instance)


LIKE_A_FUNCTION = {"__get__": _bind, "__signature__": property(signature_of)}
