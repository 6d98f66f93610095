"""Each suite here passes under plain pytest beside its program, so it must pass across the boundary."""

import sys

import pytest

from pytest_courses import check, failures, outcomes, passed_under_pytest, write_course
from tilegrade.sandbox.runner import Sandbox

VALUES = (
    """
    import collections, dataclasses, enum, itertools

    def echo(value): return value
    def keywords(a, *rest, b=2, **more): return a, rest, b, more
    def grow(items): items.append([len(items)]); return items
    def deep(table): table["rows"][0].append(9)
    def count(n):
        total = 0
        for i in range(n): total += (yield i) or 0
        return total
    def naturals(): return itertools.count()
    def tally(text): return collections.Counter(text)
    Point = collections.namedtuple("Point", "x y")
    class Queue(list):
        def first(self): return self[0]
    class Color(enum.Enum):
        RED = 1
        BLUE = 2
    @dataclasses.dataclass(frozen=True, order=True)
    class Card:
        rank: int
        def __add__(self, other): return Card(self.rank + getattr(other, "rank", other))
        __radd__ = __add__
    def hand(): return {Card(1): {Card(2), Card(3)}}
    def adder(n): return lambda x: x + n
    async def later(x): return x + 1
    LIMIT = 7
    """,
    """
    import asyncio, copy, datetime, inspect, math, types
    from collections import Counter, OrderedDict, defaultdict, deque
    from collections.abc import Iterator
    from decimal import Decimal
    from fractions import Fraction
    from itertools import islice
    import pytest
    import answer
    from answer import *

    @pytest.mark.parametrize("value", [
        None, True, 10**5000, -0.0, math.inf, 2j, "é\\ud800", b"\\xff", (1, [2]), {1: {2}}, frozenset("a"),
    ], ids=range(11))
    def test_plain(value):
        assert echo(value) == value and type(echo(value)) is type(value)

    def test_more_plain():
        for value in (range(3), Fraction(1, 3), Decimal("1.10"), datetime.date(2020, 1, 2), deque([1]),
                      datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc), OrderedDict(a=1), defaultdict(list)):
            assert echo(value) == value and type(echo(value)) is type(value)

    def test_keywords(): assert keywords(1, 2, b=3, c=4) == (1, (2,), 3, {"c": 4})
    def test_identity():
        items = [5]
        assert grow(items) is items and items == [5, [1]]
        thing = object()
        assert echo(thing) is thing
    def test_nested_change():
        row = [1]
        deep({"rows": [row]})
        assert row == [1, 9]
    def test_generator():
        it = count(2)
        assert inspect.isgenerator(it) and isinstance(it, Iterator)
        assert (next(it), it.send(5)) == (0, 1)
        with pytest.raises(StopIteration) as stop: next(it)
        assert stop.value.value == 5
        assert list(islice(naturals(), 3)) == [0, 1, 2]
    def test_containers():
        assert tally("aab").most_common(1) == [("a", 2)] and tally("a") == {"a": 1}
        assert Point(1, 2) == (1, 2) and Point(1, 2).y == 2 and Point(1, 2)._replace(x=3) == Point(3, 2)
        queue = Queue([1]); queue.append(2)
        assert queue == [1, 2] and queue.first() == 1 and isinstance(queue, list)
    def test_enum():
        assert Color(1) is Color.RED and Color["BLUE"].value == 2 and list(Color) == [Color.RED, Color.BLUE]
    @pytest.mark.parametrize("card, rank", [(Card(1), 1), (Card(2) + 1, 3)])
    def test_objects_as_cases(card, rank): assert card.rank == rank
    def test_operators():
        assert sorted([Card(2), Card(1)]) == [Card(1), Card(2)] and sum([Card(1), Card(2)]) == Card(3)
        assert hand() == {Card(1): {Card(3), Card(2)}} and repr(Card(1)) == "Card(rank=1)"
        assert copy.deepcopy(Card(1)) == Card(1) and Card(1) != Card(2) and isinstance(Card(1), Card)
        with pytest.raises(AttributeError): Card(1).rank = 2
    def test_introspection():
        assert adder(1)(2) == 3 and LIMIT == 7 and callable(echo) and inspect.isfunction(echo)
        assert str(inspect.signature(keywords)) == "(a, *rest, b=2, **more)" and echo.__name__ == "echo"
        assert inspect.getsource(echo) == "def echo(value): return value\\n" and inspect.isclass(Card)
        assert hasattr(answer, "echo") and not hasattr(answer, "nothing") and "echo" in dir(answer)
    def test_coroutine(): assert asyncio.run(later(1)) == 2
    """,
)

