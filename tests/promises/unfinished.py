"""Makes unfinished-N.tar.xz: work that the release of format N left for a later one to resume or replay.

Usage: python -m tests.promises.unfinished N PYTHON, where PYTHON has that release installed.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tests import tiny_task as tiny
from tests.scripted_model import ScriptedModel, Silence

FOLDER = Path(__file__).parent
MADE_IN = "made-in.txt"

BATCH = ("batch", "tasks", "--run-dir", "batch", "--jobs", "1")
EVAL = ("eval", "tasks/sums", "--skill", "ended", "--repeats", "1", "--jobs", "1")
WORKS = tiny.bash("echo 30 > total.txt") + tiny.done(summary="added them up")
LABEL = tiny.done(mode="unaided", effect="none", step=3, quote="echo 30 > total.txt", reason="it added them")


def _store(folder, python):
    for name in ("sums", "totals"):
        tiny.make_task(folder / "tasks" / name)
    (folder / MADE_IN).write_text(str(folder))
    with ScriptedModel() as model:
        settings = {**model.settings, "sandbox": "bubblewrap"}
        env = os.environ | {f"COEVO_{name.upper()}": str(value) for name, value in settings.items()}
        processes = []

        def run(status, *command):
            processes.append(subprocess.Popen([python, "-m", "coevo", *command], cwd=folder, env=env))
            assert processes[-1].wait() == status

        def kill(_):
            processes[-1].kill()
            return Silence()

        wrong = tiny.skill(tiny.IGNORES_BRACKETS)
        for name, revision, status in (("killed", kill, -9), ("ended", tiny.skill(), 0)):
            model.script(generator=[wrong, revision], tester=[tiny.STRONG_SUITE, tiny.DIAGNOSIS])
            model.script(fresh_agent=[tiny.USES_THE_SKILL])
            run(status, "evolve", "tasks/sums", "--run-dir", name)
        model.script(tester=[tiny.STRONG_SUITE])
        run(1, *BATCH, "--max-batch-tokens", "500")
        model.script(fresh_agent=[WORKS], referee=[LABEL])
        run(0, *EVAL, "--run-dir", "evaluated")
        run(1, *EVAL, "--run-dir", "capped", "--max-tokens-total", "300")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="stored-") as made:
        _store(Path(made), sys.argv[2])
        with tarfile.open(FOLDER / f"unfinished-{sys.argv[1]}.tar.xz", "x:xz") as archive:
            archive.add(made, ".", filter=lambda member: None if "/.scratch" in member.name else member)
