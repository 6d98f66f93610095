"""From each LMS's download to its upload, through the real commands."""

import re
import zipfile

import pytest

from downloads import ONE_CHECK, STARTER, notebook, receipt, write_download, zipped
from support import PLAIN, tilegrade


@pytest.fixture
def run(tmp_path):
    """Grades with the export as the roster, then fills it in. Gives the upload and the summary."""

    def run(lms, files, export, adjustments="student\n", encoding="utf-8"):
        (tmp_path / "assignment.toml").write_text(
            ONE_CHECK.replace("[dates]", "[dates]\nlms_closes = true")
        )
        write_download(tmp_path / "download.zip", files)
        (tmp_path / "export.csv").write_bytes(export.encode(encoding))
        (tmp_path / "adjustments.csv").write_text(adjustments)
        tables = ("--roster", "export.csv", "--adjustments", "adjustments.csv")
        for command in (
            ("grade", "download.zip", "--out", "results", *tables),
            ("export", "results", "--to", lms, "--gradebook", "export.csv", "--out", "upload.csv"),
        ):
            done = tilegrade(*command, cwd=tmp_path, env={"TZ": "Asia/Tokyo"})
            assert done.returncode == 0, done.stderr
        return (tmp_path / "upload.csv").read_bytes().decode(encoding), done.stdout

    return run


def export(folder, lms, *options):
    files = ("--gradebook", "export.csv", "--out", "upload.csv")
    return tilegrade("export", "results", "--to", lms, *files, *options, cwd=folder)


def packed(tmp_path):
    with zipfile.ZipFile(tmp_path / "upload-feedback.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_canvas(run, tmp_path):
    top = (
        "Student,ID,SIS User ID,SIS Login ID,Section,PA1 (4416),PA2 (4417)\n"
        ",,,,,,Manual Posting\n    Points Possible,,,,,10.00,20.00\n"
    )
    files = {
        "okaforada_5102_880341_PA2.py": STARTER,
        "okaforada_5102_880342_PA2-1.py": PLAIN.encode("utf-16"),
        "okaforada_LATE_5177_880502_PA2.ipynb": notebook(PLAIN),
        "ngcy_5178_880503_PA2.zip": zipped({"PA2.py": PLAIN})[:-30],
        "gonedi_5999_880504_PA2.py": PLAIN,
        "studenttest_9999_880505_PA2.py": PLAIN,
    }
    rows = [
        '"Okafor, Ada",5102,00417,ada,A,9.00,',
        '"Okafor, Ada",5177,00418,ada2,A,8.00,',
        '"Ng, Cy",5178,00419,cy,A,7.00,12.00',
        '"Lind, Bo",5179,00420,bo,A,,',
        '"Student, Test",9999,,c0ffee,A,,',
    ]

    upload, summary = run("canvas", files, top + "\n".join(rows), "student,excused\n00420,yes")

    assert upload.splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,PA2 (4417)",
        ",,,,,Manual Posting",
        "    Points Possible,,,,,20.00",
        '"Okafor, Ada",5102,00417,ada,A,20.00',
        '"Okafor, Ada",5177,00418,ada2,A,16.00',
        '"Lind, Bo",5179,00420,bo,A,EX',
    ]
    assert "Canvas will deduct a second time" in summary
    assert "9999" not in summary
    assert "5999 (gonedi): 100 of 100" in summary
    assert "5178 (Ng, Cy): unreadable" in summary
    assert list(packed(tmp_path)) == [
        "okaforada_5102_880341_feedback.py",
        "okaforada_LATE_5177_880502_feedback.ipynb",
    ]
    assert "second time" not in export(tmp_path, "canvas", "--before-penalty").stdout
    assert "ada2,A,20.00" in (tmp_path / "upload.csv").read_text()
    onto_itself = ("--to", "canvas", "--gradebook", "export.csv", "--out", "export.csv")
    assert tilegrade("export", "results", *onto_itself, cwd=tmp_path).returncode == 2


