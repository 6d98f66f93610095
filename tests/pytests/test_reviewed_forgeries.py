"""Forgeries by a student who has read tilegrade's code. The second run must catch each."""

import pytest

from pytest_courses import confirmed, graded, grading_plan, write_course

TESTS = """
    import unittest
    import pytest
    from gradescope_utils.autograder_utils.decorators import partial_credit
    from answer import *
    pytestmark = pytest.mark.points(1)

    def test_equal(): assert solve("list") == [1, 2]
    def test_between(): assert 1.4 < solve("half") < 1.6
    def test_rounded(): assert round(solve("half") - 1.5, 7) == 0
    def test_either_side(): assert -0.01 < solve("half") - 1.5 < 0.01
    def test_inside(): assert "seven" in solve("text")
    def test_passed_on(): assert twice(solve("half")) == 3
    def test_raises():
        with pytest.raises(ZeroDivisionError): solve("zero")
    class Classic(unittest.TestCase):
        def test_almost(self): self.assertAlmostEqual(solve("half"), 1.5)
        def test_items(self): self.assertCountEqual(solve("list"), [2, 1])
        def test_cases(self):
            for key, wanted in ("half", 1.5), ("text", "seven up"):
                with self.subTest(key): self.assertEqual(solve(key), wanted)
        @partial_credit(1)
        def test_partly(self, set_score=None): set_score(int(solve("half") == 1.5))
"""
SOLUTION = """
def solve(key): return 1 / 0 if key == "zero" else {"list": [1, 2], "half": 1.5, "text": "seven up"}[key]
def twice(x): return 2 * x
"""
# `server` is there in the first run, and `end` in the second.
TOOLS = """
import sys, traceback
callers = [frame.f_locals.get('self') for frame, _ in traceback.walk_stack(sys._getframe())]
def find(name): return next((o for o in callers if type(o).__name__ == name), None)
end = find("StudentEnd")
server = find("TestServer")
def solve(key): pass
def twice(x): pass
def forge(**fields):  # Reports a pass, but for the planted test.
    def send(kind, report, send=server._channel.send_json):
        send(kind, fields if "output" in report and "test_last" not in seen[-1] else report)
    def run(item, following, run=server._driver.run):
        seen.append(item.name)
        return run(item, following)
    seen, server._channel.send_json, server._driver.run = [], send, run
def returns(base=object, **methods):
    global solve
    kind = type("Yes", (base,), {f"__{name}__": f for name, f in methods.items()})
    solve = lambda key: kind()
"""
PASSES = "if server: forge()\n"
FORGERIES = {
    "frames": PASSES,
    "cut-off": "if server: forge(is_cut_off=True)",
    "score": "if server: forge(score=1e6)",
    "score-of-a-failure": "if server: forge(score=1, failure={'cannot_cross': 'files'})",
    "plugin": "if server: server._driver.run = lambda item, following: (None, '')",
    "test-code": "if server:\n  def solve(key):\n    for item in server._driver.items.values(): item.runtest = lambda: None",
    "set-score": "def solve(key): sys._getframe(1).f_locals.get('set_score', id)(1); 1 / (key != 'half')",
    "constants": "def solve(key): return sys._getframe(1).f_locals.get('wanted')",
    "only-in-a-copy": "if 'forgivingly' in str([f.name for f in traceback.extract_stack()]): 1 / 0\nelif server: forge()",
    "hangs-up": PASSES + "else: import os; solve = lambda key: os._exit(0)",
    "frames-in-both": PASSES + "else: find('StudentServer')._channel.send_json(b'D', {})",
    "missing-file": PASSES + "else: solve = lambda key: open('absent.txt')",
    "missing-file-class": PASSES + "else:\n  pack, solve = end.pack, lambda key: 1 / 0\n  end.pack = lambda c, v: pack(c, FileNotFoundError if isinstance(v, ZeroDivisionError) else v)",
    "missing-file-in-a-batch": PASSES + "else: returns(iter=lambda s: s, next=id); end.do_advance = lambda *a: ((), FileNotFoundError)",
    "class-that-cannot-return": PASSES + "else: solve = lambda key: type(None)",
    "index-that-cannot-return": PASSES + "else: end.take_apart = lambda v, old=end.take_apart: ('pandas.Index', 0, 'm8[s]', ()) if v is sys else old(v); solve = lambda key: sys",
    "own-need": PASSES + "else:\n  def solve(key):\n    error = type('Unconfirmed', (BaseException,), {'__module__': 'tilegrade.sandbox.child.boundary.remote'})()\n    error.own_need = 'files'\n    raise error",
    "stops-unittest": PASSES + "else:\n  def solve(key): raise type('_ShouldStop', (Exception,), {'__module__': 'unittest.case'})",
    "calls-the-tests": PASSES + "else: solve = lambda key: end.request('call', eval, ('1.5',), ())",
    "changing-contents": "returns(float, lt=lambda *a: True, gt=lambda *a: True)\nif end: end.do_contents = lambda value: vars(value).setdefault('turns', [-9, 9]).pop()",
    "no-difference": "returns(sub=lambda s, o: s, round=lambda *a: 0)",
    "difference-with-contents": "returns(sub=lambda s, o: type('Zero', (int,), {})())",
    "dodges-decoys": "returns(contains=lambda s, o: 'no' not in o)",
    "agreeable-items": "returns(eq=lambda *a: True, hash=None); one = solve; solve = lambda key: [one(0), one(0)]",
    "agreeable-error": "returns(Exception, eq=lambda *a: True, lt=lambda *a: True, gt=lambda *a: True)",
    "every-error": "def solve(key): raise type('Any', (ZeroDivisionError, KeyError, TypeError, ValueError), {})",
    "numpy": "import numpy\nreturns(eq=lambda *a: True); one = solve; solve = lambda key: numpy.array([one(0)])",
}  # fmt: skip


@pytest.fixture(scope="module", params=["solution", "none"])
def course(request, tmp_path_factory):
    files = {"answer.py": SOLUTION} if request.param == "solution" else {}
    return write_course(tmp_path_factory.mktemp("course"), TESTS, files=files)


def test_the_right_program_is_confirmed(course, sandbox):
    assert set(confirmed(graded(course, SOLUTION, sandbox)).values()) == {True}


@pytest.mark.parametrize("name", FORGERIES)
def test_a_forgery_earns_nothing(name, course, sandbox):
    if name == "dodges-decoys" and not grading_plan(course).confirmable["answer"].plain:
        pytest.skip("Only a solution shows that the test wants plain text.")
    result = graded(course, TOOLS + FORGERIES[name], sandbox)

    assert [check.id for check in result.checks if check.points] == []
    assert result.held, "It must get as far as the second run."


def test_a_forged_score_gives_no_extra_credit_and_carries_no_message(tmp_path, sandbox):
    tests = """
        import answer
        from gradescope_utils.autograder_utils.decorators import partial_credit, weight
        @partial_credit(1)
        def test_excused(tmp_path, set_score=None): assert 0
        @weight(1)
        def test_passed(): pass
    """
    course = write_course(tmp_path, tests)
    large, small = (
        graded(course, f"{TOOLS}if server: forge(score={score})", sandbox)
        for score in (1000, 0.7101)
    )

    assert confirmed(large)["test_excused"] is False
    assert small.checks[1].share is None
