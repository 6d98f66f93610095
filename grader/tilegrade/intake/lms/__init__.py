"""Each learning management system (LMS) is one module here: its download, roster and upload.

To add one, subclass `base.Lms` in a new module, and list it in `SYSTEMS`.
"""

from tilegrade.intake.lms.base import Lms
from tilegrade.intake.lms.blackboard import Blackboard
from tilegrade.intake.lms.brightspace import Brightspace
from tilegrade.intake.lms.canvas import Canvas
from tilegrade.intake.lms.github import GitHubClassroom
from tilegrade.intake.lms.gradescope import Gradescope
from tilegrade.intake.lms.moodle import Moodle
from tilegrade.intake.table import Table

# Where two fit a download or a table equally well, the earlier one has the stricter pattern.
SYSTEMS: dict[str, Lms] = {
    lms.name: lms
    for lms in (Gradescope(), GitHubClassroom(), Moodle(), Blackboard(), Brightspace(), Canvas())
}
_PLAIN = Lms()


def lms_called(name: str) -> Lms:
    """By a download's layout or an identity's origin. Plain folders have the base class."""
    return SYSTEMS.get(name, _PLAIN)


def exporter_of(table: Table) -> Lms:
    """The LMS that exported the table. Anyone else's table is read by the base class."""
    return next((lms for lms in SYSTEMS.values() if lms.exported(table)), _PLAIN)


def is_class_header(cells: list[str]) -> bool:
    """Whether this row is the header of a roster or a gradebook export."""
    return any(lms.is_header(cells) for lms in (_PLAIN, *SYSTEMS.values()))