def test_moodle(run, tmp_path):
    header = (
        "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (submission),"
        "Last modified (grade),Feedback comments\r\n"
    )
    row = 'Participant {},{},Submitted for grading,{},20.00,"{} November 2028, {} PM",-,Kept\r\n'
    people = [
        (7731, "Ada Okafor", "20.00", "Thursday, 2", "10:00"),
        (7732, "Bo_Lind", "16.00", "Thursday, 2", "10:01"),
        (7733, "Cy Ng", "0.00", "Friday, 3", "10:01"),
    ]
    files = {
        f"{name.replace('_', ' ')}_{number}_assignsubmission_file/PA2.py": PLAIN
        for number, name, *_ in people
    }
    export = header + "".join(row.format(*it[:2], "", *it[3:]) for it in people)
    export += "Participant 7734,Di Roy,No submission,5.00,20.00,-,-,\r\n"

    upload, summary = run("moodle", files, export, "student,points\n7731,10", "utf-8-sig")

    assert upload == header + "".join(row.format(*it) for it in people)
    assert re.search(r"Capped .*\n  7731 \(Ada Okafor\): 22\n", summary)
    assert "Upload the worksheet first" in summary
    assert "Moodle will deduct a second time" in summary
    assert list(packed(tmp_path)) == [name.replace("/PA2.py", "_/feedback.html") for name in files]


def test_blackboard(run):
    header = '"Last Name"\t"First Name"\t"Username"\t"PA2 [Total Pts: 50 Score] |409912"\r\n'
    row = '"{}"\t"{}"\t"{}"\t"{}"\r\n'.format
    files = {
        "PA_2_a_ok_attempt_2028-11-02-22-00-00_PA2.py": PLAIN,
        "PA_2_a_ok_attempt_2028-11-02-22-00-00.txt": receipt(
            "Ada Okafor", "a_ok", "Thursday, November 2, 2028 10:00:00 PM MDT"
        ),
        "PA_2_a_ok_attempt_2028-11-04-09-00-00_PA2.py": "too_late = True",
        "PA_2_bo_attempt_2028-11-02-22-00-01_pa2 (1).py": PLAIN,
    }
    export = header + row("Okafor", "Ada", "a_ok", "Needs Grading") + row("Lind", "=1+1", "bo", "")

    upload, _ = run("blackboard", files, export + row("Ng", "Cy", "cy", "3"), encoding="utf-16")

    assert upload == header + row("Okafor", "Ada", "a_ok", "50.00") + row(
        "Lind", "'=1+1", "bo", "40.00"
    )


def test_brightspace(run):
    files = {
        "index.html": "<p>",
        "41207-66310 - Ada Okafor - Nov 2, 2028 915 PM/PA2.py": PLAIN,
        "41207-66310 - Ada Okafor - Nov 2, 2028 930 PM/PA2.py": STARTER,
        "41208-66310 - Zoë Lind - Nov 5, 2028 1000 PM - PA2.py.txt": PLAIN,
        "41209-66310 - Cy Ng - Nov 2, 2028 915 PM/PA2.py": PLAIN,
    }
    column = "PA2 Points Grade <Numeric MaxPoints:20 Weight:5>,End-of-Line Indicator\n"
    export = (
        f"OrgDefinedId,Username,Last Name,First Name,{column}#00417,#ada,Okafor,Ada,,#\n"
        "#00418,#zoe,Lind,Zoë,,#\n#00419,#cy,Ng,Cy,,#\n#00420,#cy2,Ng,Cy,,#\n"
    )

    upload, summary = run("brightspace", files, export, "student,due\nzoe,2028-11-05")

    assert upload == f"OrgDefinedId,Username,{column}#00417,#ada,20.00,#\n#00418,#zoe,20.00,#\n"
    assert "by hand (1):\n  41209 (Cy Ng): 100 of 100" in summary


def test_github_classrooms_clones_reach_the_lms_through_its_roster(tmp_path):
    clones = {f"pa2-submissions/pa2-{login}/PA2.py": PLAIN for login in ("wizz87", "darth-v")}
    tables = {
        "roster.csv": "identifier,github_username,github_id,name\nada,Wizz87,1,Ada\nbo,darth-v,2,\n",
        "export.csv": "Student,ID,SIS Login ID,Section,PA2 Final (1)\nPoints Possible,,,,150\nAda,7,ada,A,\nBo,8,bo,A,\n",
        "proof.csv": "student,points\nwizz87,50\n",
    }
    write_download(tmp_path, {**clones, **tables, "assignment.toml": ONE_CHECK})
    tables = ("--roster", "roster.csv", "--adjustments", "proof.csv")
    assert (
        tilegrade("grade", "pa2-submissions", "--out", "results", *tables, cwd=tmp_path).returncode
        == 0
    )

    refused = export(tmp_path, "canvas")
    assert refused.returncode == 2 and not (tmp_path / "upload.csv").exists()
    assert "Scaling would make that 225.00" in refused.stderr and "--out-of 100" in refused.stderr

    summary = export(tmp_path, "canvas", "--out-of", "100").stdout
    assert (tmp_path / "upload.csv").read_text().endswith("Ada,7,ada,A,150.00\nBo,8,bo,A,100.00\n")
    assert "in its title" not in summary and "No score" not in summary
