"""Compares `grade` with running plain pytest for each student, on a part made of pytest tests.

    python benchmarks/pytest_class.py [FOLDER]

FOLDER holds assignment.toml, its tests, and submissions.zip with a folder for each student.
Without it, the class is 40 variants of the example that `init --template pytest` writes.
Plain pytest has no sandbox, so it runs only a sample of the programs that earned full marks.
"""

import csv
import shutil
import statistics
import subprocess
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import TILEGRADE, measure

from tilegrade.assignment.folder import load_assignment

STUDENTS, SAMPLE = 40, 10


def write_example(folder: Path) -> None:
    subprocess.run(
        [TILEGRADE, "init", folder, "--template", "pytest"], check=True, capture_output=True
    )
    name = load_assignment(folder).settings.file
    with zipfile.ZipFile(folder / "submissions.zip", "w") as archive:
        for number in range(STUDENTS):
            archive.writestr(f"s{number}/{name}", f"{(folder / name).read_text()}\nN = {number}\n")


def compare(folder: Path, scratch: Path) -> None:
    assignment, out = load_assignment(folder), scratch / "results"
    options = "--assignment", folder, "--out", out, "--seed", 1
    ours = measure(TILEGRADE, "grade", folder / "submissions.zip", *options)
    with open(out / "grades.csv", encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    right = [row["student"] for row in rows if float(row["score"] or 0) == assignment.max_score]

    plain, name, costs = scratch / "plain", assignment.settings.file, []
    shutil.copytree(folder, plain, copy_function=shutil.copyfile)
    command = sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"
    with zipfile.ZipFile(folder / "submissions.zip") as archive:
        for student in right[:: max(len(right) // SAMPLE, 1)]:
            (plain / name).write_bytes(archive.read(f"{student}/{name}"))
            costs.append(measure(*command, cwd=plain).cpu)
    theirs, each = statistics.median(costs), ours.cpu / len(rows)
    print(f"{len(rows)} students, {len(right)} with full marks: {ours}")
    print(f"CPU for each: {each * 1000:.1f} ms, and {theirs * 1000:.0f} ms under plain pytest")
    print(f"{theirs / each:.1f} times as fast")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        if len(sys.argv) < 2:
            write_example(scratch / "course")
        compare(Path(sys.argv[1]) if len(sys.argv) > 1 else scratch / "course", scratch)
