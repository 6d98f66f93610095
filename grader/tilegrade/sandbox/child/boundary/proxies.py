"""Proxies for the other side's objects and classes. Whatever is done to one is sent across."""

from __future__ import annotations

import builtins
from abc import ABCMeta
from collections.abc import Callable, Iterable
from functools import partial
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any

from .copies import FIXED, FIXED_BASES, PLAIN_BASES, class_name, imported, plain_base, real_mro

if TYPE_CHECKING:
    from .peer import Peer


def _special(names: str) -> frozenset[str]:
    return frozenset(f"__{name}__" for name in names.split())


_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
EQUALITY = _special("eq ne")
ORDERING = _special("lt le gt ge")
# The special methods that are forwarded. A proxy has only those that its original has.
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
_MAX_NAME = 80
_GROUP: Any = getattr(builtins, "BaseExceptionGroup", ())  # Python 3.10 has none.


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def ask(proxy: Any, operation: str, *operands: Any) -> Any:
    """Has the other side do that to the original."""
    return proxy._tilegrade_peer.request(operation, proxy, *operands)


def _attribute(proxy: Any, name: str) -> Any:
    if name.startswith(_NEVER_FORWARDED) or proxy._tilegrade_peer.is_busy:
        raise AttributeError(name)
    return ask(proxy, "getattr", name)


def _is_built(kind: type) -> bool:
    """Until it is, Python itself is asking, and nothing may be forwarded."""
    return "_tilegrade_built" in vars(kind) and kind.__module__ != __name__


def _is_subclass(kind: type) -> bool:
    """Whether it was written on this side, below a proxy class."""
    return _is_built(kind) and "_tilegrade_peer" not in vars(kind)


def _member(kind: type, name: str) -> Any:
    """As the nearest class defines it. NotImplemented if none does."""
    return next((vars(it)[name] for it in real_mro(kind) if name in vars(it)), NotImplemented)


def subclass_attribute(proxy: Any, name: str) -> Any:
    """For a class that a test derives from a proxy class, and whose objects live over there.

    Its `calls = 0` must not hide the value that `self.calls += 1` has set on the original.
    """
    is_data = not hasattr(type(_member(type(proxy), name)), "__get__")
    if name == "__dict__" or (is_data and not name.startswith(("__", *_NEVER_FORWARDED))):
        return _attribute(proxy, name)
    return object.__getattribute__(proxy, name)


def parameters_of(function: Any) -> tuple[Any, ...]:
    """As `_signature` wants them. A default or a hint is in a tuple, which may be empty."""
    inspect = imported("inspect")

    def given(value: object) -> tuple[Any, ...]:
        return () if value is inspect.Parameter.empty else (value,)

    parameters = inspect.signature(function).parameters.values()
    return tuple(
        (it.name, int(it.kind), given(it.default), given(it.annotation)) for it in parameters
    )


def _signature(proxy: Any) -> Any:
    from inspect import Parameter, Signature

    def given(value: tuple[Any, ...]) -> Any:
        return value[0] if value else Parameter.empty

    return Signature(
        [
            Parameter(name, kind, default=given(default), annotation=given(hint))
            for name, kind, default, hint in ask(proxy, "signature")
        ]
    )


class _Forwarded:
    """An attribute that every class has, and that `__getattr__` is therefore never asked for."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, proxy: Any, kind: Any = None) -> Any:
        owner = kind if proxy is None else proxy
        return _attribute(owner, self._name) if _is_built(kind) else None


class Member:
    """A name that the original class defines. Knowing that class lets `super()` work.

    To a test that inspects it, it looks like the original function or property.
    """

    def __init__(self, name: str, is_method: bool) -> None:
        self.name, self._is_method = name, is_method

    def __set_name__(self, owner: Any, name: str) -> None:
        self.owner = owner

    def __get__(self, proxy: Any, kind: Any = None) -> Any:
        if proxy is None:
            is_own = is_special(self.name) or not _is_built(kind)
            return self if is_own else _attribute(kind, self.name)
        if self._is_method:
            return MethodType(self, proxy)
        return self.owner._tilegrade_peer.request("member", proxy, self.name, self.owner)

    def __call__(self, proxy: Any, /, *args: Any, **options: Any) -> Any:
        return self.owner._tilegrade_peer.call_method(proxy, self.name, self.owner, args, options)

    @property
    def __name__(self) -> str:
        return self.name

    def original(self) -> Any:
        peer = vars(self).get("owner") and self.owner._tilegrade_peer
        if not peer or peer.is_busy or not peer.is_grader:
            raise AttributeError(self.name)
        return peer.request("defined", self.owner, self.name)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original(), name)

    __class__ = property(lambda self: self.original().__class__)
    __doc__ = property(lambda self: self.original().__doc__)


def _as_shown(classes: tuple[type, ...]) -> tuple[type, ...]:
    """Without Proxy, and with this side's own `Enum` or `ABC` for the proxy of one."""
    real = (vars(it).get("_tilegrade_real", it) for it in classes if it.__module__ != __name__)
    return tuple(dict.fromkeys(real)) or (object,)


