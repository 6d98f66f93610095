"""The API for writing a task.

Each folder here is a built-in task. It imports only this module and `tilegrade.mathematics`.
"""

from tilegrade.model.calls import Call, CallFailed, CallFailure, FailureKind, Function, Grid, Opaque
from tilegrade.model.evidence import Finding
from tilegrade.model.picture import Moment, Picture, Replay, Square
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
from tilegrade.model.task import Args, Ask, Case, Check, Show, Suite, Task, Trial, Trials, grid_of
from tilegrade.model.text import brief, counted, joined, printable, shorten

__all__ = [
    "Args",
    "Ask",
    "Aspect",
    "Call",
    "CallFailed",
    "CallFailure",
    "Case",
    "Check",
    "FailureKind",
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
    "Suite",
    "Table",
    "Task",
    "Trial",
    "Trials",
    "Write",
    "brief",
    "counted",
    "grid_of",
    "joined",
    "printable",
    "shorten",
]

# Tasks that were written for an earlier release import these names.
Stop, StopKind, Stopped = CallFailure, FailureKind, CallFailed
