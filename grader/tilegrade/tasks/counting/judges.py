"""Judges a count, and names the mistake that it or the whole run of answers proves.

Students can read this file, so it knows the true counts only as they are stored.
"""

import re
from collections.abc import Callable, Sequence
from math import gcd, isfinite

from msgspec.structs import replace

from tilegrade.tasks import (
    Ask,
    CallFailure,
    Case,
    FailureKind,
    Finding,
    Picture,
    Trial,
    Trials,
    brief,
)

from . import suites
from .suites import EXACT, LARGEST_SHORT, MODULAR, MODULUS

_FLOAT_LIMIT = 2**53  # Beyond this a float cannot hold every whole number.
_FLOAT_HINT = (
    "A float keeps about 16 digits, and a Python int keeps them all. Look for /, 1e9, math.pow "
    "and numpy arrays of floats, and use //, ** and lists of ints."
)
_SHALLOW = 200  # Every Python lets a cached recursion go this deep.
_DEEP = 10_000  # Half of the least depth that students are promised.
_PAST_BASE_CASES = 4  # Smaller n are often typed in, and say nothing of the recurrence.
_WINDOW = 5
_OVER_A_LIMIT = (FailureKind.TIMEOUT, FailureKind.MEMORY)
_UNPAIRED = (
    Picture("A tiling of 2×4 that yours misses", ((0, 0, 2, 2), (0, 1, 1, 2)), axes=False),
    Picture("Its mirror image, also missed", ((0, 1, 1, 2), (0, 0, 2, 2)), axes=False),
)
_UNPAIRED_HINT = (
    "Two Ls need not touch: any number of flat dominoes can lie between them. Try counting a "
    "second kind of board as well, with one square jutting out at its end."
)


def _whole_number(value: object) -> int | None:
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    return value if type(value) is int else None


def judge_exact(case: Case, value: object) -> Finding | None:
    count, given = int(case.answer), _whole_number(value)
    if given == count:
        return None
    problem = _mismatch(EXACT, case, value, count)
    if given == count % MODULUS:
        return Finding(
            f"{problem} Yours is its remainder modulo 10**9 + 7.",
            f"Only {MODULAR} takes the remainder. Here, return every digit.",
            "unwanted-modulus",
        )
    if isinstance(value, float) and count > _FLOAT_LIMIT and _is_near(value, count):
        return Finding(f"{problem} Yours is a float.", _FLOAT_HINT, "float-precision")
    return _general_finding(problem, value, given is not None and given in _overflows(count))


def judge_remainder(case: Case, value: object) -> Finding | None:
    count, given = int(case.answer), _whole_number(value)
    if given == count % MODULUS:
        return None
    problem = _mismatch(MODULAR, case, value, count % MODULUS)
    if given is not None and (given - count) % MODULUS == 0:
        return Finding(
            f"{problem} Yours becomes right once it is reduced.",
            "Take % (10**9 + 7) after each product and sum, and of the value that you return.",
            "missing-modulus",
        )
    if isinstance(value, float) and count > _FLOAT_LIMIT:
        return Finding(f"{problem} Yours is a float.", _FLOAT_HINT, "float-precision")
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


def explain(trial: Trial, finding: Finding, trials: Trials, _: Ask) -> Finding:
    n = trial.case.args[0]
    # A call that is ended from outside, as on Windows, has no frames either.
    if trial.stop and not trial.stop.frames and trial.stop.kind not in _OVER_A_LIMIT:
        return finding
    if n == 0:
        hint = "There is exactly one way to tile nothing: use no pieces. Make n = 0 a base case."
        return replace(finding, hint=hint)
    if trial.stop:
        return _explain_stop(trial.stop, n, finding)
    if finding.diagnosis:
        return finding
    cause = None
    if trial.call.function != EXACT:
        cause = _wrong_modulus(trials) or _halved_as_a_float(trial, trials)
    if not cause:
        short = suites.SHORT if trial.call.function == EXACT else suites.MOD_SHORT
        cause = _wrong_sequence(trials.of(short), n)
    return replace(cause, problem=f"{finding.problem} {cause.problem}") if cause else finding


def _explain_stop(stop: CallFailure, n: int, finding: Finding) -> Finding:
    def because(diagnosis: str, hint: str) -> Finding:
        return replace(finding, diagnosis=diagnosis, hint=hint)

    if stop.error == "OverflowError" and "float" in stop.message:
        return because("float-precision", _FLOAT_HINT)
    too_slow = stop.kind in _OVER_A_LIMIT
    names = [frame.function for frame in stop.frames]
    if n > suites.LARGEST_EXACT and (too_slow or stop.error == "RecursionError"):
        values = " ".join(text for frame in stop.frames for _, text in frame.values)
        if "huge integer" in values and EXACT not in names:
            return because(
                "late-modulus",
                "Your numbers had grown to thousands of digits. Take % (10**9 + 7) after every "
                "product, and halve n at each step by squaring a matrix.",
            )
        return because(
            "linear-loop",
            "No computer can take a step for every column of this board. Write one step as a "
            "matrix, and find its nth power by repeated squaring: about 60 squarings reach 10**18.",
        )
    if too_slow and LARGEST_SHORT < n <= 100 and len(set(names)) < len(names):
        return because(
            "repeated-work",
            "The recursion works out the same counts again and again. Keep each one, in a "
            "dictionary or with functools.cache, or fill in a table from n = 0 upwards.",
        )
    return finding


