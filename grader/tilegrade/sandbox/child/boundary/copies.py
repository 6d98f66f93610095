"""The kinds of value that cross by copy: how each is taken apart, and put together again.

The parts come from the other side, so each constructor here must be harmless whatever it is given.
"""

import sys
from binascii import a2b_base64, b2a_base64
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from operator import is_
from types import TracebackType
from typing import Any, NamedTuple

MAX_BYTES = 16 << 20  # Of one message, and of one array.
_NUMPY_KINDS = "biufcSUmM"  # Numbers, text and times. Other arrays hold pointers.
# A long container stays shared for a few messages, since a test often passes it again and again.
_LONG, _LINGER = 1000, 4
# Raised by a student, an exception from one of these would skip a test or end the run.
_CONTROL_MODULES = ("unittest", "bdb", "doctest")


class Fixed(NamedTuple):
    """A value that cannot change."""

    parts: Callable[[Any], Iterable[Any]]
    build: Callable[..., Any]


class Mutable(NamedTuple):
    """A container. It is made empty and then filled, so that it can hold itself, and be updated."""

    items: Callable[[Any], list[Any]]
    fill: Callable[[Any, list[Any]], object]
    hashes: bool = False  # Filling it hashes its items, so they must be complete by then.
    is_packed: bool = False  # `items` makes new objects, so changes are found by equality.


class Shared:
    """A container of which each side has a copy, and what that held when they last agreed."""

    __slots__ = ("_as_sent", "_linger", "container", "kind")

    def __init__(self, container: Any, kind: Mutable) -> None:
        self.container, self.kind = container, kind
        self._as_sent: list[Any] = []
        self._linger = _LINGER

    def has_changed(self) -> bool:
        items = self.kind.items(self.container)
        if self.kind.is_packed:
            return items != self._as_sent
        return len(items) != len(self._as_sent) or not all(map(is_, items, self._as_sent))

    def mark_sent(self) -> list[Any]:
        self._as_sent = self.kind.items(self.container)
        return self._as_sent

    def use(self) -> Any:
        self._linger = _LINGER
        return self.container

    def references(self) -> int:
        return sys.getrefcount(self.container)

    def is_idle(self, may_linger: bool) -> bool:
        """Whether nothing else on this side refers to it. Asked once for each message."""
        if self.references() > _NO_REFERENCES:
            return False
        self._linger -= 1
        return not (may_linger and self._linger > 0 and len(self._as_sent) > _LONG)


def class_name(kind: type) -> str:
    """Such as "builtins.list". Where a class is defined inside a package does not count."""
    return f"{str(kind.__module__).partition('.')[0].lstrip('_')}.{kind.__name__}"


def imported(name: str) -> Any:
    """A module. Each is imported only once it is needed, so that a child starts quickly."""
    __import__(name)
    return sys.modules[name]


def _fields(module: str, name: str, fields: str) -> Fixed:
    return Fixed(
        lambda value: [getattr(value, field) for field in fields.split()],
        lambda *parts: getattr(imported(module), name)(*parts),
    )


def _clock(name: str, fields: str) -> Fixed:
    def parts(value: Any) -> list[Any]:
        zone = value.tzinfo
        if zone is not None and class_name(type(zone)) not in FIXED:
            zone = imported("datetime").timezone(value.utcoffset())
        return [value.fold, *(getattr(value, field) for field in fields.split()), zone]

    return Fixed(parts, lambda fold, *parts: getattr(imported("datetime"), name)(*parts, fold=fold))


def _empty_traceback() -> TracebackType:
    """A real one leads to every frame, but `__exit__` may test that there is one."""
    unstarted: Any = (item for item in "")
    return TracebackType(None, unstarted.gi_frame, 0, 0)


def _text_of(data: Any) -> str:
    return b2a_base64(data, newline=False).decode()


def _fraction(numerator: Any, denominator: Any) -> Any:
    return imported("fractions").Fraction(int.__int__(numerator), int.__int__(denominator))


def _is_long(numbers: range) -> bool:
    return bool(numbers[MAX_BYTES:])


def _short_range(*parts: Any) -> range:
    """A longer one stays where it is. Nothing could interrupt `sum` or `list` of it."""
    if _is_long(numbers := range(*parts)):
        raise ValueError("too large")
    return numbers


def _dtype(name: Any) -> Any:
    dtype = imported("numpy").dtype(str.__str__(name))
    if (dtype.kind not in _NUMPY_KINDS and dtype.kind != "O") or not 0 < dtype.itemsize < MAX_BYTES:
        raise ValueError("not a plain array")
    return dtype


def _has_plain_dtype(value: Any) -> bool:
    return bool(value.dtype.kind in _NUMPY_KINDS + "O" and value.dtype.itemsize)


