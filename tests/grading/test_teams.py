"""A team has one history, one marking and one deadline, whichever source names it."""

import json
import zipfile

import pytest
from click.testing import CliRunner

from course import PROOF, RIGHT, SETTINGS, SIXTY
from downloads import zipped
from tilegrade.cli import tilegrade

CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,PA2 (1)
    Points Possible,,,,,100.00
"A, Ada",101,1,ada,L,
"B, Bo",102,2,bo,L,
"C, Cy",103,3,cy,L,
"D, Di",104,4,di,L,
"""
GROUPS = """name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id
"A, Ada",101,1,ada,L,Pair 1,71,
"B, Bo",102,2,bo,L,Pair 1,71,
"C, Cy",103,3,cy,L,Pair 2,72,
"D, Di",104,4,di,L,Pair 2,72,
"""
TEAMS = "student,team\nada,Pair 1\nbo,pair  1\ncy,Pair 2\ndi,Pair 2\n"
PAIRS = {"pair1_LATE_102_902_PA2.py": RIGHT, "pair2_LATE_103_903_PA2.py": SIXTY}
WORKSHEET = """Identifier,Full name,Group,Grade,Last modified (submission),Last modified (grade)
Participant 7,Ada,Red,,2028-11-03 10:00,-
Participant 9,Bo,Red,,2028-11-03 10:00,-
Participant 8,Cy,Blue,,-,-
"""
RED = {"Red_8_assignsubmission_file/PA2.py": RIGHT}


def gradescope(*groups, text=RIGHT, time="2028-11-03 10:00:00 -06:00"):
    files, metadata = {}, ""
    for number, group in enumerate(groups, 1):
        people = "".join(f"  - :name: Name {id}\n    :sid: {id}\n" for id in group)
        metadata += f"submission_{number}:\n  :submitters:\n{people}  :created_at: {time}\n"
        files[f"submission_{number}/PA2.py"] = text
    return files | {"submission_metadata.yml": metadata}


def run(*words, status=0):
    ended = CliRunner().invoke(tilegrade, list(map(str, words)))
    assert ended.exit_code == status, ended.output
    return ended


def export(course, lms, table):
    out = course.root / "upload.csv"
    said = run("export", course.out, "--to", lms, "--gradebook", table, "--out", out).output
    with zipfile.ZipFile(course.root / "upload-feedback.zip") as pages:
        return out.read_text(), {name: pages.read(name).decode() for name in pages.namelist()}, said


@pytest.fixture
def with_proof(course):
    (course.folder / "assignment.toml").write_text(SETTINGS + PROOF)
    return course


@pytest.mark.parametrize("table", [GROUPS, TEAMS], ids=["canvas", "plain"])
def test_a_canvas_pair_is_graded_once_and_shares_its_late_mark_and_extension(course, table):
    download, roster = course.download(PAIRS), course.table(CANVAS, "canvas.csv")

    first = course.grade(download, "--roster", roster, "--teams", course.table(table, "teams.csv"))
    later = course.adjust(download, "student,due,points\nada,2028-11-05,\ndi,,-3\n")

    assert (first.ran, first.scores) == (2, {"101": 80, "102": 80, "103": 48, "104": 48})
    assert (later.ran, later.scores) == (0, {"101": 100, "102": 100, "103": 48, "104": 45})
    assert [result["team"] for result in later.results.values()] == ["Pair 1"] * 2 + ["Pair 2"] * 2
    assert "Pair 2" in course.page("104")
    upload, pages, said = export(course, "canvas", roster)
    assert [row.split(",")[-1] for row in upload.splitlines()[2:]] == [
        *("100.00", "100.00", "48.00", "45.00")
    ]
    assert len(pages) == 2
    assert "in a group assignment (1):\n  Pair 2" in said


def test_nobody_who_may_be_a_canvas_partner_is_put_down_for_a_zero(course):
    roster = course.table(CANVAS, "canvas.csv")

    graded = course.grade(course.download(PAIRS), "--roster", roster)
    page = (course.out / "index.html").read_text()

    assert graded.scores == {"101": None, "102": 80, "103": 48, "104": None}
    assert "may-be-partner" in graded.notes("101")
    assert "--teams" in page and "give 0" not in page


def test_a_canvas_download_of_individuals_raises_no_doubt_about_partners(course):
    download = course.download({"bbo_102_902_PA2.py": RIGHT})

    graded = course.grade(download, "--roster", course.table(CANVAS, "canvas.csv"))

    assert (graded.notes("101"), graded.results["101"]["team"]) == ({}, None)
    assert "give 0" in (course.out / "index.html").read_text()


def test_a_partner_who_is_given_the_pairs_file_does_not_escape_its_late_mark(course):
    download = course.download(PAIRS)
    course.grade(download, "--roster", course.table(CANVAS, "canvas.csv"))
    cells = "student,file\ndi,download/pair2_LATE_103_903_PA2.py\n"

    refused = course.adjust(download, cells, status=2)
    course.grade(download, "--teams", course.table(GROUPS, "teams.csv"))
    graded = course.adjust(download, cells)

    assert "is the work of 103 (C, Cy)" in refused.said and "--teams" in refused.said
    assert (graded.scores["103"], graded.scores["104"]) == (48, 48)


def test_marks_given_to_a_partners_copy_reach_the_team_with_its_late_mark(with_proof):
    course, download = with_proof, with_proof.download(PAIRS)
    course.table(SIXTY, "copy.py")
    course.grade(download, "--roster", course.table(CANVAS, "canvas.csv"))
    course.adjust(download, "student,file,proof.basis,proof.step\ndi,copy.py,5,15\n")

    graded = course.grade(download, "--teams", course.table(GROUPS, "teams.csv"))

    assert (graded.scores["103"], graded.scores["104"]) == (64, 64)


def test_one_gradescope_members_marks_and_extension_reach_the_other(with_proof):
    course, download = with_proof, with_proof.download(gradescope(["s1", "s2"], ["s3"]))

    graded = course.adjust(download, "student,due,proof.basis,proof.step\ns2,2028-11-04,4,10\n")

    assert (graded.ran, graded.scores) == (2, {"s1": 114, "s2": 114, "s3": None})
    assert [result["team"] for result in graded.results.values()] == ["s1 + s2", "s1 + s2", None]


def test_points_score_excused_and_comment_stay_each_members_own(course):
    download = course.download(gradescope(["a", "b", "c", "d"]))
    cells = "student,points,score,excused,comment\na,2,,,Led it.\nb,,50,,\nc,,,yes,\n"

    graded = course.adjust(download, cells)

    assert graded.scores == {"a": 82, "b": 50, "c": None, "d": 80}
    assert [id for id in "abcd" if "Led it." in course.page(id)] == ["a"]


def test_rows_that_give_one_team_two_marks_are_refused(with_proof):
    download = with_proof.download(gradescope(["s1", "s2"]))

    refused = with_proof.adjust(download, "student,proof.step\ns1,10\ns2,12\n", status=2)

    assert "`proof.step` is 10 for s1 and 12 for s2" in refused.said


def test_members_who_were_marked_apart_keep_their_marks_until_the_team_is_marked(with_proof):
    course, cells = with_proof, "student,proof.basis,proof.step\ns1,5,10\ns2,,12\n"
    course.adjust(course.download(gradescope(["s1"], ["s2"]), "apart"), cells)
    together = course.download(gradescope(["s1", "s2"]))

    kept = course.adjust(together, cells)
    marked = course.adjust(together, "student,proof.step\ns1,15\n")

    assert kept.scores == {"s1": 92, "s2": 93.6} and "marked apart" in kept.said
    assert marked.scores == {"s1": 96, "s2": 96} and "marked apart" not in marked.said


def test_what_was_given_under_a_moodle_groups_id_reaches_each_member(with_proof):
    course, download = (
        with_proof,
        with_proof.download({"Red_55_assignsubmission_file/PA2.py": RIGHT}),
    )
    course.adjust(download, "student,proof.basis,proof.step,points\n55,5,15,1\n")
    worksheet = course.table(WORKSHEET, "worksheet.csv")

    kept = course.grade(download, "--roster", worksheet)
    adjusted = course.adjust(download, "student,points,comment\n7,5,For Ada alone.\n55,2,\n")

    assert (kept.ran, kept.scores) == (0, {"7": 97, "9": 97, "8": None})
    assert adjusted.scores == {"7": 101, "9": 98, "8": None}


@pytest.mark.parametrize("member", ["7", "9"])
def test_the_one_file_that_a_team_gets_holds_nothing_of_one_members(course, member):
    download = course.download({"Red_55_assignsubmission_file/PA2.py": RIGHT})
    worksheet = course.table(WORKSHEET, "worksheet.csv")
    course.grade(download, "--roster", worksheet)
    course.adjust(download, f"student,comment\n{member},Get well soon.\n")

    _, pages, said = export(course, "moodle", worksheet)

    assert ["Get well" in page for page in pages.values()] == [False]
    assert f"send them their pages (1):\n  {member} " in said

    course.adjust(download, "student,comment\n7,Well done.\n9,Well done.\n")
    assert ["Well done" in page for page in export(course, "moodle", worksheet)[1].values()] == [
        True
    ]


def test_a_moodle_group_and_a_student_with_one_number_are_kept_apart(course):
    worksheet = course.table(WORKSHEET, "worksheet.csv")
    early = course.download({"Green_3_assignsubmission_file/PA2.py": SIXTY}, "early")
    course.grade(early, "--roster", worksheet, "--adjustments", course.table("student,score\n8,7"))
    download = course.download(RED)

    graded = course.grade(download)
    refused = course.adjust(download, "student,points\n8,1\n", status=2)
    upload, pages, _ = export(course, "moodle", worksheet)

    assert graded.scores == {"3": 60, "7": 80, "9": 80, "Participant 8": 7}
    assert "both a group and a student" in refused.said
    assert [row.split(",")[3] for row in upload.splitlines()[1:]] == ["80.00", "80.00", "7.00"]
    assert list(pages) == ["Red_8_assignsubmission_file_/feedback.html"]


def test_a_wrong_table_of_teams_can_be_corrected(with_proof):
    course, download = with_proof, with_proof.download({"ada.py": RIGHT, "cy.py": SIXTY})
    course.grade(download, "--teams", course.table("id,team\nada,1\nbo,1\ncy,2\n", "teams.csv"))
    wrong = course.adjust(download, "student,proof.basis,proof.step\nbo,5,15\ncy,1,1\n")

    right = course.grade(download, "--teams", course.table("id,team\nada,1\nbo,2\ncy,2\n"))

    assert wrong.scores == {"ada": 120, "bo": 120, "cy": 62}
    assert (right.ran, right.scores) == (0, {"ada": 120, "bo": 62, "cy": 62})


def test_a_folder_may_be_named_after_its_team_and_a_team_after_a_student(course):
    download = course.download({"red/PA2.py": RIGHT, "1/PA2.py": SIXTY})
    table = course.table("student,team\nada,Red\nbo,Red\n1,2\n2,2\n3,1\n4,none\n5,None\n")

    graded = course.grade(download, "--teams", table)

    assert graded.scores == {"1": 60, "2": 60, "ada": 100, "bo": 100} | dict.fromkeys("345")
    assert graded.results["4"]["team"] is None


def test_a_classroom_50_groups_one_repository_is_found_by_its_owners_login(course):
    clones = {"cs1-sums-wizz87/PA2.py": RIGHT, "cs1-sums-darth/PA2.py": SIXTY, "scores.csv": ""}
    download = course.download(clones, "cs1-sums_submissions_2028_11_02_T_22_05_00")
    roster = course.table(
        "username,first_name,last_name\nwizz87,A,O\ndarth,B,L\nkit,C,T\n", "r.csv"
    )
    teams = course.table("username,team\nwizz87,1\nkit,1\n")

    graded = course.grade(download, "--roster", roster, "--teams", teams)

    assert graded.scores == {"cs1-sums-wizz87": 100, "cs1-sums-darth": 60, "kit": 100}


def test_different_work_from_two_members_with_no_time_is_pointed_out(course):
    download = course.download({"ada/PA2.py": RIGHT, "bo/PA2.py": SIXTY})

    graded = course.grade(download, "--teams", course.table("id,team\nada,X\nbo,X\n", "teams.csv"))
    chosen = course.adjust(download, "student,file\nbo,ada/PA2.py\n")

    assert graded.scores == {"ada": 60, "bo": 60} and "different work" in graded.said
    assert chosen.scores == {"ada": 100, "bo": 100} and "different work" not in chosen.said


@pytest.mark.parametrize(
    ("table", "status", "message"),
    [
        ("student,section\nada,1\n", 2, "`student` and `team`"),
        ("student,team\nada,1\nada,2\n", 2, "row 3: ada is in 2 here, but in 1 above"),
        (TEAMS + "eve,Pair 2\n", 0, "1 student who could not be found in the class: eve"),
    ],
)
def test_a_fault_in_the_table_of_teams_is_named(course, table, status, message):
    options = "--roster", course.table(CANVAS, "canvas.csv"), "--teams", course.table(table)

    assert message in course.grade(course.download(PAIRS), *options, status=status).said


@pytest.mark.parametrize("is_graded", [True, False])
def test_similar_never_pairs_teammates(course, is_graded):
    text = RIGHT + "".join(f"a{n} = {' + '.join('1' * n)}\n" for n in range(1, 12))
    download = course.download(gradescope(["s1", "s2"], ["s3"], text=text))
    course.grade(download)

    folder, page = course.out if is_graded else download, course.out / "similar.html"
    ended = run("similar", folder, "--json", "--assignment", course.folder, "--out", page)
    course.grade(download)

    assert [pair["students"] for pair in json.loads(ended.stdout)["pairs"]] == [["s1", "s3"]]
    assert "No one file" not in ended.stderr
    assert not is_graded or "is stale" not in page.read_text()


@pytest.mark.parametrize("name", ["x_{}_90{}_PA2.py", "{}/PA2.py"], ids=["canvas", "plain"])
def test_similar_compares_two_terms_zips(course, name):
    text = RIGHT + "".join(f"a{n} = {' + '.join('1' * n)}\n" for n in range(1, 12))
    terms = course.root / "terms"
    terms.mkdir()
    for term, other in (("fall", SIXTY), ("spring", "def total(n):\n    return 7\n")):
        files = {name.format(101, 1): text, name.format(102, 2): other}
        (terms / f"{term}.zip").write_bytes(zipped(files))

    options = "--json", "--assignment", course.folder, "--out", course.root / "similar.html"
    ended = run("similar", terms, *options)

    assert "Compared 4 submissions" in ended.stderr
    assert json.loads(ended.stdout)["pairs"][0]["students"] == ["fall/101", "spring/101"]


def test_similar_says_why_it_compared_nothing(course):
    download = course.download({"ada/essay.pdf": "%PDF-", "bo/essay.pdf": "%PDF-"})

    ended = run("similar", download, "--assignment", course.folder, status=2)

    assert "nothing was compared" in ended.stderr and "No two" not in ended.output
