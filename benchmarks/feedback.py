"""Times feedback and measures its pages: python benchmarks/feedback.py

Times are CPU seconds. A whole `check --html` counts the sandbox's processes too.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from tilegrade.assignment.folder import BUILT_IN, load_assignment
from tilegrade.intake.source import read_source
from tilegrade.reports.class_page import class_page
from tilegrade.workflows.check import check_source

SUBMISSIONS = Path(__file__).resolve().parent.parent / "tests" / "submissions"
RIGHT = SUBMISSIONS / "right" / "plain.py"
WRONG = sorted((SUBMISSIONS / "wrong").glob("*.py"))
RUNS, PAGES, STUDENTS = 3, 2_000, 5_000


def whole_check(file: Path, page: Path) -> tuple[float, float]:
    """Median CPU and wall seconds."""
    command = [sys.executable, "-m", "tilegrade", "check", file, "--html", page]
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    cpus, walls = [], []
    for _ in range(RUNS):
        cpu, wall = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        run = subprocess.run(command, env=environment, capture_output=True)
        assert run.returncode in (0, 1), run.stderr
        cpus.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu)
        walls.append(time.perf_counter() - wall)
    return median(cpus), median(walls)


def time_checks() -> None:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.html")
        right_cpu, right_wall = whole_check(RIGHT, page)
        print(f"{right_cpu:6.2f} s CPU {right_wall:6.2f} s wall  a right file")
        for file in WRONG:
            cpu, wall = whole_check(file, page)
            print(
                f"{cpu - right_cpu:+6.2f} s CPU {wall - right_wall:+6.2f} s wall  "
                f"{page.stat().st_size / 1000:4.0f} kB  {file.stem}"
            )


def time_pages() -> None:
    assignment = load_assignment(BUILT_IN)
    right, *wrong = (check_source(read_source(file), assignment) for file in (RIGHT, *WRONG))

    start = time.process_time()
    from tilegrade.reports.pages import Pages

    pages = Pages(assignment)
    pages.feedback(right)
    print(f"{(time.process_time() - start) * 1000:6.1f} ms  importing Jinja, and the first page")

    for label, results in (("right", [right]), ("wrong", wrong)):
        start = time.process_time()
        for number in range(PAGES):
            pages.feedback(results[number % len(results)])
        print(f"{(time.process_time() - start) * 1000 / PAGES:6.2f} ms  a {label} file's page")

    mix = [*wrong, *[right] * len(wrong)]
    results = [replace(mix[n % len(mix)], student=f"s{n:05}") for n in range(STUDENTS)]
    start = time.process_time()
    size = len(class_page(pages, results).encode()) / 1000
    print(
        f"{time.process_time() - start:6.2f} s   the page of {STUDENTS:,} students, {size:.0f} kB"
    )


if __name__ == "__main__":
    time_checks()
    time_pages()
