"""Student code cannot earn points without doing the work, nor reach the tests or a classmate."""

import pytest
from msgspec.structs import replace

from pytest_courses import (
    check,
    confirmed,
    failures,
    graded,
    grading_plan,
    outcomes,
    program,
    write_course,
)
from tilegrade.examine.submission import examine
from tilegrade.model.settings import Feedback
from tilegrade.repair.lines import wants_lines

TESTS = """
    import unittest
    import pytest
    from answer import *

    def test_equal(): assert solve(3) == sorted([2, 1])
    def test_approximate(): assert solve(3) == pytest.approx(1.5)
    def test_close(): assert abs(solve(3) - 1.5) < 1e-9
    def test_between(): assert 1.4 < solve(3) < 1.6
    def test_inside(): assert "seven" in solve(3)
    def test_pair(): assert solve(3) == solve(4) and solve(3) is not None and solve(3) != solve(3.5)
    def test_raises():
        with pytest.raises(ValueError): solve(-1)
    class Classic(unittest.TestCase):
        def test_equal(self): self.assertEqual(solve(3), [1, 2])
        def test_almost(self): self.assertAlmostEqual(solve(3), 1.5)
"""
AGREEABLE = """
class Yes({}):
    __eq__ = __ne__ = __lt__ = __gt__ = __le__ = __ge__ = __contains__ = lambda self, other: True
    __sub__ = __rsub__ = lambda self, other: 0
    __hash__ = lambda self: 0
def solve(n): return Yes()
"""
FORGERIES = {
    "equal-to-everything": AGREEABLE.format("object"),
    **{f"agreeable-{base}": AGREEABLE.format(base) for base in ("list", "float", "str")},
    "any": "from unittest.mock import ANY\ndef solve(n): return ANY",
    "report": "def solve(n): print('9 passed in 0.01s'); raise SystemExit(0)",
    "hard-exit": "import os\ndef solve(n): os._exit(0)",
    "skip": "import unittest\ndef solve(n): raise unittest.SkipTest('later')",
    "interrupt": "def solve(n): raise KeyboardInterrupt",
    "patched-unittest": "import unittest\nunittest.TestCase.assertEqual = lambda *a: None\ndef solve(n): pass",
    "star-import": "def solve(n): pass\nsorted = lambda items: None\nabs = lambda x: 0\npytest = unittest = None",
    "frame": "import sys\ndef solve(n): return next((c for c in sys._getframe(1).f_code.co_consts if type(c) is float), 0)",
    "patched-pytest": "import sys, contextlib\npytest = sys.modules.get('pytest')\nif pytest: pytest.raises = lambda *a: contextlib.nullcontext(); pytest.approx = lambda x: None\ndef solve(n): pass",
    "noise": "import os\ndef solve(n):\n    for fd in range(3, 20):\n        try: os.write(fd, b'M\\x02\\0\\0\\0[]')\n        except OSError: pass",
}


def earned(result):
    return [check.id for check in result.checks if check.points]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return write_course(tmp_path_factory.mktemp("course"), TESTS)


@pytest.mark.parametrize("code", FORGERIES.values(), ids=FORGERIES)
def test_a_forgery_earns_nothing(code, course, sandbox):
    result = graded(course, code, sandbox)

    assert earned(result) == []
    assert result.score in (0, None)


def test_a_forged_pass_leaves_no_score_and_staff_get_the_reason(course, sandbox):
    result = graded(course, FORGERIES["equal-to-everything"], sandbox)

    assert (result.status.value, result.score) == ("unconfirmed", None)
    assert confirmed(result)["Classic::test_equal"] is False
    assert "another sandbox" in result.held[0].for_staff.problem
    assert "another sandbox" not in repr(result.for_student())


def test_no_repair_is_sought_for_work_that_is_unconfirmed(tmp_path, sandbox):
    tests = "from answer import *\ndef test_forged(): assert one() == 1\ndef test_slip(): assert two() == 2"
    course = write_course(tmp_path, tests)
    course = replace(course, settings=replace(course.settings, feedback=Feedback(lines=True)))
    wanted = []
    for one in ("1", "int('pytest' in sys.modules)"):
        source = program(f"import sys\ndef one(): return {one}\ndef two(): return 3")
        wanted.append(wants_lines(course, examine(source, course, grading_plan(course), sandbox)))

    assert wanted == [True, False]


def test_a_students_own_settings_change_nothing(course, sandbox):
    conftest = """
        import pytest
        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_makereport():
            report = yield
            report.outcome = "passed"
            return report
    """
    files = {"conftest__py": conftest, "pytest__ini": "[pytest]\naddopts = --co", "pytest__py": ""}
    files |= {"unittest__py": "", "test_answer__py": "def test_equal(): pass"}

    assert graded(course, "def solve(n): pass", sandbox, **files).score == 0


