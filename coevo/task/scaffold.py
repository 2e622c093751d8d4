"""Starting a task."""

from pathlib import Path

from coevo.errors import InputError, file_errors
from coevo.task.brief import Brief, OwnFiles
from coevo.task.load import INSTRUCTION

_INSTRUCTION = """\
<!--
Below this comment, describe the job as you would to a new colleague:
- what it is for, and which files in environment/ are its inputs;
- the name and the exact format of each file that it must produce;
- any rule that cannot be seen from the data.

Name files by their paths inside environment/, which is the working folder.
List Python packages that the job needs in environment/requirements.txt.
Background goes in docs/. Hidden pytest files in tests/ are optional.
-->
"""


def create_task(folder: Path, own: OwnFiles | None = None) -> Brief:
    if (folder / INSTRUCTION).exists():
        raise InputError(f"{folder / INSTRUCTION} exists already. Edit it, or name another folder.")
    brief = Brief.of(_INSTRUCTION, own, apart=[folder]) if own else Brief(_INSTRUCTION, {}, ())
    with file_errors(folder):
        (folder / "environment").mkdir(parents=True, exist_ok=True)
    brief.write(folder)
    return brief
