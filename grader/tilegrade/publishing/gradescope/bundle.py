"""gradescope.zip: the checker, both plans, and the two scripts that Gradescope runs."""

from tilegrade.cases.storage import encode_plan
from tilegrade.model.plan import Plan
from tilegrade.model.settings import Assignment
from tilegrade.publishing.archive import zipped
from tilegrade.publishing.checker import ASSIGNMENT_FOLDER, SCRIPTS, checker_files
from tilegrade.publishing.gradescope import SECRET_PLAN_FILE
from tilegrade.publishing.gradescope.results import unfinished_json
from tilegrade.publishing.requirements import constraints, requirements
from tilegrade.publishing.wording import python_version

_MODULES = (
    "workflows/gradescope.py",
    "intake/lms/*.py",
    "publishing/__init__.py",
    *(f"publishing/gradescope/{name}.py" for name in ("__init__", "metadata", "results")),
)
_GUARDS = ("landlockpy", "pyseccomp")


def gradescope_bundle(assignment: Assignment, public: Plan, secret: Plan) -> bytes:
    without_seed = Plan(0, secret.parts)  # The seed may decide other assignments' cases too.
    required = requirements(assignment, _GUARDS)
    files = {
        **checker_files(assignment, public, _MODULES),
        f"{ASSIGNMENT_FOLDER}/{SECRET_PLAN_FILE}": encode_plan(without_seed),
        "requirements.txt": required,
        "constraints.txt": constraints(required),
        "python-version.txt": f"{python_version(assignment.settings)}\n".encode(),
        "unfinished.json": unfinished_json(),
    }
    for name in ("setup.sh", "run_autograder"):
        # Read as text, since a checkout on Windows may have given them line ends that Bash refuses.
        files[name] = (SCRIPTS / name).read_text(encoding="utf-8").encode()
    return zipped(files, private=True)