def _wrong_modulus(trials: Trials) -> Finding | None:
    pairs = [
        (int(trial.case.answer), given)
        for trial in trials.of(suites.MOD_SHORT, suites.MOD_LONG)
        if (given := _whole_number(trial.facts)) is not None
    ]
    used = gcd(*(count - given for count, given in pairs))
    is_proved = sum(count != given for count, given in pairs) >= 3 and all(
        0 <= given < used for _, given in pairs
    )
    if not is_proved or used in (1, MODULUS):
        return None
    slip = " In Python, ^ is not a power." if used in (10 ^ 9 + 7, (10 ^ 9) + 7) else ""
    return Finding(
        f"Your answers are the right counts modulo {used}.",
        f"The modulus is 10**9 + 7, which is {MODULUS}.{slip}",
        "wrong-modulus",
    )


def _halved_as_a_float(trial: Trial, trials: Trials) -> Finding | None:
    right = [
        other.case.args[0]
        for other in trials.of(suites.MOD_HUGE)
        if not judge_remainder(other.case, other.facts)
    ]
    if trial.case.args[0] <= _FLOAT_LIMIT or _FLOAT_LIMIT - 1 not in right:
        return None
    return Finding(
        "You are right up to n = 2**53, which is where floats begin to lose digits.",
        "If you halve n with int(n / 2), use n // 2, which never makes a float.",
        "float-precision",
    )


def _wrong_sequence(short: Sequence[Trial], failing: int) -> Finding | None:
    true = {trial.case.args[0]: int(trial.case.answer) for trial in short}
    given = {trial.case.args[0]: _whole_number(trial.facts) for trial in short}
    sizes = range(_PAST_BASE_CASES, LARGEST_SHORT + 1)
    values = [value for n in sizes if (value := given.get(n))]
    if len(values) < len(sizes):
        return None
    listed = ", ".join(str(given.get(n)) for n in range(1, 7))
    yours = f"From n = 1 your counts run {listed}."

    paired = _terms([1, 1, 2], lambda g: g[-1] + g[-2] + 2 * g[-3])
    if values == paired:
        return Finding(
            f"{yours} Those are only the tilings whose Ls pair up into 2×3 blocks. A recurrence "
            "that is often copied makes this mistake.",
            _UNPAIRED_HINT,
            "paired-trominoes-only",
            _UNPAIRED,
        )
    if _follows_rule_of(paired, values):
        return Finding(
            f"{yours} That shows two mistakes. The starting values are wrong, or in the wrong "
            "order. And the recurrence counts only the tilings whose Ls pair up into 2×3 blocks.",
            f"Mend the recurrence first. {_UNPAIRED_HINT}",
            "wrong-start-vector",
            _UNPAIRED,
        )
    if any(values == _terms(start, lambda f: f[-1] + f[-2]) for start in ([0, 1], [1, 1], [1, 2])):
        return Finding(
            f"{yours} Those are Fibonacci numbers, which count the tilings by dominoes alone.",
            "Count the tilings that use L-trominoes too. The 2×3 board has two of them.",
            "dominoes-only",
        )
    for shift in 1, -1, 2, -2:
        if all(given[n] == true[n + shift] for n in sizes if n + shift in true):
            return Finding(
                f"{yours} Each is the count for n {'+' if shift > 0 else '-'} {abs(shift)}.",
                "Your recurrence is right. Check how many steps you take, and which entry you "
                "return.",
                "off-by-one",
            )
    counts = [true[n] for n in sizes]
    if values == counts:
        if failing >= _PAST_BASE_CASES:
            return None
        hint = "Check the values that you give for the smallest n, by drawing those boards."
        return Finding(
            f"From n = {sizes[0]} to {sizes[-1]} you are right.", hint, "wrong-base-case"
        )
    if _follows_rule_of(counts, values):
        return Finding(
            f"{yours} They grow by the right recurrence, but from the wrong beginning.",
            "Check your base cases or start vector, and the order of its entries. The boards "
            "with n = 0, 1 and 2 are small enough to count by hand.",
            "wrong-start-vector",
        )
    return None


def _terms(start: list[int], following: Callable[[list[int]], int]) -> list[int]:
    terms = list(start)
    while len(terms) <= LARGEST_SHORT:
        terms.append(following(terms))
    return terms[_PAST_BASE_CASES:]


def _follows_rule_of(model: list[int], values: list[int]) -> bool:
    """Whether `values` obey the model's linear recurrence, without knowing what that is.

    They do when every run of them is a combination of runs of the model.
    """
    return _rank(_runs(model) + _runs(values)) == _rank(_runs(model))


def _runs(terms: list[int]) -> list[list[int]]:
    return [terms[start : start + _WINDOW] for start in range(len(terms) - _WINDOW + 1)]


def _rank(rows: list[list[int]]) -> int:
    rank = 0
    for column in range(_WINDOW):
        if pivot := next((row for row in rows if row[column]), None):
            rank += 1
            rows = [
                [a * pivot[column] - b * row[column] for a, b in zip(row, pivot, strict=True)]
                for row in rows
            ]
    return rank
