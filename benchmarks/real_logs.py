"""What coevo reads in real logs, against a second reading that shares no code with it.

python -m benchmarks.real_logs FOLDER...

The second reading searches a log's raw text. It takes a skill as used where the agent's program confirms that
it loaded one, counts the calls of tools, and takes a Harbor trial's reward from verifier/reward.txt, a file
that coevo does not read. Each difference is printed.
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from coevo.errors import InputError
from coevo.logs.discovery import read_logs
from coevo.logs.episodes import Episode

_LOADED = re.compile(
    r"""(?:"Launching\ skill:\ (?:[\w-]+:)* | "Base\ directory\ for\ this\ skill:\ [^\\]*/
        | "<activated_skill\ name=\\" | "<skill>\\n<name>
        | "name":"SKILL\.md","path":"[^"]*/(?=[\w-]+/SKILL\.md")
        | "filePath":"[^"]*/(?=[\w-]+/SKILL\.md","content")
        | "<command-message>[^<]*</command-message>\\n<command-name>/(?!review<)(?:[\w-]+:)*)([\w-]+)""",
    re.VERBOSE,
)
_CALL = re.compile(r'"type":"(?:tool_use|function_call|custom_tool_call)"|"args": \{')
_COMMAND = '"type":"CommandExecution"'
_FAILED = re.compile(r'"exit_code":-?[1-9]|"text":"Script failed')
_NESTED = '"type":"progress"'
"""Claude Code repeats a subagent's turns in such lines."""


def sources(folder: Path) -> Iterator[tuple[Path, Path, str]]:
    """What to import, the log in it, and its outcome."""
    for log in sorted(folder.rglob("*.jsonl")):
        trial = next((each for each in log.parents if (each / "verifier/reward.txt").exists()), None)
        if trial is None:
            yield log, log, "unknown"
        else:
            yield (
                trial,
                log,
                "success" if float((trial / "verifier/reward.txt").read_text()) == 1 else "failure",
            )


def comparisons(episode: Episode, log: Path, outcome: str) -> Iterator[tuple[str, object, object]]:
    text = "\n".join(line for line in log.read_text().split("\n") if _NESTED not in line)
    skills = {name.replace("_", "-") for name in _LOADED.findall(text)}
    yield "skills" if skills else "no skill", set(episode.skills), skills
    if outcome != "unknown":
        yield "outcome", episode.outcome, outcome
    if any(step.after_gap for step in episode.steps):
        return
    if _COMMAND in text:  # one call of Codex may run many commands
        failed = sum(step.failed for step in episode.steps)
        yield "failures", failed, len(_FAILED.findall(text))
    else:
        yield "calls", sum(step.kind == "action" for step in episode.steps), len(_CALL.findall(text))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    counts: Counter[tuple[str, str]] = Counter()
    agreed: Counter[tuple[str, str]] = Counter()
    seconds = 0.0
    for source, log, outcome in (each for folder in parser.parse_args().folders for each in sources(folder)):
        try:
            started = time.process_time()
            [episode] = read_logs([source])
            seconds += time.process_time() - started
        except InputError as error:
            print(error)
            continue
        whole = ("all records known", episode.passed_over.unknown, 0)
        for what, ours, theirs in (whole, *comparisons(episode, log, outcome)):
            counts[episode.agent, what] += 1
            agreed[episode.agent, what] += ours == theirs
            if ours != theirs:
                print(f"{log}: {what}: coevo has {ours}, the second reading {theirs}")
    for (agent, what), count in sorted(counts.items()):
        print(f"{agent}, {what}: {agreed[agent, what]} of {count}")
    print(f"{seconds:.0f} s of CPU")


if __name__ == "__main__":
    main()
