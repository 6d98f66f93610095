"""A crash for want of a file says which path to use, or what to hand in."""

import pytest

from course import RIGHT, Course
from tilegrade.intake.own_files import MAX_UNMENTIONED_BYTES

IN_A_CALL = "import os\ndef total(numbers):\n    return sum(numbers) + int({}.read())\n"
AT_THE_TOP = """
with {} as file:
    text = file.read()
ZERO = int(text)
def total(numbers):
    return sum(numbers) + ZERO
"""


@pytest.fixture
def course(tmp_path):
    course = Course(tmp_path)
    course.edit("lines = false", "lines = true")
    course.edit("[dates]", 'given = ["data/first.txt"]\n[dates]')
    course.download({"data/first.txt": "0"}, "assignment")
    return course


def first_failures(graded):
    return {student: result["checks"][0] for student, result in graded.results.items()}


@pytest.mark.parametrize(("program", "line"), [(IN_A_CALL, 3), (AT_THE_TOP, 2)])
def test_a_wrong_path_is_a_near_miss(course, program, line):
    meant = {
        "'Data/First.txt'": "data/first.txt",
        r"r'data\first.txt'": "data/first.txt",
        r"'data\first.txt'": "data/first.txt",
        r"r'C:\Users\me\data\first.txt'": "data/first.txt",
        "'/content/first.txt'": "data/first.txt",
        "'first.txt'": "data/first.txt",
        "'../Mine.csv'": "mine.csv",
    }
    files = {f"s{n}/PA2.py": program.format(f"open({path})") for n, path in enumerate(meant)}

    graded = course.grade(course.download({**files, "s6/mine.csv": "0"}))

    for (student, check), path in zip(first_failures(graded).items(), meant.values(), strict=True):
        assert f'Write the path as "{path}"' in check["message"]
        assert (check["diagnosis"], graded.scores[student]) == ("wrong-path", 0)
        assert [named["line"] for named in check["lines"]] == [line]
    assert "A near miss" in (course.out / "index.html").read_text(encoding="utf-8")


def test_no_path_is_guessed(course):
    files = {
        "other/PA2.py": IN_A_CALL.format("open('test/first.txt')"),
        "two/PA2.py": IN_A_CALL.format("open('first.txt')"),
        "two/mine/first.txt": "0",
    }

    for check in first_failures(course.grade(course.download(files))).values():
        assert check["diagnosis"] is None
        assert "If first.txt is a file of your own, hand it in" in check["message"]


def test_a_file_that_was_left_out_is_no_silent_zero(course):
    large = "0" * (MAX_UNMENTIONED_BYTES + 1)
    files = {
        "needs/PA2.py": IN_A_CALL.format("open('txt.gib'[::-1])"),
        "needs/big.txt": large,
        "right/PA2.py": RIGHT,
        "right/big.csv": large,
    }

    graded = course.grade(course.download(files))

    assert "big.txt, but it was left out" in first_failures(graded)["needs"]["message"]
    assert "ran without big.txt" in graded.notes("needs")["file-left-out"]
    assert not graded.notes("right")


@pytest.mark.parametrize("statement", ["from utils import add", "from utils import *"])
def test_a_module_that_was_not_handed_in_is_named(course, statement):
    files = {"ada/PA2.py": f"{statement}\ndef total(numbers):\n    return add(numbers)"}

    check = first_failures(course.grade(course.download(files)))["ada"]

    assert "No file utils.py is beside your code. If it is your own, hand it in" in check["message"]
    assert [named["line"] for named in check["lines"]] == [1]
