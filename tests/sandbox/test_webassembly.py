"""The sandbox that `grade` uses on macOS and Windows."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from textwrap import dedent

import psutil
import pytest

from building import pytest_folder
from support import PLAIN, ROOT, SUBMISSIONS, plain_with, script, tilegrade
from tilegrade.model.calls import Call, FailureKind
from tilegrade.model.errors import RuntimeUnavailable
from tilegrade.model.result import Status
from tilegrade.model.settings import Limits
from tilegrade.sandbox.backend import Libraries, PytestSetup
from tilegrade.sandbox.client import Surroundings
from tilegrade.sandbox.runner import Sandbox
from tilegrade.sandbox.wasm import cache, programs

LAPTOP = {"TILEGRADE_WITHOUT": "landlock,seccomp,fork"}
SMALL = ROOT / "benchmarks" / "small-assignment"
REUSED_ID = (SUBMISSIONS / "wrong" / "reused-id.py").read_text()


@pytest.fixture(scope="module")
def wasm(built_in):
    with Sandbox(built_in.settings.limits, kind="wasm") as box:
        yield box


def run(box, text, seconds=5):
    with closing(box.start(text)) as child:
        child.load(script(text), "PA2.py", ())
        return child.call([Call("f", ())], seconds, budget=60)


def denos():
    return {child.pid for child in psutil.Process().children() if child.name().startswith("deno")}


def grade_class(folder, students, where="--sandbox=wasm", out="wasm"):
    """`students` maps each name to their work.py. The assignment is in `folder`/course."""
    for name, text in students.items():
        (folder / "class" / name).mkdir(parents=True, exist_ok=True)
        (folder / "class" / name / "work.py").write_text(dedent(text))
    options = "--assignment", folder / "course", "--out", folder / out, where
    return tilegrade("grade", folder / "class", *options, "--json", "--jobs", 1)


def grades(graded):
    """Each student's score, and whether each of their checks was confirmed."""
    return {
        result["student"]: (result["score"], [check["confirmed"] for check in result["checks"]])
        for result in json.loads(graded.stdout)["results"]
    }


def test_a_laptop_grades_the_sample_class_under_guards_with_no_flag(tmp_path):
    download = ROOT / "examples" / "sample-class"
    options = ["--json", "--seed", 1]
    if not os.environ.get("TILEGRADE_WHOLE_CLASS"):  # As on GitHub's macOS and Windows.
        download, options = tmp_path / "class", [*options, "--assignment", SMALL, "--jobs", 1]
        download.mkdir()
        (download / "ada.py").write_text(PLAIN)
        (download / "bo.py").write_text(REUSED_ID)

    def grade(out, *more, env=None):
        graded = tilegrade("grade", download, "--out", tmp_path / out, *options, *more, env=env)
        return json.loads(graded.stdout)["results"]

    laptop, native = grade("laptop", env=LAPTOP), grade("native", "--no-sandbox")

    assert [result["score"] for result in laptop] == [result["score"] for result in native]
    assert max(result["score"] for result in laptop) == 100 > min(r["score"] for r in laptop)
    where = {(result["guarded"], result["sandbox"], result["python"]) for result in laptop}
    assert where == {(True, "wasm", cache.PYTHON)}


def test_doctor_tries_each_guard_from_python_and_through_javascript():
    report = json.loads(tilegrade("doctor", "--json", env=LAPTOP).stdout)

    assert [promise for promise, held in report["guards"].items() if not held] == []
    assert (report["safe"], report["sandbox"]) == (True, "wasm")
    assert "cannot read other files, through JavaScript" in report["guards"]
    assert "cannot fill that folder past its cap" in report["guards"]


def test_the_probe_notices_a_permission(monkeypatch):
    command = programs.deno_command

    def with_environment(task):
        words, *rest = command(task)
        return [*words[:2], "--allow-env", *words[2:]], *rest

    monkeypatch.setattr(programs, "deno_command", with_environment)
    with Sandbox(Limits(imports=()), kind="wasm") as box, pytest.raises(Exception) as refusal:
        box.require_guards()
    assert "environment, through JavaScript' does not hold" in str(refusal.value)


