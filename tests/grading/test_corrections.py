"""Correcting a test, a deadline or a roster after the class was graded."""

import re
from datetime import date, timedelta

import pytest

from course import LATE, ON_TIME, RIGHT, SIXTY, attempt
from staged import DOUBTED, stage

WRONG_TEST = ("sum(case.args[0])", "sum(case.args[0][:1])", "sums.py")
RIGHT_TEST = (WRONG_TEST[1], WRONG_TEST[0], "sums.py")


def credit(course, check="long"):
    course.edit('task = "sums.py"', f'task = "sums.py"\ncredit_all = ["{check}"]')


def class_page(course):
    return (course.out / "index.html").read_text(encoding="utf-8")


def test_credit_all_rescores_everyone_with_work_and_runs_nothing(course, monkeypatch):
    stage(monkeypatch)
    files = {"right": RIGHT, "wrong": SIXTY, "broken": "def total(:", "doubted": DOUBTED}
    files = {attempt(name, ON_TIME): text for name, text in files.items()}
    roster = course.table("id,name\nabsent,A\n")
    course.grade(course.download({**files, attempt("late", LATE): SIXTY}), "--roster", roster)
    credit(course)
    graded = course.grade(None)
    expected = {"right": 100, "wrong": 100, "broken": 40, "doubted": 100, "late": 80}
    assert (graded.scores, graded.ran) == ({**expected, "absent": None}, 0)
    assert "wrong: 60 -> 100: credit_all changed long" in graded.said
    assert "Credited" in course.page("wrong") and "Credited" not in course.page("right")
    assert "check overridden" not in class_page(course)
    course.edit('["long"]', "[]")
    assert course.grade(None).statuses["doubted"] == "unconfirmed"


def test_credit_all_does_not_let_a_cut_off_upload_replace_the_whole_one(course):
    credit(course)
    files = {attempt("ada", "2028-11-01-10-00-00"): RIGHT, attempt("ada", ON_TIME): RIGHT[:12]}
    assert course.grade(course.download(files)).scores == {"ada": 100}


def test_credit_all_for_a_misspelt_check_is_refused(course):
    credit(course, "lnog")
    said = course.grade(course.download({"ada.py": RIGHT}), status=2).said
    assert "parts.sums.credit_all: this part has no check 'lnog'. Did you mean long?" in said


def test_a_score_that_a_corrected_test_overtakes_is_listed_until_it_changes(course):
    course.edit(*WRONG_TEST)
    download = course.download({"ada.py": RIGHT, "bo.py": RIGHT, "copier.py": SIXTY})
    first = course.adjust(download, "student,score\nada,80\nbo,100\ncopier,0\n")
    assert "For your attention" not in first.said + course.grade(None).said
    course.edit(*RIGHT_TEST)
    for graded in (course.grade(None), course.grade(None)):
        assert graded.scores == {"ada": 80, "bo": 100, "copier": 0}
        assert "ada: A `score` of 80 was set, but the work now earns 100." in graded.said
        assert [who for who in graded.scores if "old-override" in graded.notes(who)] == ["ada"]
        assert "An override is now below what the work earns" in class_page(course)
        assert "now earns" not in course.page("ada")
    assert "now earns" not in course.adjust(None, "student,score\nada,90\n").said


@pytest.mark.parametrize(("days", "status"), [(2, "needs-time"), (40, "graded")])
def test_an_extension_forgives_a_late_mark_only_if_the_work_was_seen_in_time(course, days, status):
    due = date.today() - timedelta(days=30)
    course.edit("2028-11-02", str(due))
    course.edit("2028-11-03", str(due + timedelta(days=1)))
    download = course.download({"ada_LATE_1_10_PA2.py": RIGHT})
    graded = course.adjust(download, f"student,due\n1,{due + timedelta(days=days)}\n")
    assert graded.statuses == {"1": status}
    timed = course.adjust(None, f"student,submitted\n1,{due + timedelta(days=1)} 23:00\n")
    assert timed.scores == {"1": 100}


def test_the_classs_figures_leave_out_a_student_who_is_not_on_the_roster(course):
    download = course.download({"ada.py": RIGHT, "bo.py": SIXTY, "dropped.py": "x = 1"})
    assert "Median 60 of 100, from 0" in course.grade(download).said
    graded = course.grade(None, "--roster", course.table("id,name\nada,A\nbo,B\n"))
    assert "Median 80 of 100, from 60" in graded.said and graded.scores["dropped"] == 0
    assert re.findall(r"(?:median|mean)</dt><dd>(\d+)", class_page(course)) == ["80", "80"]
    other_class = course.table("id,name\nzed,Z\n")
    assert "Median 60 of 100" in course.grade(None, "--roster", other_class).said
