"""Encodes records as the text that the gradebook stores, and decodes them unchanged."""

import hashlib
import json
from collections.abc import Iterable
from datetime import datetime, timezone
from decimal import Decimal
from typing import TypeVar

import msgspec
from msgspec.structs import asdict, replace

from tilegrade.gradebook.records import AdjustmentEntry
from tilegrade.model.calls import Call, Opaque
from tilegrade.model.evidence import Evidence, Verdict
from tilegrade.model.result import REMARK, CheckResult, Remark, Result
from tilegrade.model.source import Source
from tilegrade.model.submission import Adjustment
from tilegrade.sandbox.child.values import from_json, to_json

Judged = TypeVar("Judged", Verdict, CheckResult)


def encode(record: object) -> str:
    try:
        return msgspec.json.encode(record).decode()
    except UnicodeEncodeError:  # Student code can put half a surrogate pair in a message.
        text = json.dumps(msgspec.to_builtins(record), ensure_ascii=False)
        return text.encode(errors="replace").decode()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def text_digest(source: Source) -> str:
    """Equal for the same code under another name, or with other blank space at its end."""
    return digest("\0".join(filter(None, (cell.text.rstrip() for cell in source.cells))))


def adjustment_cells(row: Adjustment) -> dict[str, str | None]:
    """The row's filled cells by column, as the log writes them. None is a cell that clears."""
    values = asdict(row) | row.marks
    filled = {
        column: cell_text(value)
        for column, value in values.items()
        if value is not None and column not in ("student", "marks", "remarks", "cleared")
    }
    return {**filled, **dict.fromkeys(row.cleared)}


def adjustment_from(student: str, entries: Iterable[AdjustmentEntry]) -> Adjustment:
    """The values of these entries. Of two for one field, the later counts."""
    if not (cells := {entry.field: entry.value for entry in entries}):
        return Adjustment(student)
    remarks = {
        field: msgspec.json.decode(value, type=Remark)
        for field, value in cells.items()
        if value and field.startswith(REMARK)
    }
    marks = {it: value for it, value in cells.items() if "." in it and it not in remarks}
    row = msgspec.convert({**cells, "student": student, "marks": marks}, Adjustment, strict=False)
    return replace(row, remarks=remarks)


def cell_text(value: object) -> str:
    """One spelling for each value, so that 5.0 equals 5."""
    if isinstance(value, datetime):
        return value.astimezone(timezone.utc).isoformat()
    if isinstance(value, Decimal):
        return f"{value.normalize() + 0:f}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def encode_evidence(evidence: Evidence) -> str:
    return encode(replace(evidence, verdicts=tuple(map(_packed, evidence.verdicts))))


def decode_evidence(text: str) -> Evidence:
    evidence = msgspec.json.decode(text, type=Evidence)
    return replace(evidence, verdicts=tuple(map(_unpacked, evidence.verdicts)))


def encode_result(result: Result) -> str:
    """Without its source, which is stored once by itself."""
    return encode(replace(result, checks=tuple(map(_packed, result.checks)), source=None))


def decode_result(text: str) -> Result:
    result = msgspec.json.decode(text, type=Result)
    return replace(result, checks=tuple(map(_unpacked, result.checks)))


def _packed(judged: Judged) -> Judged:
    """Plain JSON would turn a tuple among a call's arguments into a list."""
    if judged.call is None:
        return judged
    args = tuple(json.dumps(to_json(arg)) for arg in judged.call.args)
    return replace(judged, call=Call(judged.call.function, args))


def _unpacked(judged: Judged) -> Judged:
    if judged.call is None:
        return judged
    args = tuple(from_json(json.loads(arg), Opaque) for arg in judged.call.args)
    return replace(judged, call=Call(judged.call.function, args))
