"""What only hidden tests use reaches no student: not in a kit, a page or the public run."""

import pytest

from pytest_courses import check, failures, graded, grading_plan, outcomes, write_course
from tilegrade.model.errors import InputError

SOLUTION = "def double(x): return 2 * x\nclass Box:\n    def __init__(self, size): self.size = size"
MIXED = """
    import json, unittest
    import pytest
    from gradescope_utils.autograder_utils.decorators import hide_errors, visibility
    from answer import Box, double
    from sesame_model import model
    from shared import near, sesame_helper

    LATER = "after_published"
    # The sesame cases.
    CASES = [(7101, 14202)]
    CASES.append((7102, 14204))
    SMALL = 2  # Students may read this.
    with open("sesame.json") as file:
        MORE = json.load(file)

    class Mixed(unittest.TestCase):
        def setUp(self):
            self.one = 1
            self.later = {7103: 14206}

        def test_public(self): assert near(double(self.one), SMALL)

        # The trap is sesame.
        @visibility(LATER)
        def test_secret(self):
            for x, wanted in [*CASES, *MORE, *self.later.items()]:
                assert double(x) == wanted == model(x) == sesame_helper(x)

    @visibility("hidden")
    @pytest.mark.parametrize("box", [Box(7104)])
    def test_box(box, sesame_fixture): assert box.size == sesame_fixture

    class TestAllHidden:
        SIZE = 7105
        @hide_errors("Try a large one.")
        def test_large(self): assert double(self.SIZE) == 14210
"""
FILES = {
    "sesame_model.py": "def model(x): return x + x",
    "sesame.json": "[[7106, 14212]]",
    "shared.py": "def near(a, b): return a == b\ndef sesame_helper(x): return x * 2",
    "conftest.py": "import pytest\n@pytest.fixture\ndef sesame_fixture(): return 7104",
    "answer.py": SOLUTION,
}


def all_that_students_get(course):
    files = course.for_students().stored_files | course.public_files
    return " ".join([*files, *(data.decode() for data in files.values())])


@pytest.mark.parametrize("has_solution", [True, False])
def test_what_only_hidden_tests_use_is_cut_out(has_solution, tmp_path, sandbox):
    files = {name: text for name, text in FILES.items() if has_solution or name != "answer.py"}
    course = write_course(tmp_path, MIXED, files=files)
    text = all_that_students_get(course)

    assert not [word for word in ("sesame", "710", "142", "Try a large") if word in text]
    assert "# Students may read this." in text
    assert check(course.for_students(), SOLUTION, sandbox).score == 25
    assert graded(course, SOLUTION, sandbox).score == 100


def test_a_cut_file_keeps_its_line_numbers_and_a_hidden_test_gives_only_its_hint(tmp_path, sandbox):
    result = check(write_course(tmp_path, MIXED, files=FILES), "def double(x): print(x)", sandbox)
    failed = failures(result)

    assert "See line 21 of test_answer.py" in failed["Mixed::test_public"][1]
    assert failed["TestAllHidden::test_large"][1].endswith("Try a large one.")
    assert "710" not in repr(result)


def test_a_folder_that_public_tests_read_gives_up_only_what_they_open(tmp_path, sandbox):
    tests = """
        import answer
        def test_it(name="{}"):
            assert answer.double(int(open(f"cases/{{name}}.in").read())) == int(open(f"cases/{{name}}.out").read())
    """
    files = {"cases/open.in": "1", "cases/open.out": "2", "answer.py": SOLUTION}
    files |= {"cases/sesame.in": "7101", "cases/sesame.out": "14202"}
    course = write_course(
        tmp_path, tests.format("open"), hidden=tests.format("sesame"), files=files
    )
    snoop = "import glob\ndef double(x): print([open(it).read() for it in glob.glob('**/*.[ipo][nyu]', recursive=True)])"
    result = check(course, snoop, sandbox)

    assert sorted(course.public_files) == ["cases/open.in", "cases/open.out", "test_answer.py"]
    assert "cases/" in result.output and "7101" not in repr(result)
    assert "7101" in graded(course, snoop, sandbox).staff_output


