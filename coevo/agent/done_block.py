"""Reading the `done` block in which a role hands in its work."""

import re
from collections.abc import Iterable, Mapping

from coevo.agent.blocks import RefusedError

_MARK = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)])[ \t]+", re.MULTILINE)


def fields(done: str, names: Iterable[str]) -> dict[str, str]:
    """Its `name: value` entries. A value runs on until the next entry."""
    _, *parts = re.split(rf"^({'|'.join(names)}) *:", done, flags=re.MULTILINE | re.IGNORECASE)
    values = (re.sub(r"\A *[|>]-? *\n", "", value).strip() for value in parts[1::2])  # as YAML would mark it
    return dict(zip(map(str.lower, parts[::2]), values, strict=True))


def items(text: str) -> list[str]:
    """Each begins at a dash or a number, and runs on to the next. With no such marks, each line is one."""
    parts = _MARK.split(text) if _MARK.search(text) else text.splitlines()
    found = dict.fromkeys(" ".join(part.split()) for part in parts)
    return [item for item in found if item.lower().strip("`.") not in ("", "none")]


def keyword(said: Mapping[str, str], name: str) -> str:
    return said.get(name, "").lower().strip("`. ")


def is_yes(said: Mapping[str, str], name: str) -> bool:
    answer = said.get(name, "").lower()
    if not answer.startswith(("yes", "no")):
        raise RefusedError(f"The `done` block needs `{name}: yes` or `{name}: no`.")
    return answer.startswith("yes")


def refuse_for(*objections: str | None) -> None:
    """Sends the work back, if there is any objection to it."""
    if any(objections):
        raise RefusedError("\n".join(filter(None, objections)))
