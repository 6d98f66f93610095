"""Each test in suites/ has plain pytest's outcome, for a right program and for a wrong one.

A suite is a list of files. The wrong program has what follows "#!" in place of each such line.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pytest_courses import check, failures, graded, write_course
from tilegrade.sandbox.runner import Sandbox

SUITES = {path.stem: path for path in sorted((Path(__file__).parent / "suites").glob("*.txt"))}
if sys.version_info < (3, 11):
    del SUITES["groups"]
# Nothing in these tests' own code shows that they need more than the second run has.
HELD = {
    "groups": ["test_nested", "test_split"],
    "libraries": ["test_in_place"],
    "objects": ["test_equals_a_number"],
    "styles": ["test_decorator", "test_from_none"],
}


def read_suite(name):
    """Its right program, its wrong one, and the course's files."""
    _, *pieces = re.split(r"(?m)^=== (.*)\n", SUITES[name].read_text(encoding="utf-8"))
    files = dict(zip(pieces[::2], pieces[1::2], strict=True))
    code = files.pop("answer.py")
    right, wrong = (re.sub(r"(?m)^( *)(.*)  #! (.*)", line, code) for line in (r"\1\2", r"\1\3"))
    return right, wrong, files


def course_of(folder, files):
    files = dict(files)
    tests, settings = files.pop("test_answer.py"), files.pop("settings", "")
    return write_course(folder, tests, files=files, top=settings)


def passes_under_pytest(folder, code):
    """Whether each test passed, in order. A test that fails twice has two entries in the report."""
    folder = shutil.copytree(folder, folder.with_name(f"{folder.name}-{len(code)}"))
    (folder / "answer.py").write_text(code, encoding="utf-8")
    command = [sys.executable, "-B", "-m", "pytest", "--tb=no", "--junitxml=report.xml"]
    subprocess.run(command, cwd=folder, capture_output=True)
    passes = {}
    for case in ElementTree.parse(folder / "report.xml").iter("testcase"):
        name = case.get("classname"), case.get("name")
        is_clean = case.find("failure") is None and case.find("error") is None
        passes[name] = passes.get(name, True) and is_clean
    return list(passes.values())


@pytest.mark.parametrize("name", SUITES)
def test_outcomes_are_plain_pytests_and_no_right_program_is_held(name, tmp_path):
    right, wrong, files = read_suite(name)
    course = course_of(tmp_path, files | {"answer.py": right})
    with Sandbox(course.settings.limits) as sandbox:
        result = graded(course, right, sandbox)
        failing = check(course, wrong, sandbox) if wrong != right else None

    assert (failures(result), result.score) == ({}, 100)
    assert passes_under_pytest(tmp_path, right) == [True] * len(result.checks)
    if failing:
        ids = [it.id for it in failing.checks]
        expected = dict(zip(ids, passes_under_pytest(tmp_path, wrong), strict=True))
        assert {it.id: not it.finding for it in failing.checks} == expected
        assert 0 < failing.score < 100


@pytest.mark.parametrize("name", SUITES)
def test_with_no_solution_only_what_looks_like_a_forgery_is_held(name, tmp_path):
    right, _, files = read_suite(name)
    course = course_of(tmp_path, files)
    with Sandbox(course.settings.limits) as sandbox:
        result = graded(course, right, sandbox)

    assert [it.id for it in result.held] == HELD.get(name, [])
    assert failures(result) == {}


def test_the_suites_hold_over_200_different_tests():
    texts = (read_suite(name)[2]["test_answer.py"] for name in SUITES)
    assert sum(len(re.findall(r"def test_", text)) for text in texts) > 200