class ProxyClass(type):
    """The class of every proxy class, so that `Stack()`, `Color.RED` and `list(Color)` work."""

    _tilegrade_peer: Peer

    def __init__(cls, *args: Any, **options: Any) -> None:
        type.__setattr__(cls, "_tilegrade_built", True)
        if _is_subclass(cls) and not isinstance(cls.__getattribute__, FunctionType):
            type.__setattr__(cls, "__getattribute__", subclass_attribute)

    def __call__(cls, /, *args: Any, **options: Any) -> Any:
        if own := vars(cls).get("_tilegrade_constructor"):
            return own(*args, **options)
        return ask(cls, "call", args, tuple(options.items()))

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_tilegrade_") or not _is_built(cls):
            raise AttributeError(name)
        return _attribute(cls, name)

    def __setattr__(cls, name: str, value: Any) -> None:
        if name == "_abc_impl":
            type.__setattr__(cls, name, value)
        elif name != "__abstractmethods__":  # The original's are checked where it is.
            ask(cls, "setattr", name, value)
            old = _member(cls, name)
            if _is_subclass(cls) and old is not NotImplemented and type(old) is not Member:
                type.__setattr__(cls, name, value)  # It is read on this side.

    def __delattr__(cls, name: str) -> None:
        ask(cls, "delattr", name)
        if _is_subclass(cls) and name in vars(cls):
            type.__delattr__(cls, name)

    __instancecheck__, __subclasscheck__ = type.__instancecheck__, type.__subclasscheck__

    def __dir__(cls) -> Any:
        return ask(cls, "dir")

    def mro(cls) -> list[type]:
        """`isinstance(card, Enum)` asks no hook, so the real class comes last in the order."""
        *own, root = type.mro(cls)
        real = [vars(kind).get("_tilegrade_real") for kind in own]
        enums = [it for it in real if it and it.__module__ == "enum" and not plain_base(it)]
        return [*(kind for kind in own if kind not in enums), *enums, root]

    @property  # type: ignore[misc]
    def __mro__(cls) -> tuple[type, ...]:
        return _as_shown(real_mro(cls))

    @property
    def __bases__(cls) -> tuple[type, ...]:  # type: ignore[override]
        return _as_shown(vars(type)["__bases__"].__get__(cls))

    @property
    def __abstractmethods__(cls) -> Any:
        return ProxyClass.__getattr__(cls, "__abstractmethods__")

    @property  # type: ignore[misc]
    def __flags__(cls) -> int:
        flags: int = vars(type)["__flags__"].__get__(cls)
        return flags | _IS_ABSTRACT * bool(getattr(cls, "__abstractmethods__", ()))

    __signature__ = property(_signature)


class ProxyABC(ProxyClass, ABCMeta):  # type: ignore[override]
    pass


class ProxyEnum(ProxyABC):
    """For a class that is itself a collection."""

    def __iter__(cls) -> Any:
        return iter(ask(cls, "list"))

    def __reversed__(cls) -> Any:
        return reversed(ask(cls, "list"))

    def __len__(cls) -> int:
        return len(ask(cls, "list"))

    def __getitem__(cls, name: Any) -> Any:
        return ask(cls, "getitem", name)

    def __bool__(cls) -> bool:
        return True

    __class__ = property(lambda _: imported("enum").EnumMeta)


