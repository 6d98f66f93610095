"""The sandbox that `grade` uses on macOS and Windows."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from support import PLAIN, ROOT, SUBMISSIONS, plain_with, script, tilegrade
from tilegrade.model.calls import Call, FailureKind
from tilegrade.model.errors import RuntimeUnavailable
from tilegrade.model.result import Status
from tilegrade.model.settings import Limits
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

    def denos():
        return {it.pid for it in psutil.Process().children() if it.name().startswith("deno")}

    with wasm.one_submission():
        assert [run(wasm, text).values for _ in range(3)] == [[1]] * 3
        assert len(denos()) == 1
    assert not denos()


def test_it_runs_what_a_laptop_runs(wasm):
    text = """
import functools, random, sys
@functools.lru_cache(None)
def depth(n): return n and depth(n - 1) + 1
def f(): return [depth(15_000), len(random.sample(range(10**15), 3)), sys.version.split()[0]]
"""
    assert run(wasm, text).values == [[15_000, 3, cache.PYTHON]]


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
        ("len(range(10**12))", "32 bits"),
    ],
    ids=["numpy", "threads", "missing", "c-integer"],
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
