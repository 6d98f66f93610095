import os
from datetime import datetime, timezone

import pytest

from downloads import OTHER, STARTER, notebook, receipt, write_download, zipped
from support import PLAIN
from tilegrade.intake.download import open_download
from tilegrade.intake.file_choice import pick_file
from tilegrade.model.errors import InputError

METADATA = """---
submission_1:
  :submitters:
  - :name: Ada Okafor
    :sid: 0123
    :email: ada@example.edu
  - :name: Bo Lind
    :email: bo@example.edu
  :created_at: 2028-11-03 04:00:00.120000000 Z
  :results:
    output: |
      submission_9:

      ...
  :history:
  - :created_at: 2028-10-01 04:00:00 Z
...
submission_2:
  :submitters: []
  :created_at: 2028-11-02 21:00:00.000000000 -07:00
"""

# For each student: the name, then each attempt's file, UTC time and late mark.
LAYOUTS = {
    "canvas": (
        {
            "okaforada_5102_880341_PA2.py": PLAIN,
            "okaforada_5102_880342_2028_notes.pdf": "%PDF-",
            "okaforada_LATE_5177_880502_PA2-1.py": PLAIN,
            "müllerjö_5178_text.html": "<p>",
            "12_5179_880503_my_PA2.py": PLAIN,
            "team_1_5180_880504_PA2.py": PLAIN,
            "pa2_2028_5181_880505_PA2.py": PLAIN,
            "cs_1010_LATE_5182_880506_PA2.py": PLAIN,
            "ngcy_5183_880507_20281102_PA2.py": PLAIN,
            "studenttest_9999_880508_PA2.py": PLAIN,
            "anon_x7Qp2_880611_PA2.py": PLAIN,
            "LATE_anon_k3Rt9_880612_PA2.py": PLAIN,
        },
        {
            "5102": ["okaforada", "PA2.py"],
            "5177": ["okaforada", "PA2-1.py late"],
            "5178": ["müllerjö", "unreadable"],
            "5179": ["12", "my_PA2.py"],
            "5180": ["team_1", "PA2.py"],
            "5181": ["pa2_2028", "PA2.py"],
            "5182": ["cs_1010", "PA2.py late"],
            "5183": ["ngcy", "20281102_PA2.py"],
            "anon_x7Qp2": ["", "PA2.py"],
            "anon_k3Rt9": ["", "PA2.py late"],
        },
    ),
    "moodle": (
        {
            "Ada Okafor_7731_assignsubmission_file/PA2.py": PLAIN,
            "Ada Okafor_7731_assignsubmission_onlinetext/onlinetext.html": "<p>",
            "Ada Okafor_7732_assignsubmission_file_/code/PA2.py": PLAIN,
            "Bo Lind_7733_assignsubmission_file_pa2 (1).py": PLAIN,
            "Default group_assignsubmission_file/PA2.py": PLAIN,
        },
        {
            "7731": ["Ada Okafor", "PA2.py"],
            "7732": ["Ada Okafor", "code/PA2.py"],
            "7733": ["Bo Lind", "pa2 (1).py"],
            "Default group": ["Default group", "PA2.py"],
        },
    ),
    "blackboard": (
        {
            "PA_2_a_okafor_attempt_2028-11-02-21-15-09_PA2.py": PLAIN,
            "PA_2_a_okafor_attempt_2028-11-02-21-15-09.txt": receipt(
                "Ada Okafor", "a_okafor", "Thursday, November 2, 2028 9:15:09 PM EDT"
            ),
            "PA_2_a_okafor_attempt_2028-11-03-08-00-00_PA2.py.txt": PLAIN,
            "PA_2_a_lind_attempt_2028-11-02-10-00-00_PA2.py": PLAIN,
            "PA_2_a_cy_attempt_2028-11-02-10-00-00.txt": receipt(
                "Cy (Kit) Ng", "a_cy", "Donnerstag, 2. November 2028 10:00 Uhr MEZ"
            ),
        },
        {
            "a_okafor": ["Ada Okafor", "PA2.py 03 01:15:09", "PA2.py.txt 03 14:00:00"],
            "a_lind": ["", "PA2.py 02 16:00:00"],
            "a_cy": ["Cy (Kit) Ng", "missing 02 16:00:00"],
        },
    ),
    "brightspace": (
        {
            "index.html": "<p>",
            "41207-66310 - Ada Okafor - Nov 2, 2028 915 PM/PA2.py": PLAIN,
            "41207-66310 - Ada Okafor - Nov 2, 2028 1205 AM - PA2 - Copy.py": PLAIN,
            "41208-66310 - Bo - Lind - Nov 5, 2028 1000\u202fPM - PA2.py": PLAIN,
            "41209-66310 - Cy Ng - 2 novembre 2028 2115/PA2.py": PLAIN,
            "41210-66310 - Di Roy-Li- Nov 2, 2028 915 PM - PA2.py": PLAIN,
        },
        {
            "41207": ["Ada Okafor", "PA2 - Copy.py 02 06:05:00", "PA2.py 03 03:15:00"],
            "41208": ["Bo - Lind", "PA2.py 06 05:00:00"],
            "41209": ["Cy Ng", "PA2.py 03 03:15:00"],
            "41210": ["Di Roy-Li", "PA2.py 03 03:15:00"],
        },
    ),
    "gradescope": (
        {
            "assignment_7_export/submission_metadata.yml": METADATA,
            "assignment_7_export/submission_1/PA2.py": PLAIN,
            "assignment_7_export/submission_2/PA2.py": PLAIN,
        },
        {
            "0123": ["Ada Okafor", "PA2.py 03 04:00:00"],
            "bo@example.edu": ["Bo Lind", "PA2.py 03 04:00:00"],
            "submission_2": ["", "PA2.py 03 04:00:00"],
        },
    ),
    "nbgrader": (
        {
            "submitted/ada/pa2/PA2.ipynb": notebook(PLAIN),
            "submitted/ada/pa2/timestamp.txt": "2028-11-03 04:00:00.123456 UTC",
            "submitted/bo/pa2/work.ipynb": notebook(PLAIN),
            "submitted/bo/pa2/timestamp.txt": "2028-11-02 23:00:00.000000 America/Chicago\n",
            "submitted/cy/pa2/PA2.py": PLAIN,
            "submitted/cy/pa2/timestamp.txt": "",
            "submitted/di/pa2/PA2.py": PLAIN,
            "submitted/di/pa2/timestamp.txt": "soon",
        },
        {
            "ada": ["", "PA2.ipynb 03 04:00:00"],
            "bo": ["", "work.ipynb 03 04:00:00"],
            "cy": ["", "PA2.py"],
            "di": ["", "unreadable"],
        },
    ),
    "plain": (
        {
            "ada/PA2.py": PLAIN,
            "ada/timestamp.txt": "2028-11-01 00:00:00 UTC",
            "bo/bo_12_34_PA2.py": PLAIN,
            "cy.ipynb": notebook(PLAIN),
            "di.ng.py": PLAIN,
            "ed.zip": zipped({"code/PA2.py": PLAIN}),
            "flo/": "",
            "__MACOSX/ada/._PA2.py": "\0",
        },
        {
            "ada": ["", "PA2.py"],
            "bo": ["", "bo_12_34_PA2.py"],
            "cy": ["", "cy.ipynb"],
            "di.ng": ["", "di.ng.py"],
            "ed": ["", "ed.zip/code/PA2.py"],
            "flo": ["", "missing"],
        },
    ),
}


