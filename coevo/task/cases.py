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
OWN = "task"
"""The name of the case that has the task's own request."""
MAX_CASES = 1000
MAX_EXPECTATIONS = 50
LONGEST_EXPECTATION = 5000
ANY_RESULT = "The result does what the request asks."
"""For a case that has nothing else to check it."""

_LONGEST_NAME = 60


def expectations_in(text: str, file: object) -> tuple[str, ...]:
    """Each item of a list is one. With no list, each line is. Headings and comments are none."""
    tokens = MarkdownIt("commonmark").disable("inline").parse(text)
    items: list[str] = []
    lines: list[str] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "list_item_open" and token.level == 1:
            items.append("")
        elif token.type in ("inline", "fence", "code_block") and before and token.level > 1 and items:
            items[-1] += f" {token.content}"
        elif token.type in ("inline", "code_block") and not (before and before.type == "heading_open"):
            lines += token.content.splitlines()
    # Beside a list, a line that ends in a colon only leads into it.
    loose = (line for line in lines if not (items and line.rstrip().endswith(":")))
    return checked([*loose, *(re.sub(r"^ *\[[ xX]\] ", "", item) for item in items)], file)


def checked(expectations: Iterable[str], file: object) -> tuple[str, ...]:
    """Each on one line, and once."""
    found = tuple(dict.fromkeys(filter(None, (" ".join(text.split()) for text in expectations))))
    if len(found) > MAX_EXPECTATIONS:
        raise InputError(f"{file}: over {MAX_EXPECTATIONS} expectations. Keep those that matter most.")
    if any(len(text) > LONGEST_EXPECTATION for text in found):
        raise InputError(f"{file}: an expectation is over {LONGEST_EXPECTATION:,} characters. Split it.")
    return found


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
    """The choice goes by their requests, so it is the same in each run, whatever their order."""
    ranked = sorted(range(len(cases)), key=lambda n: digest(cases[n].request, cases[n].name))
    count = min(max(round(share * len(cases)), share > 0), len(cases) - 1)
    held = set(ranked[: max(count, 0)])
    return [replace(case, held_out=number in held) for number, case in enumerate(cases)]
