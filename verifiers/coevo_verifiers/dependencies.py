"""Telling a module that the tests lack from one that the work lacks, or should have made."""

import re
from collections.abc import Collection

from coevo_verifiers.box import TESTS

PYTEST_SUMMARY = re.compile(r"\b\d+ (passed|failed|errors?)\b.* in [\d.]+s")

_PYTEST_REPORTS = re.compile(r"^=+ (FAILURES|ERRORS|short test summary info) =+$", re.MULTILINE)
_NEXT_TRACEBACK = re.compile(
    r"^(?:_+ [^_ ].* _+|=+ .* =+|.*Traceback \(most recent call last\):)$", re.MULTILINE
)
_FRAME = re.compile(r'File "([^"]+)", line \d+|^(?:SKIPPED \[\d+\] )?(\S+\.py):\d+: ', re.MULTILINE)
_MISSING = re.compile(
    r"^(?:E? *ModuleNotFoundError|SKIPPED .*|\S*python[\d.]*): No module named '?([\w.]+)", re.MULTILINE
)
_INSTALLED = re.compile(r"^<|.*(?:[-/]packages|/test-tools|/lib/python[\d.]+)/(\w+)")
_KIND = r"(?:\w*module|package|library|extension)"
_USED = re.compile(r"\b(?:us(?:e|es|ing)|with|via|by|from) (?:the |a )?(?:Python(?:'s)? )?$", re.IGNORECASE)


def missing_dependency(log: str, instruction: str, names: Collection[str]) -> str | None:
    """A module that the task does not ask for, and that was not found while none of the work's code ran.

    `names` are those of the tests' own files.
    """
    if PYTEST_SUMMARY.search(log):  # a script's set-up may try an import before it installs the module
        log = log[reports.start() :] if (reports := _PYTEST_REPORTS.search(log)) else ""
    for traceback in _NEXT_TRACEBACK.split(log):
        files = map("".join, _FRAME.findall(traceback))
        if not any(_is_work(file, instruction, names) for file in files):
            for module in _MISSING.findall(traceback):
                if not asks_for(instruction, module):
                    return str(module)
    return None


def asks_for(instruction: str, module: str) -> bool:
    """Whether the instruction names it as code to be made. `config.yaml` and `use pandas` do not."""
    text = re.sub(r"""[`'"*]""", "", instruction)
    if "." in module and module in text:
        return True
    name = rf"(?<![\w.-])(?:{'|'.join(map(re.escape, module.split('.')))})\b"
    as_code = (
        rf"{name}(?:\.(?:pyx?|so|c)\b|/(?![\w*]*\.(?!py)\w))|(?:\bimport|-m) {name}|\bfrom {name}\S* import\b"
    )
    in_words = rf"\b{_KIND},? (?:called |named )?{name}|{name} (?:Python )?{_KIND}\b"
    in_words += rf"|\b(?:implement|build|compile|install) {name}"
    return bool(re.search(as_code, text)) or any(
        not _USED.search(text[: found.start()]) for found in re.finditer(in_words, text, re.IGNORECASE)
    )


def _is_work(file: str, instruction: str, names: Collection[str]) -> bool:
    if installed := _INSTALLED.match(file):
        return bool(installed[1]) and asks_for(instruction, installed[1])
    return not (
        file.lstrip("./").startswith(f"{TESTS[1:]}/") or f"/{file}".endswith(tuple(f"/{n}" for n in names))
    )
