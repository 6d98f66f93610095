"""The base class of both ends of the boundary. It turns messages into JSON, and back.

A message is (kind, content, extras). While one side waits for an answer it serves the other's
requests, so calls nest as they would in one process.

A value is written as a JSON scalar, or as a list of a tag and the value's parts. The other side
gives the parts to that tag's builder, which is in `copies.FIXED` or is a `build_<tag>` method.
An end that lacks the method refuses the tag.

A list, dict, set or array that has crossed is *shared*: each side has a copy, and each message
carries those that its sender has changed. Sharing ends once either side has no other reference
to its copy.
"""

from __future__ import annotations

import builtins
import json
import os
import weakref
from collections.abc import Iterable, Sequence
from itertools import count
from types import MemberDescriptorType
from typing import Any

from . import copies, proxies
from .copies import FIXED, FIXED_BASES, MAX_BYTES, MUTABLE, Mutable, Shared, class_name, plain_base
from .proxies import Member, Proxy, ProxyClass

REQUEST, RETURN, RAISE, STOP = "request", "return", "raise", "stop"
MAX_DEPTH = 100  # Of tuples inside tuples. Lists and dicts may nest to any depth.
_SCALARS = frozenset([type(None), bool, int, float, str])
_LARGEST_INT = 1 << 4000  # Python refuses to write or read much longer ones in decimal.
_PLAIN_CLASSES = {class_name(kind): kind for kind in (*_SCALARS, *copies.PLAIN_BASES, object)}
# Python makes these afresh for each class, or its copy does without them.
_AUTOMATIC = ("__dict__", "__weakref__", "__slots__", "__orig_bases__", "__static_attributes__")
_OF_ABC = ("__abstractmethods__", "_abc_impl")
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_from_json = json.JSONDecoder().decode


class TooLarge(Exception):
    pass


