"""gradescope.zip: the checker, both plans, and the two scripts that Gradescope runs."""

from tilegrade.assignment.folder import SETTINGS_FILE
from tilegrade.cases.storage import encode_plan
from tilegrade.model.plan import Plan
from tilegrade.model.settings import Assignment
from tilegrade.publishing.archive import zipped
from tilegrade.publishing.checker import (
    SCRIPTS,
    checker_files,
    in_assignment_folder,
    packed_settings,
)
from tilegrade.publishing.gradescope import SECRET_PLAN_FILE
from tilegrade.publishing.gradescope.results import unfinished_json
from tilegrade.publishing.requirements import constraints, requirements
from tilegrade.publishing.wording import python_version

_GUARDS = ("landlockpy", "pyseccomp")


def gradescope_bundle(assignment: Assignment, public: Plan, secret: Plan) -> bytes:
    tests = {name: data for part in assignment.parts for name, data in part.files.items()}
    # The seed may decide other assignments' cases too, so it goes in only where tests draw from it.
    plan = Plan(secret.seed if tests else 0, secret.parts)
    required = requirements(assignment, _GUARDS, tests)
    staff_only = {
        **tests,
        SETTINGS_FILE: packed_settings(assignment, with_hidden_tests=True),
        SECRET_PLAN_FILE: encode_plan(plan),
    }
    files = {
        **checker_files(assignment, public, "workflows/gradescope.py"),
        **in_assignment_folder(staff_only),
        "requirements.txt": required,
        "constraints.txt": constraints(required),
        "python-version.txt": f"{python_version(assignment.settings)}\n".encode(),
        "unfinished.json": unfinished_json(),
    }
    for name in ("setup.sh", "run_autograder"):
        # Read as text, since a checkout on Windows may have given them line ends that Bash refuses.
        files[name] = (SCRIPTS / name).read_text(encoding="utf-8").encode()
    return zipped(files, private=True)
