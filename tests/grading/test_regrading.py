"""What a second run reuses, runs again and reports."""

import csv
import json
import shutil

import pytest

from course import LATE, ON_TIME, RIGHT, SIXTY, attempt
from tilegrade.examine import keys
from tilegrade.workflows.stored import open_results

CLASS = {"ada/PA2.py": RIGHT, "bo.py": SIXTY}


def test_a_first_run_fills_the_folder_and_a_second_runs_nothing(course):
    download = course.download({**CLASS, "cy/PA2.py": b"\0\1\2", "di/": ""})
    first, second = course.grade(download), course.grade(download, named=False)
    assert first.scores == {"ada": 100, "bo": 60, "cy": None, "di": None}
    assert (first.statuses["cy"], first.statuses["di"]) == ("unreadable", "missing")
    assert (first.ran, second.ran, second.results) == (2, 0, first.results)
    assert "2028-11-02 22:00:00 MDT" in second.said and str(course.folder) in second.said
    assert "No time is known for 3 students" in first.said
    assert {path.name for path in course.out.rglob("*")} == {
        *("gradebook.sqlite", "grades.csv", "index.html", "cases.json", "similar.html", "feedback"),
        *("ada.html", "bo.html", "cy.html", "di.html"),
    }
    assert not course.out.stat().st_mode & 0o007
    calls = json.loads((course.out / "cases.json").read_text())["calls"]
    assert calls[-1] == {"function": "total", "args": [[1, 10**30]]}


def test_only_a_changed_file_is_run_and_the_move_is_explained(course):
    course.grade(course.download(CLASS))
    fixed = course.grade(course.download({"bo.py": RIGHT}))
    assert (fixed.ran, fixed.scores["bo"]) == (1, 100)
    assert "bo: 60 -> 100: a different file was graded; now passes long" in fixed.said
    assert "That is not the sum" not in course.page("bo")
    undone = course.grade(course.download({"bo.py": SIXTY}))
    assert (undone.ran, undone.scores["bo"]) == (0, 60)
    history = course.query("SELECT score FROM results WHERE student = 'bo' ORDER BY id")
    assert history == [("60",), ("100",), ("60",)]


def test_a_new_weight_or_date_rescores_without_running(course):
    download = course.download({attempt("ada", LATE): RIGHT, attempt("bo", ON_TIME): SIXTY})
    assert course.grade(download).scores == {"ada": 80, "bo": 60}
    course.edit("short = 60\nlong = 40", "short = 70\nlong = 30")
    course.edit("due = 2028-11-02 22", "due = 2028-11-02 23")
    again = course.grade(download, named=False)
    assert (again.ran, again.scores) == (0, {"ada": 100, "bo": 70})
    assert "bo: 60 -> 70: the points changed for short" in again.said
    assert "late penalty 0 (was 20); due 2028-11-02 23:00:00 MDT" in again.said


@pytest.mark.parametrize(
    ("old", "new", "file"),
    [
        ("seconds_per_call = 2", "seconds_per_call = 3", "assignment.toml"),
        ('"sums.py"', '"sums.py"\nseconds_per_large_call = 7', "assignment.toml"),
        ('"sums.py"', '"sums.py"\nseconds_in_all = 77', "assignment.toml"),
        ('"sums.py"', '"sums.py"\nforbid = ["while"]', "assignment.toml"),
        ("imports = []", "imports = []\nmemory_mb = 400", "assignment.toml"),
        ("[parts.sums.points]", "cases.short.boundary = 1\n[parts.sums.points]", "assignment.toml"),
        ("Add them all.", "Add each one.", "sums.py"),
    ],
)
def test_a_changed_limit_case_or_judge_runs_everyone_again(course, old, new, file):
    download = course.download(CLASS)
    course.grade(download)
    course.edit(old, new, file)
    shutil.rmtree(download)
    again = course.grade(course.download({"cy.py": RIGHT}))
    assert again.ran == 3
    assert again.scores == {"ada": 100, "bo": 60, "cy": 100}


def test_a_changed_given_file_or_grader_runs_everyone_again(course, monkeypatch):
    course.edit('course = "Test"', 'course = "Test"\ngiven = ["words.txt"]')
    (course.folder / "words.txt").write_text("one")
    download = course.download(CLASS)
    assert (course.grade(download).ran, course.grade(download).ran) == (2, 0)
    course.edit("one", "two", "words.txt")
    assert course.grade(download).ran == 2
    monkeypatch.setattr(keys, "engine_digest", lambda: "another release")
    assert course.grade(download).ran == 2


def test_student_runs_one_person_and_leaves_the_rest(course):
    course.grade(course.download(CLASS))
    download = course.download({"bo.py": RIGHT, "cy.py": RIGHT})
    one = course.grade(download, "--student", "ADA")
    assert (one.ran, one.scores) == (1, {"ada": 100, "bo": 60})
    assert "only by a run without --student: cy" in one.said
    assert "The nearest is ada" in course.grade(download, "--student", "adda", status=2).said
    assert course.grade(download).scores == {"ada": 100, "bo": 100, "cy": 100}


