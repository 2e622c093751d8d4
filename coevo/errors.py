"""Errors that are the user's to mend. Anything else that is raised is a bug in coevo."""

import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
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


@contextmanager
def file_errors(path: PurePath) -> Iterator[None]:
    """Around reading or writing the user's files at or below `path`: what goes wrong is bad input."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text (at byte {error.start}). Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from error


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """An error in writing to an open file does not say which file that was."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


def some(names: Sequence[str], most: int = 5) -> str:
    """A list of any length, in one line of a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
