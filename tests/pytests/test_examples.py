"""Six ordinary assignments, each graded with its pytest file and a few lines of settings."""

import pytest

from pytest_courses import check, failures, outcomes, write_course

STACK = """
class Stack:
    def __init__(self): self.items = []
    def push(self, item): self.items.append(item)
    def pop(self): return self.items.pop()
"""


def test_a_class_with_state(tmp_path, sandbox):
    tests = """
        import pytest
        from answer import Stack

        @pytest.fixture
        def stack():
            return Stack()

        @pytest.mark.points(3)
        def test_last_in_first_out(stack):
            stack.push(1)
            stack.push(2)
            assert stack.pop() == 2

        def test_empty(stack):
            with pytest.raises(IndexError):
                stack.pop()
    """
    course = write_course(tmp_path, tests)
    queue = check(course, STACK.replace("items.pop()", "items.pop(0)"), sandbox)

    assert check(course, STACK, sandbox).score == 100
    assert queue.score == 25
    misnamed = check(course, STACK.replace("def pop", "def popp"), sandbox).first_failure.finding
    assert misnamed.problem.startswith("The test failed: AttributeError: 'Stack' object has no")
    assert queue.first_failure.finding.problem == (
        "stack.pop() returned 1, but the test expected 2.\n"
        "Before that, the test called: Stack(); stack.push(1); stack.push(2)"
    )


def test_a_sort_in_place(tmp_path, sandbox):
    tests = """
        from hypothesis import given, strategies as st
        from answer import sort

        @given(st.lists(st.integers()))
        def test_sorts(items):
            expected = sorted(items)
            assert sort(items) is None
            assert items == expected
    """
    course = write_course(tmp_path, tests)
    copying = check(course, "def sort(items): items = sorted(items)", sandbox)

    assert check(course, "def sort(items): items.sort()", sandbox).score == 100
    problem = copying.first_failure.finding.problem
    assert "After sort([0, -1]), the test found [0, -1], but expected [-1, 0]." in problem
    assert "The smallest failing example" in problem


def test_a_script_that_prompts(tmp_path, sandbox):
    tests = """
        import importlib, io, runpy, sys

        def test_run(monkeypatch, capsys):
            monkeypatch.setattr("sys.stdin", io.StringIO("many\\n41\\n"))
            runpy.run_path("answer.py", run_name="__main__")
            assert capsys.readouterr().out == "Age? Age? Next year: 42\\n"

        def test_import(monkeypatch, capsys):
            monkeypatch.setattr("builtins.input", lambda prompt: "1")
            sys.modules.pop("answer", None)
            importlib.import_module("answer")
            assert capsys.readouterr().out == "Next year: 2\\n"
    """
    script = """
        while True:
            try:
                age = int(input("Age? "))
                break
            except:
                pass
        print("Next year:", age + 1)
    """
    course = write_course(tmp_path, tests, files={"answer.py": script})
    right, crashing = (
        check(course, script, sandbox),
        check(course, "x = 1\nint(input('?'))", sandbox),
    )

    assert (failures(right), right.notes) == ({}, ())
    assert (
        "Running answer.py crashed at line 2 with ValueError" in failures(crashing)["test_run"][1]
    )


def test_floats_and_arrays(tmp_path, sandbox):
    tests = """
        import numpy as np, pytest
        from answer import mean, normalize

        def test_mean():
            assert mean(np.array([0.1, 0.2])) == pytest.approx(0.15)

        def test_in_place():
            grid = np.array([[3.0, 4.0], [0.0, 2.0]])
            normalize(grid[0])
            np.testing.assert_allclose(grid, [[0.6, 0.8], [0, 2]])
    """
    code = "import numpy\ndef mean(a): return a.mean()\ndef normalize(a): a /= numpy.linalg.norm(a)"
    course = write_course(tmp_path, tests)

    assert failures(check(course, code, sandbox)) == {}
    assert check(course, code.replace("a /=", "a = a /"), sandbox).score == 50


def test_no_loops(tmp_path, sandbox):
    tests = "from answer import total\ndef test_total(): assert total([1, 2]) == 3"
    course = write_course(tmp_path, tests, part='forbid = ["for", "while", "sum"]')

    assert (
        check(course, "def total(a): return a[0] + total(a[1:]) if a else 0", sandbox).score == 100
    )
    assert check(course, "def total(a): return sum(a)", sandbox).score == 0


def test_two_files_with_a_data_file(tmp_path, sandbox):
    tests = """
        from pathlib import Path
        from node import Node
        from answer import load, reverse

        def test_load():
            words = (Path(__file__).parent / "words.txt").read_text().split()
            assert load(Path(__file__).parent / "words.txt") == Node(words[0], Node(words[1]))

        def test_reverse():
            head = Node(1, last := Node(2))
            assert reverse(head) is last and last.next is head and head.next is None
    """
    files = {
        "words.txt": "red blue",
        "node.py": "import dataclasses\n@dataclasses.dataclass\nclass Node:\n value: object\n next: object = None",
    }
    code = """
        from helper import chain
        def load(path): return chain(open(path).read().split())
        def reverse(node, done=None):
            while node: node.next, done, node = done, node, node.next
            return done
    """
    helper = "from node import Node\ndef chain(a): return Node(a[0], chain(a[1:])) if a else None"
    course = write_course(tmp_path, tests, files=files, top='given = ["words.txt", "node.py"]')

    assert failures(check(course, code, sandbox, helper=helper)) == {}


@pytest.mark.parametrize("name", ["tests/test_sum.py", "sum tests.py"])
def test_the_tests_may_lie_anywhere(name, tmp_path, sandbox):
    hidden = "import answer\ndef test_it(): assert answer.x == 1"
    part = f'hidden_tests = "{name}"'
    course = write_course(tmp_path, hidden, files={name: hidden}, part=part)

    assert outcomes(check(course, "x = 1", sandbox)) == {
        "test_it": "passed",
        "hidden::test_it": "passed",
    }