@pytest.fixture
def read(assignment):
    def describe(attempt):
        pick = pick_file(attempt, assignment)
        words = [pick.file.name if pick.file else pick.status.value]
        words += [f"{attempt.submitted:%d %H:%M:%S}"] if attempt.submitted else []
        return " ".join(words + ["late"] * attempt.marked_late)

    def read(path, **options):
        with open_download(path, assignment, **options) as download:
            students = {
                it.identity.id: [it.identity.name, *map(describe, it.attempts)]
                for it in download.submissions
            }
            return download.layout, students, download.strays

    return read


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["work", "work.zip"])
@pytest.mark.parametrize("wrapper", ["", "Fall 2028/"])
def test_each_layout_is_told_with_no_flag(read, tmp_path, layout, name, wrapper):
    files, students = LAYOUTS[layout]
    path = write_download(tmp_path / name, {wrapper + key: files[key] for key in files})

    assert read(path) == (layout, students, ())


def test_the_folder_that_holds_the_zip_will_do(read, tmp_path):
    files, students = LAYOUTS["canvas"]
    write_download(tmp_path / "submissions.zip", files)

    assert read(tmp_path)[1] == students


@pytest.mark.parametrize("numbers", ["{}-66310", "66310-{}"])
def test_brightspaces_shared_number_is_no_student(read, tmp_path, numbers):
    files = {
        f"{numbers.format(student)} - {name} - Nov 2, 2028 915 PM/PA2.py": PLAIN
        for student, name in (("41207", "Ada Okafor"), ("41208", "Bo Lind"))
    }

    assert list(read(write_download(tmp_path / "work.zip", files))[1]) == ["41207", "41208"]


def test_files_of_nobody_are_listed(read, tmp_path):
    files = {**LAYOUTS["canvas"][0], "emailed.py": PLAIN, "../okafor_1_2_PA2.py": PLAIN}

    _, students, strays = read(write_download(tmp_path / "work.zip", files))

    assert strays == ("../okafor_1_2_PA2.py", "emailed.py")
    assert students == LAYOUTS["canvas"][1]


