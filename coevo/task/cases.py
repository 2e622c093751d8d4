"""Cases in folders, as a user or the tester writes them, and which of them are held out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from markdown_it import MarkdownIt

from coevo.errors import InputError
from coevo.files import Tree, digest, subtree
from coevo.task.model import Source, TaskCase

REQUEST = "instruction.md"
EXPECTATIONS = "expectations.md"
CASES = "cases/"
OWN = "task"
"""The name of the case that has the task's own request."""
MAX_CASES = 1000
MAX_EXPECTATIONS = 50
LONGEST_EXPECTATION = 5000
ANY_RESULT = "The result does what the request asks."
"""For a case that has nothing else to check it."""

_LONGEST_NAME = 60
_COMMENT = re.compile(r"(`[^`\n]*`)|<!--.*?-->", re.DOTALL)
"""Or code, in which a comment is only text."""
_MARK = re.compile(r"\A\s*(\[[ xX]\]|•)\s")


def expectations_in(text: str, file: object) -> tuple[str, ...]:
    """Each item of a list is one. With no list, each line is. Headings and comments are none."""
    parser = MarkdownIt("commonmark", {"html": False}).disable(["inline", "reference"])
    tokens = parser.parse(_COMMENT.sub(lambda found: found[1] or "", text.replace("\xa0", " ")))
    has_list, in_item, found = any(token.type == "list_item_open" for token in tokens), 0, list[str]()
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type.startswith("list_item_"):
            found += [""] if token.nesting > 0 and not in_item else []
            in_item += token.nesting
        elif in_item or (token.type == "fence" and found):
            found[-1] += f" {token.content}"
        elif not (before and before.type == "heading_open"):
            # Beside a list, a line that ends in a colon only leads into it.
            found += (
                line for line in token.content.split("\n") if line and not (has_list and _leads_in(line))
            )
    return checked((_MARK.sub("", text) for text in found), file)


def _leads_in(line: str) -> bool:
    return line.rstrip(" *_").endswith(":")


def checked(expectations: Iterable[str], file: object) -> tuple[str, ...]:
    """Each on one line, and once."""
    found = tuple(dict.fromkeys(filter(None, (" ".join(text.split()) for text in expectations))))
    if len(found) > MAX_EXPECTATIONS:
        raise InputError(f"{file}: over {MAX_EXPECTATIONS} expectations. Keep those that matter most.")
    if any(len(text) > LONGEST_EXPECTATION for text in found):
        raise InputError(f"{file}: an expectation is over {LONGEST_EXPECTATION:,} characters. Split it.")
    return found


def cases_in(files: Tree) -> list[TaskCase]:
    """Those that the tester wrote, each in a folder of cases/."""
    names = sorted({name.partition("/")[0] for name in subtree(files, CASES)})
    return [
        case_in(name, "task" if name == OWN else "tester", subtree(files, f"{CASES}{name}/"))
        for name in names
    ]


def case_in(name: str, source: Source, files: Tree) -> TaskCase:
    """From the files of a folder that the tester wrote."""
    text = {part: files[part].text if part in files else "" for part in (REQUEST, EXPECTATIONS)}
    expectations = expectations_in(text[EXPECTATIONS], f"{name}/{EXPECTATIONS}")
    tests = {path: file for path, file in files.items() if path not in text and not path.startswith("input/")}
    inputs = subtree(files, "input/")
    return TaskCase(name, source, text[REQUEST].strip(), expectations, inputs=inputs, tests=tests)


def distinct(cases: Iterable[TaskCase]) -> Iterator[TaskCase]:
    """With names that differ, and that can name a folder."""
    taken: set[str] = set()
    for case in cases:
        name = stem = "-".join(re.findall(r"[^\W_]+", case.name.casefold()))[:_LONGEST_NAME] or "case"
        number = 1
        while name in taken or (name == OWN and case.source != "task"):
            name = f"{stem}-{(number := number + 1)}"
        taken.add(name)
        yield replace(case, name=name)


def hold_out(cases: Sequence[TaskCase], share: float) -> list[TaskCase]:
    """Those that are marked so, and then by their requests: the same in each run, whatever their order."""
    ranks = [(not case.held_out, digest(case.request, case.name)) for case in cases]
    count = max(round(share * len(cases)), sum(case.held_out for case in cases), 1) if share else 0
    held = set(sorted(range(len(cases)), key=ranks.__getitem__)[: min(count, len(cases) - 1)])
    return [replace(case, held_out=number in held) for number, case in enumerate(cases)]