ERRORS_AND_CALLBACKS = (
    """
    import sys, threading, warnings
    class BankError(ValueError):
        def __init__(self, short): super().__init__(f"short by {short}"); self.short = short
    class Frozen(BankError): pass
    def withdraw(): raise Frozen(5)
    def lookup(): return {}["key"]
    def chained():
        try: 1 / 0
        except ZeroDivisionError as error: raise RuntimeError("no") from error
    def leave(): sys.exit(3)
    def old(): warnings.warn("old", DeprecationWarning)
    def fold(function, items, total):
        for item in items: total = function(total, item)
        return total
    def guarded(function):
        try: return function()
        except KeyError: return "caught"
    def use(resource):
        with resource: resource.work()
    class Shape:
        def __init__(self, name): self.name = name
        def describe(self): return f"{self.name} {self.area()}"
    class Account:
        def __init__(self): self.balance, self.lock = 0, threading.Lock()
        def deposit(self):
            with self.lock: self.balance += 1
    def memoize(function):
        seen = {}
        def wrapper(n):
            if n not in seen: seen[n] = function(n)
            return seen[n]
        return wrapper
    def largest(items): return max(items)
    class Clock:
        def __init__(self, minutes): self.minutes = minutes
        def __sub__(self, minutes): self.minutes -= minutes; return self
        def __abs__(self): return abs(self.minutes)
    def twice(function):
        def wrapper(*args): return function(function(*args))
        return wrapper
    """,
    """
    import decimal, itertools, operator, threading, unittest
    from unittest import mock
    import pytest
    from answer import Clock, largest, memoize
    from answer import Account, BankError, Shape, chained, fold, guarded, leave, lookup, old, twice, use, withdraw

    def test_own_exception():
        with pytest.raises(BankError, match="short by 5") as caught: withdraw()
        assert caught.value.short == 5 and isinstance(caught.value, ValueError) and caught.type.__name__ == "Frozen"
    def test_built_in_exceptions():
        with pytest.raises(KeyError) as caught: lookup()
        assert caught.type is KeyError and caught.value.args == ("key",)
        with pytest.raises(RuntimeError) as caught: chained()
        assert isinstance(caught.value.__cause__, ZeroDivisionError)
        with pytest.raises(SystemExit) as caught: leave()
        assert caught.value.code == 3
        with pytest.warns(DeprecationWarning, match="old"): old()
    def test_callbacks():
        assert fold(lambda a, b: a * b, (n for n in (2, 3)), 1) == 6 == fold(operator.add, [1, 2, 3], 0)
        assert fold(lambda a, b: fold(max, b, a), [[1, 5], [3]], 0) == 5
        assert guarded(lambda: {}[1]) == "caught"
        with pytest.raises(ZeroDivisionError): guarded(lambda: 1 / 0)
        spy = mock.Mock(return_value=4)
        assert fold(spy, [1], 0) == 4
        spy.assert_called_once_with(0, 1)
    def test_standard_classes_as_callbacks():
        assert list(fold(map, [[-1, 2]], abs)) == [1, 2]
        assert list(fold(zip, ["ab"], map(abs, [-1, 2]))) == [(1, "a"), (2, "b")]
        assert list(fold(itertools.chain, [[2], [3]], [1])) == [1, 2, 3]
        assert list(twice(enumerate)("a")) == [(0, (0, "a"))]
        assert twice(decimal.Decimal)("0.5") == 0.5
    def test_deep_callbacks():
        @memoize
        def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
        assert fibonacci(90) == 2880067194370816120
    def test_patched_built_ins():
        with mock.patch("builtins.max", side_effect=LookupError), mock.patch("builtins.sorted", None):
            assert fold(lambda a, b: a | b, [{1}, {2}], set()) == {1, 2}
            try: largest([1])
            except LookupError: return
        assert False
    def test_operator_in_place(): assert (Clock(3) - 3).minutes == 0
    def test_decorator():
        @twice
        def double(x): return 2 * x
        assert double(1) == 4
    class Resource:
        closed = False
        def __enter__(self): return self
        def __exit__(self, *error): self.closed = True
        def work(self): raise OSError("broken")
    def test_own_object():
        with pytest.raises(OSError, match="broken"): use(resource := Resource())
        assert resource.closed
    class Square(Shape):
        def __init__(self, side): super().__init__("square"); self.side = side
        def area(self): return self.side ** 2
    def test_subclass(): assert Square(3).describe() == "square 9"
    def test_threads():
        account = Account()
        threads = [threading.Thread(target=account.deposit) for _ in range(20)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        assert account.balance == 20
    class Classic(unittest.TestCase):
        @classmethod
        def setUpClass(cls): cls.shared = Account()
        def setUp(self): self.account = Account()
        def test_it(self):
            for n in (1, 2):
                with self.subTest(n=n):
                    self.account.deposit()
                    self.assertEqual(self.account.balance, n)
            self.assertIsInstance(self.shared, Account)
            self.assertRaisesRegex(BankError, "short", withdraw)
    """,
)

