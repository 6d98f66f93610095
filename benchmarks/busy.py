"""Grades a solution at 90% of its time limit, on a busy machine: python benchmarks/busy.py"""

import csv
import os
import tempfile
import timeit
from collections import Counter
from pathlib import Path
from time import process_time

from measuring import ROOT, TILEGRADE, measure

from tilegrade.assignment.folder import load_assignment

COPIES, JOBS_PER_CORE, SHARE = 50, 10, 0.9
ASSIGNMENT = ROOT / "benchmarks" / "small-assignment"
# Copying is bound by memory, which is what suffers most from busy neighbours.
WORK = "__import__('copy').deepcopy([[0] * 64 for _ in range(64)])"
SLOW_FIRST_CALL = """
rounds = iter(range({rounds}))
right = triominoes

def triominoes(*args):  # Copy {number}
    for _ in rounds:
        {work}
    return right(*args)
"""


def main(work: Path) -> None:
    limit = load_assignment(ASSIGNMENT).parts[0].settings.seconds_per_call
    one_round = min(timeit.repeat(WORK, timer=process_time, number=20, repeat=30)) / 20
    rounds = int(SHARE * limit / one_round)
    solution = (ROOT / "tests" / "submissions" / "right" / "plain.py").read_text()
    (work / "class").mkdir()
    for number in range(COPIES):
        slow = SLOW_FIRST_CALL.format(rounds=rounds, number=number, work=WORK)
        (work / "class" / f"student{number}.py").write_text(solution + slow)
    jobs = JOBS_PER_CORE * len(os.sched_getaffinity(0))
    options = "--out", work / "out", "--assignment", ASSIGNMENT, "--jobs", jobs
    cost = measure(TILEGRADE, "grade", work / "class", *options)
    with (work / "out" / "grades.csv").open(encoding="utf-8-sig") as grades:
        scores = Counter(row["score"] for row in csv.DictReader(grades))
    print(f"{SHARE:.0%} of {limit} s, {jobs} jobs: scores {dict(scores)}; {cost}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
