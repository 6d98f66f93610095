"""Loads the public plan, which students' own checks use."""

from tilegrade.cases.drawing import draw_plan
from tilegrade.cases.storage import decode_plan
from tilegrade.model.errors import InputError
from tilegrade.model.plan import Plan
from tilegrade.model.settings import Assignment

PUBLIC_PLAN_FILE = "public-plan.json"
PUBLIC_SEED = 0


def public_plan(assignment: Assignment) -> Plan:
    """The folder's stored plan. A suite that it lacks, or that has changed, is drawn now."""
    path = assignment.folder / PUBLIC_PLAN_FILE
    try:
        stored = decode_plan(path.read_bytes()) if path.exists() else None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    # A built-in plan ships with its tasks. In a kit, the code that found its answers is cut out.
    return draw_plan(assignment, PUBLIC_SEED, stored, same_code=assignment.built_in)