SURROUNDINGS = (
    """
    import os, random, sys, time
    from pathlib import Path
    def greet(): print("Hello,", input("Name? ")); print("done", file=sys.stderr)
    def total(): return sum(map(int, sys.stdin))
    def many():
        for i in range(50_000): print(i)
    def roll(): return random.randint(1, 10**9)
    def stamp(): return time.time()
    def helper(): return 1
    def outer(): return helper() + 1
    def first_line(name):
        with open(name) as file: return file.readline()
    def shout(source, target): Path(target).write_text(Path(source).read_text().upper())
    def variable(): return os.environ.get("LEVEL")
    def depth(n): return n and depth(n - 1)
    def arguments(): return sys.argv[1:]
    """,
    """
    import contextlib, io, os, random, sys, tempfile
    from unittest import mock
    import answer, pytest

    def test_patched_input(monkeypatch, capsys):
        monkeypatch.setattr("builtins.input", lambda prompt="": "Ada")
        answer.greet()
        assert capsys.readouterr() == ("Hello, Ada\\n", "done\\n")
    def test_standard_input(monkeypatch):
        monkeypatch.setattr(sys, "stdin", io.StringIO("Ada\\n1\\n2\\n"))
        with contextlib.redirect_stdout(io.StringIO()) as out: answer.greet()
        assert out.getvalue() == "Name? Hello, Ada\\n" and answer.total() == 3
    @mock.patch("builtins.print")
    @mock.patch("answer.input", create=True, side_effect=["Bo"])
    def test_patched_print(ask, show):
        answer.greet()
        assert show.call_args_list[0] == mock.call("Hello,", "Bo")
    def test_long_output(capsys):
        answer.many()
        assert capsys.readouterr().out.split() == [str(i) for i in range(50_000)]
    def test_seed():
        random.seed(5); expected = random.randint(1, 10**9); random.seed(5)
        assert answer.roll() == expected != answer.roll()
    def test_patched_modules(monkeypatch):
        with mock.patch("random.randint", return_value=4): assert answer.roll() == 4
        with mock.patch("answer.random.randint", return_value=5): assert answer.roll() == 5
        with mock.patch.object(answer, "helper", return_value=9): assert answer.outer() == 10
        assert answer.roll() > 5 and answer.outer() == 2
        monkeypatch.setattr("time.time", lambda: 12.5)
        monkeypatch.setattr(sys, "argv", ["answer.py", "-v"])
        assert (answer.stamp(), answer.arguments()) == (12.5, ["-v"])
    def test_environment(monkeypatch, tmp_path):
        with mock.patch.dict(os.environ, LEVEL="3"): assert answer.variable() == "3"
        assert answer.variable() is None
        monkeypatch.chdir(tmp_path)
        (tmp_path / "here").write_text("found")
        assert answer.first_line("here") == "found"
    def test_recursion():
        with pytest.raises(RecursionError): answer.depth(sys.getrecursionlimit() + 10)
    def test_patched_open():
        with mock.patch("builtins.open", mock.mock_open(read_data="a\\nb\\n")): assert answer.first_line("x") == "a\\n"
        with mock.patch("answer.open", create=True, side_effect=lambda name: io.StringIO(name)):
            assert answer.first_line("c\\nd") == "c\\n"
    def test_files(tmp_path):
        (tmp_path / "in.txt").write_text("quiet")
        answer.shout(tmp_path / "in.txt", str(tmp_path / "out.txt"))
        assert (tmp_path / "out.txt").read_text() == "QUIET"
        with tempfile.NamedTemporaryFile("w", delete=False) as file: file.write("one\\ntwo")
        assert answer.first_line(file.name) == "one\\n"
        answer.shout(file.name, "beside" + ".txt")
        assert open("beside" + ".txt").read() == "ONE\\nTWO"
    """,
)

