"""Brightspace. Its folders and files are named `<user>-<assignment> - <name> - <time>`."""

import re
from collections.abc import Iterator
from contextlib import suppress

from tilegrade.intake.listing import Listing
from tilegrade.intake.lms.base import Claim, Lms, named_by, own_name
from tilegrade.intake.names import base_name
from tilegrade.intake.table import Table
from tilegrade.intake.times import UnclearTime, parse_lms_time
from tilegrade.model.submission import Identity

_NAME = re.compile(
    r"(?P<first>[0-9]+)-(?P<second>[0-9]+) ?- (?P<name>.*?) ?- "
    r"(?P<day>(?:(?!- ).){0,30}\d{4}(?:(?!- ).){0,10}?)"
    r"\s(?P<hour>\d\d?)[_.h ]?(?P<minute>\d\d)(?P<half>\s?[AaPp]\.?\s?[Mm]\.?)?"
    r"(?: ?- (?P<file>.+))?"
)


class Brightspace(Lms):
    name = "brightspace"
    download_ids = "unlisted"
    gradebook = "Brightspace's grade export, with the column OrgDefinedId or Username"
    grade_header = re.compile(r"(?P<title>.*) Points Grade( <.*>)?", re.IGNORECASE)
    maximum_in_header = re.compile(r"MaxPoints: ?(?P<maximum>[\d.,]+)", re.IGNORECASE)
    key_title = "Username"
    # Brightspace asks that an import hold no names or addresses.
    upload_titles = ("OrgDefinedId", "Username", "End-of-Line Indicator")
    above_maximum = "Above the maximum, which Brightspace caps unless the item has Can Exceed"

    def claims(self, listing: Listing) -> list[Claim]:
        named = list(named_by(_NAME, listing))
        firsts, seconds, names = (
            {match[group] for *_, match in named} for group in ("first", "second", "name")
        )
        # What the numbers mean is not documented. One that the whole class shares is no student's.
        own = "second" if len(firsts) == 1 < min(len(names), len(seconds)) else "first"
        found = []
        for entry, depth, match in named:
            submitted = None
            with suppress(UnclearTime):  # The run then says for how many no time is known.
                text = f"{match['day']} {match['hour']}:{match['minute']}{match['half'] or ''}"
                submitted = parse_lms_time(text, listing.settings.dates)
            identity = Identity(match[own], match["name"], origin=self.name)
            name = own_name(entry, depth, match["file"])
            found.append(Claim(entry, depth, identity, name, submitted))
        return found

    def added(self, path: str) -> bool:
        return base_name(path) == "index.html"

    def exported(self, table: Table) -> bool:
        return table.has("OrgDefinedId", "End-of-Line Indicator")

    def ids(self, cells: list[str]) -> list[str]:
        return [cell.removeprefix("#") for cell in cells]

    def advice(self, title: str, has_feedback: bool) -> Iterator[str]:
        yield "Brightspace shows imported grades to students at once."
