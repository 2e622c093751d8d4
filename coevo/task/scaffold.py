"""Starting a task."""

from pathlib import Path

from coevo.errors import InputError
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


def create_task(folder: Path) -> None:
    if (folder / INSTRUCTION).exists():
        raise InputError(f"{folder / INSTRUCTION} exists already. Edit it, or name another folder.")
    try:
        (folder / "environment").mkdir(parents=True, exist_ok=True)
        (folder / INSTRUCTION).write_text(_INSTRUCTION, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from error
