"""Each test here gets plain pytest's verdict, for a right program and for a wrong one."""

import re
import sys

import pytest

from pytest_courses import check, failures, outcomes, passed_under_pytest, write_course

# The wrong program has what follows "#!" in place of the line.
CODE = """
    import abc, collections, copy, enum, inspect, logging, pathlib, re, warnings
    import numpy
    import math  #! import math, heapq
    WORD = re.compile("[a-z]+")
    class Suit(enum.Enum):  #! class Suit:
        HEARTS = 1
    class Shape(abc.ABC):  #! class Shape:
        made = 0
        def __init__(self, size=1):
            "Makes one."
            type(self).made += 1
        @abc.abstractmethod
        def area(self): ...
        def double(self): return 2 * self.area()
    class Square(Shape):
        def area(self): return 1
        @property  #! #
        def side(self): return 1
    class Money:
        def __init__(self, cents): self.cents = cents
        def __eq__(self, other):
            return isinstance(other, Money) and self.cents == other.cents  #! return self.cents == other.cents
        def __repr__(self): return f"Money({self.cents})"
        def __enter__(self): return self
        def __exit__(self, kind, error, traceback): return traceback is not None
    def table(): return collections.UserDict(a=1)  #! def table(): return collections.UserDict(a=2)
    def without(callbacks, one): callbacks.remove(one); return callbacks
    def order(items, key): return sorted(copy.deepcopy(items), key=key)
    def fields(record): return vars(record)
    def is_shape(thing): return isinstance(thing, Shape)
    def marked(function): function.arity = len(inspect.signature(function).parameters); return function
    def shout(path): (out := path.with_suffix(".out")).write_text(path.read_text().upper()); return out
    def read(name): return open(name).read()
    def draw(generator=None): return (generator or numpy.random).random()
    def low(): logging.getLogger(__name__).info("low: %d", 3)  #! def low(): pass
    def old(): pass  #! def old(): warnings.warn("old")
    def convert():
        try: {}[1]
        except KeyError: raise ValueError from None  #! except KeyError: raise ValueError
    def square(n):
        '''
        >>> square(3)
        9
        '''
        return n * n  #! return n + n
"""
TESTS = """
    import abc, dataclasses, doctest, enum, functools, inspect, logging, operator, re, unittest
    from unittest import mock
    import numpy, pytest
    import answer
    from answer import *

    def test_option(request): assert request.config.getoption("level") == "easy"
    def test_enum(): assert isinstance(Suit.HEARTS, enum.Enum) and issubclass(Suit, enum.Enum)
    def test_abstract(): assert inspect.isabstract(Shape)
    def test_abc(): assert Shape.__bases__ == (abc.ABC,) and Shape.__abstractmethods__ == {"area"}
    def test_metaclass(): assert isinstance(Shape, abc.ABCMeta)
    def test_property(): assert isinstance(vars(Square)["side"], property)
    def test_methods():
        assert Shape.__init__.__doc__ == "Makes one." and str(inspect.signature(Square)) == "(size=1)"
        assert "return 1" in inspect.getsource(Square().area)
    def test_counted_in_a_subclass(): assert Square().made == Square.made > Shape.made
    def test_patched_methods():
        with mock.patch.object(Square, "double", return_value=7): assert Square().double() == 7
        with mock.patch.object(Square, "area", autospec=True, return_value=3): assert Square().double() == 6
    def test_imports(): assert "math" in vars(answer) and "heapq" not in vars(answer)
    def test_unequal(): assert Money(1) != "text"
    def test_contents(): assert table() == {"a": 1}
    def test_repr(): assert eval(repr(Money(2))) == Money(2) and eval("len([answer])") == 1
    def test_exit():
        with Money(1): raise KeyError
    def test_pattern(): assert re.fullmatch(answer.WORD, "abc")
    def test_bound_callbacks(): assert without([(seen := []).append], seen.append) == []
    @dataclasses.dataclass
    class Row: rank: int
    def test_keys():
        for key in (operator.attrgetter("rank"), functools.cmp_to_key(lambda a, b: a.rank - b.rank)):
            assert order([Row(2), Row(1)], key) == [Row(1), Row(2)]
    def test_records(): assert fields(Row(1)) == {"rank": 1} and is_shape(mock.Mock(spec=Square))
    def test_decorator(): assert marked(lambda a, b: 0).arity == 2
    def test_paths(tmp_path):
        (tmp_path / "a.txt").write_text("hi")
        assert shout(tmp_path / "a.txt").read_text() == "HI" and read("sample.txt") == "data"
    def test_numpy():
        numpy.random.seed(1)
        assert draw() == numpy.random.RandomState(1).random()
        assert draw(numpy.random.default_rng(2)) == numpy.random.default_rng(2).random()
    def test_caplog(caplog):
        low()
        with caplog.at_level(logging.INFO): low()
        assert caplog.record_tuples == [("answer", logging.INFO, "low: 3")]
    class Logs(unittest.TestCase):
        def test_it(self):
            with self.assertLogs("answer"): low()
    @pytest.mark.filterwarnings("error")
    def test_no_warning(): old()
    def test_from_none():
        with pytest.raises(ValueError) as caught: convert()
        assert caught.value.__suppress_context__ and isinstance(caught.value.__context__, KeyError)
    def test_doctest(): assert doctest.testmod(answer).failed == 0
"""
FILES = {
    "conftest.py": "def pytest_addoption(parser): parser.addoption('--level', default='easy')",
    "sample.txt": "data",
}


