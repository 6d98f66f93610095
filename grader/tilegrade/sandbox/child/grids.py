"""Packs a returned rectangle, so that the grader never makes a Python object for each cell.

Version 2 of marshal's format writes a list's header and a 32-bit `int` as five bytes each, and
anything else otherwise. So one pass in C both packs a board and proves its types.
"""

import json
import marshal
import sys
from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache
from itertools import chain, count, product
from operator import length_hint, ne
from typing import Any

from .values import python_scalar, short_repr
from .wire import GRID, MAX_GRID_CELLS, PACKED, ReplyTooLarge

_PLAIN = {int, float, str, bool, type(None)}
Frames = tuple[tuple[bytes, bytes], ...]


def grid_frames(value: Any) -> Frames | None:
    """None unless `value` is a rectangle with at least one cell."""
    if type(value) is list and value and type(value[0]) is list:
        fits = 0 < len(value) * len(value[0]) <= MAX_GRID_CELLS
        if fits and len(set(map(id, value))) == len(value) and (packed := _pack_integers(value)):
            return ((PACKED, packed),)
    return _described_frames(value)


def _described_frames(value: Any) -> Frames | None:
    outer_type = _type_name(value)
    whole = _whole_array(value)
    rows = value if type(value) is list else _as_list(value if whole is None else whole)
    if not rows:
        return None
    if sum(map(length_hint, rows)) > MAX_GRID_CELLS:
        raise ReplyTooLarge
    row_type = "list"
    shares_rows = len(set(map(id, rows))) < len(rows)
    if set(map(type, rows)) != {list}:
        row_type = next((name for name in map(_type_name, rows) if name != "list"), "list")
        rows = [_as_list(row) or [] for row in rows]
    width = len(rows[0])
    if set(map(len, rows)) != {width} or not width:
        return None
    packed = _pack_integers(rows)
    cell_type, names = "int", None
    if not packed:
        packed, cell_type, names = _pack_others(rows)
    if whole is not None:
        cell_type = "float"
    description = [names, outer_type, row_type, cell_type, shares_rows]
    return (GRID, json.dumps(description).encode()), (PACKED, packed)


def _type_name(value: object) -> str:
    return "list" if isinstance(value, list) else type(value).__name__


def _whole_array(value: Any) -> Any:
    """An array of whole floats, as integers. `numpy.zeros` makes these, and they are common."""
    numpy = sys.modules.get("numpy")
    if not (numpy and type(value) is numpy.ndarray and value.dtype.kind == "f" and value.ndim == 2):
        return None
    with numpy.errstate(invalid="ignore"):
        whole = value.astype("int64")
    return whole if (whole == value).all() else None


def _as_list(value: Any) -> list[Any] | None:
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.ndarray):
        return list(value.tolist()) if value.ndim and value.size <= MAX_GRID_CELLS else None
    if isinstance(value, list | tuple | str) or type(value).__name__ in ("array", "deque"):
        return list(value)
    return _dict_as_list(value) if isinstance(value, dict) else None


def _dict_as_list(value: dict[Any, Any]) -> list[Any] | None:
    """The items of a dict keyed 0, 1, 2..., or the rows of one keyed by (row, column)."""
    if len(value) > MAX_GRID_CELLS:
        return None
    if all(index in value for index in range(len(value))):
        return [value[index] for index in range(len(value))]
    width = next(column for column in range(len(value) + 1) if (0, column) not in value)
    if not width or len(value) % width:
        return None
    height = len(value) // width
    if not all(square in value for square in product(range(height), range(width))):
        return None
    return [[value[row, column] for column in range(width)] for row in range(height)]


@lru_cache(maxsize=16)
def _tags(height: int, width: int) -> bytes:
    return b"[" + (b"[" + b"i" * width) * height


def _pack_integers(rows: list[list[Any]]) -> bytes:
    """Empty unless the rows are lists of one length, and every cell an `int` of 32 bits."""
    if type(rows[0][0]) is not int:
        return b""
    try:
        packed = marshal.dumps(rows, 2)
    except ValueError:
        return b""
    return packed if packed[::5] == _tags(len(rows), len(rows[0])) else b""


def _pack_others(rows: list[list[Any]]) -> tuple[bytes, str, str | None]:
    """The packed labels, the type of a cell that is no integer, and the values' text if needed."""
    kinds = set(map(type, chain.from_iterable(rows)))
    numpy = sys.modules.get("numpy")
    if numpy and all(kind is int or issubclass(kind, numpy.integer) for kind in kinds):
        rows, kinds = [list(map(int, row)) for row in rows], {int}
    elif not kinds <= _PLAIN:
        rows = [list(map(python_scalar, row)) for row in rows]
        kinds = set(map(type, chain.from_iterable(rows)))
    cell_type = min((kind.__name__ for kind in kinds - {int}), default="int")
    if kinds <= {int, float} and (
        packed := _pack_integers(_whole(rows) if float in kinds else rows)
    ):
        return packed, cell_type, None
    cells = list(chain.from_iterable(rows))
    are_keys = kinds <= _PLAIN and not (float in kinds and any(map(ne, cells, cells)))  # Or NaN.
    keys = cells if are_keys else list(map(_key, cells))
    numbers: dict[Hashable, int] = defaultdict(count().__next__)
    labels, width = list(map(numbers.__getitem__, keys)), len(rows[0])
    packed = marshal.dumps([labels[at : at + width] for at in range(0, len(labels), width)], 2)
    values = numbers if are_keys else dict(zip(labels, cells, strict=True)).values()
    return packed, cell_type, "\n".join(map(_name, values))


def _whole(rows: list[list[Any]]) -> list[list[Any]]:
    """The same numbers as integers, if they are all whole."""
    with suppress(ValueError, OverflowError):
        if (whole := [list(map(int, row)) for row in rows]) == rows:
            return whole
    return rows


def _key(cell: Any) -> Hashable:
    """Equal for equal plain values. Any other object is equal to itself alone."""
    if cell is None or type(cell) in (bool, int, str):
        return cell  # type: ignore[no-any-return]
    if type(cell) is float:
        return cell if cell == cell else ("nan",)
    if type(cell) in (tuple, list) and len(cell) <= 4:  # A colour, or a coordinate.
        return ("items", *(short_repr(item) for item in cell))
    if type(cell).__module__ in ("decimal", "fractions", "uuid") or type(cell) is bytes:
        return (str(cell),)
    return ("object", id(cell))


def _name(cell: Any) -> str:
    if type(cell) is float or (type(cell) is int and cell.bit_length() < 130):
        return repr(cell)
    if type(cell) is str:
        return ascii(cell[:30])
    return short_repr(cell).replace("\n", " ")[:40]