def test_each_child_starts_afresh_and_no_process_serves_two_submissions(wasm):
    text = "import os\ndef f():\n    os.runs = getattr(os, 'runs', 0) + 1\n    return os.runs"

    with wasm.one_submission():
        assert [run(wasm, text).values for _ in range(3)] == [[1]] * 3
        assert len(denos()) == 1
    assert not denos()


def test_a_process_keeps_to_one_side_and_is_not_reused_once_it_is_forgotten(wasm):
    tests = Libraries(("pytest",), PytestSetup())
    with wasm.one_submission():
        for libraries in (tests, tests.for_student()) * 2:
            wasm.start(libraries=libraries).close()
        assert len(denos()) == 2
        with closing(wasm.start(libraries=tests)):
            wasm.backend.forget()
        assert not denos()


def test_the_folder_is_capped_and_the_next_child_finds_it_empty(wasm):
    fills = """
import errno, itertools, os, tempfile
def until_full(step):
    for count in itertools.count():
        try:
            step(count)
        except OSError as error:
            assert error.errno == errno.ENOSPC
            return count
def f():
    for _ in range(5):
        with open("rewritten", "wb") as file: file.write(bytes(30 << 20))
    os.remove("rewritten")
    with tempfile.TemporaryFile(buffering=0) as deleted:
        megabytes = until_full(lambda _: deleted.write(bytes(1 << 20)))
    open("../beside", "w").close()
    os.makedirs("locked/inner"), os.chmod("locked", 0), os.chmod("../tmp", 0)
    return [megabytes, until_full(lambda count: open(str(count), "w").close())]
"""
    looks = """
import os
def f():
    open("../tmp/new", "w").close()
    return [sorted(os.listdir(path)) for path in ("..", ".", "../tmp")]
"""
    with wasm.one_submission():
        ((megabytes, entries),) = run(wasm, fills, seconds=20).values
        assert run(wasm, looks).values == [[["submission", "tmp"], ["PA2.py"], ["new"]]]
        assert len(denos()) == 1
    assert megabytes == 63 and 9_990 < entries < 10_000


def test_scores_and_confirmations_are_those_of_a_native_run(tmp_path):
    tests = """
        import subprocess, sys, pytest, work
        def test_reads(tmp_path):
            (tmp_path / "a").write_text("text")
            assert work.read(tmp_path / "a") == "text"
        @pytest.mark.parametrize("mode", "rw")
        def test_missing_file(mode):
            with pytest.raises(FileNotFoundError):
                work.read("/no/such/file.txt", mode)
        def test_script():
            assert subprocess.check_output([sys.executable, "work.py"]) == b"8\\n"
    """
    hidden = """
import work
from hypothesis import given, strategies
@given(strategies.text())
def test_doubles(text): assert work.double(text) == text + text
"""
    right = """
def read(path, mode="r"): return open(path, mode).read()
def double(value): return value * 2
if __name__ == "__main__": print(double(4))
"""
    files = {"work.py": right, "test_hidden.py": hidden}
    part = 'hidden_tests = "test_hidden.py"'
    pytest_folder(tmp_path / "course", tests, "feedback.lines = false", part, files)
    forger = "import sys\n" + right.replace("value * 2", "sys._getframe(1).f_locals['text'] * 2")
    students = {"ada": right, "bo": right.replace("* 2", "* 3"), "cy": forger}

    in_wasm = grades(grade_class(tmp_path, students))

    assert in_wasm == grades(grade_class(tmp_path, students, "--no-sandbox", "native"))
    assert (in_wasm["ada"], in_wasm["bo"][0]) == ((100, [None, True, True, None, True]), 50)
    assert in_wasm["cy"][1][-1] is False


