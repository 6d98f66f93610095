"""Times reading a download as a rerun does: list it, choose each file, and hash its bytes.

python benchmarks/intake.py [STUDENTS]
"""

import hashlib
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

from tilegrade.assignment.folder import BUILT_IN, load_assignment
from tilegrade.intake.download import open_download
from tilegrade.intake.file_choice import pick_file

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from downloads import PLAIN, STARTER, notebook, receipt, write_download, zipped

STAMP = "PA2_user{}_attempt_2028-11-02-21-15-09"
LAYOUTS: dict[str, Callable[[int, str], dict[str, str | bytes]]] = {
    "plain.zip": lambda n, code: {f"s{n}/PA2.py": code},
    "plain": lambda n, code: {f"s{n}/PA2.py": code},
    "canvas-notebooks.zip": lambda n, code: {f"name_{n}_7_PA2.ipynb": notebook(code)},
    "blackboard.zip": lambda n, code: {
        f"{STAMP.format(n)}_PA2.py": code,
        f"{STAMP.format(n)}.txt": receipt("A B", f"user{n}", "November 2, 2028 9:15:09 PM MDT"),
    },
    "moodle-kits.zip": lambda n, code: {
        f"A B_{n}_assignsubmission_file/kit.zip": zipped(
            {"PA2.py": code, "handout.ipynb": notebook(STARTER), "test_PA2.py": ""}
        )
    },
}


def read_all(path: Path) -> int:
    assignment = load_assignment(BUILT_IN)
    digests = set()
    with open_download(path, assignment) as download:
        for submission in download.submissions:
            if file := pick_file(submission.attempts[-1], assignment).file:
                digests.add(hashlib.sha256(file.read()).digest())
    return len(digests)


def main(students: int) -> None:
    for name, files_of in LAYOUTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            files = {}
            for number in range(1000, 1000 + students):
                files |= files_of(number, f"{PLAIN}# {number}\n")
            path = write_download(Path(scratch, name), files)
            start = time.process_time()
            assert read_all(path) == students
            seconds = time.process_time() - start
            tracemalloc.start()
            read_all(path)
            peak = tracemalloc.get_traced_memory()[1] / 2**20
            tracemalloc.stop()
        print(f"{name:22} {students:,} students  {seconds:5.2f} s CPU  {peak:5.1f} MB at most")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
