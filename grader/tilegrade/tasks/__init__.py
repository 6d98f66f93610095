"""The API for writing a task. The built-in tasks, in the folders here, use nothing else of ours
but `tilegrade.mathematics`.
"""

from tilegrade.model.calls import Call, Function, Grid, Opaque, Stop, StopKind, Stopped
from tilegrade.model.evidence import Finding
from tilegrade.model.picture import Picture, Square
from tilegrade.model.task import Args, Ask, Case, Check, Show, Suite, Task, Trial, Trials, grid_of
from tilegrade.model.text import brief, printable, shorten

__all__ = [
    "Args",
    "Ask",
    "Call",
    "Case",
    "Check",
    "Finding",
    "Function",
    "Grid",
    "Opaque",
    "Picture",
    "Show",
    "Square",
    "Stop",
    "StopKind",
    "Stopped",
    "Suite",
    "Task",
    "Trial",
    "Trials",
    "brief",
    "grid_of",
    "printable",
    "shorten",
]
