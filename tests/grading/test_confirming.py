import csv
import json

import pytest
from click.testing import CliRunner

from course import LATE, ON_TIME, PROOF, RIGHT, SIXTY, TOO_LATE, attempt
from staged import BOTH_DOUBTED, DOUBTED, FAILS_HIDDEN, STAFF_ONLY, stage
from tilegrade.cli import tilegrade as command

EARLY = "2028-11-01-10-00-00"
BEST = ('title = "Sums"', 'title = "Sums"\nattempt = "best"')


@pytest.fixture(autouse=True)
def staged(monkeypatch):
    stage(monkeypatch)


def run(*words):
    return CliRunner().invoke(command, list(map(str, words)))


def checks(graded, student):
    rows = graded.results[student]["checks"]
    return [(row["outcome"], row["points"], row["confirmed"], row["ruling"]) for row in rows]


def test_an_unconfirmed_pass_leaves_no_score_until_the_table_settles_it(course):
    download = course.download({"ada.py": DOUBTED, "bo.py": DOUBTED, "cy.py": SIXTY})
    graded = course.grade(download)
    assert graded.statuses == {"ada": "unconfirmed", "bo": "unconfirmed", "cy": "graded"}
    assert graded.scores == {"ada": None, "bo": None, "cy": 60}
    assert checks(graded, "ada") == [("passed", 60, True, None), ("passed", 0, False, None)]
    assert checks(graded, "cy")[1] == ("failed", 0, None, None)
    assert "ada: unconfirmed. Passed, but not confirmed: long." in graded.said
    row = next(csv.DictReader((course.out / "grades.csv").read_text().splitlines()))
    assert (row["score"], row["sums.short"], row["sums.long"]) == ("", "60", "")
    assert "The course staff must look at this" in course.page("ada")
    assert "Every required check" not in course.page("ada")
    assert "`confirm`" not in course.page("ada")

    settled = course.adjust(download, "student,confirm\nada,Yes\nbo,no\ncy,no\n")
    assert (settled.scores, settled.ran) == ({"ada": 100, "bo": 60, "cy": 60}, 0)
    assert checks(settled, "ada")[1] == ("passed", 40, False, True)
    assert checks(settled, "bo")[1] == ("failed", 0, False, False)
    assert "ada: unconfirmed -> 100: staff kept the pass of long" in settled.said
    assert "bo: unconfirmed -> 60: no longer passes long" in settled.said
    assert "changes nothing" in settled.notes("cy")["unused-adjustment"]

    cleared = course.adjust(download, "student,confirm\nada,clear\n")
    assert "ada: 100 -> unconfirmed: could not confirm long" in cleared.said


@pytest.mark.parametrize("cell", ["maybe", "x", "excused", "40"])
def test_a_ruling_must_be_yes_or_no(course, cell):
    download = course.download({"ada.py": DOUBTED})
    refused = course.adjust(download, f"student,confirm\nada,{cell}\n", status=2)
    assert "is neither yes nor no" in refused.said


def test_a_score_or_an_excuse_settles_it_but_points_do_not(course):
    download = course.download(dict.fromkeys(["ada.py", "bo.py", "cy.py"], DOUBTED))
    graded = course.adjust(download, "student,score,excused,points\nada,75,,\nbo,,yes,\ncy,,,5\n")
    assert graded.statuses == {"ada": "graded", "bo": "excused", "cy": "unconfirmed"}
    assert (graded.scores["ada"], graded.notes("cy")) == (75, {})
    assert course.adjust(download, "student,confirm\ncy,no\n").scores["cy"] == 65


def test_lateness_gives_no_score_to_held_work_unless_it_is_too_late(course):
    download = course.download({attempt("ada", LATE): DOUBTED, attempt("bo", TOO_LATE): DOUBTED})
    graded = course.grade(download)
    assert graded.statuses == {"ada": "unconfirmed", "bo": "too-late"}
    assert graded.scores == {"ada": None, "bo": 0}
    assert course.adjust(download, "student,confirm\nada,yes\n").scores["ada"] == 80
    extended = course.adjust(download, "student,due\nbo,2028-11-09 22:00\n")
    assert extended.statuses["bo"] == "unconfirmed"


def test_a_score_needs_both_the_ruling_and_the_marks(course):
    course.edit("[parts.sums]", f"{PROOF}\n[parts.sums]")
    download = course.download({"ada.py": DOUBTED, "bo.py": DOUBTED})
    table = "student,confirm,proof.basis,proof.step\nada,yes,,\nbo,,5,10\n"
    assert course.adjust(download, table).statuses == {"ada": "unmarked", "bo": "unconfirmed"}
    table = "student,confirm,proof.basis,proof.step\nada,,5,10\nbo,no,,\n"
    assert course.adjust(download, table).scores == {"ada": 115, "bo": 75}


def test_a_ruling_stays_with_the_attempt_that_the_ta_saw(course):
    course.grade(course.download({attempt("ada", EARLY): DOUBTED}))
    later = course.download({attempt("ada", ON_TIME): BOTH_DOUBTED}, "later")
    graded = course.adjust(later, "student,confirm\nada,yes\n")
    assert graded.statuses == {"ada": "unconfirmed"}
    assert "`confirm` was given" in graded.notes("ada")["new-work-after-adjustment"]
    course.adjust(later, "student,confirm\nada,clear\n")
    assert course.adjust(later, "student,confirm\nada,yes\n").scores == {"ada": 100}


