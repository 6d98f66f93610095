"""Remembers which student each browser tab has open, so that two TAs are not sent to the same."""

import time

FORGOTTEN_AFTER_SECONDS = 90  # Browsers let a tab in the background report once a minute.


class Presence:
    def __init__(self) -> None:
        self._tabs: dict[str, tuple[str, str, float]] = {}

    def note(self, tab: str, student: str, who: str) -> None:
        self._tabs[tab] = student, who, time.monotonic()

    def leave(self, tab: str, student: str) -> None:
        """The tab may already have been sent to another student."""
        if self._tabs.get(tab, ("",))[0] == student:
            self._tabs.pop(tab, None)

    def others(self, tab: str) -> dict[str, str]:
        """From each student who is open in another tab to the TA who has them."""
        oldest = time.monotonic() - FORGOTTEN_AFTER_SECONDS
        tabs = list(self._tabs.items())
        return {student: who for it, (student, who, seen) in tabs if it != tab and seen > oldest}
