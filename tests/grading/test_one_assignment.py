"""A results folder holds one assignment in one term, and needs no download to regrade it."""

import shutil
from datetime import date, timedelta

import pytest
from click.testing import CliRunner

from course import ON_TIME, PROOF, RIGHT, SIXTY, TASK, attempt
from tilegrade.cli import tilegrade as command

CLASS = {"ada_1_10_PA2.py": RIGHT, "bo_2_11_PA2.py": SIXTY}
NEXT = {"ada_1_20_PA2.py": SIXTY, "bo_2_21_PA2.py": RIGHT}
CHANGES = {
    "title": lambda course: course.edit('"Sums"', '"Sums 2"'),
    "course": lambda course: course.edit('"Test"', '"Test, spring"'),
    "deadline": lambda course: course.edit("2028-11", "2028-12"),
    "year": lambda course: course.edit("2028-11", "2029-11"),
    "file": lambda course: course.edit("[dates]", 'file = "PA3.py"\n[dates]'),
    "functions": lambda course: course.edit("total", "added", "sums.py"),
    "test": lambda course: course.edit("10**30", "10**20", "sums.py"),
    "copy": lambda course: relocate(course, shutil.copytree),
    "move": lambda course: relocate(course, shutil.move),
}


def relocate(course, how):
    how(course.folder, course.root / "elsewhere")
    course.folder = course.root / "elsewhere"


def change(course, names):
    for name in names.split():
        CHANGES[name](course)


def record(course):
    tables = ("runs", "students", "results", "adjustments")
    files = {it: it.read_bytes() for it in course.out.rglob("*.*") if it.suffix != ".sqlite"}
    return files, [course.query(f"SELECT * FROM {table}") for table in tables]


@pytest.mark.parametrize(
    "changes",
    [
        "copy title deadline file functions",
        "copy title",
        "copy deadline",
        "title deadline",
        "move title deadline",
        "deadline file",
        "deadline functions",
        "course deadline",
        "year",
    ],
)
def test_a_second_assignment_is_refused_and_nothing_changes(course, changes):
    course.adjust(course.download(CLASS), "student,points,excused\n1,-5,\n2,,yes\n")
    before = record(course)
    change(course, changes)
    for download in (course.download(NEXT, "next"), None):
        said = course.grade(download, status=2).said
        assert f"such as --out {course.out}-" in said
    assert record(course) == before


@pytest.mark.parametrize(
    "changes", ["title test", "deadline test", "copy test", "move title", "move deadline"]
)
def test_a_correction_is_a_regrade(course, changes):
    course.adjust(course.download(CLASS), "student,points\n1,-5\n")
    change(course, changes)
    assert course.grade(course.download(NEXT, "next")).scores == {"1": 55, "2": 100}


def test_two_corrections_at_once_can_be_insisted_on(course):
    course.grade(course.download(CLASS))
    change(course, "title deadline")
    assert course.grade(None, "--same-assignment").scores == {"1": 100, "2": 60}
    assert "Assignment: Sums 2" in course.grade(None).said


def test_a_mistyped_year_can_be_corrected(course):
    course.edit("2028-11-0", "2008-11-0")
    download = course.download(CLASS)
    course.grade(download)
    course.edit("2008-11-02", str(date.today()))
    course.edit("2008-11-03", str(date.today() + timedelta(days=1)))
    assert course.grade(download).scores == {"1": 100, "2": 60}


def test_last_terms_class_does_not_vouch_for_a_new_ones_times(course):
    course.grade(course.download({attempt("ada", ON_TIME): RIGHT}))
    spring = {attempt(name, "2029-04-02-10-00-00"): RIGHT for name in ("bo", "cy", "di")}
    said = course.grade(course.download(spring, "spring"), status=2).said
    assert "Give each term an --out folder of its own" in said


def test_an_assignment_that_was_edited_into_the_next_still_takes_late_work(course):
    course.grade(course.download(CLASS))
    change(course, "title deadline functions")
    late = course.download({"cy_3_12_PA2.py": RIGHT}, "late")
    course.grade(late, named=False, status=2)
    graded = course.grade(late, "--assignment", course.out, named=False)
    assert graded.scores == {"1": 100, "2": 60, "3": 100}


def test_adjustments_points_and_tests_change_without_the_download(course):
    download = course.download({**CLASS, "notes.py": RIGHT})
    assert "could not be traced" in course.grade(download).said
    shutil.rmtree(download)
    course.edit("short = 60", "short = 70")
    adjusted = course.adjust(None, "student,points\n1,-5\n", named=False)
    assert (adjusted.scores, adjusted.ran) == ({"1": 105, "2": 70}, 0)
    assert "could not be traced" in adjusted.said and "with the download" not in adjusted.said
    (course.folder / "sums.py").write_text(TASK.replace("(1, 10**30)", "(1, 0)"))
    assert course.grade(None).scores == {"1": 105, "2": 110}


@pytest.mark.parametrize("setting", [f"{PROOF}[dates]", 'file = "sums.py"\n[dates]'])
def test_settings_that_ask_for_other_files_ask_for_the_download(course, setting):
    course.grade(course.download(CLASS))
    course.edit("[dates]", setting)
    assert "again with the download" in course.grade(None).said


def test_a_first_run_needs_the_download(course):
    ended = CliRunner().invoke(command, ["grade", "--out", str(course.out)])
    assert ended.exit_code == 2 and "Name the submissions" in ended.stderr
    assert not course.out.exists()