class Peer:
    """One end of the boundary: it encodes values for the other end, and decodes its replies.

    Numbers the objects that cross: the grader's from 1 up, and the student's from -1 down.
    """

    def __init__(self, is_grader: bool, given: Iterable[str]) -> None:
        self.is_grader = is_grader
        self.given = frozenset(given)  # Modules that both sides import.
        self.is_busy = False  # Half way through a message, when no other can be sent.
        self._sign = 1 if is_grader else -1
        self._numbers = count(self._sign, self._sign)
        # Ours that the other side has proxies for, and those of theirs that are never released.
        self._objects: dict[int, Any] = {}
        self._number_of: dict[int, int] = {}  # By id(), for `_objects`.
        self._proxies: dict[int, weakref.ref[Any]] = {}  # For the rest of theirs.
        self._released: list[int] = []
        self._hashes: dict[int, int] = {}  # Of the proxies in the message that is being read.
        self._shared: dict[int, Shared] = {}
        self._shared_number: dict[int, int] = {}  # By id().
        self._unsent: list[int] = []

    def request(self, operation: str, *operands: Any) -> Any:
        """Has the other side run its `do_<operation>`. Returns or raises what that did."""
        raise NotImplementedError

    def imitation(self, module: str, name: str) -> dict[str, Any]:
        """What the proxy for a class of the standard library needs, to pass for the real one."""
        raise NotImplementedError

    def call_method(
        self, proxy: Any, name: str, owner: type, args: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        if self.is_busy:  # A set or dict in a half-read message is asking.
            if name == "__hash__" and proxy._tilegrade_number in self._hashes:
                return self._hashes[proxy._tilegrade_number]
            if name == "__eq__":
                return proxy is args[0]
        return self.request("method", proxy, name, owner, args, tuple(options.items()))

    def is_foreign(self, value: object) -> bool:
        """Whether it stands for something of the other side's."""
        return issubclass(type(value), Proxy) or self._is_theirs(self._number_of.get(id(value), 0))

    def _is_theirs(self, number: int) -> bool:
        return number * self._sign < 0

    # Writing.

    def dumps(self, kind: str, content: Any, extras: dict[str, Any]) -> bytes:
        self.is_busy = True
        try:
            self._unsent = [number for number, it in self._shared.items() if it.has_changed()]
            node = self._encode((kind, content, tuple(extras.items())), 0)
            # The list grows as nested containers are found.
            contents = [[n, self._encode_all(self._shared[n].mark_sent(), 0)] for n in self._unsent]
            unused = [number for number in list(self._shared) if self._unshare_if_idle(number)]
            released, self._released = self._released, []
            released = [number for number in released if self._find_proxy(number) is None]
        finally:
            self.is_busy = False
        data = _to_json([node, contents, unused, released]).encode()
        if len(data) > MAX_BYTES:
            raise TooLarge
        return data

    def _encode_all(self, values: Sequence[Any], depth: int) -> Sequence[Any]:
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
        if number := self._known_number(value):
            return ["known", number]
        if kind in MUTABLE:
            return ["container", self._share_own(value, MUTABLE[kind]), class_name(kind)]
        tag, *parts = self.take_apart(value)
        return [tag, *self._encode_all(parts, depth)]

    def _known_number(self, value: Any) -> int | None:
        """An object of ours is described each time, since the other side may drop its proxy."""
        if issubclass(type(value), Proxy):
            if value._tilegrade_peer is not self:
                raise ValueError("the object's process has ended")
            return int(value._tilegrade_number)
        if number := self._number_of.get(id(value)):
            return number if self._is_theirs(number) or issubclass(type(value), type) else None
        return self._shared_number.get(id(value))

    def take_apart(self, value: Any) -> tuple[Any, ...]:
        """Its tag, and then the arguments for that tag's builder."""
        kind = type(value)
        if issubclass(kind, type):
            return self._take_class_apart(value)
        if kind is Member:
            return "member", value.owner, value.name
        if copies.is_real_path(kind):
            return "path", os.fspath(value).replace(os.sep, "/")
        if name := copies.fixed_name(value):
            return name, *FIXED[name].parts(value)
        if copies.is_plain_array(value):
            if value.nbytes > MAX_BYTES:
                raise TooLarge
            number = self._share_own(value, copies.array_kind(value))
            return "array", number, value.dtype.str, *value.shape
        base = plain_base(kind)
        if self._find_given(kind.__module__, kind.__qualname__):
            if hasattr(kind, "__members__"):
                return "enum", kind, value.name
            if base is tuple and not hasattr(value, "__dict__"):
                return "record", kind, *value
            if not any("__new__" in vars(it) for it in kind.__mro__[:-1]):
                return "instance", self._share_own(value, copies.INSTANCE), kind
        number = self._export(value)
        contents: Iterable[Any] = ()
        if issubclass(kind, BaseException):
            contents = proxies.error_parts(value)
        elif base in FIXED_BASES:
            contents = FIXED[class_name(base)].parts(value)
        elif base in MUTABLE and number not in self._shared:
            self._share(number, value, MUTABLE[base])
            self._unsent.append(number)
        return "object", number, kind, proxies.hash_of(value), *contents

    def _take_class_apart(self, kind: type) -> tuple[Any, ...]:
        if kind is Proxy or _PLAIN_CLASSES.get(class_name(kind)) is kind:
            return "plain_class", class_name(object if kind is Proxy else kind)
        if isinstance(kind, ProxyClass):  # Written on this side, below a class of the other's.
            return self.copy_of_class(kind, self._export(kind))
        return "class", self._export(kind), _to_json(proxies.outline_of(kind)), *kind.__bases__

    def copy_of_class(self, kind: type, number: int) -> tuple[Any, ...]:
        """Has the other side make a real class, whose functions are proxies for this one's."""
        own = tuple(copied_members(kind).items())
        return "subclass", number, kind.__name__, own, *map(self.as_base, kind.__bases__)

    def as_base(self, kind: type) -> object:
        """What to send for a base of a class that is copied."""
        return kind

    def _export(self, value: Any) -> int:
        if not (number := self._number_of.get(id(value))):
            self.keep(number := next(self._numbers), value)
        return number

    def _share_own(self, container: Any, kind: Mutable) -> int:
        number = next(self._numbers)
        self._share(number, container, kind)
        self._unsent.append(number)
        return number

    # Reading. At the grader's end any part may be hostile, and a bad one just raises.

    def loads(self, data: bytes) -> tuple[str, Any, dict[str, Any]]:
        if len(data) > MAX_BYTES:
            raise TooLarge
        node, contents, unused, released = _from_json(data.decode())
        self.is_busy = True
        try:
            message = self._decode(node, 0)
            filling = [(self._shared[n], self._decode_all(nodes, 0)) for n, nodes in contents]
            filling.reverse()  # Inner ones first.
            filling.sort(key=lambda pair: pair[0].kind.hashes)
            for shared, items in filling:
                shared.kind.fill(shared.container, items)
                shared.mark_sent()
        finally:
            self.is_busy = False
            self._hashes.clear()
        for number in unused:
            self._unshare(number)
        for number in set(released):
            if number in self._objects and not self._is_theirs(number):
                del self._number_of[id(self._objects.pop(number))]
        kind, content, extras = message
        return kind, content, dict(extras)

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
        build = FIXED[tag].build if tag in FIXED else getattr(self, f"build_{tag}")
        return build(*self._decode_all(node[1:], depth))

    def build_known(self, number: int) -> Any:
        if shared := self._shared.get(number):
            return shared.use()
        return self._objects[number]

    def build_container(self, number: int, name: str) -> Any:
        kind = _PLAIN_CLASSES[name]
        return self._share(self._require_theirs(number), kind(), MUTABLE[kind])

    def build_array(self, number: int, dtype: str, *shape: int) -> Any:
        array = copies.empty_array(dtype, shape)
        return self._share(self._require_theirs(number), array, copies.array_kind(array))

    def build_instance(self, number: int, kind: type) -> Any:
        instance = object.__new__(self._require_given(kind))
        return self._share(self._require_theirs(number), instance, copies.INSTANCE)

    def build_record(self, kind: type, *items: Any) -> Any:
        return tuple.__new__(self._require_given(kind), items)

    def build_enum(self, kind: type, name: str) -> Any:
        return self._require_given(kind).__members__[name]

    def build_plain_class(self, name: str) -> type:
        return _PLAIN_CLASSES[name]

    def build_class(self, number: int, outline: str, *bases: type) -> Any:
        self._require_theirs(number)
        module, name, qualified, members, family = _from_json(str.__str__(outline))
        if real := self._find_given(module, qualified) or copies.find_class(module, qualified):
            return self.keep(number, real)
        return self.keep(number, proxies.proxy_class(self, module, name, bases, members, family))

    def build_object(self, number: int, kind: Any, hashed: int | None, *contents: Any) -> Any:
        self._require_theirs(number)
        if hashed is not None:
            self._hashes[number] = hashed
        if (proxy := self._find_proxy(number)) is not None:
            return proxy
        if issubclass(kind, BaseException):
            return self.keep(number, proxies.new_error(kind, number, *contents))
        proxy = proxies.new_proxy(self, kind, number, contents)
        base = plain_base(type(proxy))
        if base in MUTABLE:
            self._share(number, proxy, MUTABLE[base])
        if base:
            return self.keep(number, proxy)
        self._proxies[number] = weakref.ref(proxy, lambda _: self._released.append(number))
        return proxy

    def _require_theirs(self, number: object) -> int:
        if type(number) is not int or not self._is_theirs(number):
            raise ValueError("not one of the other side's numbers")
        return number

    def _require_given(self, kind: type) -> Any:
        if self._find_given(kind.__module__, kind.__qualname__) is not kind:
            raise ValueError("not a given class")
        return kind

    # The tables.

    def keep(self, number: int, value: Any) -> Any:
        self._objects[number] = value
        self._number_of.setdefault(id(value), number)
        return value

    def _share(self, number: int, container: Any, kind: Mutable) -> Any:
        if number in self._shared:
            raise ValueError("a number was used twice")
        self._shared[number] = Shared(container, kind)
        self._shared_number[id(container)] = number
        return container

    def _unshare_if_idle(self, number: int) -> bool:
        if is_idle := self._shared[number].is_idle(may_linger=self._is_theirs(number)):
            self._unshare(number)
        return is_idle

    def _unshare(self, number: int) -> None:
        del self._shared_number[id(self._shared.pop(number).container)]

    def _find_proxy(self, number: int) -> Any:
        if (reference := self._proxies.get(number)) and (proxy := reference()) is not None:
            return proxy
        self._proxies.pop(number, None)
        return self._objects.get(number)

    def _find_given(self, module: str, name: str) -> type | None:
        found = getattr(copies.imported(module), name, None) if module in self.given else None
        return found if isinstance(found, type) and found.__module__ == module else None


def copied_members(kind: type) -> dict[str, Any]:
    """Those that a class's copy gets. Its `__init_subclass__` runs on this side alone."""
    return {
        name: value
        for name, value in vars(kind).items()
        if name not in (*_AUTOMATIC, *_OF_ABC, "__init_subclass__")
        and type(value) is not MemberDescriptorType
        and value is not proxies.subclass_attribute
    }


def changes_between(old: dict[str, Any], new: dict[str, Any]) -> tuple[tuple[str, Any], ...]:
    """Each name whose value differs, with its new value. That is False if it has gone."""
    names = sorted(old.keys() | new.keys()) if old != new else ()
    return tuple((name, new.get(name, False)) for name in names if old.get(name) != new.get(name))


class SwappedBuiltIns:
    """Keeps a test's patches of built-ins away from our own code.

    A test may patch `max` to see that the student does without it. The boundary may not.
    """

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __enter__(self) -> None:
        self._before = {name: builtins.__dict__.get(name) for name in self._values}
        builtins.__dict__.update(self._values)

    def __exit__(self, *error: object) -> None:
        builtins.__dict__.update(self._before)
