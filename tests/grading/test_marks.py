"""Parts marked by hand, through `grade` and its spreadsheet."""

import csv
import io
import json
import zipfile

import pytest
from click.testing import CliRunner

from course import LATE, ON_TIME, PROOF, RIGHT, SIXTY, STARTER, attempt
from tilegrade.assignment.folder import load_assignment
from tilegrade.cli import tilegrade
from tilegrade.intake.attachments import MAX_ATTACHMENTS
from tilegrade.model.errors import InputError
from tilegrade.publishing.handout import handout_blocks

EARLY = "2028-11-01-09-00-00"
MARKS = "student,proof.basis,proof.step\n"


@pytest.fixture
def marked(course):
    course.edit("[parts.sums]", f"{PROOF}\n[parts.sums]")
    return course


def attachments(course):
    [(body,)] = course.query("SELECT body FROM students ORDER BY id DESC LIMIT 1")
    return {it["name"]: it for it in json.loads(body)["attempts"][-1]["attachments"]}


def test_there_is_no_score_until_every_mark_is_given(marked):
    download = marked.download({"ada.py": SIXTY})

    half = marked.adjust(download, f"{MARKS}ada,5,\n")
    assert (half.statuses, half.scores) == ({"ada": "unmarked"}, {"ada": None})
    assert half.results["ada"]["max_score"] == 120
    assert "not finished marking" in marked.page("ada")

    assert marked.adjust(download, f"{MARKS}ada,,0\n").scores == {"ada": 65}
    [row] = csv.DictReader((marked.out / "grades.csv").read_text().splitlines())
    assert (row["score"], row["proof.basis"], row["proof.step"]) == ("65", "5", "0")
    assert "5 / 5" in marked.page("ada")
    assert marked.adjust(download, f"{MARKS}ada,clear,\n").statuses == {"ada": "unmarked"}


def test_marks_take_the_late_penalty(marked):
    download = marked.download({attempt("ada", LATE): RIGHT})

    assert marked.adjust(download, f"{MARKS}ada,5,12.5\n").scores == {"ada": 94}


@pytest.mark.parametrize("mark", ["16", "-1", "good"])
def test_an_impossible_mark_is_refused(marked, mark):
    refused = marked.adjust(marked.download({"ada.py": RIGHT}), f"{MARKS}ada,5,{mark}\n", status=2)

    assert "proof.step" in refused.said


def test_a_mark_above_a_lowered_maximum_must_be_given_again(marked):
    download = marked.download({"ada.py": RIGHT})
    marked.adjust(download, f"{MARKS}ada,5,15\n")
    marked.edit("step = 15", "step = 10")

    assert marked.grade(download).statuses == {"ada": "unmarked"}


def test_a_new_proof_is_new_work_and_the_old_marks_are_flagged(marked):
    files = {attempt("ada", EARLY): RIGHT, attempt("ada", EARLY, "proof.txt"): "By induction.\n"}
    marked.adjust(marked.download(files), f"{MARKS}ada,5,10\n")

    files |= {attempt("ada", ON_TIME): RIGHT, attempt("ada", ON_TIME, "p.txt"): "By induction.\r\n"}
    assert marked.grade(marked.download(files)).scores == {"ada": 115}

    files |= {attempt("ada", LATE): RIGHT, attempt("ada", LATE, "proof.txt"): "A better one."}
    again = marked.adjust(marked.download(files), f"{MARKS}ada,5,10\n")
    assert again.statuses == {"ada": "unmarked"}
    assert "proof.basis, proof.step" in again.notes("ada")["marked-earlier-attempt"]
    assert marked.adjust(marked.download(files), f"{MARKS}ada,0,15\n").scores == {"ada": 92}


def test_the_best_attempt_is_known_only_once_each_that_could_win_is_marked(marked):
    marked.edit("[dates]", 'attempt = "best"\n[dates]')
    download = marked.download({attempt("ada", EARLY): RIGHT, attempt("ada", ON_TIME): SIXTY})
    marked.grade(download)

    assert marked.adjust(download, f"{MARKS}ada,1,2\n").scores == {"ada": 103}


