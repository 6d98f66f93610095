"""Records the lines that student code runs, its calls, and what it writes into tables.

The grader reads the result with `read_recording`. A table is a small list of lists, or a
two-dimensional numpy array. Writes are found by comparing each table with its last copy.
"""

import sys
from collections.abc import Iterator, Mapping
from itertools import islice
from types import FrameType, FunctionType, ModuleType
from typing import Any

from .program import CellId
from .tracing import OutOfSteps, Tracer
from .values import python_scalar, short_repr

MAX_SIDE, MAX_CELLS, MAX_CALLS = 32, 60_000, 4_000
_FEW = 8  # The most items that are looked at in one tuple, list, dict or object.
_IS_GENERATOR = 0x20 | 0x80 | 0x200
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
_PLAIN = frozenset({int, float, str, bool, type(None), range, type, FunctionType, ModuleType})


class Recorder(Tracer):
    """Records each line that runs. It may be entered many times, within `max_steps` in all."""

    def __init__(self, cell_of: Mapping[str, CellId], max_steps: int, with_tables: bool) -> None:
        super().__init__(cell_of, max_steps)
        self._cell_of, self._with_tables = cell_of, with_tables
        self._steps: list[tuple[int, CellId, int, bool]] = []
        self._calls: list[dict[str, Any]] = []
        self._numbers: dict[FrameType, int] = {}  # Of the calls that may run again.
        self._stack: list[FrameType] = []
        self._raising: FrameType | None = None
        self._tables = _Tables()

    def recording(self) -> dict[str, Any]:
        tables = self._tables
        return {
            "steps": self._steps,
            "calls": self._calls,
            "tables": tables.made,
            "writes": tables.writes,
        }

    def __enter__(self) -> None:
        self._stack.clear()
        super().__enter__()

    def _on_call(self, frame: FrameType, event: str, value: object) -> Any:
        code = frame.f_code
        if code.co_filename not in self._cell_of:
            return None
        if code.co_name in _COMPREHENSIONS:  # Part of its function, as from Python 3.12.
            return super()._on_line
        if self._stack:
            self._look_for_writes(self._stack[-1])
        if frame not in self._numbers:
            self._start_call(frame)
        self._stack.append(frame)
        return self._on_event

    def _start_call(self, frame: FrameType) -> None:
        code = frame.f_code
        if len(self._calls) == MAX_CALLS:
            self.steps_left = -1
            raise OutOfSteps
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount][: 2 * _FEW]
        self._numbers[frame] = len(self._calls)
        self._calls.append(
            {
                "function": code.co_name[:80],
                "caller": self._numbers[self._stack[-1]] if self._stack else None,
                "start": len(self._steps),
                "arguments": {name[:80]: self._value(frame.f_locals.get(name)) for name in names},
            }
        )

    def _on_event(self, frame: FrameType, event: str, value: object) -> Any:
        self._look_for_writes(frame)
        if event in ("line", "opcode"):
            self._raising = None
            self._on_line(frame, event, value)
            self._step(frame, resumes=False)
        elif event == "exception":
            self._raising = frame
        elif event == "return" and self._stack:
            self._stack.pop()
            has_returned = self._raising is not frame
            if not frame.f_code.co_flags & _IS_GENERATOR:
                call = self._calls[self._numbers.pop(frame)]
                call["returned"] = self._value(value) if has_returned else None
            if self._stack and has_returned:
                self._step(self._stack[-1], resumes=True)
        return self._on_event

    def _step(self, frame: FrameType, resumes: bool) -> None:
        cell = self._cell_of[frame.f_code.co_filename]
        self._steps.append((frame.f_lineno or 1, cell, self._numbers[frame], resumes))

    def _look_for_writes(self, frame: FrameType) -> None:
        if self._with_tables and self._steps:
            named = map(frame.f_globals.get, frame.f_code.co_names)
            for value in (*frame.f_locals.values(), *named):
                if type(value) not in _PLAIN:
                    for table in _tables_in(value):
                        self._tables.see(table, len(self._steps) - 1)

    def _value(self, value: Any) -> tuple[str, list[int], Any]:
        """As text, the whole numbers in it, and the first table in it."""
        table = next(_tables_in(value), None) if self._with_tables else None
        if table is None:
            return short_repr(value, _FEW), list(islice(_numbers_in(value), _FEW)), None
        window = self._tables.see(table, max(len(self._steps) - 1, 0))
        return short_repr(value), [], window


