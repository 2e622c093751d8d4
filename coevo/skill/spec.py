"""What the Agent Skills specification asks of a skill's frontmatter."""

import re
from collections.abc import Container, Iterator, Mapping
from itertools import count
from typing import Any

MAX_NAME = 64

_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_MAX_DESCRIPTION = 1024
_MAX_COMPATIBILITY = 500
_TEXT_KEYS = ("license", "compatibility", "allowed-tools")


def slug(name: str, suffix: str = "") -> str:
    """The nearest name that is allowed."""
    words = "-".join(re.findall(r"[a-z0-9]+", name.lower()))
    return (words[: MAX_NAME - len(suffix)].rstrip("-") or "skill") + suffix


def free_name(name: str, taken: Container[str]) -> str:
    """The first of NAME, NAME-2, NAME-3 and so on that is not taken."""
    names = (slug(name, f"-{number}" if number > 1 else "") for number in count(1))
    return next(each for each in names if each not in taken)


def violations(name: str, description: str) -> Iterator[str]:
    if not _NAME.fullmatch(name) or len(name) > MAX_NAME:
        yield f"The name must be 1 to {MAX_NAME} of a-z, 0-9 and single inner hyphens."
    if not 0 < len(description) <= _MAX_DESCRIPTION:
        yield f"The description must have 1 to {_MAX_DESCRIPTION} characters."


def unportable(description: str, extras: Mapping[str, Any]) -> Iterator[str]:
    if re.search("[<>]", description):
        yield "some loaders refuse < and > in a description"
    if unknown := sorted(extras.keys() - {*_TEXT_KEYS, "metadata"}):
        yield f"some loaders refuse keys outside the specification: {', '.join(unknown)}"
    for key in _TEXT_KEYS:
        if not isinstance(extras.get(key, ""), str):
            yield f"some loaders refuse `{key}` unless it is text"
    if len(extras.get("compatibility", "")) > _MAX_COMPATIBILITY:
        yield f"some loaders refuse a `compatibility` of over {_MAX_COMPATIBILITY} characters"
    metadata = extras.get("metadata") or {}
    if not (isinstance(metadata, dict) and all(isinstance(value, str) for value in metadata.values())):
        yield "some loaders refuse `metadata` unless it is flat lines of `key: text`"
