"""Words a deadline, a part's worth and the Python version, for the handout and the starter."""

import sys
from datetime import datetime

from tilegrade.model.settings import PartSettings, Settings
from tilegrade.model.text import counted


def deadline(moment: datetime) -> str:
    clock = f"{moment:%H:%M:%S}".removesuffix(":00")
    return f"{moment:%A} {moment.day} {moment:%B %Y}, {clock} ({moment.tzinfo} time)"


def worth(part: PartSettings) -> str:
    return counted(part.total, "point") + (" of extra credit" if part.is_extra else "")


def python_version(settings: Settings | None = None) -> str:
    """The version that grades: the one in the settings, or else this one."""
    return (settings and settings.python) or "{}.{}".format(*sys.version_info)
