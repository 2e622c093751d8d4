"""What a role says when it hands in, besides the work itself. That is where it warns of its doubts."""

from contextlib import suppress

from markdown_it import MarkdownIt

from coevo.agent.blocks import RefusedError, fields, without_reasoning

MAX_CHARACTERS = 2000
_SPOKEN = ("summary", "warning", "warnings", "note", "caveat", "caveats")
_OF_THE_TESTER = ("also_right", "retire", "untestable", "found", "gap")
_OF_THE_GENERATOR = ("lesson", "assumptions", "command", "name", "description")


def remark(reply: str) -> str:
    """The text outside the blocks, and the summary."""
    said = []
    with suppress(RefusedError):  # a reply of format 1 may have been accepted all the same
        reply = without_reasoning(reply)
    for token in MarkdownIt("commonmark", {"html": False}).parse(reply):
        if token.type == "inline":
            said.append(token.content)
        elif token.type == "fence" and token.info.strip().lower() == "done":
            entries = fields(token.content, (*_SPOKEN, *_OF_THE_TESTER, *_OF_THE_GENERATOR))
            said += [text for name, text in entries.items() if name in _SPOKEN]
    text = " ".join(" ".join(said).split())
    return text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]}..."
