import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from coevo.bank.bank import Bank
from coevo.files import File, digest_tree
from coevo.skill.files import read_folder
from tests.bank.skills import add, git, write_skill

WRITER = """
import itertools, sys
from pathlib import Path
from coevo.bank import add_skill
from coevo.bank.bank import Bank
from tests.bank.skills import SETTINGS, write_skill

me = sys.argv[1]
print("ready", flush=True)
sys.stdin.readline()
for n in itertools.count():
    name = "shared" if n % 2 else f"skill-{me}-{n}"
    files = {f"references/{k}.md": f"{me} {n} " * 500 for k in range(20)}
    skill = write_skill(f"sources/{me}-{n}", name, f"{me} {n}", files=files)
    (admission,) = add_skill.add(Bank.open(Path("bank"), create=True), [skill], None, SETTINGS)
    print(name, admission.version, skill, flush=True)
"""


@pytest.mark.thorough
def test_eight_writers_killed_mid_write_lose_nothing_and_leave_no_half_written_skill():
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, str(n)], env=env, **pipes) for n in range(8)]
    assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * 8
    for writer in writers:
        print(file=writer.stdin, flush=True)
    done, dice = [writer.stdout.readline() for writer in writers], random.Random(1)
    pending, sources = Path("bank/.git/coevo/pending"), Path("sources")
    for number, writer in enumerate(reversed(writers)):
        time.sleep(dice.uniform(0.1, 0.6))
        while not (pending.exists() and _holds_the_lock(writer.pid)):
            assert writer.poll() is None
        time.sleep(dice.uniform(0, 0.03))
        (os.kill if number % 2 else os.killpg)(writer.pid, signal.SIGKILL)  # some leave their git running
        done += writer.communicate()[0].splitlines()

    offered = {digest_tree(read_folder(folder)) for folder in sources.glob("*/*")}
    assert {digest_tree(read_folder(folder)) for folder in Path("bank/skills").iterdir()} <= offered
    view = Bank.open(Path("bank")).now()
    for name, number, source in map(str.split, done):
        stored = {entry.version: entry.digest for _, entry in view.history(name)}
        assert stored[int(number)] == digest_tree(read_folder(Path(source)))
    assert sorted(path.name for path in Path("bank/skills").iterdir()) == sorted(view.names())
    assert git("bank", "status", "--porcelain") == ""
    git("bank", "fsck", "--strict")
    assert add("bank", "afterwards").ok


def _holds_the_lock(pid):
    return any(line.split()[4] == str(pid) for line in Path("/proc/locks").read_text().splitlines())


def test_a_write_that_was_cut_short_after_its_commit_is_finished_by_the_next_command(bank):
    add("bank", "one", "First.")
    before = git("bank", "rev-parse", "HEAD").strip()
    opened = Bank.open(Path("bank"))
    opened.now().git.commit([before], "A note", {"skills/one/.memory.md": File(b"- Mind the gap.\n")})
    (opened.private / "pending").write_text(before)
    Path("bank/.git/index.lock").touch()
    assert bank("list").exit_code == 0
    assert Path("bank/skills/one/.memory.md").read_text() == "- Mind the gap.\n"
    assert git("bank", "status", "--porcelain") == ""


def test_a_bank_of_a_newer_format_is_refused(bank, cli):
    add("bank", "one")
    Path("bank/bank.json").write_text('{"format": 99}')
    git("bank", "commit", "-am", "Upgrade")
    for result in (bank("list"), bank("add", write_skill(".", "two")), cli("export", "bank", "--to", "out")):
        assert result.exit_code == 2
        assert "newer coevo, in format 99" in result.stderr


@pytest.mark.parametrize(
    ("is_repository", "words"), [(False, "neither a bank nor empty"), (True, "not a bank")]
)
def test_a_folder_that_holds_something_else_is_left_alone(bank, is_repository, words):
    write_skill("bank", "mine")
    if is_repository:
        for command in (["init"], ["add", "."], ["commit", "-m", "Mine"]):
            git("bank", *command)
    before = sorted(Path("bank").rglob("*"))
    result = bank("add", write_skill(".", "one"))
    assert (result.exit_code, sorted(Path("bank").rglob("*"))) == (2, before)
    assert words in result.stderr


def test_reading_makes_no_bank(bank, cli):
    assert "is not a bank" in bank("list").stderr
    assert not Path("bank").exists()
    assert "--bank DIR" in cli("bank", "list").stderr
