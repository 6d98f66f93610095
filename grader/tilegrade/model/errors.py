"""Errors in the input, and errors of the grader. Each names the file, cause and remedy."""

from collections.abc import Iterable


class InputError(Exception):
    """Wrong use, or input that cannot be used. Exit status 2."""


class GraderError(Exception):
    """A fault of the grader or the machine, and never of a student. Exit status 3."""


class SandboxError(GraderError):
    """The sandbox itself failed. Students read this too, so only the command suggests `doctor`."""


class RuntimeUnavailable(GraderError):
    """The WebAssembly runtime cannot be had just now, so trying again at once would not help."""


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word.casefold(), by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None
