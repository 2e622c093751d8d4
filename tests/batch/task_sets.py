"""Sets of tiny tasks, each of which names itself to the model."""

import json
import re
import time
from pathlib import Path

from tests import tiny_task


def add_task(name, files=(), suite="suite", **options):
    instruction = f"{tiny_task.INSTRUCTION}This is the job <{name}>.\n"
    return tiny_task.make_task(Path(suite, name), {"instruction.md": instruction, **dict(files)}, **options)


def task_of(request):
    return re.search("the job <(.*)>", request.messages[1]["content"])[1]


def results(folder="out"):
    return json.loads(Path(folder, "results.json").read_text())


def outcomes(folder="out"):
    return {f"{row['task']}/{row['repeat']}": row["outcome"] for row in results(folder)["runs"]}


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found
