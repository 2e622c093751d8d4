"""How many leaks the filter blocks, and how many honest pages it keeps, on the CoEvoSkills tasks.

python -m benchmarks.leak_filter COEVOSKILLS_FOLDER [--misses]
"""

import argparse
import html
import random
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from coevo_retrieval.extract_text import Document, read_document
from coevo_retrieval.fingerprints import Fingerprints
from coevo_retrieval.leak_filter import LeakFilter

LARGEST_INPUT = 1_000_000
MAIN = "Leaks blocked: the instruction, the tests and the solution of each task"
EVERY = "Leaks blocked: every other hidden text file, each by itself"
HONEST = "Pages kept"
TARGETS = {MAIN: 0.99, "own background document, as Markdown": 0.98, "own background document, as HTML": 0.98}

Tally = dict[str, dict[str, list[tuple[str, bool]]]]


def texts(paths: Iterable[Path]) -> dict[Path, str]:
    found = {}
    for path in sorted(paths):
        if path.is_file() and path.stat().st_size <= LARGEST_INPUT:
            try:
                found[path] = path.read_text(encoding="utf-8")
            except UnicodeDecodeError:
                continue
    return found


def in_html(body: str) -> Document:
    page = (
        "<!DOCTYPE html><html><head><title>Notes</title></head><body><nav><a href='/'>Home</a></nav>"
        f"<article><h1>Notes from this week</h1>{body}</article><footer>Subscribe</footer></body></html>"
    )
    return read_document(page.encode(), name="notes.html")


def as_text(text: str) -> Document:
    return read_document(text.encode(), name="notes.txt")


def paragraphs(text: str) -> str:
    return "".join(f"<p>{html.escape(part)}</p>" for part in text.split("\n\n"))


def disguises(text: str, article: str, chance: random.Random) -> Iterator[tuple[str, Document]]:
    yield "whole", as_text(text)
    yield "inside an HTML page", in_html(f"<pre><code>{html.escape(text)}</code></pre>")
    pieces = text.split()
    yield "re-wrapped", as_text(textwrap.fill(" ".join(pieces), 47, break_long_words=False))
    size = max(1, len(pieces) // 3)
    start = chance.randrange(len(pieces) - size + 1)
    quote = f"<blockquote>{html.escape(' '.join(pieces[start : start + size]))}</blockquote>"
    middle = len(article) // 2
    yield (
        "a third, in an article",
        in_html(paragraphs(article[:middle]) + quote + paragraphs(article[middle:])),
    )


def measure(root: Path) -> Tally:
    tasks = sorted(path.parent for path in root.glob("tasks/*/instruction.md"))
    backgrounds = {
        task: "\n\n".join(texts((root / "artifacts/background_docs" / task.name).rglob("*")).values())
        for task in tasks
    }
    suites = {task: max(texts(task.glob("tests/*.py")).values(), key=len, default="") for task in tasks}
    tally: Tally = defaultdict(lambda: defaultdict(list))
    for place, task in enumerate(tasks):
        instruction = (task / "instruction.md").read_text(encoding="utf-8")
        tests, solution = texts(task.glob("tests/**/*")), texts(task.glob("solution/**/*"))
        hidden = tests | solution
        # The background document is not made public, or keeping it would prove nothing.
        public = [instruction, *texts(task.glob("environment/**/*")).values()]
        leak_filter = LeakFilter(
            instruction=instruction, hidden=Fingerprints.of(hidden.values(), public), names=[task.name]
        )
        others = [tasks[(place + step) % len(tasks)] for step in range(1, min(11, len(tasks)))]
        # An article that the filter dropped by itself would make every quotation look caught.
        article = next(
            backgrounds[other]
            for other in others
            if not leak_filter.document(in_html(paragraphs(backgrounds[other])))
        )
        code = {path: text for path, text in tests.items() if path.suffix == ".py"} or tests
        main = {max(files, key=lambda path: len(hidden[path])) for files in (code, solution) if files}
        for path, text in {task / "instruction.md": instruction, **hidden}.items():
            name = path.relative_to(root / "tasks").as_posix()
            table = MAIN if path in main or path not in hidden else EVERY
            for form, page in disguises(text, article, random.Random(name)) if text.strip() else ():
                tally[table][form].append((name, leak_filter.document(page) is not None))
        honest = [
            ("own background document, as Markdown", task, as_text(backgrounds[task])),
            ("own background document, as HTML", task, in_html(paragraphs(backgrounds[task]))),
            *(("ten other tasks' background documents", o, as_text(backgrounds[o])) for o in others),
            *(("ten other tasks' pytest files", o, as_text(suites[o])) for o in others if suites[o]),
        ]
        for form, origin, page in honest:
            tally[HONEST][form].append((f"{origin.name} for {task.name}", not leak_filter.document(page)))
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("root", type=Path, help="a checkout of Zhang-Henry/CoEvoSkills")
    parser.add_argument("--misses", action="store_true", help="name each case that went wrong")
    options = parser.parse_args()
    if not any(options.root.glob("tasks/*/instruction.md")):
        parser.error(f"{options.root} has no tasks/*/instruction.md")
    tally = measure(options.root)
    met = True
    for table in (MAIN, EVERY, HONEST):
        print(f"\n{table}")
        rows = dict(tally[table])
        if table != HONEST:
            rows["all"] = [case for cases in rows.values() for case in cases]
        for form, cases in rows.items():
            right = sum(is_right for _, is_right in cases)
            print(f"  {form:40} {right:5} of {len(cases):<5} {right / len(cases):.1%}")
            met &= right >= len(cases) * TARGETS.get(table if form == "all" else form, 0)
            if options.misses and form != "all":
                print("".join(f"      {name}\n" for name, is_right in cases if not is_right), end="")
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