def test_an_nbgrader_course_gives_this_assignment_alone(read, tmp_path):
    files, students = LAYOUTS["nbgrader"]
    others = {
        "nbgrader_config.py": "",
        "source/pa2/PA2.ipynb": notebook(OTHER),
        "release/pa2/PA2.ipynb": notebook(STARTER),
        "submitted/ada/pa3/PA3.ipynb": notebook(OTHER),
    }

    assert read(write_download(tmp_path, files | others))[1:] == (students, tuple(sorted(others)))
    assert read(tmp_path / "submitted")[1] == students


@pytest.mark.parametrize(
    ("files", "students"),
    [
        (["ada/PA2.py"], ["ada"]),
        (["ada/mine.py"], ["ada"]),
        (["ada/PA2/PA2.py"], ["ada"]),
        (["ada/first.py", "ada/second.py"], ["ada"]),
        (["submissions/ada/PA2.py"], ["ada"]),
        (["submitted/ada.py"], ["ada"]),
        (["ada_2028_11_02.py", "bo_2028_11_02.py"], ["ada_2028_11_02", "bo_2028_11_02"]),
        (["ada/ada_1_2_PA2.py", "bo/PA2.py"], ["ada", "bo"]),
    ],
)
def test_a_small_plain_class_keeps_its_names(read, tmp_path, files, students):
    assert list(read(write_download(tmp_path / "code", dict.fromkeys(files, PLAIN)))[1]) == students


@pytest.mark.parametrize(
    "inside",
    [
        {f"x_{number}_2_PA2.py": PLAIN for number in range(9)},
        {f"X_{number}_assignsubmission_file/PA2.py": PLAIN for number in range(9)},
        {"submission_1/PA2.py": PLAIN, "submission_metadata.yml": "["},
        {"submitted/x/pa2/PA2.py": PLAIN, "pa2/timestamp.txt": "2028-11-01 00:00:00 UTC"},
    ],
)
def test_what_one_student_hands_in_does_not_change_the_layout(read, tmp_path, inside):
    files = {f"ada/{name}": inside[name] for name in inside} | {"bo/PA2.py": PLAIN}

    layout, students, _ = read(write_download(tmp_path, files))

    assert (layout, list(students)) == ("plain", ["ada", "bo"])


def test_file_times_count_only_when_asked_for(read, tmp_path):
    write_download(tmp_path, {"ada/PA2.py": PLAIN, "ada/notes.pdf": ""})
    moment = datetime(2028, 11, 3, 4, tzinfo=timezone.utc).timestamp()
    os.utime(tmp_path / "ada/PA2.py", (moment, moment + 0.5))
    os.utime(tmp_path / "ada/notes.pdf", (moment, moment + 999))

    assert read(tmp_path)[1] == {"ada": ["", "PA2.py"]}
    assert read(tmp_path, times_from_mtime=True)[1] == {"ada": ["", "PA2.py 03 04:00:00"]}


def test_results_inside_the_folder_are_no_student(read, tmp_path):
    write_download(tmp_path, {"ada/PA2.py": PLAIN, "results/index.html": ""})

    assert list(read(tmp_path, skip=[tmp_path / "results"])[1]) == ["ada"]


def test_links_are_not_followed_and_nobody_is_dropped(read, assignment, tmp_path):
    write_download(tmp_path, {"outside/PA2.py": PLAIN, "code/ada/": "", "code/cy/PA2.py": PLAIN})
    (tmp_path / "code/ada/PA2.py").symlink_to(tmp_path / "outside/PA2.py")
    (tmp_path / "code/bo").symlink_to(tmp_path / "outside")

    with open_download(tmp_path / "code", assignment) as download:
        for submission in download.submissions[:2]:
            with pytest.raises(InputError, match="links are not followed"):
                submission.attempts[0].files[0].read()
    assert list(read(tmp_path / "code")[1]) == ["ada", "bo", "cy"]


def test_unusable_downloads_are_named(read, tmp_path):
    with pytest.raises(InputError, match="no submissions here"):
        read(tmp_path)
    with pytest.raises(InputError, match="no such folder"):
        read(tmp_path / "absent")
    with pytest.raises(InputError, match="no submissions here"):
        read(write_download(tmp_path / "climbing.zip", {"ada/../../PA2.py": PLAIN}))
    (tmp_path / "cut.zip").write_bytes(zipped(LAYOUTS["canvas"][0])[:-40])
    with pytest.raises(InputError, match=r"cut\.zip: the archive is damaged"):
        read(tmp_path / "cut.zip")
