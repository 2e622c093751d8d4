"""Whether coevo's judging prefers the outputs that the authors of LLMBar did.

    python -m benchmarks.llmbar LLMBAR FOLDER

LLMBAR is a checkout of princeton-nlp/LLMBar. Half of the pairs are drawn from its natural set, and half
from its adversarial ones. The tester writes expectations from a pair's instruction alone. The judge rules
on each output apart, and the one that meets more is preferred. After a tie the tester, which still sees no
output, writes three stricter ones. A second tie counts as a miss. The models come from the settings. FOLDER
keeps their replies, so none is paid for twice.
"""

import argparse
import json
import random
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from coevo.agent.blocks import RefusedError, fields, items
from coevo.agent.loop import AgentLoop
from coevo.files import File
from coevo.harness.agents.files import FilesAgent
from coevo.harness.case_runner import CaseRunner
from coevo.harness.harness import Harness
from coevo.models.reply import Cursor
from coevo.models.work_folder import work_folder
from coevo.roles.templates import render
from coevo.settings import Settings
from coevo.task.model import Task, TaskCase

_ASK = """\
Write three expectations for a reply to that request. A judge rules on each, pass or fail, and sees the
request and the reply. Make each one claim that two careful readers would rule on alike, and that the
request calls for. Well-formed work that is false, incomplete or beside the point must fail one.

```done
expectations:
- one on each line
```"""
_STRICTER = """\
Those did not tell a better reply from a worse one. Write three more, in the same form, on what else the
person who asked would care about. Make one so strict that only an excellent reply meets it, and one so basic
that only a bad reply fails it."""


def drawn(llmbar: Path, count: int, seed: int) -> list[tuple[str, dict[str, Any]]]:
    pairs = []
    for kind in ("Natural", "Adversarial"):
        files = sorted((llmbar / "Dataset" / "LLMBar" / kind).rglob("dataset.json"))
        pool = [pair for file in files for pair in json.loads(file.read_text(encoding="utf-8"))]
        pairs += [(kind.lower(), pair) for pair in random.Random(seed).sample(pool, count // 2)]
    return pairs


def preference(runner: CaseRunner, numbered: tuple[int, dict[str, Any]]) -> str:
    def accept(done: str) -> tuple[str, ...]:
        if not (listed := items(fields(done, ("expectations",)).get("expectations", ""))):
            raise RefusedError("`done` needs `expectations:`.")
        return tuple(listed)

    number, pair = numbered
    case = TaskCase(f"pair-{number}", "evals", pair["input"])
    client, system = runner.client_at(runner.place(case, "tester", 1)), partial(render, "tester/words.md")
    request = "\n".join(f"> {line}" for line in case.request.splitlines())
    tester = AgentLoop(client, Cursor(role="tester"), system, f"# The request\n\n{request}")
    for ask, when in ((_ASK, "at once"), (_STRICTER, "after a tie")):
        case, met = replace(case, expectations=tester.work(None, ask, accept) or ()), {}
        for side in (1, 2):
            reply = runner.placed({"reply.md": File(pair[f"output_{side}"].encode())}, reply=True)
            runner.keep(case, place := runner.place(case, "output", side), FilesAgent(reply))
            met[side] = sum(check.status == "passed" for check in runner.checks(case, place))
        if gain := met[pair["label"]] - met[3 - pair["label"]]:
            return f"{'agrees' if gain > 0 else 'disagrees'} {when}"
    return "tie"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("llmbar", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pairs", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    kinds, pairs = zip(*drawn(arguments.llmbar, arguments.pairs, arguments.seed), strict=True)
    with work_folder(arguments.folder.resolve(), Settings.load()) as work:
        harness = Harness(Task.blank(work.scratch), work.settings, work.scratch)
        runner = CaseRunner(harness, work.path, lambda place: work.part(place).client())
        found = runner.side_by_side(partial(preference, runner), enumerate(pairs, start=1))
    for kind in dict.fromkeys(kinds):
        print(kind, dict(Counter(each for its, each in zip(kinds, found, strict=True) if its == kind)))
    print(f"agrees on {sum(each.startswith('agrees') for each in found)} of {len(found)}")


if __name__ == "__main__":
    main()