def is_plain_array(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return bool(numpy and issubclass(type(value), numpy.ndarray) and _has_plain_dtype(value))


def array_kind(array: Any) -> Mutable:
    return Mutable(_array_items, _fill_array, is_packed=array.dtype.kind != "O")


def empty_array(dtype_name: Any, shape: Any) -> Any:
    dtype, shape = _dtype(dtype_name), tuple(map(int.__int__, shape))
    if imported("math").prod(shape) * dtype.itemsize > MAX_BYTES:
        raise ValueError("too large")
    return imported("numpy").zeros(shape, dtype)


def _array_items(array: Any) -> list[Any]:
    return list(array.flat) if array.dtype.kind == "O" else [array.tobytes()]


def _fill_array(array: Any, items: list[Any]) -> None:
    if array.dtype.kind != "O":
        array.flat = imported("numpy").frombuffer(bytes.__add__(items[0], b""), array.dtype)
        return
    for index, item in enumerate(items):
        array.flat[index] = item


def _refill(base: Any, add: Callable[[Any, Any], object]) -> Callable[[Any, list[Any]], None]:
    def fill(container: Any, items: list[Any]) -> None:
        base.clear(container)
        add(container, items)

    return fill


def _pairs(items: list[Any]) -> Iterable[tuple[Any, Any]]:
    half = len(items) // 2
    return zip(items[:half], items[half:], strict=True)


def _mapping(base: Any) -> Mutable:
    def add(mapping: Any, items: list[Any]) -> None:
        for key, value in _pairs(items):
            base.__setitem__(mapping, key, value)

    return Mutable(lambda it: [*base.keys(it), *base.values(it)], _refill(base, add), hashes=True)


def _fill_default_dict(mapping: Any, items: list[Any]) -> None:
    defaultdict.__init__(mapping, items[0])
    _DICT.fill(mapping, items[1:])


def _attributes(instance: Any) -> list[Any]:
    found = dict(getattr(instance, "__dict__", {}))
    for slot in imported("copyreg")._slotnames(type(instance)):
        if hasattr(instance, slot):
            found[slot] = getattr(instance, slot)
    return [*found, *found.values()]


def _fill_attributes(instance: Any, items: list[Any]) -> None:
    old = _attributes(instance)
    for name in old[: len(old) // 2]:
        object.__delattr__(instance, name)
    for name, value in _pairs(items):
        # The class is the course's, and a student must not replace its methods.
        if not name.startswith("__") and not callable(getattr(type(instance), name, None)):
            object.__setattr__(instance, name, value)


_TIME = "hour minute second microsecond"
FIXED: dict[str, Fixed] = {
    "builtins.int": Fixed(lambda value: [hex(value)], lambda text: int(text, 16)),
    "builtins.float": Fixed(lambda value: [float.__float__(value)], float.__float__),
    "builtins.str": Fixed(lambda value: [str.__str__(value)], str.__str__),
    "builtins.bytes": Fixed(lambda value: [_text_of(value)], a2b_base64),
    "builtins.memoryview": Fixed(lambda value: [value.tobytes()], memoryview),
    "builtins.tuple": Fixed(tuple.__iter__, lambda *items: items),
    "builtins.frozenset": Fixed(frozenset.__iter__, lambda *items: frozenset(items)),
    "builtins.complex": _fields("builtins", "complex", "real imag"),
    "builtins.range": Fixed(lambda it: [it.start, it.stop, it.step], _short_range),
    "builtins.slice": _fields("builtins", "slice", "start stop step"),
    "builtins.property": _fields("builtins", "property", "fget fset fdel"),
    "builtins.classmethod": _fields("builtins", "classmethod", "__func__"),
    "builtins.staticmethod": _fields("builtins", "staticmethod", "__func__"),
    "builtins.ellipsis": Fixed(lambda _: [], lambda: ...),
    "builtins.NotImplementedType": Fixed(lambda _: [], lambda: NotImplemented),
    "builtins.traceback": Fixed(lambda _: [], _empty_traceback),
    "builtins.dict_keys": Fixed(iter, lambda *keys: dict.fromkeys(keys).keys()),
    "builtins.dict_values": Fixed(iter, lambda *values: dict(enumerate(values)).values()),
    "builtins.dict_items": Fixed(iter, lambda *items: dict(items).items()),
    "builtins.mappingproxy": Fixed(lambda it: it.items(), lambda *items: dict(items)),
    "datetime.date": _fields("datetime", "date", "year month day"),
    "datetime.time": _clock("time", _TIME),
    "datetime.datetime": _clock("datetime", f"year month day {_TIME}"),
    "datetime.timedelta": _fields("datetime", "timedelta", "days seconds microseconds"),
    "datetime.timezone": Fixed(
        lambda zone: zone.__getinitargs__(), lambda *parts: imported("datetime").timezone(*parts)
    ),
    "decimal.Decimal": Fixed(lambda it: [str(it)], lambda it: imported("decimal").Decimal(it)),
    "fractions.Fraction": Fixed(lambda value: [value.numerator, value.denominator], _fraction),
    "dataclasses._FIELD_BASE": Fixed(  # `fields` and `asdict` know these by identity.
        lambda kind: [kind.name.removeprefix("_FIELD")],
        lambda name: vars(imported("dataclasses"))["_FIELD" + name],
    ),
    "dataclasses._MISSING_TYPE": Fixed(lambda _: [], lambda: imported("dataclasses").MISSING),
    "uuid.UUID": _fields("uuid", "UUID", "hex"),
    "array.array": Fixed(
        lambda array: [array.typecode, array.tobytes()], lambda *it: imported("array").array(*it)
    ),
    "numpy.dtype": Fixed(lambda dtype: [dtype.str], _dtype),
    "numpy.generic": Fixed(
        lambda scalar: [scalar.dtype.str, scalar.tobytes()],
        lambda name, data: imported("numpy").frombuffer(data, _dtype(name))[0],
    ),
    "pathlib.PurePath": Fixed(
        lambda path: [path.as_posix()], lambda text: imported("pathlib").PurePath(text)
    ),
    "re.Pattern": _fields("re", "compile", "pattern flags"),
}

_DICT = _mapping(dict)
MUTABLE: dict[type, Mutable] = {
    list: Mutable(list.copy, _refill(list, list.extend)),
    dict: _DICT,
    set: Mutable(lambda it: [*set.__iter__(it)], _refill(set, set.update), hashes=True),
    bytearray: Mutable(
        lambda data: [bytes(memoryview(data))],
        _refill(bytearray, lambda data, items: bytearray.extend(data, memoryview(items[0]))),
        is_packed=True,
    ),
    Counter: _DICT,
    OrderedDict: _mapping(OrderedDict),
    defaultdict: Mutable(
        lambda it: [it.default_factory, *_DICT.items(it)], _fill_default_dict, hashes=True
    ),
    deque: Mutable(
        lambda queue: [queue.maxlen, *deque.__iter__(queue)],
        lambda queue, items: deque.__init__(queue, items[1:], items[0]),
    ),
}
INSTANCE = Mutable(_attributes, _fill_attributes)  # Of a class that both sides import.
_NO_REFERENCES = Shared([], MUTABLE[list]).references()

# A subclass of one of these crosses as a proxy that also holds a copy of its contents.
FIXED_BASES = (tuple, int, float, str, bytes, frozenset)
PLAIN_BASES = frozenset([*MUTABLE, *FIXED_BASES])
# A proxy class shows another order.
real_mro: Callable[[type], tuple[type, ...]] = vars(type)["__mro__"].__get__


def is_real_path(kind: type) -> bool:
    """Whether its objects can read and write, as those of `Path` and of pytest's `tmpdir` can."""
    return class_name(kind) in ("pathlib.PosixPath", "pathlib.WindowsPath", "pytest.LocalPath")


def fixed_name(value: object) -> str | None:
    """The value's key in FIXED, if it has one."""
    kind = type(value)
    name = class_name(kind)
    if name in FIXED:
        return None if isinstance(value, range) and _is_long(value) else name
    if name.startswith("pathlib.") and isinstance(value, sys.modules["pathlib"].PurePath):
        return "pathlib.PurePath"
    if name.startswith("numpy."):
        numpy = sys.modules["numpy"]
        if isinstance(value, numpy.generic) and _has_plain_dtype(value):
            return "numpy.generic"
        return "numpy.dtype" if isinstance(value, numpy.dtype) else None
    return None


def plain_base(kind: type) -> type | None:
    """The built-in container, number or string that a class derives from."""
    for base in real_mro(kind):  # It calls no built-in, since a test may have patched any.
        if base in PLAIN_BASES:
            return base
    return None


def find_class(module: str, name: str) -> type | None:
    """This side's own class of that name, if it is an exception or a kind that is copied."""
    package = module.partition(".")[0]
    is_library = package in sys.stdlib_module_names or package == "numpy"
    if not is_library or package in _CONTROL_MODULES:
        return None
    found = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    if not isinstance(found, type) or found.__module__ != module:
        return None
    is_copied = class_name(found) in FIXED
    if package == "numpy":
        is_copied |= name == "ndarray" or issubclass(found, imported("numpy").generic)
    return found if is_copied or issubclass(found, BaseException) else None
