"""Turns values into JSON-ready nodes and back, and keeps both sides' containers the same.

A node is a JSON scalar, or a list that starts with a tag. A list, dict, set or array that has
crossed is *shared*: each side has a copy, and each message carries those that its sender has
changed. Sharing ends once either side has no other reference to its copy.
"""

from __future__ import annotations

import builtins
import os
import sys
import weakref
from collections.abc import Iterable
from itertools import count
from operator import is_
from types import FunctionType
from typing import Any

from . import copies
from .copies import FIXED, FIXED_BASES, MUTABLE, Mutable, class_name, plain_base
from .handles import OPERATORS, Handle, HandleClass, Member, family_of, is_special

MAX_DEPTH = 100  # Of tuples inside tuples. Lists and dicts may nest to any depth.
# A long container stays shared for a few messages, since a test often passes it again and again.
_LONG, _LINGER = 1000, 4
_SCALARS = frozenset([type(None), bool, int, float, str])
_LARGEST_INT = 1 << 4000  # Python refuses to write or read much longer ones in decimal.
_PLAIN_CLASSES = {class_name(kind): kind for kind in (*_SCALARS, *MUTABLE, *FIXED_BASES, object)}
# Raised by a student, one of these would skip a test or end the run.
_CONTROL_MODULES = ("unittest", "bdb", "doctest")
_NOT_INHERITED: tuple[str, ...] = (
    "__dict__",
    "__weakref__",
    "__orig_bases__",
    "__static_attributes__",
)
_NOT_INHERITED += ("__abstractmethods__", "_abc_impl")


class TooLarge(Exception):
    pass


class _Shared:
    __slots__ = ("as_sent", "container", "kind", "linger")

    def __init__(self, container: Any, kind: Mutable) -> None:
        self.container, self.kind = container, kind
        self.as_sent: list[Any] = []
        self.linger = _LINGER

    def has_changed(self) -> bool:
        items = self.kind.items(self.container)
        if self.kind.is_packed:
            return items != self.as_sent
        return len(items) != len(self.as_sent) or not all(map(is_, items, self.as_sent))

    def references(self) -> int:
        return sys.getrefcount(self.container)


_UNUSED = _Shared([], MUTABLE[list]).references()


