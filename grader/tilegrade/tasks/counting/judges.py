"""Judges one count, and names the mistakes that a single wrong number can prove."""

import re
from math import isfinite

from tilegrade.tasks import Case, Finding, Trial, Trials, brief

from .suites import EXACT, MODULAR, MODULUS

FLOAT_LIMIT = 2**53  # Beyond this a float cannot hold every whole number.
FLOAT_HINT = (
    "A float keeps about 16 digits, and a Python int keeps them all. Look for /, 1e9, math.pow "
    "and numpy arrays of floats, and use //, ** and lists of ints."
)
_SHALLOW = 200  # Every Python lets a cached recursion go this deep.
_DEEP = 10_000  # Half of the least depth that students are promised.


def whole_number(value: object) -> int | None:
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    return value if type(value) is int else None


def judge_exact(case: Case, value: object) -> Finding | None:
    count, given = int(case.answer), whole_number(value)
    if given == count:
        return None
    problem = _mismatch(EXACT, case, value, count)
    if given == count % MODULUS:
        return Finding(
            f"{problem} Yours is its remainder modulo 10**9 + 7.",
            f"Only {MODULAR} takes the remainder. Here, return every digit.",
            "unwanted-modulus",
        )
    if isinstance(value, float) and count > FLOAT_LIMIT and _is_near(value, count):
        return Finding(f"{problem} Yours is a float.", FLOAT_HINT, "float-precision")
    return _general_finding(problem, value, given is not None and given in _overflows(count))


def judge_remainder(case: Case, value: object) -> Finding | None:
    count, given = int(case.answer), whole_number(value)
    if given == count % MODULUS:
        return None
    problem = _mismatch(MODULAR, case, value, count % MODULUS)
    if given is not None and (given - count) % MODULUS == 0:
        return Finding(
            f"{problem} Yours becomes right once it is reduced.",
            "Take % (10**9 + 7) after each product and sum, and of the value that you return.",
            "missing-modulus",
        )
    if isinstance(value, float) and count > FLOAT_LIMIT:
        return Finding(f"{problem} Yours is a float.", FLOAT_HINT, "float-precision")
    overflowed = given in [wrapped % MODULUS for wrapped in _overflows(count)]
    return _general_finding(problem, value, overflowed)


def _mismatch(function: str, case: Case, value: object, right: int) -> str:
    return (
        f"{function}({case.args[0]}) returned {brief(value, 60)}, "
        f"but the right answer is {brief(right, 60)}."
    )


def _is_near(value: float, count: int) -> bool:
    return not isfinite(value) or abs(int(value) - count) * 10**9 < count


def _overflows(count: int) -> list[int]:
    """What is left of the count in a signed or unsigned integer of 32 or 64 bits."""
    return [
        (count + offset) % 2**bits - offset for bits in (32, 64) for offset in (0, 2 ** (bits - 1))
    ]


def _general_finding(problem: str, value: object, overflowed: bool) -> Finding:
    if value is None:
        return Finding(problem, "Return the count. Printing it is not enough.", "no-return")
    if type(value) not in (int, float):
        return Finding(problem, "Return the count alone, as an int.", "wrong-type")
    if overflowed:
        return Finding(
            f"{problem} Yours is what is left when the count overflows.",
            "numpy's integers have at most 64 bits. Keep the numbers in lists of Python ints.",
            "integer-overflow",
        )
    return Finding(problem, "Work out a small case by hand, and follow your code through it.")


def ran_out_of_stack_early(trial: Trial, _: Trials) -> bool:
    """Whether Python ended a recursion short of the depth that students are promised.

    From 3.12, recursion through `lru_cache` meets a second limit that cannot be raised, and that
    differs between systems. A memoised recursion is a fair answer on all of them.
    """
    stop = trial.stop
    if not (stop and stop.error == "RecursionError" and stop.frames):
        return False
    is_deliberate = re.search(r"\b(raise|throw|exec)\b", stop.frames[-1].code.partition("#")[0])
    if is_deliberate or not stop.message.startswith(("maximum recursion depth", "Stack overflow")):
        return False
    depth = sum(1 + frame.repeats for frame in stop.frames)
    return _SHALLOW < depth <= min(2 * trial.case.args[0], _DEEP)
