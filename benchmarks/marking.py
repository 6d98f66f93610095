"""Times the marking app's pages and saves: python benchmarks/marking.py [CLASS SIZE]"""

import html
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import psutil
from classes import write_class
from measuring import ROOT, TILEGRADE

PROOF = "\n[parts.proof]\nby_hand = true\npoints = { basis = 5, step = 15 }\n"
NO_SEARCH = "\n[feedback]\nlines = false\n"  # It would only make the class slower to set up.
STUDENTS_MARKED = 30


def graded_class(size: int, work: Path) -> Path:
    """A third are wrong, and the second half have been marked."""
    folder = shutil.copytree(ROOT / "benchmarks" / "small-assignment", work / "assignment")
    with (folder / "assignment.toml").open("a") as settings:
        settings.write(PROOF + NO_SEARCH)
    submissions = write_class(work / "class", size, wrong_share=1 / 3)
    ids = sorted(path.stem for path in submissions.iterdir())
    marks = work / "marks.csv"
    rows = (f"{id},4,12\n" for id in ids[size // 2 :])
    marks.write_text("student,proof.basis,proof.step\n" + "".join(rows))
    words = submissions, "--out", work / "results", "--assignment", folder, "--adjustments", marks
    subprocess.run([TILEGRADE, "grade", *words], check=True, stdout=subprocess.DEVNULL)
    return work / "results"


def time_requests(address: str, server: psutil.Process) -> dict[str, list[tuple[float, float]]]:
    """For each kind of request, the wall time and the server's CPU time of each."""
    root, query = address.partition("/?")[::2]
    costs = defaultdict(list)

    def ask(kind: str, url: str, body: object = None) -> tuple[str, str]:
        data = None if body is None else json.dumps(body).encode()
        wall, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
        with urlopen(Request(url, data, {"Content-Type": "application/json"})) as reply:
            text = reply.read().decode()
        costs[kind].append((time.perf_counter() - wall, sum(server.cpu_times()[:2]) - cpu))
        return reply.url, text

    for _ in range(STUDENTS_MARKED):
        url, page = ask("next student", f"{root}/next?{query}")
        work = html.unescape(re.search('data-work="(.*?)"', page)[1])
        student = root + urlsplit(url).path
        for values in ({"proof.basis": "5"}, {"proof.step": "11"}):
            ask("save a mark", f"{student}/set_fields?{query}", {"work": work, "values": values})
        ask("save a comment", f"{student}/comment?{query}", {"work": work, "text": "Why?"})
        ask("class page", address)
    return costs


def main(results: Path) -> None:
    command = TILEGRADE, "review", results, "--no-browser", "--port", "0"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, process = server.stdout.readline().strip(), psutil.Process(server.pid)
            print(f"  start: {sum(process.cpu_times()[:2]):.2f} s CPU")
            costs = time_requests(address, process)
        finally:
            server.terminate()
    for kind, pairs in costs.items():
        wall, cpu = zip(*pairs, strict=True)
        print(
            f"  {kind}: median {statistics.median(wall):.3f} s wall, slowest {max(wall):.3f} s, "
            f"mean {statistics.mean(cpu):.3f} s CPU"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(graded_class(int(sys.argv[1]) if sys.argv[1:] else 1000, Path(scratch)))