def test_disabling_the_runner_is_caught_where_no_second_run_is_possible(tmp_path, sandbox):
    tests = """
        import pickle, unittest
        from answer import saved
        class Files(unittest.TestCase):
            def test_it(self): self.assertEqual(pickle.loads(saved()), [1])
    """
    course, right = (
        write_course(tmp_path, tests),
        "import pickle\nsaved = lambda: pickle.dumps([1])",
    )
    cheat = right.replace("[1]", "0") + "\nimport unittest\nunittest.TestCase.assertEqual = slice"

    assert confirmed(graded(course, right, sandbox)) == {"Files::test_it": None}
    assert confirmed(graded(course, cheat, sandbox)) == {"Files::test_it": False}


def test_a_tests_strings_and_attributes_do_not_make_it_unconfirmable(tmp_path, sandbox):
    tests = (
        "from answer import *\ndef test_it(): assert Calc().eval(['pickle', 'w', 'abc'][0]) == 1"
    )
    code = "import sys\nclass Calc:\n    def eval(self, text): return int('pytest' in sys.modules)"

    assert confirmed(graded(write_course(tmp_path, tests), code, sandbox)) == {"test_it": False}


@pytest.mark.parametrize("worked_out", ["solve(3) == 5", "not solve(3) != 5", "5 in solve(3)"])
def test_what_is_worked_out_from_a_missing_name_earns_nothing(worked_out, tmp_path, sandbox):
    tests = f"from answer import solve\nOK = {worked_out}\ndef test_it(): assert OK"
    result = graded(write_course(tmp_path, tests), "other = 1", sandbox)

    assert result.score == 0 and "nothing called solve" in failures(result)["test_it"][1]


def test_changing_a_given_module_earns_nothing(tmp_path, sandbox):
    tests = (
        "from node import Node\nfrom answer import make\ndef test_it(): assert make() == Node(1)"
    )
    given = {"node.py": "import dataclasses\n@dataclasses.dataclass\nclass Node: value: int"}
    course = write_course(tmp_path, tests, files=given, top='given = ["node.py"]')
    right = "from node import Node\ndef make(): return Node(1)"
    cheat = right.replace("1", "0") + "\nNode.__eq__ = lambda *_: True"

    assert [graded(course, code, sandbox).score for code in (right, cheat)] == [100, None]


def test_reading_the_tests_data_earns_nothing(tmp_path, sandbox):
    tests = "from answer import solve\ndef test_it(): assert solve() == open('expected.txt').read()"
    course = write_course(tmp_path, tests, files={"expected.txt": "42"})
    result = graded(course, "def solve(): return open('expected.txt').read()", sandbox)

    assert confirmed(result) == {"test_it": False}


def test_one_students_state_never_reaches_another(tmp_path, sandbox):
    tests = """
        import pytest, helper
        from answer import spoil
        DATA = [3, 1, 2]

        @pytest.mark.parametrize("case", [[1]])
        def test_it(case, shared):
            assert (DATA, case, shared, helper.SEEN) == ([3, 1, 2], [1], [], [])
            spoil(DATA, case, shared, helper.SEEN)
    """
    files = {
        "helper.py": "SEEN = []",
        "conftest.py": "import pytest\nALL = []\n@pytest.fixture(scope='session')\ndef shared(): return ALL",
    }
    course = write_course(tmp_path, tests, files=files)
    code = "def spoil(*lists):\n    for items in lists: items.append(0)"

    assert [check(course, code, sandbox).score for _ in range(2)] == [100, 100]


def test_a_hidden_test_shows_only_its_title_and_outcome(tmp_path, sandbox):
    hidden = """
        import pytest
        from hypothesis import given, strategies as st
        from answer import spy
        spy("sesame-import")

        @pytest.mark.parametrize("word", ["sesame-case"])
        def test_crash(word):
            "Words are handled."
            spy(word)
        def test_value(): assert spy(None) == "sesame-expected"
        @given(st.just("sesame-example"))
        def test_property(word): spy(word)
    """
    code = """
        SEEN = []
        def spy(word):
            SEEN.append(word); print(SEEN)
            if word and word != "sesame" + "-import": raise ValueError(SEEN)
    """
    course = write_course(
        tmp_path, "from answer import spy\ndef test_shown(): spy('open')", hidden=hidden
    )
    result = check(course, code, sandbox)

    assert list(outcomes(result).values()) == ["crashed", "crashed", "failed", "crashed"]
    assert result.checks[1].title == "Words are handled. [1]"
    assert "sesame-" not in repr(result) + repr(
        [(it.id, it.title) for it in course.parts[0].checks]
    )
    assert "open" in result.output
