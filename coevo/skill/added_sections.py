"""The sections that coevo adds below a skill's body: its readings, needs and paths, and an example."""

import re
import shlex
from collections.abc import Sequence

from coevo.skill.questions import Question, Reading

UNPASSED = "> **This skill did not pass its tests: it failed, or is unverified.** Check its results."

_LIST = r"\n(?:\n- .*)+"
# It matches the wording of every release, since their skills are read back.
_ADDED = re.compile(
    r"(\n\n## Python packages\n(\n- `.*`)+"
    r"(\n\nIf one is missing, run these lines.*\n\n```bash\n(.+\n)+```)?)?"
    rf"(\n\n## Environment variables\n\nThese must be set.*(?P<variables>{_LIST}))?"
    r"(\n\n## Paths\n\n(`\$SKILL_DIR` is the folder|The paths of this skill's own files).*)?"
    r"(\n\n## Tested command\n\n(This does the whole job|This is an example, with).*"
    rf"\n\n```bash\n.*\n```(\n\nIts arguments:{_LIST})?)?\Z"
)


def readings(questions: Sequence[Question]) -> list[str]:
    """This one stays in the body when a skill is read back, since no other place holds what was settled."""

    def stated(question: Question) -> str:
        line = f"- {question.text} {question.followed.text.rstrip('.')}"
        if question.followed.options:
            return f"{line}: always pass {_options(question.followed)}."
        others = [
            f"{_options(other)}: {other.text.rstrip('.')}" for other in question.others if other.options
        ]
        return f"{line}. ({'; '.join(others)}.)" if others else f"{line}."

    return [
        "## Readings",
        "The task left these points open. These readings hold over the text above, but not over a request.",
        "\n".join(map(stated, questions)),
    ]


def packages(requirements: Sequence[str]) -> list[str]:
    """They go in a virtual environment: a system's Python may refuse them, and `-I` ignores PYTHONPATH."""
    install = f'pip install --quiet --target "$venv"/lib/*/site-packages {shlex.join(requirements)}'
    return [
        "## Python packages",
        "\n".join(f"- `{line}`" for line in requirements),
        "If one is missing, run these lines ahead of the skill's command, in the same shell. "
        "They need uv or pip, and do not change the system's Python.",
        _bash(
            'venv="$(mktemp -d)"',
            'python3 -m venv --without-pip --system-site-packages "$venv"',
            f'uv {install} --python "$venv/bin/python" ||',
            f"  python3 -m {install}",
            'export PATH="$venv/bin:$PATH"',
        ),
    ]


def variables(names: Sequence[str]) -> list[str]:
    return [
        "## Environment variables",
        "These must be set. If one is not, ask the user to set it. Never print or store its value.",
        "\n".join(f"- `{name}`" for name in names),
    ]


def paths(file: str, needs_skill_dir: bool) -> list[str]:
    return [
        "## Paths",
        f"The paths of this skill's own files, such as `{file}`, start from its base directory, which "
        "holds this file. Stay in the user's folder, and write such a path in full, in quotes."
        + (" First set and export `$SKILL_DIR` as that base directory." if needs_skill_dir else ""),
    ]


def example(line: str, explanation: Sequence[str]) -> list[str]:
    return [
        "## Tested command",
        "This is an example, with one request's arguments. Choose your own, and give the script's full path.",
        _bash(line),
        *(["Its arguments:", "\n".join(f"- {item}" for item in explanation)] if explanation else []),
    ]


def without_additions(body: str) -> str:
    """A frozen skill's body as its author wrote it: without the label and the sections that coevo adds."""
    return _ADDED.sub("", body.strip().removeprefix(UNPASSED).strip(), count=1) + "\n"


def variables_in(body: str) -> tuple[str, ...]:
    """Those that a frozen skill's body says that it needs."""
    added = _ADDED.search(body.strip())
    return tuple(re.findall(r"`(\w+)`", added["variables"] or "")) if added else ()


def _options(reading: Reading) -> str:
    return f"`{shlex.join(reading.options)}`"


def _bash(*lines: str) -> str:
    return "\n".join(["```bash", *lines, "```"])
