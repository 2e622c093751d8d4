"""What ten times the pages costs one look-up, in time and in memory.

python -m benchmarks.retrieval_scaling COEVOSKILLS_FOLDER [--pages 20]

The site is on loopback, in a process of its own, and holds the tasks' background documents as HTML.
"""

import argparse
import html
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coevo_retrieval.fingerprints import Fingerprints
from coevo_retrieval.leak_filter import LeakFilter
from coevo_retrieval.retriever import Retriever
from coevo_retrieval.search_engines import SearXNG
from coevo_retrieval.web import Web

PAGE_CHARACTERS = 4000
REPEATS = 5
ABOUT_TEN = 12
QUERY = "notes on units and validation"


def write_site(folder: Path, prose: str, pages: int) -> None:
    """Pages of equal length and different text, so that ten times the pages is ten times the work."""
    step = (len(prose) - PAGE_CHARACTERS) // pages
    for number in range(pages):
        text = prose[number * step :][:PAGE_CHARACTERS]
        body = "".join(f"<p>{html.escape(part)}</p>" for part in text.split("\n\n"))
        page = f"<html><head><title>Notes</title></head><body><article>{body}</article></body></html>"
        (folder / f"{number}.html").write_text(page, encoding="utf-8")


@contextmanager
def served(prose: str, pages: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        write_site(Path(folder), prose, pages)
        command = [sys.executable, "-m", "tests.loopback_web", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                yield server.stdout.readline().split()[-1]
            finally:
                server.terminate()


def look_up(address: str, leak_filter: LeakFilter, pages: int) -> tuple[float, float]:
    """Seconds by the clock and on the processor, from an empty cache."""
    with tempfile.TemporaryDirectory() as cache:
        engine = SearXNG(address)
        web = Web(
            engine, leak_filter, Path(cache), allow_private=True, pages=pages, page_seconds=600, seconds=600
        )
        clock, processor = time.perf_counter(), time.process_time()
        findings = Retriever(leak_filter, web).look_up(QUERY)
        spent = time.perf_counter() - clock, time.process_time() - processor
        if len(list(Path(cache).glob("pages/*.json"))) != pages:
            raise SystemExit(f"Not every page was read: {findings.dropped} {findings.problems}")
        return spent


def measure(prose: str, leak_filter: LeakFilter, pages: int) -> tuple[float, float, float]:
    with served(prose, pages) as address:
        clock, processor = map(
            min, zip(*(look_up(address, leak_filter, pages) for _ in range(REPEATS)), strict=True)
        )
        tracemalloc.start()
        look_up(address, leak_filter, pages)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return clock, processor, peak / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("root", type=Path, help="a checkout of Zhang-Henry/CoEvoSkills")
    parser.add_argument("--pages", type=int, default=20, help="the smaller number of pages")
    options = parser.parse_args()
    documents = sorted(options.root.glob("artifacts/background_docs/*/*.md"))
    task = options.root / "tasks/3d-scan-calc"
    if not documents or not task.is_dir():
        parser.error(f"{options.root} is not a checkout of CoEvoSkills")
    prose = "\n\n".join(path.read_text(encoding="utf-8") for path in documents)
    hidden = (
        path.read_text(encoding="utf-8") for path in (*task.glob("tests/*.py"), *task.glob("solution/*.sh"))
    )
    instruction = (task / "instruction.md").read_text(encoding="utf-8")
    leak_filter = LeakFilter(instruction=instruction, hidden=Fingerprints.of(hidden))

    few, many = (measure(prose, leak_filter, pages) for pages in (options.pages, 10 * options.pages))
    print(f"{'pages':24}{options.pages:8}{10 * options.pages:8}   ratio")
    for name, small, large in zip(
        ("clock, s", "processor, s", "peak Python heap, MB"), few, many, strict=True
    ):
        print(f"{name:24}{small:8.2f}{large:8.2f}{large / small:8.1f}")
    return 0 if all(large <= ABOUT_TEN * small for small, large in zip(few, many, strict=True)) else 1


if __name__ == "__main__":
    raise SystemExit(main())
