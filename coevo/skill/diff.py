"""What changed between two versions of a folder."""

import difflib
from collections.abc import Iterator

from coevo.files import File, Tree

_LONGEST = 200_000
"""In bytes. Comparing can take time that grows with the square of a file's length."""


def diff(old: Tree, new: Tree) -> str:
    """As a unified diff. Empty only if they are equal."""
    changed = sorted(name for name in {*old, *new} if old.get(name) != new.get(name))
    return "".join(f"{line}\n" for name in changed for line in _lines(name, old.get(name), new.get(name)))


def _lines(name: str, old: File | None, new: File | None) -> Iterator[str]:
    yield f"--- a/{name}" if old else "--- /dev/null"
    yield f"+++ b/{name}" if new else "+++ /dev/null"
    if old and new and old.executable != new.executable:
        yield f"It is {'now' if new.executable else 'no longer'} executable."
    before, after = old or File(b""), new or File(b"")
    if before.data == after.data:
        return
    if any(b"\0" in file.data or len(file.data) > _LONGEST for file in (before, after)):
        yield f"Binary or too long to compare: {len(before.data):,} bytes, and now {len(after.data):,}."
        return
    hunks = list(difflib.unified_diff(before.text.splitlines(), after.text.splitlines(), lineterm=""))[2:]
    yield from hunks or ["Only its encoding or line endings differ."]
