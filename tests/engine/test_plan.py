import subprocess
import sys

import pytest

from redraw_public_plans import FOLDERS
from tilegrade.assignment.folder import BUILT_IN, load_assignment
from tilegrade.cases.drawing import PUBLIC_SEED, draw_plan, public_plan
from tilegrade.cases.storage import PUBLIC_PLAN_FILE, decode_plan, encode_plan, listed_calls
from tilegrade.examine.keys import evidence_key


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_stored_public_plan_is_up_to_date(folder):
    """If not, run `make public-plan`. A kit trusts this file, so it must match the tasks."""
    stored = decode_plan((folder / PUBLIC_PLAN_FILE).read_bytes())
    assignment = load_assignment(folder)

    assert draw_plan(assignment, PUBLIC_SEED, stored) == stored  # Works out each answer again.
    # Another version of Hypothesis draws other cases, but as many, and beside the same boundary.
    fresh = draw_plan(assignment, PUBLIC_SEED)
    for part in assignment.parts:
        for suite in part.suites:
            kept, drawn = (plan.parts[part.name][suite.name].cases for plan in (stored, fresh))
            assert len(kept) == len(drawn)
            assert all(case in kept for case in drawn if case.args in suite.boundary)


def test_small_assignment_is_the_peers_workload():
    assignment = load_assignment(FOLDERS[1])
    sizes = [call.args[0] for call in listed_calls(assignment, draw_plan(assignment, 7))]
    assert [sizes.count(n) for n in range(1, 8)] == [4, 16, 64, 8, 8, 8, 0]


def test_seed_decides_the_drawn_cases(built_in):
    first, again, other = (draw_plan(built_in, seed).parts["tiling"] for seed in (1, 1, 2))
    assert first == again
    assert all(first[name] != other[name] for name in ("n5", "n6", "n7", "n8", "n9"))


def test_regrade_keeps_the_stored_cases_of_unchanged_suites(built_in):
    stored = decode_plan(encode_plan(draw_plan(built_in, 1)).replace(b"[9,0,0]", b"[9,0,1]"))
    changed = load_assignment(BUILT_IN, built_in.text + "\n[parts.tiling.cases]\nn5.drawn = 1\n")
    suites = draw_plan(changed, 1, stored).parts["tiling"]
    assert suites["n9"] == stored.parts["tiling"]["n9"]
    assert len(suites["n5"].cases) == 21


def test_drawing_leaves_nothing_in_the_current_folder(tmp_path):
    code = (
        "from tilegrade.assignment.folder import load_assignment;"
        "from tilegrade.cases.drawing import draw_plan; draw_plan(load_assignment(), 1)"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, b"", [])


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("base-case = 10", "base-case = 12", True),
        ("due = 2028-11-02", "due = 2028-11-01", True),
        ("seconds_per_call = 0.75", "seconds_per_call = 2", False),
        ("memory_mb = 512", "memory_mb = 600", False),
        ("large-boards = 10\n", "", False),
    ],
)
def test_evidence_outlives_points_and_dates_but_not_limits(old, new, same, built_in):
    keys = [
        evidence_key(assignment, assignment.parts[0], public_plan(assignment))
        for assignment in (built_in, load_assignment(BUILT_IN, built_in.text.replace(old, new)))
    ]
    assert (keys[0] == keys[1]) is same
