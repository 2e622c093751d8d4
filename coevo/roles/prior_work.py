"""What the generator is told of earlier work."""

from collections.abc import Sequence

from coevo.roles.templates import render

MAX_ATTEMPTS = 12
_SHOWN_CHARACTERS = 60_000


def from_bank(lessons: Sequence[str], memory: Sequence[str], commands: Sequence[str], problem: str) -> str:
    return render("generator/bank.md", lessons=lessons, memory=memory, commands=commands, problem=problem)


def from_attempts(attempts: Sequence[tuple[str, str]]) -> str:
    """Each is an outcome and a log."""
    return render("generator/attempts.md", attempts=attempts, share=_SHOWN_CHARACTERS // len(attempts))
