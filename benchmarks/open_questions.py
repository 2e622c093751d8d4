"""Whether a run's questions find the decision that a task leaves out, and keep quiet when none is.

    python -m benchmarks.open_questions FOLDER

Each task of benchmarks/question_tasks/ is evolved in `open` mode, so that its hidden tests guide nothing.
The models come from the settings. The open questions are printed beside the sentence that was left out, for
a reader to match. `coevo resume FOLDER/runs/NAME --answer ID=TEXT` then gives the owner's answer, and the
hidden tests judge the result. What FOLDER holds is not paid for again.
"""

import argparse
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import coevo
from coevo.files import File
from coevo.store import replace_folder

TASKS = Path(__file__).with_name("question_tasks")
_HIDDEN_TEST = """\
import csv
import json
from pathlib import Path


def read(file):
    text = file.read_text().strip()
    return json.loads(text) if file.suffix == ".json" else list(csv.reader(text.splitlines()))


def test_output():
    assert read(Path({name!r})) == read(Path(__file__).with_name({name!r}))
"""


def evolved(folder: Path, file: Path) -> str:
    listed = tomllib.loads(file.read_text(encoding="utf-8"))
    task, run = folder / "tasks" / file.stem, folder / "runs" / file.stem
    if run.exists():
        result = coevo.resume(run)
    else:
        texts = {f"environment/{name}": text for name, text in listed["inputs"].items()}
        texts["instruction.md"], texts[f"tests/{listed['output']}"] = (
            listed["instruction"],
            listed["expected"],
        )
        texts["tests/test_output.py"] = _HIDDEN_TEST.format(name=listed["output"])
        replace_folder(task, {name: File(text.encode()) for name, text in texts.items()})
        result = coevo.evolve(task, coevo.Settings.load(mode="open", search=False), run_dir=run)
    lines = [f"{file.stem}: {result.outcome}, {result.tokens:,} tokens. Left out: {listed.get('left_out')}"]
    for question in (question for question in result.questions if not question.settled_by):
        lines.append(f"  {question.id}: {question.text} {' | '.join(r.text for r in question.readings)}")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    files = sorted(TASKS.glob("*.toml"))
    with ThreadPoolExecutor(len(files)) as pool:
        print(*pool.map(partial(evolved, parser.parse_args().folder.resolve()), files), sep="\n")


if __name__ == "__main__":
    main()
