"""Attempts, times, rosters and adjustments, through the command."""

import os
import shutil
from datetime import datetime

from course import LATE, ON_TIME, RIGHT, SIXTY, STARTER, TOO_LATE, attempt

EARLY = "2028-11-01-09-00-00"
WORKSHEET = "Identifier,Full name,Status,Grade,Last modified (submission),Last modified (grade)\n"
TWO_FILES = {"ada/one.py": RIGHT, "ada/two.py": SIXTY, "bo/PA2.py": RIGHT}


def test_the_last_accepted_attempt_with_work_in_it_counts(course):
    attempts = {
        "worse": [(EARLY, RIGHT), (ON_TIME, SIXTY)],
        "late": [(ON_TIME, SIXTY), (LATE, RIGHT)],
        "refused": [(ON_TIME, SIXTY), (TOO_LATE, RIGHT)],
        "starter": [(EARLY, RIGHT), (ON_TIME, STARTER)],
        "gone": [(TOO_LATE, RIGHT)],
    }
    files = {attempt(who, time): text for who, work in attempts.items() for time, text in work}
    files |= {attempt("essay", EARLY): RIGHT, attempt("essay", LATE, "proof.pdf"): b"%PDF-"}
    download = course.download(files, "blackboard.zip")
    graded = course.grade(download)
    expected = {"worse": 60, "late": 80, "refused": 60, "starter": 100, "gone": 0, "essay": 100}
    assert (graded.scores, graded.statuses["gone"]) == (expected, "too-late")
    assert "came too late" in graded.notes("refused")["earlier-attempt"]
    extended = course.adjust(download, "student,due\nrefused,2028-11-04 22:00\ngone,2028-11-03\n")
    assert (extended.ran, extended.scores) == (1, {**expected, "refused": 100, "gone": 80})


def test_a_second_download_adds_to_the_first_and_the_first_does_not_undo_it(course):
    first = course.download({"ada_1_10_PA2.py": RIGHT, "bo_2_11_PA2.py": SIXTY}, "first.zip")
    late = course.download({"bo_LATE_2_12_PA2.py": RIGHT, "cy_LATE_3_13_PA2.py": SIXTY}, "late.zip")
    course.grade(first)
    expected = {"1": 100, "2": 80, "3": 48}
    assert course.grade(late).scores == expected
    assert course.grade(first).scores == expected
    assert course.grade(first.rename(course.root / "moved.zip")).scores == expected
    extended = course.adjust(late, "student,due\n2,2028-11-05 22:00\n")
    assert extended.scores["2"] == 100 and "late-with-extension" in extended.notes("2")
    other_lms = course.download({attempt("ada", ON_TIME): RIGHT})
    assert "holds work from canvas" in course.grade(other_lms, status=2).said


def test_a_download_saved_over_the_first_erases_nothing(course):
    course.grade(course.download({attempt("ada", ON_TIME): SIXTY}, "all.zip"))
    second = {attempt("ada", TOO_LATE): SIXTY, attempt("bo", LATE): RIGHT}
    assert course.grade(course.download(second, "all.zip")).scores == {"ada": 60, "bo": 80}


def test_an_empty_folder_or_a_bare_copy_changes_no_grade(course):
    course.grade(course.download({attempt("ada", LATE): RIGHT, attempt("bo", ON_TIME): RIGHT}))
    copies = course.download({"ada/PA2.py": RIGHT, "bo/": ""}, "copies")
    assert course.grade(copies).scores == {"ada": 80, "bo": 100}


def test_a_files_time_counts_only_when_asked_for(course):
    download = course.download({"ada.py": RIGHT})
    too_late = datetime.fromisoformat("2028-11-04T12:00:00-06:00").timestamp()
    os.utime(download / "ada.py", (too_late, too_late))
    assert course.grade(download).scores == {"ada": 100}
    assert course.grade(download, "--times-from-mtime").statuses == {"ada": "too-late"}
    assert course.grade(download).scores == {"ada": 100}
    told = course.table("student,submitted\nada,2028-11-03 08:00\n")
    assert course.grade(download, "--times-from-mtime", "--adjustments", told).scores == {"ada": 80}


def test_another_terms_dates_stop_the_run_before_anything_is_stored(course):
    download = course.download({attempt("ada", "2029-03-04-21-00-00"): RIGHT})
    assert "Set [dates] in" in course.grade(download, status=2).said
    assert not course.out.exists()
    assert course.adjust(download, "student,due\nada,2029-03-05 22:00\n").scores == {"ada": 100}


