"""Errors that are the user's to mend. Anything else that is raised is a bug in coevo."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class CoevoError(Exception):
    """Says what happened, where, and what to do next."""


class InputError(CoevoError):
    """A task, setting or run folder is at fault."""


class UnavailableError(CoevoError):
    """A model, sandbox or oracle could not be used. This is never a verdict on a skill."""


class DiskFullError(UnavailableError):
    """No other work would fare better, so this ends the command."""


def explain(error: "ValidationError") -> str:
    """Pydantic's findings on one line, without its links and type codes."""
    findings = []
    for finding in error.errors():
        where = ".".join(map(str, finding["loc"]))
        what = "unknown key" if finding["type"] == "extra_forbidden" else finding["msg"]
        what = what.removeprefix("Value error, ")
        findings.append(f"{where}: {what}" if where else what)
    return "; ".join(findings)
