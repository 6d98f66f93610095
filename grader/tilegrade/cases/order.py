"""Orders and compares cases, in the same way in every process."""

from typing import Any


def stable_repr(value: object) -> str:
    """Like `repr`, but with the items of each set sorted: Python's order differs between runs."""
    if type(value) is list:
        return f"[{', '.join(map(stable_repr, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(stable_repr, value))}{',' * (len(value) == 1)})"
    if isinstance(value, dict):
        pairs = (f"{stable_repr(key)}: {stable_repr(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, set | frozenset) and value:
        items = f"{{{', '.join(map(stable_repr, sorted(value, key=order_key)))}}}"
        return items if isinstance(value, set) else f"frozenset({items})"
    return repr(value)


def order_key(value: object) -> tuple[Any, ...]:
    """Arguments compare in order: numbers by value, and texts and lists by length first."""
    if isinstance(value, int | float):
        return (0, value)
    if isinstance(value, str):
        return (1, len(value), value)
    if isinstance(value, list | tuple):
        return (2, len(value), [order_key(item) for item in value])
    return (3, stable_repr(value))


def arguments_key(args: tuple[Any, ...]) -> list[tuple[Any, ...]]:
    return [order_key(argument) for argument in args]
