"""The errors that a user can act on. Each message names the cause and the mend."""

from collections.abc import Iterable


class HpcflowError(Exception):
    """Work started, and cannot go on."""

    exit_status = 1


class InputError(HpcflowError, ValueError):
    """Input that is refused before any work starts."""

    exit_status = 2


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones."""
    return InputError(f"unknown {kind} {name!r}; choose from: {', '.join(known)}")