def test_the_seed_is_the_given_one_then_the_stored_one_then_the_folders(course):
    def seed(*options):
        course.grade(course.download({"ada/": "", "bo/PA2.py": b"\0"}), *options)
        return json.loads((course.out / "cases.json").read_text())["seed"]

    fresh = seed()
    (course.folder / "secret-seed.txt").write_text(f"{10**40}\n")
    assert (seed(), seed("--seed", 0), seed()) == (fresh, 0, 0)
    shutil.rmtree(course.out)
    assert (seed(), seed()) == (10**40, 10**40)
    shutil.rmtree(course.out)
    (course.folder / "secret-seed.txt").unlink()
    assert seed() != fresh


def test_results_outlast_their_assignment_folder(course):
    download = course.download(CLASS)
    first = course.grade(download)
    moved = course.folder.rename(course.root / "elsewhere")
    with open_results(course.out) as stored:
        assert [check.id for check in stored.assignment.parts[0].checks] == ["short", "long"]
        assert stored.results()[1].checks[1].call.args == ((1, 10**30),)
    again = course.grade(course.download({"cy.py": SIXTY}), named=False)
    assert (again.ran, again.scores) == (1, {**first.scores, "cy": 60})
    assert "the gradebook's copy" in again.said
    moved.rename(course.folder)
    assert "copy" not in course.grade(download, named=False).said


def test_derived_files_come_back_and_follow_the_templates(course):
    download = course.download(CLASS)
    course.grade(download)
    derived = [path for path in course.out.rglob("*.*") if path.suffix != ".sqlite"]
    before = {path: path.read_bytes() for path in derived}
    for path in derived:
        path.unlink()
    assert course.grade(download).ran == 0
    assert {path: path.read_bytes() for path in derived} == before
    (course.folder / "templates").mkdir()
    (course.folder / "templates" / "feedback.html").write_text("Ours: {{ result.score }}")
    course.grade(download)
    assert course.page("bo") == "Ours: 60"


def test_without_guards_it_refuses_and_unguarded_evidence_is_not_reused(course, monkeypatch):
    download = course.download(CLASS)
    with monkeypatch.context() as patch:
        patch.setenv("TILEGRADE_WITHOUT", "landlock,seccomp")
        assert "--no-sandbox" in course.grade(download, "--sandbox", "kernel", status=3).said
        unguarded = course.grade(download, "--no-sandbox")
        assert not unguarded.results["ada"]["guarded"] and "without the sandbox" in unguarded.said
        assert course.grade(download, "--no-sandbox").ran == 0
    guarded = course.grade(download)
    assert guarded.ran == 2 and guarded.results["ada"]["guarded"]


def test_a_broken_judge_gives_no_score_and_is_tried_again(course):
    course.edit("    if value !=", "    assert value != 1\n    if value !=", "sums.py")
    download = course.download(CLASS)
    first = course.grade(download, status=3)
    assert (first.scores, first.statuses["bo"]) == ({"ada": 100, "bo": None}, "grader-error")
    assert course.grade(download, status=3).ran == 1


def test_names_stay_text_in_the_spreadsheet_and_pages(course):
    roster = course.table("id,name\nada,=1+1\n@bo,<b>Bö</b>\n")
    adjustments = course.table("student,points,comment\nada,-5,-2 for style\n", "more.csv")
    course.grade(
        course.download({"ada.py": RIGHT}), "--roster", roster, "--adjustments", adjustments
    )
    with (course.out / "grades.csv").open(encoding="utf-8-sig", newline="") as sheet:
        bo, ada = csv.DictReader(sheet)
    assert (ada["name"], ada["comment"]) == ("'=1+1", "'-2 for style")
    assert (ada["adjustment"], ada["score"], ada["sums.long"]) == ("-5", "95", "40")
    assert (bo["student"], bo["name"], bo["score"]) == ("'@bo", "<b>Bö</b>", "")
    assert "<b>Bö" not in (course.out / "index.html").read_text(encoding="utf-8")


def test_results_inside_the_submissions_are_not_a_student(course):
    download = course.download(CLASS)
    course.out = download / "results"
    assert course.grade(download).scores == course.grade(download).scores == {"ada": 100, "bo": 60}


def test_wrong_paths_are_explained_and_leave_nothing_behind(course):
    assert "no such folder" in course.grade(course.root / "nowhere", status=2).said
    assert "no submissions" in course.grade(course.download({}), status=2).said
    assert not course.out.exists()
    course.out = course.download(CLASS)
    assert "another --out" in course.grade(course.out, status=2).said