PROPERTIES = (
    """
    class Stack:
        def __init__(self): self.items = []
        def push(self, item): self.items.append(item)
        def pop(self): return self.items.pop()
        def __len__(self): return len(self.items)
    """,
    """
    from hypothesis import given, settings, strategies as st
    from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
    from answer import Stack

    @settings(max_examples=20, deadline=1000)
    @given(st.builds(Stack), st.integers())
    def test_round_trip(stack, item):
        stack.push(item)
        assert stack.pop() == item

    class Machine(RuleBasedStateMachine):
        def __init__(self): super().__init__(); self.stack, self.model = Stack(), []
        @rule(item=st.integers())
        def push(self, item): self.stack.push(item); self.model.append(item)
        @precondition(lambda self: self.model)
        @rule()
        def pop(self): assert self.stack.pop() == self.model.pop()
        @invariant()
        def same_size(self): assert len(self.stack) == len(self.model)
    TestMachine = Machine.TestCase
    TestMachine.settings = settings(max_examples=5, stateful_step_count=10, deadline=None)
    """,
)

MIXINS = (
    """
    import abc
    class Shape(abc.ABC):
        @abc.abstractmethod
        def area(self): ...
        def describe(self): return f"area {self.area()}"
        @classmethod
        def make(cls): return cls()
    class Stack:
        def __init__(self): super().__init__(); self.items = []
        def push(self, item): self.items.append(item)
        def push_all(self, items):
            for item in items: self.push(item)
    class Sealed:
        def __init_subclass__(cls): raise TypeError("sealed")
    """,
    """
    import abc, collections.abc
    from unittest import mock
    import pytest
    from answer import Shape, Stack

    class Unit:
        def area(self): return 1
    class Counting:
        pushes = 0
        def push(self, item): self.pushes += 1; super().push(item)
    class Doubling(Counting):
        def push(self, item): super().push(2 * item)

    def test_abstract():
        class Square(Unit, Shape): pass
        assert Square().describe() == Square.make().describe() == "area 1"
        assert isinstance(Square(), Unit) and isinstance(Square.make(), Square)
    def test_still_abstract():
        class Blob(Counting, Shape): pass
        with pytest.raises(TypeError, match="abstract"): Blob()
    def test_override():
        class Spy(Counting, Stack): pass
        spy = Spy(); spy.push_all([1, 2])
        assert vars(spy) == {"items": [1, 2], "pushes": 2} and spy.pushes == 2 and Spy().pushes == 0
    def test_diamond():
        class Spy(Counting, Stack): pass
        class Both(Doubling, Spy): pass
        both = Both(); both.push_all([1])
        assert (both.items, both.pushes) == ([2], 1)
    def test_mixin_last():
        class Named:
            __slots__ = ("name",)
            def __init__(self): self.name = "ours"
            @property
            def title(self): return self.name.title()
            def __len__(self): return len(self.items)
        class Sub(Stack, Named): pass
        assert Sub().title == "Ours" and len(Sub()) == 0 and Named().name == "ours"
    def test_class_variables():
        class Tally:
            total = own = 0
            def __init_subclass__(cls): cls.tag = "new"
            def __getattr__(self, name): return "missing"
            def area(self): Tally.total += 1; type(self).own += 2; return self.total, self.own
        class Sub(Tally, Shape): pass
        assert Sub().describe() == "area (1, 2)" and (Sub.total, Sub.own, Tally.own) == (1, 2, 0)
        assert (Sub().tag, Sub().other) == ("new", "missing")
        for kind in (Tally, Sub):
            with mock.patch.object(kind, "area", lambda self: 0): assert Sub().describe() == "area 0"
        assert Sub().describe() == "area (2, 4)"
    def test_abstract_mixins():
        class Flat(abc.ABC):
            def area(self): return 0
        class Line(Flat, Shape, collections.abc.Container):
            def __contains__(self, item): return item == 1
        assert Line().describe() == "area 0" and 1 in Line()
    """,
)