def test_a_hidden_test_that_overflows_only_here_gives_no_score(tmp_path):
    files = {
        "work.py": "def evens(n): return (n + 1) // 2",
        "test_hidden.py": "import work\ndef test_large(): assert work.evens(10**10) == 5 * 10**9",
    }
    tests = "import work\ndef test_small(): assert work.evens(10) == 5"
    pytest_folder(tmp_path / "course", tests, part='hidden_tests = "test_hidden.py"', files=files)
    students = {"ada": "def evens(n): return len(range(0, n, 2))", "bo": "def evens(n): return 5"}

    graded = grades(grade_class(tmp_path, students))

    assert (graded["ada"][0], graded["bo"][0]) == (None, 50)


@pytest.mark.parametrize(
    ("line", "cause"),
    [("import resource", "resource"), ("__import__('threading').Thread().start()", "threads")],
    ids=["missing", "threads"],
)
def test_a_hidden_test_that_cannot_run_here_gives_no_score(line, cause, tmp_path):
    files = {"test_hidden.py": f"import work\ndef test_hidden():\n    {line}\n    assert work.one"}
    tests = "import work\ndef test_one(): assert work.one == 1"
    pytest_folder(tmp_path / "course", tests, part='hidden_tests = "test_hidden.py"', files=files)

    (result,) = json.loads(grade_class(tmp_path, {"ada": "one = 1"}).stdout)["results"]

    assert result["score"] is None and cause in result["reason"]


def test_what_the_solution_cannot_do_here_costs_a_student_nothing(tmp_path):
    tests = """
        import sys, work
        def test_two(): assert work.two() == 2
        def test_crosses_only_natively():
            class Own: pass
            assert work.same(Own() if sys.platform == "emscripten" else 1)
        def test_word_size(): assert work.is_large(sys.maxsize)
    """
    right = "two = lambda: 2\nsame = lambda value: value\nis_large = lambda n: n > 2**40"
    pytest_folder(tmp_path / "course", tests, files={"work.py": right})
    students = {"ada": right, "bo": right.replace("2**40", "2**30")}

    graded = grade_class(tmp_path, students)

    assert grades(graded)["bo"] == (100, [True, None, True])
    assert grades(graded)["ada"][0] is None
    assert "solution fails test_word_size there too" in graded.stdout


@pytest.mark.parametrize(
    ("package", "solution", "test"),
    [
        ("pandas", "import pandas\ndef f(): return pandas.Series([1]).sum()", "work.f() == 1"),
        (
            "matplotlib",
            "import matplotlib.pyplot as plt\nf = plt.gca",
            "work.f().get_title() == ''",
        ),
    ],
    ids=["pandas", "plot"],
)
def test_a_library_that_is_lacking_stops_the_run_before_anyone(package, solution, test, tmp_path):
    tests, top = f"import work\ndef test_f(): assert {test}", f'limits.imports = ["{package}"]'
    pytest_folder(tmp_path / "course", tests, top, files={"work.py": solution})

    graded = grade_class(tmp_path, {"ada": solution, "bo": "f = None"})

    assert graded.returncode == 3 and not (tmp_path / "wasm").exists()
    assert graded.stderr.count(f"use {package}, which does not run in WebAssembly") == 1


def test_it_runs_what_a_laptop_runs(wasm):
    text = """
import functools, random, sys
@functools.lru_cache(None)
def depth(n): return n and depth(n - 1) + 1
def f(): return [depth(15_000), len(random.sample(range(10**15), 3)), sys.version.split()[0]]
"""
    assert run(wasm, text).values == [[15_000, 3, cache.PYTHON]]


def test_asyncio_runs(wasm):
    text = """
import asyncio
async def both(): return await asyncio.gather(asyncio.sleep(0.01, 1), asyncio.sleep(0, 2))
def f(): return asyncio.run(both())
"""
    assert run(wasm, text).values == [[1, 2]]


def test_numpy_writes_text_files_in_the_private_folder(wasm):
    text = "import numpy\ndef f(): numpy.savetxt('a', [1, 2]); return numpy.loadtxt('a').tolist()"
    assert run(wasm, text).values == [[1, 2]]