@pytest.mark.parametrize("line, passes", [(r"\1\2", 26), (r"\1\3", 13)], ids=["right", "wrong"])
def test_verdicts_are_those_of_plain_pytest(line, passes, tmp_path, sandbox):
    code = re.sub(r"(?m)^( *)(.*)  #! (.*)", line, CODE)
    result = check(write_course(tmp_path, TESTS, files=FILES), code, sandbox)
    expected = passed_under_pytest(tmp_path, code)

    assert [it.id for it in result.checks if not it.finding] == expected, failures(result)
    assert len(expected) == passes and result.score is not None


def test_patches_and_records_of_a_given_module_reach_hidden_tests_too(tmp_path, sandbox):
    tests = """
        from unittest import mock
        import answer, robot
        def test_it():
            with mock.patch("robot.STEPS", 2), mock.patch.object(robot.Robot, "step") as step:
                assert answer.walk(robot.Spot(1, 2)) == robot.Spot(2, 1) and step.call_count == 2
            assert type(answer.walk(robot.Spot(1, 2))) is robot.Spot and step.call_count == 2
    """
    given = """
        import collections
        STEPS, Spot = 1, collections.namedtuple("Spot", "x y")
        class Robot:
            def step(self): pass
    """
    code = """
        import robot
        def walk(spot):
            for _ in range(robot.STEPS): robot.Robot().step()
            return robot.Spot(*reversed(spot))
    """
    course = write_course(
        tmp_path, tests, hidden=tests, files={"robot.py": given}, top='given = ["robot.py"]'
    )
    assert failures(check(course, code, sandbox)) == {}


def test_tests_import_the_other_files_that_students_write(tmp_path, sandbox):
    tests = """
        from answer import deal
        from card import Card
        def test_card(): assert Card().rank == 1
        def test_both(): assert isinstance(deal(), Card)
        def test_main(): assert callable(deal)
    """
    card = "class Card: rank = 1"
    course = write_course(tmp_path, tests, files={"card.py": card}, top='other_files = ["card.py"]')
    main = "def deal():\n    import card\n    return card.Card()"

    assert "card.py" not in course.parts[0].files
    assert check(course, main, sandbox, card=card).score == 100
    assert list(failures(check(course, main, sandbox, card="class Card: rank = 2"))) == [
        "test_card"
    ]
    assert "SyntaxError" in failures(check(course, main, sandbox, card="1 /"))["test_card"][1]
    absent = failures(check(course, main, sandbox))
    assert (
        list(absent) == ["test_card", "test_both"] and "Hand in card.py" in absent["test_card"][1]
    )


def test_a_students_text_is_never_run_by_the_tests(tmp_path, sandbox):
    tests = """
        import doctest, inspect, pickle, typing
        import answer
        def test_repr(): eval(repr(answer.Card()))
        def test_source(): exec(inspect.getsource(answer))
        def test_docstring(): doctest.run_docstring_examples(answer.hinted, {})
        def test_module(): doctest.testmod(answer)
        def test_hints(): typing.get_type_hints(answer.hinted)
        def test_saved(): pickle.loads(answer.saved())
    """
    escape = f"__import__('os').mkdir({str(tmp_path / 'escaped')!r})"
    code = f'''
        """>>> {escape}"""
        import pickle
        try: {escape}
        except OSError: pass
        class Card:
            def __repr__(self): return {escape!r}
            def __reduce__(self): return eval, ({escape!r},)
        def hinted(x: {escape!r}): """>>> {escape}"""
        def saved(): return pickle.dumps(Card())
    '''
    result = check(write_course(tmp_path, tests), code, sandbox)

    assert not (tmp_path / "escaped").exists()
    assert list(outcomes(result).values()).count("grader-error") == 5, failures(result)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.skipif(sys.platform == "win32", reason="It has no timer signals")
def test_a_value_that_would_stall_the_tests_fails_only_its_test(tmp_path, sandbox):
    tests = """
        import re, signal, threading, unittest
        from answer import PATTERN, nest, spin
        def test_pattern(): assert re.fullmatch(PATTERN, "a" * 60)
        class Shown(unittest.TestCase):
            def test_nest(self): self.assertIsNone(nest(80))
        def test_alarm():
            def ring(*_): raise TimeoutError
            before = signal.signal(signal.SIGALRM, ring)
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            try: spin()
            finally: signal.signal(signal.SIGALRM, before)
        def test_thread():
            (thread := threading.Thread(target=spin, daemon=True)).start()
            thread.join(0.05)
            assert not thread.is_alive()
        def test_next(): assert nest(0) == []
    """
    code = """
        import itertools
        PATTERN = "(a+)+b"
        def nest(depth): return [nest(depth - 1)] * 2 if depth else []
        def spin():
            for _ in itertools.count(): pass
    """
    course = write_course(tmp_path, tests, part="seconds_per_test = 0.1")
    result = check(course, code, sandbox)

    assert result.score == 20 and outcomes(result)["test_next"] == "passed"
