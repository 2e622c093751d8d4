"""The fenced blocks that a model meant, none from its reasoning or cut short, and the entries of `done`."""

import re
from collections.abc import Iterable, Iterator, Mapping

from markdown_it import MarkdownIt
from markdown_it.token import Token

from coevo.models.reasoning import CLOSING, OPENING

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).disable("inline")
_TAG = re.compile(rf"`[^`\s]+`|(?P<opening>{OPENING.pattern})|(?P<closing>{CLOSING.pattern})", re.IGNORECASE)
_STRAY_FENCE = re.compile(r"^[ \t]*(?:```|~~~\w).*|```[\w./-]*[ \t]*$", re.MULTILINE)
_MOST_TAGS = 50
_LONGER_FENCE = "Send it again inside a longer fence, such as five backticks."
_MARK = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)])[ \t]+", re.MULTILINE)


class RefusedError(Exception):
    """A reply cannot be used as it is. The message goes back to the role."""


def blocks_of(reply: str) -> list[Token]:
    """Raises if the reply's fences can be read in more than one way."""
    answer = without_reasoning(re.sub(r"\r\n?", "\n", reply))
    blocks = _fences(answer)
    for index, block in enumerate(blocks):
        # The start of an unlabelled inner block reads as the outer one's end, and its end as a new start.
        if index and not block.info.strip() and block.markup.startswith(blocks[index - 1].markup):
            raise RefusedError(
                f"Nothing was done: a block with no label follows the block `{blocks[index - 1].info}`, and "
                f"may be part of it. If it is not, leave it out. If it is: {_LONGER_FENCE}"
            )
        _require_whole(block, rf"{block.markup}+[ \t]*[^\s`~][^`\n]*$")
    if stray := _STRAY_FENCE.search(_prose(answer)):
        raise RefusedError(
            f"Nothing was done: {stray[0].strip()[:80]!r} is not read as a fence. "
            "A fence has a line of its own, and is not indented."
        )
    return blocks


def format_1_blocks_of(reply: str) -> Iterator[Token]:
    for block in _fences(reply):
        _require_whole(block, rf"{block.markup}+\w", may_stay_open=not block.info)
        yield block


def without_reasoning(text: str) -> str:
    """A tag in a block or in backticks is only mentioned. The opening one may have been in the prompt."""
    answer = ""
    for _ in range(_MOST_TAGS):
        if not (tag := next((tag for tag in _TAG.finditer(_prose(text)) if tag.lastgroup), None)):
            return answer + text
        before, after = text[: tag.start()], text[tag.end() :]
        in_a_sentence = re.search(r"\S +[\"'(]?\Z", before[-80:]) and re.match(r" +\S|[.,;:`\"')]", after)
        if tag["closing"] and in_a_sentence and _fences(before):
            raise RefusedError(
                f"Nothing was done: it is unclear whether the blocks before {tag[0]} are only reasoning. "
                "Put that tag on a line of its own or, if you only mention it, in backticks."
            )
        if tag["closing"]:
            text = after
        elif in_a_sentence:
            answer, text = answer + before, f"…{after}"
        elif end := CLOSING.search(after):
            answer, text = f"{answer}{before}\n", after[end.end() :]
        else:
            raise RefusedError(f"Nothing was done: the reasoning that {tag[0]} begins is never closed.")
    raise RefusedError("Nothing was done: your reply has too many tags around reasoning.")


def _fences(text: str) -> list[Token]:
    return [token for token in _MARKDOWN.parse(text) if token.type == "fence"]


def _prose(text: str) -> str:
    """The text with its blocks blanked, so that all else is where it was."""
    lines = text.split("\n")
    for block in _fences(text):
        span = slice(*block.map or ())
        lines[span] = [" " * len(line) for line in lines[span]]
    return "\n".join(lines)


def _require_whole(block: Token, inner_start: str, may_stay_open: bool = False) -> None:
    assert block.map is not None
    first, end = block.map
    lines = block.content.count("\n") + (block.content[-1:] not in ("", "\n"))
    # A block that holds the start of a block as long as its own was ended by that block's end.
    if re.search(rf"^ {{0,3}}{inner_start}", block.content, re.MULTILINE):
        raise RefusedError(
            f"Nothing was done: {name_of(block)} holds another block, whose end would cut it short. "
            + _LONGER_FENCE
        )
    if end - first < lines + 2 and not may_stay_open:
        raise RefusedError(f"Nothing was done: {name_of(block)} is never closed. Send it again, whole.")


def name_of(block: Token) -> str:
    return f"the block `{block.info.strip()}`" if block.info.strip() else "a block with no label"


def fields(done: str, names: Iterable[str]) -> dict[str, str]:
    """The `done` block's `name: value` entries. A value runs on until the next entry."""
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
