"""Dates and amounts as the handout and the starter write them."""

import sys
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal

from tilegrade.model.settings import PartSettings, Settings


def deadline(moment: datetime) -> str:
    clock = f"{moment:%H:%M:%S}".removesuffix(":00")
    return f"{moment:%A} {moment.day} {moment:%B %Y}, {clock} ({moment.tzinfo} time)"


def number(amount: Decimal | float) -> str:
    return f"{Decimal(str(amount)).normalize():,f}"


def counted(amount: Decimal | float, unit: str) -> str:
    return f"{number(amount)} {unit}{'' if amount == 1 else 's'}"


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def worth(part: PartSettings) -> str:
    return counted(part.total, "point") + (" of extra credit" if part.is_extra else "")


def python_version(settings: Settings | None = None) -> str:
    """The version that grades: the one in the settings, or else this one."""
    return (settings and settings.python) or "{}.{}".format(*sys.version_info)
