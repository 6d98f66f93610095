"""The API for writing a task. The built-in tasks, in the folders here, use nothing else of ours
but `tilegrade.mathematics`.
"""

from tilegrade.model.calls import Call, Function, Grid, Opaque, Stop, StopKind, Stopped
from tilegrade.model.evidence import Finding
from tilegrade.model.picture import Picture, Square
from tilegrade.model.recording import (
    Aspect,
    Fault,
    Invocation,
    Observation,
    Record,
    Recording,
    Rows,
    Table,
    Write,
)
from tilegrade.model.replay import Moment, Replay
from tilegrade.model.task import Args, Ask, Case, Check, Show, Suite, Task, Trial, Trials, grid_of
from tilegrade.model.text import brief, printable, shorten

__all__ = [
    "Args",
    "Ask",
    "Aspect",
    "Call",
    "Case",
    "Check",
    "Fault",
    "Finding",
    "Function",
    "Grid",
    "Invocation",
    "Moment",
    "Observation",
    "Opaque",
    "Picture",
    "Record",
    "Recording",
    "Replay",
    "Rows",
    "Show",
    "Square",
    "Stop",
    "StopKind",
    "Stopped",
    "Suite",
    "Table",
    "Task",
    "Trial",
    "Trials",
    "Write",
    "brief",
    "grid_of",
    "printable",
    "shorten",
]