class Codec:
    """One side's table of what has crossed. The two sides number things with opposite signs."""

    def __init__(self, sign: int, given: Iterable[str]) -> None:
        self.given = frozenset(given)  # Modules that both sides import.
        self.is_busy = False  # Half way through a message, when no other can be sent.
        self.hashes: dict[int, int] = {}  # Of the handles in the message that is being decoded.
        self._numbers = count(sign, sign)
        self._sign, self.is_tests_end = sign, sign > 0
        self._own: dict[int, Any] = {}  # What the other side holds handles to.
        self._handles: dict[int, weakref.ref[Any]] = {}
        self._kept: dict[int, Any] = {}  # The other side's objects that are never released.
        self._number_of: dict[int, int] = {}  # By id(), for `_own` and `_kept`.
        self._released: list[int] = []
        self._shared: dict[int, _Shared] = {}
        self._shared_number: dict[int, int] = {}
        self._unsent: list[int] = []
        self._original_members: dict[int, dict[str, Any]] = {}

    # What the two sides do differently.

    def members_of(self, kind: type) -> dict[str, bool | None]:
        """The names of a class of ours that the other side is told of."""
        return {
            name: None if value is None else isinstance(value, FunctionType)
            for name, value in vars(kind).items()
            if type(name) is str
            and (name in OPERATORS or name == "__init__" or not is_special(name))
            and (name in OPERATORS or kind.__module__ != "builtins")
        }

    def make_class(
        self, name: str, module: str, bases: list[type], members: Any, family: str
    ) -> type:
        raise NotImplementedError

    def make_subclass(self, name: str, bases: list[type], namespace: list[Any]) -> type:
        raise ValueError("only the tests may derive a class from the other side's")

    def import_given(self, name: str) -> Any:
        raise NotImplementedError

    def make_path(self, text: str) -> Any:
        raise NotImplementedError

    def name_function(self, value: Any) -> tuple[str, str] | None:
        """The module and name of a function that the other side has too, and may use its own."""
        return None

    def find_function(self, module: str, name: str) -> Any:
        raise ValueError("only the tests may send a function by its name")

    # Messages.

    def pack(self, value: Any) -> list[Any]:
        self.is_busy = True
        try:
            return self._pack(value)
        finally:
            self.is_busy = False

    def _pack(self, value: Any) -> list[Any]:
        self._unsent = [number for number, it in self._shared.items() if it.has_changed()]
        node = self._encode(value, 0)
        contents = []
        for number in self._unsent:  # Grows as nested containers are found.
            shared = self._shared[number]
            shared.as_sent = shared.kind.items(shared.container)
            contents.append([number, self._encode_all(shared.as_sent, 0)])
        shared = None  # type: ignore[assignment]
        unused = [number for number in list(self._shared) if self._unshare_if_unused(number)]
        released, self._released = self._released, []
        released = [number for number in released if not self._find_handle(number)[0]]
        return [node, contents, unused, released]

    def unpack(self, message: Any) -> Any:
        node, contents, unused, released = message
        self.is_busy = True
        try:
            value = self._decode(node, 0)
            filling = [
                (self._shared[number], self._decode_all(nodes, 0)) for number, nodes in contents
            ]
            filling.reverse()  # Inner ones first.
            filling.sort(key=lambda pair: pair[0].kind.hashes)
            for shared, items in filling:
                shared.kind.fill(shared.container, items)
                shared.as_sent = shared.kind.items(shared.container)
        finally:
            self.is_busy = False
            self.hashes.clear()
        for number in unused:
            del self._shared_number[id(self._shared.pop(number).container)]
        for number in set(released):
            if number in self._own:
                del self._number_of[id(self._own.pop(number))]
        return value

    def is_foreign(self, value: object) -> bool:
        """Whether it stands for something of the other side's."""
        return issubclass(type(value), Handle) or self._number_of.get(id(value), 0) * self._sign < 0

    def first_members(self, kind: type) -> Any:
        """What a class of ours defined when the other side was told of it."""
        return self._original_members.get(self._number_of.get(id(kind), 0), vars(kind))

    def _share(self, number: int, container: Any, kind: Mutable) -> None:
        if number in self._shared:
            raise ValueError("a number was used twice")
        self._shared[number] = _Shared(container, kind)
        self._shared_number[id(container)] = number

    def _unshare_if_unused(self, number: int) -> bool:
        shared = self._shared[number]
        if shared.references() > _UNUSED:
            return False
        shared.linger -= 1
        if shared.linger > 0 and len(shared.as_sent) > _LONG and number * self._sign < 0:
            return False
        del self._shared_number[id(self._shared.pop(number).container)]
        return True

    # Encoding.

    def _encode_all(self, values: Iterable[Any], depth: int) -> list[Any]:
        values = list(values)
        kinds = set(map(type, values))
        if kinds <= _SCALARS and (
            int not in kinds
            or (len(kinds) == 1 and min(values) > -_LARGEST_INT and max(values) < _LARGEST_INT)
        ):
            return values
        if depth > MAX_DEPTH:
            raise TooLarge
        return [self._encode(value, depth + 1) for value in values]

    def _encode(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind in _SCALARS and (kind is not int or -_LARGEST_INT < value < _LARGEST_INT):
            return value
        if kind is tuple:
            return ["builtins.tuple", *self._encode_all(value, depth)]
        if issubclass(kind, Handle):
            if value._tilegrade_peer is not self:
                raise ValueError("the object's process has ended")
            return ["known", value._tilegrade_number]
        if number := self._number_of.get(id(value)):
            if number * self._sign < 0 or issubclass(kind, type):
                return ["known", number]
        elif number := self._shared_number.get(id(value)):
            return ["shared", number]
        if kind in MUTABLE:
            return ["container", self._share_own(value, MUTABLE[kind]), class_name(kind)]
        if issubclass(kind, type):
            return self._encode_class(value, depth)
        if kind is Member:
            return ["member", self._number_of[id(value.owner)], value.name]
        if copies.is_real_path(kind):
            return ["path", os.fspath(value).replace(os.sep, "/")]
        if name := copies.fixed_name(value):
            return [name, *self._encode_all(FIXED[name].parts(value), depth)]
        if named := self.name_function(value):
            return ["function", *named]
        return self._encode_other(value, depth)

    def _encode_other(self, value: Any, depth: int) -> list[Any]:
        kind = type(value)
        numpy = sys.modules.get("numpy")
        if numpy and issubclass(kind, numpy.ndarray) and copies.is_plain_numpy(value):
            mutable = copies.ARRAY_OF_OBJECTS if value.dtype.kind == "O" else copies.ARRAY
            if value.nbytes > copies.MAX_BYTES:
                raise TooLarge
            return ["array", self._share_own(value, mutable), value.dtype.str, list(value.shape)]
        if kind.__module__ in self.given and self._find_given(kind.__module__, kind.__qualname__):
            if hasattr(kind, "__members__"):
                return ["enum", self._encode(kind, depth), value.name]
            if plain_base(kind) is tuple and not hasattr(value, "__dict__"):
                return ["record", self._encode(kind, depth), *self._encode_all(value, depth)]
            if not any("__new__" in vars(base) for base in kind.__mro__[:-1]):
                class_node = self._encode(kind, depth)
                return ["instance", self._share_own(value, copies.INSTANCE), class_node]
        return self._encode_object(value, depth)

    def _encode_object(self, value: Any, depth: int) -> list[Any]:
        kind, base = type(value), plain_base(type(value))
        number = self._export(value)
        node = ["object", number, self._encode(kind, depth + 1), _hash_of(value)]
        if issubclass(kind, BaseException):
            return [*node, *self._encode_all(_error_parts(value), depth + 1)]
        if base in MUTABLE and number not in self._shared:
            self._share(number, value, MUTABLE[base])
            self._unsent.append(number)
        elif base in FIXED_BASES:
            return [*node, *self._encode_all(FIXED[class_name(base)].parts(value), depth + 1)]
        return node

    def _encode_class(self, kind: type, depth: int) -> list[Any]:
        if kind is Handle or _PLAIN_CLASSES.get(class_name(kind)) is kind:
            return ["plain class", "builtins.object" if kind is Handle else class_name(kind)]
        bases = self._encode_all(kind.__bases__, depth + 1)
        number = self._export(kind)
        if isinstance(kind, HandleClass):  # Written on this side, below a class of the other's.
            own = [item for item in vars(kind).items() if item[0] not in _NOT_INHERITED]
            return ["subclass", number, kind.__name__, bases, self._encode_all(own, depth + 1)]
        if self._sign < 0:  # So that a test can undo a patch. The student's side never may.
            self._original_members[number] = dict(vars(kind))
        names = [kind.__name__, str(kind.__module__), kind.__qualname__]
        return ["class", number, *names, bases, self.members_of(kind), family_of(kind)]

    def _export(self, value: Any) -> int:
        if not (number := self._number_of.get(id(value))):
            number = self._number_of[id(value)] = next(self._numbers)
            self._own[number] = value
        return number

    def _share_own(self, container: Any, kind: Mutable) -> int:
        number = next(self._numbers)
        self._share(number, container, kind)
        self._unsent.append(number)
        return number

    # Decoding. On the tests' side any node may be hostile, and a bad one just raises.

    def _decode_all(self, nodes: Any, depth: int) -> list[Any]:
        if type(nodes) is not list or depth > MAX_DEPTH + 2:
            raise ValueError("not a list of nodes")
        if _SCALARS.issuperset(map(type, nodes)):
            return nodes
        return [self._decode(node, depth + 1) for node in nodes]

    def _decode(self, node: Any, depth: int) -> Any:
        if type(node) in _SCALARS:
            return node
        tag = node[0]
        if tag in FIXED:
            return FIXED[tag].build(*self._decode_all(node[1:], depth))
        if tag == "known":
            return self._own[node[1]] if node[1] in self._own else self._kept[node[1]]
        if tag == "shared":
            self._shared[node[1]].linger = _LINGER
            return self._shared[node[1]].container
        if tag == "path":
            return self.make_path(node[1])
        if tag == "plain class":
            return _PLAIN_CLASSES[node[1]]
        if tag == "function":
            return self.find_function(node[1], node[2])
        if tag == "member":
            return self._original_members[node[1]][node[2]]
        if tag == "record":
            return tuple.__new__(
                self._given_class(node[1], depth), self._decode_all(node[2:], depth)
            )
        if tag == "enum":
            return self._given_class(node[1], depth).__members__[node[2]]
        if type(node[1]) is not int or node[1] * self._sign >= 0:
            raise ValueError("not one of the other side's numbers")
        return self._decode_new(depth, *node)

    def _decode_new(self, depth: int, tag: str, number: int, *rest: Any) -> Any:
        if tag == "object":
            return self._decode_object(depth, number, *rest)
        if tag == "class":
            return self._keep(number, self._decode_class(depth, *rest))
        if tag == "subclass":
            bases, namespace = self._decode_all(rest[1], depth), self._decode_all(rest[2], depth)
            return self._keep(number, self.make_subclass(rest[0], bases, namespace))
        if tag == "container":
            kind = _PLAIN_CLASSES[rest[0]]
            mutable, container = MUTABLE[kind], kind()
        elif tag == "array":
            container = copies.empty_array(*rest)
            mutable = copies.ARRAY_OF_OBJECTS if container.dtype.kind == "O" else copies.ARRAY
        elif tag == "instance":
            container, mutable = object.__new__(self._given_class(rest[0], depth)), copies.INSTANCE
        else:
            raise ValueError("unknown tag")
        self._share(number, container, mutable)
        return container

    def _decode_class(
        self, depth: int, name: str, module: str, qualified: str, nodes: Any, *more: Any
    ) -> type:
        bases = self._decode_all(nodes, depth)
        if real := self._find_given(module, qualified) or _find_standard(module, qualified):
            return real
        usable = [
            base
            for base in bases
            if isinstance(base, HandleClass)
            or base in MUTABLE
            or base in FIXED_BASES
            or issubclass(base, BaseException)
            or base.__module__ in self.given
        ]
        return self.make_class(name, module, usable, *more)

    def _decode_object(self, depth: int, number: int, class_node: Any, *nodes: Any) -> Any:
        kind = self._decode(class_node, depth + 1)
        self.hashes[number], *parts = self._decode_all(list(nodes), depth + 1)
        found, handle = self._find_handle(number)
        if found:
            return handle
        if issubclass(kind, BaseException):
            return self._keep(number, _build_error(kind, number, *parts))
        if not isinstance(kind, HandleClass):
            bases = [kind] if kind.__module__ in self.given and plain_base(kind) else []
            kind = self.make_class(kind.__name__, kind.__module__, bases, {}, "")
        base: Any = plain_base(kind)
        if base in FIXED_BASES:
            handle = base.__new__(kind, FIXED[class_name(base)].build(*parts))
        else:
            handle = (base or object).__new__(kind)
        object.__setattr__(handle, "_tilegrade_number", number)
        if base in MUTABLE:
            self._share(number, handle, MUTABLE[base])
        if base:
            return self._keep(number, handle)
        self._handles[number] = weakref.ref(handle, lambda _: self._released.append(number))
        return handle

    def _find_handle(self, number: int) -> tuple[bool, Any]:
        if number in self._kept:
            return True, self._kept[number]
        reference = self._handles.get(number)
        handle = reference() if reference else None
        if handle is None:
            self._handles.pop(number, None)
        return handle is not None, handle

    def _keep(self, number: int, value: Any) -> Any:
        self._kept[number] = value
        self._number_of.setdefault(id(value), number)
        return value

    def _find_given(self, module: str, name: str) -> type | None:
        found = getattr(self.import_given(module), name, None) if module in self.given else None
        return found if isinstance(found, type) and found.__module__ == module else None

    def _given_class(self, node: Any, depth: int) -> Any:
        kind = self._decode(node, depth + 1)
        if self._find_given(kind.__module__, kind.__qualname__) is not kind:
            raise ValueError("not a given class")
        return kind


def _find_standard(module: str, name: str) -> type | None:
    """This side's own class of that name, if it is an exception or a kind that is copied."""
    package = module.partition(".")[0]
    if package in _CONTROL_MODULES or (
        package not in sys.stdlib_module_names and package != "numpy"
    ):
        return None
    found = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    if not isinstance(found, type) or found.__module__ != module:
        return None
    is_array = package == "numpy" and (name == "ndarray" or issubclass(found, _numpy_scalar()))
    return (
        found
        if issubclass(found, BaseException) or class_name(found) in FIXED or is_array
        else None
    )


def _numpy_scalar() -> type:
    scalar: type = sys.modules["numpy"].generic
    return scalar


def _hash_of(value: object) -> int | None:
    """Sent ahead, since a set or dict cannot ask for it while a message is half read."""
    kind = type(value)
    try:  # A mock would count this as a call.
        return (
            None if kind.__hash__ is object.__hash__ or "mock" in kind.__module__ else hash(value)
        )
    except Exception:
        return None


def _error_parts(error: BaseException) -> list[Any]:
    args = error.args
    if isinstance(error, OSError) and error.filename is not None:
        args = (*args, error.filename)
    public = [item for item in vars(error).items() if not item[0].startswith("_")]
    earlier = [
        None if it is None or it.__cause__ or it.__context__ else it  # One step, so that it ends.
        for it in (error.__cause__, error.__context__)
    ]
    return [args, tuple(public), *earlier, error.__suppress_context__]


def _build_error(kind: Any, number: int, args: Any, public: Any, *chain: Any) -> BaseException:
    """Only a built-in exception's own constructor is run."""
    built_in: Any = next(base for base in kind.__mro__ if vars(builtins).get(base.__name__) is base)
    if kind is KeyboardInterrupt:  # So that it is told apart from the user's own.
        kind = type(kind.__name__, (kind,), {"__module__": "builtins"})
    error: BaseException = built_in.__new__(kind, *args)
    try:
        built_in.__init__(error, *args)
    except TypeError:
        BaseException.__init__(error, *args)
    if isinstance(kind, HandleClass):
        BaseException.__setattr__(error, "_tilegrade_number", number)
    else:
        vars(error).update(item for item in public if not hasattr(kind, item[0]))
    error.__cause__, error.__context__, error.__suppress_context__ = chain
    return error
