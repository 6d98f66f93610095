"""A second upload: whose grade a cell holds, and which students' results have moved."""

import csv
import os
import zipfile

import pytest
from click.testing import CliRunner

from course import RIGHT, SIXTY
from tilegrade.cli import tilegrade
from tilegrade.reports.upload import EDITED, OVERWRITTEN, REPLACED

IDS = {"ada": "101", "bo": "102", "cy": "103"}
FILES = {"ada_101_901_PA2.py": SIXTY, "bo_102_902_PA2.py": RIGHT}


class Canvas:
    """A gradebook's one column, which is downloaded afresh for each export."""

    def __init__(self, course, files=FILES):
        self.course, self.cells, self.downloads = course, dict.fromkeys(IDS, ""), 0
        self.download = course.download(files)
        self.zip = course.root / "upload-feedback.zip"

    def export(self, *options, fresh=True):
        """The grades in the upload, by name."""
        gradebook, out = self.course.root / "canvas.csv", self.course.root / "upload.csv"
        if fresh:
            rows = "".join(f'{name},{IDS[name]},A,"{cell}"\n' for name, cell in self.cells.items())
            gradebook.write_text(f"Student,ID,Section,PA2 (1)\nPoints Possible,,,100\n{rows}")
            self.downloads += 1
            os.utime(gradebook, (self.downloads, self.downloads))
        words = [self.course.out, "--to", "canvas", "--gradebook", gradebook, "--out", out]
        ended = CliRunner().invoke(tilegrade, ["export", *map(str, words), *options])
        assert ended.exit_code == 0, ended.output
        self.said = ended.stdout
        return {row[0]: row[3] for row in list(csv.reader(out.read_text().splitlines()))[2:]}

    def upload(self, *options):
        self.cells |= self.export(*options)

    def listed(self, heading):
        block = next((text for text in self.said.split("\n\n") if text.startswith(heading)), "")
        return [line.strip() for line in block.splitlines()[1:]]

    def feedback(self):
        with zipfile.ZipFile(self.zip) as archive:
            return {name.split("_")[0]: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def canvas(course):
    canvas = Canvas(course)
    course.grade(canvas.download)
    return canvas


def test_grades_that_were_entered_in_the_lms_are_left_and_listed(canvas):
    canvas.upload()
    canvas.cells |= {"ada": "EX", "bo": "7.00"}

    for _ in range(2):
        assert canvas.export() == {}
        assert canvas.listed(EDITED) == [
            "101 (ada): EX there, and 60 here",
            "102 (bo): 7 there, and 100 here",
        ]
    assert not canvas.zip.exists()

    assert canvas.export("--overwrite") == {"ada": "60.00", "bo": "100.00"}
    assert len(canvas.listed(OVERWRITTEN)) == 2


@pytest.mark.parametrize(
    ("cell", "is_ours"),
    [
        ("60.00", True),  # An earlier upload's.
        ("61,0", True),  # The last upload's, in another spelling.
        ("5", True),  # The last upload was never imported.
        ("62.01", False),
        ("ex", False),
        ("", False),
    ],
)
def test_an_edit_differs_from_all_that_we_wrote_and_from_what_we_last_replaced(
    canvas, course, cell, is_ours
):
    canvas.upload()
    canvas.cells["ada"] = "5"
    course.adjust(canvas.download, "student,points\n101,1")
    canvas.export("--overwrite")
    course.adjust(canvas.download, "student,points\n101,2")
    canvas.cells["ada"] = cell

    assert ("ada" in canvas.export()) == is_ours
    assert (len(canvas.listed(REPLACED)), len(canvas.listed(EDITED))) == (is_ours, not is_ours)


def test_the_first_upload_replaces_a_number_but_no_excusal(canvas):
    canvas.cells |= {"ada": "0.00", "bo": "EX"}

    assert canvas.export() == {"ada": "60.00"}
    assert canvas.listed(REPLACED) == ["101 (ada): 0 there, and 60 here"]


def test_a_grade_entered_for_a_student_who_had_no_score_is_an_edit(canvas, course):
    canvas.upload()
    canvas.cells["cy"] = "50"
    course.grade(course.download({"cy_103_903_PA2.py": RIGHT}, "later"))

    assert "cy" not in canvas.export()


def test_only_those_who_moved_are_packed_until_the_lms_shows_it(canvas, course):
    canvas.upload()
    assert canvas.export("--changed") == {}
    course.adjust(canvas.download, "student,points\n101,5")

    for _ in range(2):
        assert canvas.export("--changed") == {"ada": "65.00"}
        assert list(canvas.feedback()) == ["ada"]
    assert "does not show the last upload for 1 student" in canvas.said

    canvas.upload("--changed")
    assert canvas.export("--changed") == {}


def test_a_new_comment_is_a_change_even_if_the_export_is_run_twice(canvas, course):
    canvas.upload()
    course.adjust(canvas.download, "student,comment\n102,Neat")

    assert canvas.export("--changed") == {"bo": "100.00"}
    assert canvas.export("--changed", fresh=False) == {"bo": "100.00"}
    assert canvas.export("--changed") == {}