@pytest.mark.parametrize("has_solution", [True, False])
def test_a_returned_path_cannot_open_the_hidden_tests_data(tmp_path, sandbox, has_solution):
    tests = "from answer import where\ndef test_it(): assert open(where()).read() == ''"
    hidden = "def test_data(): assert open('sesame.txt').read()"
    files = {"sesame.txt": "7101"}
    if has_solution:
        files["answer.py"] = "def where(): open('mine.txt', 'w').close(); return 'mine.txt'"
    course = write_course(tmp_path, tests, hidden=hidden, files=files)

    # Only a solution that passes shows that the test itself asks for nothing outside its folder.
    outside = "failed" if has_solution else "grader-error"
    for path, outcome in {"sesame.txt": "failed", str(tmp_path / "sesame.txt"): outside}.items():
        result = check(course, f"def where(): return {path!r}", sandbox)
        assert outcomes(result)["test_it"] == outcome and "7101" not in repr(result)


def test_what_a_hidden_run_writes_or_learns_reaches_no_later_run(tmp_path, sandbox):
    tests = "from answer import spy\ndef test_it(): assert spy({!r})"
    course = write_course(tmp_path, tests.format("open"), hidden=tests.format("sesame"))
    code = """
        import glob, tempfile
        def spy(word):
            print([open(path).read() for path in glob.glob(tempfile.gettempdir() + "/../**/seen", recursive=True)])
            for path in ("seen", tempfile.gettempdir() + "/seen"): open(path, "a").write(word)
        spy("demo")
    """
    assert "sesame" not in repr([check(course, code, sandbox) for _ in range(2)])


def test_with_no_solution_a_file_that_may_be_needed_is_left_out_and_named(tmp_path, sandbox):
    tests = """
        from answer import items
        def test_it():
            for item in items(): assert item == open("words.txt").read()
    """
    course = write_course(tmp_path, tests, files={"words.txt": "a"})
    result = check(course, "def items(): return ['a']", sandbox)

    assert "words.txt" not in course.public_files
    assert result.score is None and "It needs words.txt" in result.reason


def test_a_file_that_a_test_needs_but_never_opens_is_named(tmp_path, sandbox):
    tests = "import os, answer\ndef test_it(): assert os.listdir('data') == ['a.txt']"
    course = write_course(tmp_path, tests, files={"data/a.txt": "", "answer.py": "x = 1"})
    result = check(course, "x = 2", sandbox)

    assert result.score is None and "perhaps data/a.txt" in result.reason


def test_a_file_that_only_the_solution_reads_stays_its_own(tmp_path, sandbox):
    solution = "def look_up(name='table.txt'): return open(name).read()"
    tests = "from answer import look_up\ndef test_it(): assert look_up() == '7'"
    course = write_course(tmp_path, tests, files={"table.txt": "7", "answer.py": solution})

    assert list(course.public_files) == ["test_answer.py"]
    assert grading_plan(course).confirmable["answer"].proved == ("test_it",)
    assert graded(course, solution, sandbox, table__txt="7").score == 100


def test_a_cut_that_would_fail_the_solution_is_refused(tmp_path):
    tests = """
        import unittest
        from gradescope_utils.autograder_utils.decorators import visibility
        from answer import add
        class Tests(unittest.TestCase):
            def setUp(self):
                self.items = []
                self.first = add(self.items)
            def test_public(self): assert self.items
            @visibility("hidden")
            def test_secret(self): assert self.first is None
    """
    with pytest.raises(
        InputError, match="test_public fails once what only hidden tests use is cut"
    ):
        write_course(tmp_path, tests, files={"answer.py": "def add(items): items.append(1)"})


def test_a_marked_solution_is_cut_from_the_starter(tmp_path):
    starter = """
        def double(x):
            ### BEGIN SOLUTION
            return 7101
            ### END SOLUTION
        limit = 7102  # SOLUTION
        check(7103)  # SOLUTION NO PROMPT
    """
    files, top = {"starter.py": starter}, 'starter = "starter.py"'
    course = write_course(tmp_path, "def test_it(): pass", files=files, top=top)

    assert course.starter["starter.py"].decode().split("\n")[:3] == [
        "def double(x):",
        "    ...  # Your code goes here.",
        "limit = ...",
    ]
    assert b"710" not in course.starter["starter.py"]
    with pytest.raises(InputError, match=r"starter\.py: line 1: this mark has no partner"):
        write_course(tmp_path, "", files={"starter.py": "# BEGIN SOLUTION\nx = 1"}, top=top)