def test_each_column_of_the_adjustments(course):
    names = ("bonus", "late", "set", "off", "refused", "early")
    download = course.download({f"{name}.py": SIXTY for name in names})
    roster = course.table("id,name\nabsent,A\nunseen,U\n", "roster.csv")
    adjustments = course.table(
        "student,submitted,due,points,score,excused,comment\n"
        "bonus,,,2.5,,,Nice <proof>\n"
        "late,2028-11-03 10:00,,-3,,,\n"
        "set,2028-11-09 10:00,,5,77,,\n"
        "off,,,,90,yes,\n"
        "refused,2028-11-09 10:00,,5,,,\n"
        "early,2028-11-02 21:00,2028-11-01 22:00,,,,\n"
        "absent,,,,0,,\n"
    )
    graded = course.grade(download, "--roster", roster, "--adjustments", adjustments)
    assert {who: (graded.statuses[who], score) for who, score in graded.scores.items()} == {
        "bonus": ("graded", 62.5),
        "late": ("graded", 45),
        "set": ("graded", 77),
        "off": ("excused", None),
        "refused": ("too-late", 0),
        "early": ("graded", 60),
        "absent": ("graded", 0),
        "unseen": ("missing", None),
    }
    assert "Nice &lt;proof&gt;" in course.page("bonus")
    assert "unused-adjustment" in graded.notes("refused").keys() & graded.notes("early").keys()
    assert course.grade(download).results == graded.results


def test_two_tas_files_merge_and_only_the_word_clear_clears(course):
    download = course.download({"ada.py": SIXTY, "bo.py": SIXTY})
    course.adjust(download, "student,points\nada,5\nbo,1\n")
    second = course.adjust(download, "student,points,comment\nada,,Seen\nbo,2,\n")
    assert (second.scores, second.results["ada"]["comment"]) == ({"ada": 65, "bo": 62}, "Seen")
    assert "Adjusted bo: points 2 (was 1)" in second.said
    cleared = course.adjust(download, "student,points\nada,clear\nbo,2\n")
    assert cleared.scores == {"ada": 60, "bo": 62}
    assert "Adjusted ada: points cleared (was 5)" in cleared.said
    assert "Adjusted bo" not in cleared.said


def test_a_mistaken_row_changes_nothing(course):
    download = course.download({"ada.py": SIXTY})
    course.grade(download)
    before = (course.out / "gradebook.sqlite").read_bytes()[100:]  # The header counts openings.
    course.download({"ada.py": RIGHT})
    said = course.adjust(download, "student,points\nada,5\nadda,1\n", status=2).said
    assert "nearest is ada" in said
    assert "no one file" in course.adjust(download, "student,file\nada,x.py\n", status=2).said
    assert (course.out / "gradebook.sqlite").read_bytes()[100:] == before


def test_file_settles_a_doubt_even_when_the_download_is_gone(course, monkeypatch):
    first = course.download(TWO_FILES)
    assert course.grade(first).statuses["ada"] == "ambiguous"
    shutil.rmtree(first)
    monkeypatch.chdir(course.root)
    course.table(RIGHT, "two.py")  # The TA's own file of that name is not the student's.
    second = course.download({"cy.py": RIGHT}, "second")
    settled = course.adjust(second, "student,file\nada,two.py\n")
    assert settled.scores["ada"] == 60 and "ada: ambiguous -> 60" in settled.said


def test_a_repaired_copy_keeps_the_students_time_and_is_kept(course):
    download = course.download({attempt("ada", LATE): "def total(numbers:\n"})
    assert course.grade(download).scores == {"ada": 0}
    copy = course.table(SIXTY, "repaired.py")
    assert course.adjust(download, "student,file\nada,repaired.py\n").scores == {"ada": 48}
    copy.write_text(RIGHT)
    assert course.grade(download).scores == {"ada": 80}
    copy.unlink()
    assert course.grade(download).scores == {"ada": 80}
    assert course.adjust(download, "student,file\nada,clear\n").scores == {"ada": 0}


def test_a_new_roster_drops_only_those_with_nothing_to_lose(course):
    download = course.download({"ada.py": RIGHT})
    roster = course.table("id,name\nada,Ada O\nbo,Bo L\ncy,Cy M\n", "roster.csv")
    course.grade(download, "--roster", roster, "--adjustments", course.table("student,score\ncy,9"))
    graded = course.grade(download, "--roster", course.table("id,name\ndi,Di N\n"))
    assert graded.scores == {"ada": 100, "cy": 9, "di": None}
    assert "could not be found on the roster: ada" in graded.said
    assert not (course.out / "feedback" / "bo.html").exists()


