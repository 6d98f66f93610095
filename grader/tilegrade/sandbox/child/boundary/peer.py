"""The base class of both ends of the boundary: sends requests, and serves the other end's.

A message is (kind, content, extras). While one side waits for an answer it serves the other's
requests, so calls nest as they would in one process.
"""

import builtins
import json
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from .codec import Codec, TooLarge
from .copies import MAX_BYTES
from .handles import is_special

REQUEST, RETURN, RAISE, STOP = "request", "return", "raise", "stop"
Pairs = Iterable[tuple[str, Any]]
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_from_json = json.JSONDecoder().decode


class Peer(Codec):
    def request(self, operation: str, *operands: Any) -> Any:
        """Has the other side run its `do_<operation>`. Returns or raises what that did."""
        raise NotImplementedError

    def call(self, function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        return self.request("call", function, args, tuple(options.items()))

    def call_method(
        self, handle: Any, name: str, owner: type, args: tuple[Any, ...], options: dict[str, Any]
    ) -> Any:
        if self.is_busy:  # A set or dict in a half-read message is asking.
            if (
                name == "__hash__"
                and (found := self.hashes.get(handle._tilegrade_number)) is not None
            ):
                return found
            if name == "__eq__":
                return handle is args[0]
        return self.request("method", handle, name, owner, args, tuple(options.items()))

    def dumps(self, kind: str, content: Any, extras: dict[str, Any]) -> bytes:
        data = _to_json(self.pack((kind, content, tuple(extras.items())))).encode()
        if len(data) > MAX_BYTES:
            raise TooLarge
        return data

    def loads(self, data: bytes) -> tuple[str, Any, dict[str, Any]]:
        if len(data) > MAX_BYTES:
            raise TooLarge
        kind, content, extras = self.unpack(_from_json(data.decode()))
        return kind, content, dict(extras)

    def do_call(self, function: Any, args: tuple[Any, ...], options: Pairs) -> Any:
        return function(*args, **dict(options))

    def do_member(self, value: Any, name: str, owner: type) -> Any:
        """`value.name` as `owner` defines it, which a subclass asks for with `super()`."""
        kind = type(value)
        nearest = next((base for base in kind.__mro__ if name in vars(base)), owner)
        if nearest is owner and not is_special(name):
            return getattr(value, name)
        if name not in self.first_members(nearest):  # Added since, so `super()` is not the cause.
            owner = nearest
        found = vars(owner if name in vars(owner) else nearest)[name]
        return found.__get__(value, kind) if hasattr(type(found), "__get__") else found

    def do_method(
        self, value: Any, name: str, owner: type, args: tuple[Any, ...], options: Pairs
    ) -> Any:
        return self.do_member(value, name, owner)(*args, **dict(options))

    def do_signature(self, value: Any) -> Any:
        parameters = __import__("inspect").signature(value).parameters.values()
        return tuple(
            (
                it.name,
                int(it.kind),
                *(() if v is it.empty else (v,) for v in (it.default, it.annotation)),
            )
            for it in parameters
        )

    def do_copy(self, value: Any, is_deep: bool) -> Any:
        return getattr(__import__("copy"), "deepcopy" if is_deep else "copy")(value)


def changed_files(old: dict[str, Any], new: dict[str, Any]) -> tuple[tuple[str, Any], ...]:
    """A content is bytes, or True for a folder, or False for something that has gone."""
    paths = sorted(old.keys() | new.keys())
    return tuple((path, new.get(path, False)) for path in paths if old.get(path) != new.get(path))


def swapped_built_ins(values: dict[str, Any]) -> AbstractContextManager[None]:
    """A test may patch `max` to see that the student does without it. The boundary may not."""
    return _Swap(values) if values else nullcontext()


class _Swap:
    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __enter__(self) -> None:
        self._before = {name: builtins.__dict__.get(name) for name in self._values}
        builtins.__dict__.update(self._values)

    def __exit__(self, *error: object) -> None:
        builtins.__dict__.update(self._before)
