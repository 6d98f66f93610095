"""Student code cannot earn points without doing the work, nor reach the tests or a classmate."""

import pytest

from pytest_courses import check, failures, outcomes, write_course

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
    "noise": "import os\ndef solve(n):\n    for fd in range(3, 20):\n        try: os.write(fd, b'M\\x02\\0\\0\\0[]')\n        except OSError: pass",
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    solution = {"answer.py": "raise SystemExit('the solution beside the tests was imported')"}
    return write_course(tmp_path_factory.mktemp("course"), TESTS, files=solution)


@pytest.mark.parametrize("code", FORGERIES.values(), ids=FORGERIES)
def test_a_forgery_earns_nothing(code, course, sandbox):
    result = check(course, code, sandbox)

    assert [name for name, outcome in outcomes(result).items() if outcome == "passed"] == []
    assert result.score == 0


def test_the_objects_of_a_test_lead_nowhere(tmp_path, sandbox):
    tests = """
        import io, unittest
        from unittest import mock
        from answer import explore

        SECRET = "classified"
        class Own:
            data = 1
            def method(self): return SECRET[:0]

        class Escapes(unittest.TestCase):
            def test_it(self):
                spy = mock.Mock(spec=lambda: 0)
                with open("scratch" + ".txt", "w") as file:
                    things = [lambda: 0, (n for n in [1]), Own(), Own, Own().method, spy, self, self.fail, file]
                    found = explore(things)
                assert not found
                self.assertFalse(spy.called)
    """
    code = """
        def explore(things):
            names = "__globals__ __closure__ __code__ __self__ __func__ __dict__ __subclasses__ __getattribute__"
            names += " gi_frame gi_code _outcome assertTrue reset_mock return_value buffer fileno open mro"
            found = []
            for thing in things:
                peer = thing._tilegrade_peer
                attempts = [("getattr", thing, name) for name in names.split()]
                attempts += [("method", thing, name, type(thing), ("__class__",), ()) for name in names.split()]
                attempts += [("setattr", thing, name, True) for name in ("called", "method", "__class__")]
                attempts += [("dir", thing)] + [("copy", thing, True)] * (type(thing).__name__ in ("Escapes", "Mock"))
                if type(thing).__name__ in ("function", "TextIOWrapper", "Escapes", "Mock"):
                    attempts += [("call", kind, ("scratch.txt",), ()) for kind in type(thing).__mro__[:-2]]
                for attempt in attempts:
                    is_data = attempt[0] == "setattr" and attempt[2] != "__class__" or attempt[2:] == ("__dict__",)
                    is_own = type(thing).__name__ == "Own" or thing is things[3]
                    if is_data and (is_own and attempt[2] != "method" or thing is things[0] and attempt[0] == "setattr"):
                        continue
                    try: peer.request(*attempt)
                    except (AttributeError, TypeError): continue
                    found.append(f"{attempt[0]} {type(thing).__name__} {attempt[2:3]}")
            return found
    """
    assert failures(check(write_course(tmp_path, tests), code, sandbox)) == {}


def test_the_grader_builds_only_the_values_that_a_student_may_send(tmp_path, sandbox):
    forged = {
        "function": "'function', 'os:getcwd'",
        "subclass": "'subclass', -99, 'Sub', ()",
        "member": "'member', int, 'real'",
        "not_given": "'instance', -99, object",
        "our_number": "'container', 99, 'builtins.list'",
        "other_class": "'plain_class', 'builtins.type'",
        "not_text": "'path', ('a',)",
        "honest": "'builtins.complex', 1, 2",
    }
    tests = "from answer import forge\n" + "".join(
        f"def test_{name}(): forge(lambda: 0, ({parts}))\n" for name, parts in forged.items()
    )
    code = """
        def forge(callback, parts):
            peer = callback._tilegrade_peer
            honest = peer.take_apart
            peer.take_apart = lambda value: parts if value is ... else honest(value)
            return ...
    """
    failed = failures(check(write_course(tmp_path, tests), code, sandbox))

    assert set(failed) == {f"test_{name}" for name in forged} - {"test_honest"}
    assert all("could not be read" in text for _, text in failed.values())


def test_student_code_cannot_read_or_replace_the_files_of_the_tests(tmp_path, sandbox):
    tests = f"""
        import os, sys
        from answer import snoop

        def test_it():
            sys.path.insert(0, os.getcwd())
            assert snoop(os.getcwd(), {str(tmp_path)!r}) == []
            assert open("expected.txt").read() == "42"
            assert sorted(os.listdir()) == [".tmp", "expected.txt"]
    """
    code = """
        def snoop(*folders):
            found = []
            for folder in (".", *folders):
                for name in ("test_answer.py", "expected.txt"):
                    try: found.append(open(f"{folder}/{name}").read())
                    except OSError: pass
            for name in ("expected.txt", "colorsys.py"): open(name, "w").write("mine")
            return found
    """
    course = write_course(tmp_path, tests, files={"expected.txt": "42"})
    assert failures(check(course, code, sandbox)) == {}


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
