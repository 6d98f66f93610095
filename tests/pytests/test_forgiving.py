"""Demos, prints, plots and slow statements cost nothing, and forgiving them never costs a point."""

import pytest

from pytest_courses import check, confirmed, failures, graded, outcomes, write_course
from tilegrade.sandbox.runner import Sandbox

BUSY = "import time\ndef busy(seconds):\n    end = time.process_time() + seconds\n    while time.process_time() < end: pass\n"


@pytest.mark.parametrize(
    "code",
    [
        "TABLE = busy(0.3) or [7]\ndef first(): return TABLE[0]",
        "TABLE = []\ndef fill(): busy(0.3); TABLE.append(7)\nfill()\ndef first(): return TABLE[0]",
    ],
)
def test_a_slow_statement_that_the_answer_needs_is_kept(code, tmp_path):
    tests = "from answer import first\ndef test_it(): assert first() == 7"
    course = write_course(tmp_path, tests, top="limits.top_level_seconds = 0.1")
    with Sandbox(course.settings.limits) as sandbox:
        result = graded(course, f"{BUSY}{code}\nwhile True: print(first())", sandbox)

    assert (result.score, confirmed(result)) == (100, {"test_it": True})


def test_prints_that_slow_a_test_cost_nothing_but_still_count_where_a_test_reads_them(
    tmp_path, sandbox
):
    tests = """
        from answer import total
        def test_large(): assert total(2_000_000) == 1_999_999_000_000
        def test_quiet(capsys): total(1); assert capsys.readouterr().out == ""
    """
    code = "def total(n):\n    s = 0\n    for i in range(n):\n        s += i\n        print(i, s)\n    return s"
    result = graded(write_course(tmp_path, tests, part="seconds_per_test = 0.5"), code, sandbox)

    assert outcomes(result) == {"test_large": "passed", "test_quiet": "failed"}
    assert [note.kind for note in result.notes] == ["slow-output"]


def test_what_passes_as_written_passes(tmp_path, sandbox):
    tests = """
        import pytest
        def test_it():
            with pytest.raises(RuntimeError): from answer import anything
    """
    result = graded(write_course(tmp_path, tests), "anything = 1\nraise RuntimeError", sandbox)

    assert result.score == 100


def test_a_demo_is_forgiven_beside_a_test_that_hangs_and_one_that_runs_a_script(tmp_path, sandbox):
    tests = """
        import runpy
        from answer import new_id, spin
        def test_first(): assert new_id() == 1
        def test_hang(): spin()
        def test_script(capsys): runpy.run_path("answer.py"); assert capsys.readouterr().out == "1\\n"
    """
    code = """
        import itertools
        ids = itertools.count(1)
        def new_id(): return next(ids)
        def spin(): return all(ids)
        print(new_id())
    """
    result = graded(write_course(tmp_path, tests, part="seconds_per_test = 0.1"), code, sandbox)

    assert list(outcomes(result).values()) == ["passed", "timed-out", "passed"]
    assert confirmed(result)["test_first"] is True


def test_a_widgets_decorator_leaves_the_function_as_it_is(tmp_path, sandbox):
    code = "from ipywidgets import interact\n@interact(x=(0, 9))\ndef double(x): return 2 * x"
    course = write_course(
        tmp_path, "from answer import double\ndef test_it(): assert double(3) == 6"
    )

    assert graded(course, code, sandbox).score == 100


def test_a_test_can_look_at_a_plot_without_importing_matplotlib(tmp_path, sandbox):
    course = write_course(
        tmp_path, "import answer\ndef test_it(): assert answer.draw().get_xlabel()"
    )
    code = (
        "import matplotlib.pyplot as plt\ndef draw():\n    plt.xlabel({!r})\n    return plt.gca()"
    )

    assert [graded(course, code.format(it), sandbox).score for it in ("x", "")] == [100, 0]


def test_without_matplotlib_a_plot_costs_nothing_unless_a_test_looks(
    tmp_path, sandbox, monkeypatch
):
    monkeypatch.setattr(
        sandbox.backend, "lacks", lambda names: [it for it in names if it == "matplotlib"]
    )
    tests = "import answer\ndef test_it(): assert answer.draw(){}"
    code = "import matplotlib.pyplot as plt\ndef draw(): return plt.gca(), 1"
    scores = []
    for name, looking in (("ignores", "[1]"), ("looks", "[0].get_title()")):
        scores.append(
            check(write_course(tmp_path / name, tests.format(looking)), code, sandbox).score
        )

    assert scores == [100, None]


def test_a_data_frames_plot_costs_nothing(tmp_path):
    tests = "from answer import mean\ndef test_it(): assert mean([1, 3]) == 2"
    course = write_course(tmp_path, tests, top='limits.imports = ["pandas"]')
    code = "import pandas\ndef mean(xs):\n    series = pandas.Series(xs)\n    series.plot()\n    return series.mean()"
    with Sandbox(course.settings.limits) as sandbox:
        assert failures(check(course, code, sandbox)) == {}
