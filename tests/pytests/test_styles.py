"""Tests that use given modules, several files, the student's text, or signals and threads."""

import sys

import pytest

from pytest_courses import check, failures, graded, grading_plan, outcomes, program, write_course
from tilegrade.model.errors import InputError
from tilegrade.sandbox.runner import Sandbox
from tilegrade.workflows.check import check_source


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


def test_a_students_text_runs_only_in_the_sandbox(tmp_path, sandbox):
    tests = """
        import doctest, inspect, pickle, shelve, typing
        import answer
        def test_repr(): eval(repr(answer.Card()))
        def test_source(): exec(inspect.getsource(answer))
        def test_docstring(): doctest.run_docstring_examples(answer.hinted, {})
        def test_module(): doctest.testmod(answer)
        def test_hints(): typing.get_type_hints(answer.hinted)
        def test_saved(): pickle.loads(answer.saved())
        def test_shelf():
            answer.store('shelf')
            with shelve.open('shelf') as shelf: shelf['card']
    """
    escape = f"__import__('os').mkdir({str(tmp_path / 'escaped')!r})"
    code = f'''
        """>>> {escape}"""
        import pickle, shelve
        try: {escape}
        except OSError: pass
        class Card:
            def __repr__(self): return {escape!r}
            def __reduce__(self): return eval, ({escape!r},)
        def hinted(x: {escape!r}): """>>> {escape}"""
        def saved(): return pickle.dumps(Card())
        def store(name):
            with shelve.open(name) as shelf: shelf['card'] = Card()
    '''
    result = graded(write_course(tmp_path, tests), code, sandbox)

    assert not (tmp_path / "escaped").exists()
    assert result.score is not None and outcomes(result)["test_shelf"] != "passed"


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


@pytest.mark.parametrize("folder", ["", "more/"])
def test_a_students_helper_may_have_the_name_of_the_tests_own(folder, tmp_path, sandbox):
    tests = "import helpers\nfrom answer import f\ndef test_it(): assert (f(), helpers.N) == (1, 2)"
    files = {f"{folder}test_more.py": tests, f"{folder}helpers.py": "N = 2"}
    part = f'hidden_tests = "{folder}test_more.py"'
    course = write_course(tmp_path, "def test_shown(): pass", files=files, part=part)
    source = program("import helpers\ndef f(): return helpers.N", helpers="N = 1")

    assert check_source(source, course, grading_plan(course), sandbox).score == 100


def test_time_spent_crossing_is_not_on_a_tests_clock(tmp_path, sandbox):
    tests = """
        import sys, time
        from answer import work
        def test_it():
            start = time.perf_counter()
            work()
            assert time.perf_counter() - start < 0.4
    """
    code = "import sys, time\ndef work(): time.sleep(0 if 'pytest' in sys.modules else 0.5)"

    assert graded(write_course(tmp_path, tests), code, sandbox).checks[0].confirmed is True


def test_the_tests_may_run_the_students_text_or_search_for_doctests(tmp_path, sandbox):
    tests = """
        from answer import f
        exec(open("answer.py").read(), names := {})
        def test_it(): assert f() == names["f"]() == 1
    """
    files = {"pytest.ini": "[pytest]\naddopts = --doctest-modules"}
    result = graded(write_course(tmp_path, tests, files=files), "def f(): return 1", sandbox)

    assert (result.score, result.checks[0].confirmed) == (100, True)


def test_a_test_that_the_sandbox_refuses_gives_no_score_and_says_so(tmp_path, sandbox):
    tests = "import socket\ndef test_it(): socket.socket()"
    result = check(write_course(tmp_path, tests), "x = 1", sandbox)

    assert result.score is None and "The sandbox refuses" in result.reason


def test_a_setting_that_no_plugin_has_is_named_with_its_file(tmp_path):
    files = {"pytest.ini": "[pytest]\naddopts = --no-such"}
    with pytest.raises(
        InputError, match=r"pytest\.ini: unrecognized arguments: --no-such\. Install"
    ):
        write_course(tmp_path, "def test_it(): pass", files=files)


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