def test_the_best_attempt_waits_only_for_a_ruling_that_could_raise_it(course):
    course.edit(*BEST)
    ninety = f"{RIGHT}# share: long 0.75\n"
    histories = {
        "tie": {EARLY: RIGHT, ON_TIME: DOUBTED},
        "late": {EARLY: ninety, LATE: DOUBTED},
        "bonus": {EARLY: ninety, ON_TIME: DOUBTED},
        "first": {EARLY: BOTH_DOUBTED, ON_TIME: SIXTY},
        "refused": {EARLY: BOTH_DOUBTED, ON_TIME: SIXTY},
    }
    files = {attempt(id, time): text for id, own in histories.items() for time, text in own.items()}
    download = course.download(files)
    graded = course.adjust(download, "student,points\nbonus,20\n")
    assert graded.scores == {"tie": 100, "late": 90, "bonus": None, "first": None, "refused": None}
    settled = course.adjust(download, "student,confirm\nbonus,no\nfirst,yes\nrefused,no\n")
    assert settled.scores == {"tie": 100, "late": 90, "bonus": 110, "first": 100, "refused": 60}


@pytest.mark.parametrize(
    ("short", "long", "score"),
    [
        (0.5, 0.25, 40),
        (1 / 9, 1 / 6, 13.33),  # Each is 6.67 when it is rounded alone.
        (0.125 / 60, 0, 0.13),
        (1, 1.5, 120),
        ("nan", -1, 0),
    ],
)
def test_partial_credit_is_exact_and_rounded_once(course, short, long, score):
    text = f"{RIGHT}# share: short {short}\n# share: long {long}\n"
    download = course.download({"ada.py": text})
    assert course.grade(download).scores == {"ada": score}


def test_partial_credit_is_held_like_a_pass_unless_it_is_nothing(course):
    shares = {"ada": 0.5, "bo": 0.5, "cy": 0, "di": 1e308}
    files = {f"{id}.py": f"{DOUBTED}# share: long {share}\n" for id, share in shares.items()}
    download = course.download(files)
    assert course.grade(download).scores == {"ada": None, "bo": None, "cy": 60, "di": None}
    settled = course.adjust(download, "student,confirm\nada,yes\nbo,no\ndi,no\n")
    assert settled.scores == {"ada": 80, "bo": 60, "cy": 60, "di": 60}


def test_export_leaves_an_unconfirmed_student_out(course):
    download = course.download({"ada_11_1_PA2.py": DOUBTED, "bo_12_2_PA2.py": RIGHT})
    course.grade(download)
    sheet = course.table(
        "Student,ID,SIS Login ID,Section,Sums (7)\n    Points Possible,,,,100\n"
        "Ada,11,ada,A,\nBo,12,bo,A,\n"
    )
    upload = course.root / "upload.csv"
    ended = run("export", course.out, "--to", "canvas", "--gradebook", sheet, "--out", upload)
    assert "Settle these in `tilegrade review` (1):\n  11 (Ada): unconfirmed" in ended.stdout
    assert upload.read_text().splitlines()[2:] == ["Bo,12,bo,A,100.00"]


def test_staff_see_the_reasons_and_the_output(course):
    download = course.download({"ada.py": DOUBTED, "bo.py": FAILS_HIDDEN})
    graded = course.grade(download)
    assert "STAFFONLY-doubt" in graded.results["ada"]["checks"][1]["staff_message"]
    assert "STAFFONLY-hint" in graded.results["bo"]["checks"][1]["staff_message"]
    assert "STAFFONLY-output" in graded.results["bo"]["staff_output"]

    held = run("check", download / "ada.py", "--results", course.out)
    assert held.exit_code == 1
    for words in ("UNCONFIRMED  Long lists (?/40)", "STAFFONLY-doubt", "No score."):
        assert words in held.stdout
    failed = run("check", download / "bo.py", "--results", course.out).stdout
    for part in ("problem", "hint", "frame", "output"):
        assert failed.count(f"{STAFF_ONLY}-{part}") == 1
    as_json = json.loads(
        run("check", download / "ada.py", "--results", course.out, "--json").stdout
    )
    assert (as_json["status"], as_json["checks"][1]["confirmed"]) == ("unconfirmed", False)


def test_nothing_for_staff_reaches_a_student_even_through_the_courses_template(course):
    (course.folder / "templates").mkdir()
    (course.folder / "templates" / "feedback.html").write_text("{{ result }}{{ parts }}{{ first }}")
    download = course.download({"ada.py": f"{FAILS_HIDDEN}# unconfirmed: short\n"})
    course.grade(download)
    work, own, replayed = download / "ada.py", course.root / "own.html", course.root / "ta.html"
    text = run("check", work, "--assignment", course.folder, "--html", own).stdout
    as_json = run("check", work, "--assignment", course.folder, "--json").stdout
    run("check", work, "--results", course.out, "--html", replayed)
    for shown in (course.page("ada"), text, as_json, own.read_text(), replayed.read_text()):
        assert "A hidden test failed." in shown
        assert STAFF_ONLY not in shown
