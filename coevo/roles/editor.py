"""The editor changes or writes a skill of a bank. It works from another skill or from logs, not a task."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from coevo.agent.blocks import RefusedError, fields, keyword, refuse_for
from coevo.case_files import case_folders
from coevo.models.reply import Cursor
from coevo.roles.generator import skill_files
from coevo.roles.setup import SKILL, RoleSetup, Submission, run_role
from coevo.roles.templates import render
from coevo.skill.candidate import SKILL_FILE, Candidate, Card, without_frontmatter
from coevo.skill.files import without_cases
from coevo.skill.rules import faults

_LOCKED = "tests/"
Objection = Callable[["Edit"], str | None]


@dataclass(frozen=True)
class Edit:
    skill: Candidate | None
    """None if the editor holds that nothing should be done."""
    reason: str
    evidence: str


def edit_skill(
    setup: RoleSetup, start: Candidate | None, prompt: str, mounts: Mapping[str, Path], objection: Objection
) -> Edit | None:
    """None if it gave up. A skill that it starts from keeps its name, its tests and, unseen, its cases."""

    def accept(work: Submission) -> Edit:
        said = fields(work.done, ("decision", "name", "description", "reason", "evidence"))
        decision = keyword(said, "decision")
        if decision not in ("change", "skip") or not said.get("reason"):
            raise RefusedError("`done` needs `decision: change` or `skip`, and `reason:`.")
        skill = _skill(start, said, work, setup.sandboxes.workdir) if decision == "change" else None
        edit = Edit(skill, said["reason"], said.get("evidence", ""))
        refuse_for(objection(edit))
        return edit

    setup, files = replace(setup, background=mounts), without_cases(start.sources()) if start else {}
    resources = files.keys() - {SKILL_FILE}
    briefing = render(
        "editor/skill.md", start=start, resources=resources, folder=SKILL, sandboxes=setup.sandboxes
    )
    return run_role(setup, Cursor(role="editor"), files, prompt, accept, briefing=briefing)[0]


def _skill(start: Candidate | None, said: Mapping[str, str], work: Submission, workdir: str) -> Candidate:
    files = skill_files(work, start)
    card = start.card if start else Card(name=said.get("name", ""), description="", body="", command=None)
    changes = {
        "description": " ".join(said.get("description", "").split()) or card.description,
        "body": without_frontmatter(files[SKILL_FILE].text),
    }
    own = start.resources if start else {}
    locked = {name: file for name, file in own.items() if name.startswith((_LOCKED, *case_folders(own)))}
    resources = {name: file for name, file in files.items() if name != SKILL_FILE}
    skill = Candidate(card.model_copy(update=changes), resources | locked, start.header if start else "")
    refuse_for(*faults(skill, workdir, start, work.reply_format))
    if start and skill.files() == start.rewritten().files():
        raise RefusedError("Nothing has changed. Write the files, or hand in `decision: skip`.")
    return skill