def test_an_extension_follows_a_student_whose_work_comes_under_another_id(course):
    roster = course.table(
        "OrgDefinedId,Username,Last Name,First Name,End-of-Line Indicator\n"
        "#00417,#aokafor,Okafor,Ada,#\n#00500,#blind,Lind,Bo,#\n",
        "roster.csv",
    )
    first = course.download({"41207-66310 - Ada Okafor - Nov 2, 2028 915 PM/PA2.py": RIGHT})
    extension = course.table("student,due\nblind,2028-11-09 22:00\n")
    course.grade(first, "--roster", roster, "--adjustments", extension)
    late = course.download({"41300-66310 - Bo Lind - Nov 8, 2028 915 PM/PA2.py": RIGHT}, "late")
    assert course.grade(late).scores == {"41207": 100, "41300": 100}


def test_moodles_worksheet_times_each_download_that_it_came_with(course):
    def graded(text, time, name):
        worksheet = course.table(f'{WORKSHEET}Participant 7,Ada Okafor,Submitted,,"{time}",-\n')
        download = course.download({"Ada Okafor_7_assignsubmission_file/PA2.py": text}, name)
        return course.grade(download, "--roster", worksheet)

    assert graded(SIXTY, "Friday, 3 November 2028, 9:15 AM", "first").scores == {"7": 48}
    again = graded(SIXTY, "Monday, 6 November 2028, 9:15 AM", "first")
    assert again.scores == {"7": 48}
    changed = graded(RIGHT, "Monday, 6 November 2028, 9:15 AM", "second")
    assert changed.scores == {"7": 48}
    assert "came too late" in changed.notes("7")["earlier-attempt"]


def test_new_work_under_an_old_worksheet_is_pointed_out(course):
    def graded(text, time, name):
        worksheet = course.table(f'{WORKSHEET}Participant 7,Ada,Submitted,,"{time}",-\n')
        download = course.download({"Ada_7_assignsubmission_file/PA2.py": text}, name)
        return course.grade(download, "--roster", worksheet)

    graded(SIXTY, "Thursday, 2 November 2028, 9:15 AM", "first")
    stale = graded(RIGHT, "Thursday, 2 November 2028, 9:15 AM", "second")
    fresh = graded(RIGHT, "Monday, 6 November 2028, 9:15 AM", "second")

    assert "old-worksheet" in stale.notes("7") and stale.statuses == {"7": "needs-time"}
    assert fresh.scores == {"7": 60}
    assert "old-worksheet" not in fresh.notes("7")


def test_an_extension_granted_in_moodle_applies_unless_an_adjustment_gives_one(course):
    status = "Submitted for grading - Extension granted until: Monday, 6 November 2028, 10:00 PM"
    rows = (
        f'Participant {number},Ada,"{status}{end}",,"Sunday, 5 November 2028, 9:00 PM",-\n'
        for number, end in enumerate(["", " -", "\n"], start=1)
    )
    worksheet = course.table(WORKSHEET + "".join(rows), "worksheet.csv")
    download = course.download({f"Ada_{n}_assignsubmission_file/PA2.py": RIGHT for n in (1, 2, 3)})

    graded = course.grade(download, "--roster", worksheet)
    adjusted = course.adjust(download, "student,due\n3,2028-11-05 12:00\n")

    assert graded.scores == {"1": 100, "2": 100, "3": 100}
    assert "3 extensions came from Moodle's worksheet" in graded.said
    assert adjusted.scores == {"1": 100, "2": 100, "3": 80}


def test_notes_about_the_staffs_records_stay_off_the_students_page(course):
    download = course.download({"ada/PA2.py": RIGHT})

    course.adjust(download, "student,due\nada,2028-11-01 22:00\n")

    assert "is before the class" in (course.out / "index.html").read_text(encoding="utf-8")
    assert "is before the class" not in course.page("ada")


def test_every_stray_file_is_on_the_class_page_with_its_likely_owner(course):
    strays = {f"handout-{number:02}.pdf": "" for number in range(40)}
    download = course.download({"ada/PA2.py": RIGHT, "ada.pdf": "", "bo.txt": RIGHT} | strays)

    graded = course.grade(download, "--roster", course.table("id,name\nada,Ada\nbo,Bo\n"))

    page = (course.out / "index.html").read_text(encoding="utf-8")
    assert all(name in page for name in strays)
    assert "handout-39.pdf" not in graded.said
    assert "bo has no code to grade, but this may be theirs: bo.txt." in graded.said
    assert "ada has no code" not in graded.said
