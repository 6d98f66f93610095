"""Brings the stored public plans up to date. A test fails while one of them is out of date."""

from support import ROOT
from tilegrade.assignment.folder import load_assignment
from tilegrade.cases.drawing import PUBLIC_SEED, draw_plan
from tilegrade.cases.storage import PUBLIC_PLAN_FILE, decode_plan, encode_plan

FOLDERS = [ROOT / "assignment", ROOT / "benchmarks" / "small-assignment"]

if __name__ == "__main__":
    for folder in FOLDERS:
        stored = decode_plan((folder / PUBLIC_PLAN_FILE).read_bytes())
        plan = draw_plan(load_assignment(folder), PUBLIC_SEED, stored)
        (folder / PUBLIC_PLAN_FILE).write_bytes(encode_plan(plan))