def test_a_child_that_is_stopped_names_its_line_and_the_next_one_works(wasm):
    with wasm.one_submission():
        stop = run(wasm, "def f():\n    x = 0\n    while True: x += 1", seconds=0.05).stop
        assert (stop.kind, stop.frames[-1].line) == (FailureKind.TIMEOUT, 3)
        assert run(wasm, "import os\ndef f(): os._exit(3)").stop.kind is FailureKind.EXIT
        assert run(wasm, "def f(): return 2**70").values == [2**70]


def test_an_endless_loop_in_c_ends_with_a_killed_grader():
    grader = """
from tilegrade.model.calls import Call
from tilegrade.model.settings import Limits
from tilegrade.model.source import Cell, Source
from tilegrade.sandbox.runner import Sandbox
child = Sandbox(Limits(imports=()), kind="wasm").start()
child.load(Source("a.py", (Cell("import itertools\\ndef f(): sum(itertools.count())"),)), "a.py", ())
import threading
threading.Timer(0.3, print, ["spinning"], {"flush": True}).start()
child.call([Call("f", ())], 100, 100)
"""
    with subprocess.Popen([sys.executable, "-c", grader], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        children = psutil.Process(process.pid).children()
        process.kill()
    alive = psutil.wait_procs(children, timeout=3)[1]
    assert children and all(it.status() == psutil.STATUS_ZOMBIE for it in alive)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("import numpy\nif numpy.array([2**20]) ** 2 != 2**40: return [[0]]", "numpy"),
        ("import threading\nthreading.Thread(target=int).start()", "threads"),
        ("import resource", "resource"),
        ("import shelve\nshelve.open('shelf').close()", "dbm"),
        ("len(range(10**12))", "32 bits"),
    ],
    ids=["numpy", "threads", "missing", "missing-within", "c-integer"],
)
def test_right_work_that_fails_only_here_gets_no_score(lines, cause, wasm, quick_check):
    text = plain_with(lines)
    result = quick_check(text, wasm)

    assert quick_check(text).score == 100
    assert (result.status, result.score) == (Status.GRADER_ERROR, None)
    assert cause in result.reason and "WSL2" in result.reason


@pytest.mark.parametrize("line", ["from itertools import batched", "type Row = list[int]"])
def test_a_file_is_held_to_the_courses_python(line, wasm):
    with closing(wasm.start()) as child:
        reply = child.load(script(line), "PA2.py", (), Surroundings(python="3.11"))
    (fault,) = [*reply.outline.syntax_errors, *(remark.stop for remark in reply.loaded.remarks)]
    assert "graded with Python 3.11" in fault.message


def test_an_unused_import_withholds_no_score(wasm, quick_check):
    text = f"import numpy as np, threading\n{REUSED_ID}"
    assert 0 < quick_check(text, wasm).score == quick_check(text).score < 100


def test_with_no_python_setting_a_file_is_held_to_the_graders_version(wasm, quick_check):
    text = plain_with('f"{"quoted".upper()}"')  # A syntax error before Python 3.12.
    assert quick_check(text, wasm).score == (100 if sys.version_info >= (3, 12) else 0)


def test_offline_it_says_what_to_do(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        registry = f"http://127.0.0.1:{closed.getsockname()[1]}/"
    offline = {**LAPTOP, "TILEGRADE_CACHE": str(tmp_path), "NPM_CONFIG_REGISTRY": registry}
    graded = tilegrade("grade", SUBMISSIONS / "right", "--out", tmp_path / "out", env=offline)

    assert graded.returncode == 3
    assert "Fetching Python" in graded.stderr and "connect to the internet" in graded.stderr
    assert not (tmp_path / "out" / "grades.csv").exists()


def test_a_download_that_differs_from_its_pin_is_refused(tmp_path):
    pins = shutil.copytree(cache.HERE / "pins", tmp_path / "pins")
    lock = json.loads((pins / "deno.lock").read_text())
    packages = list(lock["npm"].values())
    packages[0]["integrity"] = packages[1]["integrity"]
    (pins / "deno.lock").write_text(json.dumps(lock))

    with pytest.raises(RuntimeUnavailable, match=r"(?i)integrity|checksum"):
        programs.fetch_npm(pins)
