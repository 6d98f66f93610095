"""Six ordinary assignments. Each is a pytest file and a few lines of settings."""

from textwrap import dedent

import pytest

from building import pytest_folder
from tilegrade.assignment.folder import load_assignment
from tilegrade.intake.source import read_source
from tilegrade.workflows.check import check_source


@pytest.fixture
def course(tmp_path, sandbox):
    """Sets the assignment, and returns a function that grades work.py and any files beside it."""

    def make(tests, **settings):
        assignment = load_assignment(pytest_folder(tmp_path / "course", tests, **settings))

        def grade(work, **others):
            for name, text in {"work": work, **others}.items():
                (tmp_path / f"{name}.py").write_text(dedent(text).lstrip("\n"))
            return check_source(read_source(tmp_path / "work.py"), assignment, None, sandbox)

        return grade

    return make


def test_a_class_with_state(course):
    grade = course("""
        import pytest
        from work import Account, Overdrawn

        @pytest.fixture
        def account():
            return Account(owner="Ada", balance=10)

        def test_deposit(account):
            account.deposit(5)
            assert (account.owner, account.balance) == ("Ada", 15)

        @pytest.mark.points(3)
        def test_overdraft_changes_nothing(account):
            with pytest.raises(Overdrawn, match="only 10"):
                account.withdraw(11)
            assert account.balance == 10
        """)
    right = """
        class Overdrawn(ValueError): pass

        class Account:
            def __init__(self, owner, balance=0):
                self.owner, self.balance = owner, balance
            def deposit(self, amount):
                self.balance += amount
            def withdraw(self, amount):
                if amount > self.balance:
                    raise Overdrawn(f"only {self.balance} left")
                self.balance -= amount
        """

    assert grade(right).score == 100
    assert grade(right.replace("amount > self", "amount < self")).score == 25
    assert grade(right.replace("+=", "=")).score == 75


def test_a_sort_in_place(course):
    grade = course(
        """
        from hypothesis import given, strategies as st
        from work import insertion_sort

        def test_returns_nothing():
            assert insertion_sort([2, 1]) is None

        @given(st.lists(st.integers()))
        def test_sorts_its_argument(items):
            expected = sorted(items)
            insertion_sort(items)
            assert items == expected
        """,
        part='forbid = ["sort", "sorted"]',
    )
    right = """
        def insertion_sort(items):
            for i in range(len(items)):
                while i and items[i - 1] > items[i]:
                    items[i - 1], items[i] = items[i], items[i - 1]
                    i -= 1
        print(sorted([3, 1, 2]))
        """

    assert grade(right).score == 100
    assert grade(right.replace("for i", "items = items[:]\n            for i")).score == 50
    assert grade("def insertion_sort(items):\n    items.sort()").score == 0


def test_a_script_that_prompts(course):
    grade = course("""
        import io, runpy, pytest

        @pytest.mark.parametrize(("typed", "total"), [("2\\n3\\n\\n", 5), ("\\n", 0)])
        def test_adds_until_an_empty_line(monkeypatch, capsys, typed, total):
            monkeypatch.setattr("sys.stdin", io.StringIO(typed))
            runpy.run_path("work.py", run_name="__main__")
            assert capsys.readouterr().out.endswith(f"Total: {total}\\n")
        """)
    right = """
        total = 0
        while line := input("Number: "):
            total += int(line)
        print("Total:", total)
        """

    assert grade(right).score == 100
    assert grade(right.replace("+=", "=")).score == 50


def test_floats_and_arrays(course):
    grade = course("""
        import numpy as np, pytest
        from work import length, normalise

        def test_length():
            assert length(np.array([0.1, 0.2, 0.2])) == pytest.approx(0.3)

        def test_rows_become_unit_vectors():
            result = normalise(np.array([[3.0, 4.0], [0.0, 2.0]]))
            assert isinstance(result, np.ndarray) and result.shape == (2, 2)
            np.testing.assert_allclose(result, [[0.6, 0.8], [0, 1]])
        """)
    right = """
        import numpy as np
        def length(vector): return np.sqrt(vector @ vector)
        def normalise(rows): return rows / np.linalg.norm(rows, axis=1, keepdims=True)
        """

    assert grade(right).score == 100
    assert grade(right.replace("axis=1", "axis=0")).score == 50


def test_no_loops(course):
    grade = course(
        """
        from work import total

        def test_total():
            assert (total([]), total([1, 2, 3])) == (0, 6)
        """,
        part='forbid = ["for", "while", "sum"]',
    )
    right = """
        def total(items):
            return items[0] + total(items[1:]) if items else 0
        for size in range(3):
            print(total([1] * size))
        """
    looping = """
        def total(items):
            return len(ones(items))
        def ones(items):
            return [1 for item in items for _ in range(item)]
        """

    result = grade(looping)

    assert (grade(right).score, result.score) == (100, 0)
    assert [(it.place.line, it.evidence) for it in result.first_failure.lines] == [(4, "rule")]


def test_two_files_with_a_data_file(course):
    grade = course(
        """
        from entry import Entry
        from work import longest

        def test_longest():
            found = longest("words.txt")
            assert isinstance(found, Entry)
            assert (found.word, found.line) == ("banana", 2)
        """,
        top='given = ["words.txt", "entry.py"]',
        files={
            "words.txt": "fig\nbanana\npear\n",
            "entry.py": "class Entry:\n def __init__(self, line, word): self.line, self.word = line, word",
        },
    )
    work = """
        from entry import Entry
        from reading import words_in
        def longest(path):
            return Entry(*max(enumerate(words_in(path), 1), key=lambda pair: len(pair[1])))
        """
    reading = "def words_in(path): return open(path).read().split()"

    assert grade(work, reading=reading, entry="Entry = None").score == 100
    assert grade(work, reading=reading.replace("split()", "split()[::2]")).score == 0