class Proxy(metaclass=ProxyClass):
    """An object that lives on the other side."""

    _tilegrade_peer: Peer
    _tilegrade_number: int

    def __getattr__(self, name: str) -> Any:
        return _attribute(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(self, BaseException) and is_special(name):  # Such as its traceback.
            BaseException.__setattr__(self, name, value)
        else:
            ask(self, "setattr", name, value)

    def __delattr__(self, name: str) -> None:
        ask(self, "delattr", name)

    def __dir__(self) -> Any:
        return ask(self, "dir")

    def __copy__(self) -> Any:
        return ask(self, "copy", False)

    def __deepcopy__(self, memo: object) -> Any:
        return ask(self, "copy", True)

    def __reduce_ex__(self, protocol: object) -> Any:
        raise TypeError("an object that is on the other side of the sandbox cannot be pickled")


def outline_of(kind: type) -> list[Any]:
    """What the other side needs to make a proxy for a class of ours, but for its bases."""
    members = {
        name: None if value is None else isinstance(value, FunctionType)
        for name, value in vars(kind).items()
        if type(name) is str
        and (name in OPERATORS or name == "__init__" or not is_special(name))
        and (name in OPERATORS or kind.__module__ != "builtins")
    }
    family = "enum" if hasattr(type(kind), "__iter__") else "abc" * isinstance(kind, ABCMeta)
    return [str(kind.__module__), kind.__name__, kind.__qualname__, members, family]


def proxy_class(
    peer: Peer, module: str, name: str, bases: Iterable[type], members: Any, family: str
) -> ProxyClass:
    """`members` says whether each name is a method. None is an operator that is switched off."""
    bases = [
        base
        for base in bases
        if isinstance(base, ProxyClass)
        or base in PLAIN_BASES
        or issubclass(base, BaseException)
        or base.__module__ in peer.given
    ]
    if not any(isinstance(base, ProxyClass) for base in bases):
        bases.insert(0, Proxy)
    namespace: dict[str, Any] = {"__module__": module[:_MAX_NAME], "_tilegrade_peer": peer}
    namespace.update({it: _Forwarded(it) for it in ("__doc__", "__dict__", "__annotations__")})
    for member, is_method in members.items():
        if member in OPERATORS or member == "__init__":
            namespace[member] = None if is_method is None else Member(member, True)
        elif not is_special(member) and not member.startswith(("_abc_", *_NEVER_FORWARDED)):
            namespace[member] = Member(member, bool(is_method))
    if not any(issubclass(base, BaseException) for base in bases):
        namespace |= peer.imitation(module, name)
    maker: Any = {"enum": ProxyEnum, "abc": ProxyABC}.get(family, ProxyClass)
    kind: ProxyClass = maker(name[:_MAX_NAME], tuple(bases), namespace)
    if isinstance(real := namespace.get("_tilegrade_real"), ABCMeta):
        real.register(kind)  # type: ignore[arg-type]
    return kind


def new_proxy(peer: Peer, kind: type, number: int, contents: tuple[Any, ...]) -> Any:
    """One for a subclass of a built-in container, number or string holds a copy of its contents."""
    if not isinstance(kind, ProxyClass):
        bases = [kind] if kind.__module__ in peer.given and plain_base(kind) else []
        kind = proxy_class(peer, kind.__module__, kind.__name__, bases, {}, "")
    base: Any = plain_base(kind) or object
    value = [FIXED[class_name(base)].build(*contents)] if base in FIXED_BASES else []
    proxy = base.__new__(kind, *value)
    object.__setattr__(proxy, "_tilegrade_number", number)
    return proxy


def hash_of(value: object) -> int | None:
    """Sent ahead, since a set or dict cannot ask for it while a message is half read."""
    kind = type(value)
    try:  # A mock would count this as a call.
        is_needed = kind.__hash__ is not object.__hash__ and "mock" not in kind.__module__
        return hash(value) if is_needed else None
    except Exception:
        return None


def error_parts(error: BaseException) -> list[Any]:
    args = error.args
    if isinstance(error, OSError) and error.filename is not None:
        args = (*args, error.filename)
    public = [item for item in vars(error).items() if not item[0].startswith("_")]
    earlier = [  # One step, and never back to this error, so that it ends.
        None if it is None or it.__cause__ or it.__context__ or _holds(it, error) else it
        for it in (error.__cause__, error.__context__)
    ]
    # A group cannot be made from `args`, whose list is filled only after it has been made.
    made_from = (error.message, error.exceptions) if isinstance(error, _GROUP) else None
    return [args, made_from, tuple(public), *earlier, error.__suppress_context__]


def _holds(group: Any, error: BaseException) -> bool:
    members = group.exceptions if isinstance(group, _GROUP) else ()
    return any(it is error or _holds(it, error) for it in members)


def new_error(
    kind: Any, number: int, args: Any, made_from: Any, public: Any, *chain: Any
) -> BaseException:
    """Only a built-in exception's own constructor is run."""
    built_in: Any = next(base for base in kind.__mro__ if vars(builtins).get(base.__name__) is base)
    if kind is KeyboardInterrupt:  # So that it is told apart from the user's own.
        kind = type(kind.__name__, (kind,), {"__module__": "builtins"})
    error: BaseException = built_in.__new__(kind, *(made_from or args))
    try:
        built_in.__init__(error, *args)
    except TypeError:
        BaseException.__init__(error, *args)
    if isinstance(kind, ProxyClass):
        BaseException.__setattr__(error, "_tilegrade_number", number)
    else:
        vars(error).update(item for item in public if not hasattr(kind, item[0]))
    error.__cause__, error.__context__, error.__suppress_context__ = chain
    return error


def _bind(function: Callable[..., Any], instance: Any, kind: Any = None) -> Any:
    return function if instance is None else partial(function, instance)


LIKE_A_FUNCTION = {"__get__": _bind, "__signature__": property(_signature)}