GROUPS = (
    """
    class Missing(KeyError): pass
    class Problems(ExceptionGroup):
        def __new__(cls, errors, code): return super().__new__(cls, f"code {code}", errors)
        def __init__(self, errors, code): self.code = code
        def derive(self, errors): return Problems(errors, self.code)
    def check(): raise ExceptionGroup("bad", [Missing(1), ExceptionGroup("more", [ValueError(2)])])
    def own(): raise Problems([ValueError(1), TypeError(2)], 7)
    def leave(): raise BaseExceptionGroup("stop", [KeyboardInterrupt(), SystemExit(1)])
    def first():
        try: check()
        except ExceptionGroup as group: raise group.exceptions[0]
    def count(function):
        try: function()
        except* ValueError as group: found = len(group.exceptions)
        return found
    """,
    """
    import pytest
    from answer import Missing, Problems, check, count, first, leave, own

    def test_nested():
        with pytest.raises(ExceptionGroup, match="bad") as caught: check()
        assert caught.type is ExceptionGroup and caught.group_contains(ValueError, depth=2)
        assert isinstance(caught.value.exceptions[0], Missing)
        assert caught.value.args == ("bad", list(caught.value.exceptions))
    def test_own_class():
        with pytest.raises(Problems, match="code 7") as caught: own()
        assert caught.value.code == 7 and caught.value.message == "code 7"
    def test_split():
        try: own()
        except* ValueError as group: assert group.code == 7 and len(group.exceptions) == 1
        except* TypeError: pass
    def test_base_group():
        with pytest.raises(BaseExceptionGroup, match="stop"): leave()
    def test_member_raised_again():
        with pytest.raises(Missing): first()
    def test_from_a_callback():
        def fail(): raise ExceptionGroup("ours", [ValueError(1), ValueError(2)])
        assert count(fail) == 2
    """,
)

needs_groups = pytest.mark.skipif(sys.version_info < (3, 11), reason="needs ExceptionGroup")


@pytest.mark.parametrize(
    "suite",
    [
        VALUES,
        ERRORS_AND_CALLBACKS,
        SURROUNDINGS,
        PROPERTIES,
        MIXINS,
        pytest.param(GROUPS, marks=needs_groups),
    ],
    ids=["values", "errors", "io", "hypothesis", "mixins", "groups"],
)
def test_a_suite_that_passes_under_pytest_passes_here(suite, tmp_path, sandbox):
    code, tests = suite
    result = check(write_course(tmp_path, tests), code, sandbox)

    assert failures(result) == {}
    assert result.score == 100
    assert len(passed_under_pytest(tmp_path, code)) == len(result.checks)


def test_a_subclass_that_cannot_be_made_gets_its_true_cause(tmp_path, sandbox):
    tests = """
        import abc, functools, threading
        from answer import Sealed, Stack
        def test_library():
            class Sub(threading.Thread, Stack): pass
            Sub()
        def test_metaclass():
            class Sub(abc.ABC, Stack): pass
        def test_descriptor():
            class Lazy:
                size = functools.cached_property(len)
            class Sub(Lazy, Stack): pass
            Sub()
        def test_sealed():
            class Sub(Sealed): pass
            Sub()
    """
    failed = failures(check(write_course(tmp_path, tests), MIXINS[0], sandbox))

    assert [it[0] for it in failed.values()] == ["grader-error"] * 3 + ["crashed"]
    assert "threading.Thread" in failed["test_library"][1]
    assert "metaclass" in failed["test_metaclass"][1]
    assert "Lazy.size is a cached_property" in failed["test_descriptor"][1]
    assert "TypeError: sealed" in failed["test_sealed"][1]


@needs_groups
def test_an_unexpected_exception_group_fails_only_its_test(tmp_path, sandbox):
    tests = """
        from answer import check, leave
        def test_check(): check()
        def test_leave(): leave()
        def test_after(): assert check
    """
    failed = failures(check(write_course(tmp_path, tests), GROUPS[0], sandbox))

    assert set(failed) == {"test_check", "test_leave"}
    assert "crashed at line 6 with ExceptionGroup: bad" in failed["test_check"][1]
    assert "crashed at line 8 with BaseExceptionGroup: stop" in failed["test_leave"][1]


def test_tests_run_and_time_out_where_there_is_no_zygote(tmp_path):
    tests = """
        from answer import count_to
        def test_slow(): count_to(-1)
        def test_right(): assert count_to(500_000) == 500_000
    """
    code = "def count_to(n):\n    i = 0\n    while i != n: i += 1\n    return i"
    course = write_course(tmp_path, tests, part="seconds_per_test = 0.5")

    with Sandbox(course.settings.limits, without=["fork"]) as laptop:
        result = check(course, code, laptop)

    assert outcomes(result) == {"test_slow": "timed-out", "test_right": "passed"}
