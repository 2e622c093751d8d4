"""An own task, replayed from model-written replies: a skill, feedback, an install, and new inputs."""

import csv
import re
from pathlib import Path

import pytest

import coevo
from coevo.files import read_tree
from coevo.runs.recording import replaying
from coevo.task.model import Task
from coevo.task.sandbox_setup import sandboxes_for

TASK = Path(__file__).parents[1] / "tasks/supplier-invoices"
UNSEEN = Path(__file__).parent / "data/unseen-invoice"
MACHINE = coevo.Settings(sandbox="bubblewrap")


def rows(text):
    return list(csv.reader(text.splitlines()))


@pytest.mark.thorough
def test_the_installed_skill_reads_unseen_invoices_with_only_what_it_declares(needs_bubblewrap, tmp_path):
    result = coevo.evolve(TASK, replaying(TASK / "recording", MACHINE))
    assert (result.outcome, [each.words for each in result.feedback]) == (
        "surrogate-only",
        ["credit notes count as negative"],
    )
    skill = coevo.export(result.run_dir, ".claude/skills")
    told = (skill / "SKILL.md").read_text().partition("## Python packages")[2]
    command = re.search(r"```bash\n(.*)\n```", told)[1].replace("scripts/", "/coevo/skill/scripts/")
    sandboxes = sandboxes_for(Task.blank(tmp_path), MACHINE, tmp_path, private=tmp_path)

    def output_with(packages):
        with sandboxes.open(
            packages=sandboxes.python.install(packages), mounts={"/coevo/skill": skill}
        ) as box:
            box.write(f"{sandboxes.workdir}/invoices", read_tree(UNSEEN / "invoices"))
            box.run(command)
            return box.read_file(f"{sandboxes.workdir}/invoices.csv")

    assert output_with([]) is None
    made = output_with(re.findall(r"^- `(.*)`", told, re.MULTILINE))
    assert rows(made.decode("utf-8-sig")) == rows((UNSEEN / "expected.csv").read_text())