class _Tables:
    def __init__(self) -> None:
        self.made: list[tuple[int, list[list[str]]]] = []  # The step, and what it then held.
        self.writes: list[tuple[int, int, int, int, str]] = []
        self._cells_left = MAX_CELLS
        # By id: its number and last copy. It is kept too, so that the id stays its own.
        self._seen: dict[int, tuple[int, list[list[Any]], Any]] = {}

    def see(self, table: Any, step: int) -> tuple[int, int, int, int, int] | None:
        """Notes any change. Gives its number, and the top, left, height and width of this view."""
        whole: Any
        whole, top, left = (table, 0, 0) if type(table) is list else _base_of(table)
        rows = whole if whole is table and type(table) is list else whole.tolist()
        number, before, _ = self._seen.get(id(whole), (-1, [], None))
        try:
            is_changed = rows != before
        except Exception:  # A cell now holds something that cannot be compared.
            return None
        if is_changed:
            if self._cells_left < 0 or not _is_rectangle(rows):
                return None
            if len(rows) == len(before) and len(rows[0]) == len(before[0]):
                self._note_writes(number, before, rows, step)
            else:
                number = len(self.made)
                self.made.append((step, [list(map(_label, row)) for row in rows]))
                self._cells_left -= len(rows) * len(rows[0])
            self._seen[id(whole)] = number, [row[:] for row in rows], whole
        return number, top, left, len(table), len(table[0])

    def _note_writes(self, number: int, before: Any, rows: Any, step: int) -> None:
        for row, (old, new) in enumerate(zip(before, rows, strict=True)):
            for column, cell in enumerate(new if old != new else ()):
                if cell is not old[column] and _label(cell) != _label(old[column]):
                    self.writes.append((step, number, row, column, _label(cell)))
                    self._cells_left -= 1


def _label(cell: object) -> str:
    return str(cell) if type(cell) is int and abs(cell) < 10**30 else short_repr(cell)[:32]


def _is_rectangle(rows: list[Any]) -> bool:
    return all(type(row) is list and len(row) == len(rows[0]) for row in rows)


def _is_table(value: Any) -> bool:
    if type(value) is list:
        row = value[0] if 0 < len(value) <= MAX_SIDE else None
        return type(row) is list and 0 < len(row) <= MAX_SIDE and type(row[0]) is not list
    numpy = sys.modules.get("numpy")
    if numpy and type(value) is numpy.ndarray:
        return bool(value.ndim == 2 and value.size and max(value.shape) <= MAX_SIDE)
    return False


def _tables_in(value: Any) -> Iterator[Any]:
    """The value itself, or those of its items or attributes that are tables."""
    return filter(_is_table, [value] if _is_table(value) else _items(value))


def _items(value: Any) -> list[Any]:
    kind = type(value)
    if kind is slice or kind is range:
        return [value.start, value.stop]
    if kind is list:
        return list(value[:_FEW])
    if issubclass(kind, tuple):
        return list(islice(tuple.__iter__(value), _FEW))
    if kind is not dict:
        try:
            value = object.__getattribute__(value, "__dict__")
        except AttributeError:
            return []
    return list(islice(value.values(), _FEW)) if type(value) is dict else []


def _numbers_in(value: Any, depth: int = 2) -> Iterator[int]:
    value = python_scalar(value)
    if type(value) in (int, float):
        if abs(value) < 10**9 and value == int(value):
            yield int(value)
    elif depth and type(value) not in (FunctionType, ModuleType):
        for item in _items(value):
            yield from _numbers_in(item, depth - 1)


def _base_of(array: Any) -> tuple[Any, int, int]:
    """The array that this one is a plain slice of, and where in it the slice starts."""
    base = array.base
    if not (_is_table(base) and base.strides == array.strides and base.flags.c_contiguous):
        return array, 0, 0
    offset = array.__array_interface__["data"][0] - base.__array_interface__["data"][0]
    return base, *divmod(offset // base.itemsize, base.shape[1])
