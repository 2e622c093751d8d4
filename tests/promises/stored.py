"""Makes format-N.tar.xz: one of each thing that users store, in today's format, from scripted replies."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from coevo.store import FORMAT
from tests import tiny_task as tiny
from tests.scripted_model import ScriptedModel

FOLDER = Path(__file__).parent
NOTE = "Count the lines first."

_JOB = (tiny.INSTRUCTION, "--inputs", "books", "--no-try-description")
_COMMANDS = (
    ("evolve", *_JOB, "--run-dir", "stopped", "--max-tokens-total", "150"),
    ("evolve", "suite/sums", "--run-dir", "ended", "--bank", "bank"),
    ("bank", "note", "add-amounts", NOTE, "--bank", "bank"),
    ("export", "ended", "--to", "skills", "--with-inputs"),
    ("batch", "suite", "--run-dir", "batch", "--one-pass"),
    ("eval", "suite", "--skill", "ended", "--run-dir", "eval", "--repeats", "1", "--no-labels"),
)


def _store(folder):
    shutil.copytree(tiny.make_task(folder / "suite/sums") / "environment", folder / "books")
    with ScriptedModel() as model:
        model.script(
            generator=[tiny.in_books(tiny.skill()), tiny.skill()],
            tester=[tiny.in_books(tiny.STRONG_SUITE), tiny.STRONG_SUITE],
            fresh_agent=[tiny.USES_THE_SKILL],
        )
        settings = {**model.settings, "sandbox": "bubblewrap", "search": False}
        env = os.environ | {f"COEVO_{name.upper()}": str(value) for name, value in settings.items()}
        for command in _COMMANDS:
            ran = subprocess.run([sys.executable, "-m", "coevo", *command], cwd=folder, env=env, check=False)
            assert ran.returncode == ("stopped" in command)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="stored-") as name:
        _store(Path(name))
        with tarfile.open(FOLDER / f"format-{FORMAT}.tar.xz", "x:xz") as archive:
            archive.add(name, ".")
