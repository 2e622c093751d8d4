"""$SKILL_DIR, by which skills of format 1 find their folder. No agent but coevo's own ever set it."""

import re

from coevo.files import Tree

_IN_SHELL = re.compile(r"\$\{?SKILL_DIR\b")
_ASSIGNED = re.compile(r"\bSKILL_DIR *=")
_FROM_ENVIRONMENT = re.compile(r"(?i:environ|env)(\.get)?[.(\[]\s*[\"']?SKILL_DIR\b")


def users(files: Tree) -> list[str]:
    """The files that read the variable. One that gives the name a value of its own is not among them."""
    texts = {name: file.text for name, file in files.items() if b"SKILL_DIR" in file.data}
    return [
        name
        for name, text in texts.items()
        if _FROM_ENVIRONMENT.search(text) or (_IN_SHELL.search(text) and not _ASSIGNED.search(text))
    ]


def made_relative(body: str) -> str:
    """With relative paths in the variable's place, unless the body has some other use for it."""
    relative = re.sub(r"\$(SKILL_DIR|\{SKILL_DIR\})/(?=\w)", "", body)
    return body if re.search(r"\bSKILL_DIR\b", relative) else relative