def test_adding_the_part_later_makes_no_new_attempt(course):
    download = course.download({"ada/PA2.py": RIGHT, "ada/proof.pdf": "%PDF-1.4"})
    course.adjust(download, "student,submitted\nada,2028-11-02 23:00\n")
    course.edit("[parts.sums]", f"{PROOF}\n[parts.sums]")

    graded = course.adjust(download, f"{MARKS}ada,5,15\n")

    assert (graded.ran, graded.scores) == (0, {"ada": 96})
    assert list(attachments(course)) == ["proof.pdf"]


def test_a_proof_beside_the_starter_is_marked(marked):
    download = marked.download({"ada/PA2.py": STARTER, "ada/proof.pdf": "%PDF-1.4"})

    assert marked.adjust(download, f"{MARKS}ada,5,15\n").scores == {"ada": 20}


def test_a_proof_with_no_code_is_marked_and_keeps_its_marks_when_the_code_comes(marked):
    proof = {attempt("ada", ON_TIME, "proof.pdf"): "%PDF-1.4", attempt("ada", EARLY): STARTER}
    damaged = {attempt("bo", ON_TIME, name): "%PDF-1.4" for name in ("proof.pdf", "PA2.zip")}
    download = marked.download(proof | damaged)

    assert marked.grade(download).statuses == {"ada": "unmarked", "bo": "unreadable"}
    assert "Written work, but no code" in (marked.out / "index.html").read_text()
    assert marked.adjust(download, f"{MARKS}ada,5,15\n").scores["ada"] == 20
    assert "The automatic parts score 0." in marked.page("ada")
    code = marked.table(RIGHT, "emailed.py")
    assert marked.adjust(download, f"student,file\nada,{code}\n").scores["ada"] == 120


def test_written_work_is_kept_from_archives_and_notebooks_within_the_limits(marked):
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": "Suppose that it holds for n."},
        {"cell_type": "code", "metadata": {}, "source": RIGHT, "outputs": []},
    ]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("PA2.ipynb", json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}))
        for name in ("handout.pdf", "data.bin", *(f"{n:02}.png" for n in range(32))):
            archive.writestr(name, name)

    marked.grade(marked.download({"ada/work.zip": packed.getvalue()}))

    kept = attachments(marked)
    assert sum("digest" in it for it in kept.values()) == MAX_ATTACHMENTS + 1
    assert "2 more" in kept["work.zip/30.png"]["problem"]
    assert kept["work.zip/PA2.ipynb (text cells)"]["is_text"]


def test_check_scores_the_automatic_parts_and_the_handout_lists_all(marked):
    file = marked.table(RIGHT, "PA2.py")

    ended = CliRunner().invoke(
        tilegrade, ["check", str(file), "--json", "--assignment", str(marked.folder)]
    )

    result = json.loads(ended.stdout)
    assert (ended.exit_code, result["score"], result["max_score"]) == (0, 100, 100)
    handout = repr(handout_blocks(load_assignment(marked.folder), notebook=False))
    assert "out of 120 points" in handout
    assert "| Step | 15 |" in handout


@pytest.mark.parametrize(
    ("table", "key"),
    [
        ("by_hand = true", "parts.proof.points"),
        ('by_hand = true\npoints = 5\ntask = "sums.py"', "parts.proof.task"),
        ('by_hand = "yes"\npoints = 5', "parts.proof.by_hand"),
        ("by_hand = true\npoints = { a-b = 1, ab = 2 }", "parts.proof.points"),
    ],
)
def test_a_mistake_in_the_part_is_named(course, table, key):
    course.edit("[parts.sums]", f"[parts.proof]\n{table}\n[parts.sums]")

    with pytest.raises(InputError, match=key):
        load_assignment(course.folder)
