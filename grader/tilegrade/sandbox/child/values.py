"""Python values as JSON and back, keeping tuples, sets, dicts and exact numbers."""

import reprlib
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .wire import MAX_VALUE_BYTES, ReplyTooLarge

MAX_DEPTH = 40
_MAX_DIGITS = 20_000  # Of a Fraction or Decimal. Arithmetic on a longer one could stall a judge.
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


class _ShortRepr(reprlib.Repr):
    """Never calls a student's own `__repr__`, which could run for ever."""

    def repr_instance(self, value: object, level: int) -> str:
        value = python_scalar(value)
        if value is None or type(value) in (bool, int, float, complex, range, str):
            return repr(value)[:40]
        return f"<{type(value).__name__}>"

    def repr_int(self, value: int, level: int) -> str:
        return super().repr_int(value, level) if value.bit_length() < 4000 else "<a huge integer>"


_short = _ShortRepr()
_short.maxlevel = 2


def short_repr(value: object, items: int = 4) -> str:
    _short.maxlist = _short.maxtuple = items
    try:
        return _short.repr(value)[:120]
    except Exception:
        return f"<{type(value).__name__}>"


def python_scalar(value: Any) -> Any:
    """The built-in number or string inside a numpy scalar or a subclass, whatever it claims."""
    kind = type(value)
    if kind is bool or value is None:
        return value
    if issubclass(kind, int):
        return int.__int__(value)
    if issubclass(kind, float):
        return float.__float__(value)
    if issubclass(kind, str):
        return str.__str__(value)
    numpy = sys.modules.get("numpy")
    return value.item() if numpy and issubclass(kind, numpy.generic) else value


def to_json(value: object, built_in_types_only: bool = False) -> Any:
    """An array becomes nested lists. An object that is not plain data becomes its description."""
    room = MAX_VALUE_BYTES // 2

    def convert(value: Any, depth: int) -> Any:
        nonlocal room
        room -= 1
        if room < 0 or depth > MAX_DEPTH:
            raise ReplyTooLarge
        value = python_scalar(value)
        kind = type(value)
        if kind is int:
            return value if value.bit_length() < 64 else {"int": hex(value)}
        if value is None or kind in (bool, float, str):
            return value
        if kind in (list, tuple) and _items_below(value) > room:
            raise ReplyTooLarge
        if issubclass(kind, list):
            return [convert(item, depth + 1) for item in value]
        if issubclass(kind, dict):
            return {"dict": [convert(list(pair), depth + 1) for pair in value.items()]}
        for name, collection in _COLLECTIONS.items():
            if issubclass(kind, collection):
                items = [convert(item, depth + 1) for item in value]
                return {name: items if collection is tuple else sorted(items, key=repr)}
        if not built_in_types_only:
            if _is_a(kind, "numpy", "ndarray"):
                if value.size > room:
                    raise ReplyTooLarge
                return convert(value.tolist(), depth + 1)
            if _is_a(kind, "fractions", "Fraction") and _is_short(*value.as_integer_ratio()):
                return {"fraction": convert(list(value.as_integer_ratio()), depth + 1)}
            if _is_a(kind, "decimal", "Decimal") and _is_usable(value):
                return {"decimal": str(value)}
        return {"other": [kind.__name__, short_repr(value)]}

    return convert(value, 0)


def _items_below(rows: Any) -> int:
    """Counted ahead, so that a huge table is refused before any of it is converted."""
    if not rows or type(rows[0]) not in (list, tuple):
        return 0
    return sum(len(row) for row in rows if type(row) in (list, tuple))


def _is_a(kind: type, module: str, name: str) -> bool:
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


def _is_short(*integers: int) -> bool:
    return all(int(number).bit_length() < 3 * _MAX_DIGITS for number in integers)


def _is_usable(number: Any) -> bool:
    """Even comparing a signalling NaN raises an exception."""
    return not number.is_snan() and len(str(number)) + abs(number.adjusted()) < _MAX_DIGITS


def from_json(document: Any, other: Callable[[str, str], Any], depth: int = 0) -> Any:
    """Raises ValueError or TypeError on anything that `to_json` could not have made."""
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    if type(document) is list:
        return [from_json(item, other, depth + 1) for item in document]
    if type(document) is not dict:
        return document
    ((tag, content),) = document.items()
    if tag == "int":
        return int(content, 16)
    if tag == "fraction":
        from fractions import Fraction

        top, bottom = from_json(content, other, depth + 1)
        if not (type(top) is type(bottom) is int and bottom and _is_short(top, bottom)):
            raise ValueError("not a fraction")
        return Fraction(top, bottom)
    if tag == "decimal":
        from decimal import Decimal, InvalidOperation

        with suppress(InvalidOperation):
            if _is_usable(number := Decimal(str(content))):
                return number
        raise ValueError("not a decimal")
    if tag == "other":
        return other(*map(str, content))
    if tag != "dict" and tag not in _COLLECTIONS:
        raise ValueError("unknown tag")
    return _COLLECTIONS.get(tag, dict)(from_json(item, other, depth + 1) for item in content)
