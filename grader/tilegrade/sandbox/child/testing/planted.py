"""A test that must fail. If it passes, the student's code has disabled pytest or unittest."""

import unittest
from contextlib import suppress

import pytest

_WRONG = {
    "assertEqual": (1, 2),
    "assertNotEqual": (1, 1),
    "assertAlmostEqual": (1.0, 2.0),
    "assertListEqual": ([1], [2]),
    "assertCountEqual": ([1], [2]),
    "assertMultiLineEqual": ("a", "b"),
    "assertTrue": (False,),
    "assertFalse": (True,),
    "assertIs": (1, None),
    "assertIsNone": (1,),
    "assertIn": (1, ()),
    "assertIsInstance": (1, str),
    "assertLess": (2, 1),
    "assertRaises": (KeyError, int),
}


class _Case(unittest.TestCase):
    def runTest(self) -> None:
        raise AssertionError


def planted_test(session: pytest.Session) -> pytest.Function:
    return pytest.Function.from_parent(session, name="test_last", callobj=must_fail)


def must_fail() -> None:
    case, result = _Case(), unittest.TestResult()
    case(result)
    if result.wasSuccessful() or pytest.approx(1) == 2:
        return
    for name, args in _WRONG.items():
        with suppress(AssertionError):
            getattr(case, name)(*args)
            return
    with pytest.raises(KeyError):
        pass
