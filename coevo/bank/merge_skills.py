"""Making one skill of two that look alike."""

import shutil

from coevo.bank.bank import Bank
from coevo.bank.gate import Offer, admit, failed_tests
from coevo.bank.version import Version
from coevo.errors import InputError
from coevo.files import subtree
from coevo.harness.harness import setup_without_task
from coevo.models.budget import CapReachedError
from coevo.models.work_folder import WorkFolder, work_folder
from coevo.roles.editor import Edit, Editor
from coevo.roles.templates import render
from coevo.runs.records import Admission
from coevo.sandbox.base import MOUNTS
from coevo.settings import Settings
from coevo.skill.candidate import SKILL_FILE
from coevo.store import write_tree

_OTHER = f"{MOUNTS}/other"
_INPUTS = f"{MOUNTS}/inputs"


def merge(bank: Bank, first: str, second: str, settings: Settings) -> Admission:
    """The result takes the first one's name, and the second is archived."""
    view = bank.now()
    kept, other = view.require(first), view.require(second)
    if kept.name == other.name:
        raise InputError(f"Name two different skills, and not {kept.name} twice.")
    regressions = [*kept.regressions.values(), *other.regressions.values()]
    notes = [*view.memory(kept.name), *view.memory(other.name)]
    with work_folder(bank.private / "merges" / f"{kept.key}+{other.key}", settings) as place:
        try:
            edit, failures = _edit(place, kept, other, notes)
        except CapReachedError as error:
            return Admission(name=kept.name, status="refused", reason=error.sentence)
    if edit and edit.skill:
        version = Version.of(edit.skill.files(), "merged").derived_from(kept, other)
        untested = " and ".join(each.name for each in (kept, other) if not each.regressions)
        doubt = f"{untested} had no tests to hold it to." if untested else ""
        offer = Offer(version, passed=[each.digest for each in regressions], exact=True, doubt=doubt)
        (admission,) = admit(bank, [offer], settings)
    else:
        reason = edit.reason if edit else f"No merge that passes was handed in. {' '.join(failures[:3])}"
        admission = Admission(name=kept.name, status="refused", reason=reason.strip())
    shutil.rmtree(place.path, ignore_errors=True)  # or the next try would replay this one
    return admission


def _edit(
    place: WorkFolder, kept: Version, other: Version, notes: list[str]
) -> tuple[Edit | None, list[str]]:
    """Also gives the failures of the last merge that was tried."""
    regressions = [*kept.regressions.values(), *other.regressions.values()]
    failures: list[str] = []

    def objection(edit: Edit) -> str | None:
        failures[:] = failed_tests(edit.skill.files(), regressions, place.settings) if edit.skill else ()
        return "\n".join(failures) or None

    mounts = {_OTHER: place.scratch / "other", _INPUTS: place.scratch / "inputs"}
    write_tree(mounts[_OTHER], other.files)
    write_tree(mounts[_INPUTS], {})
    commands = {}
    for number, each in enumerate(regressions, start=1):
        if each.command:
            write_tree(mounts[_INPUTS] / str(number), subtree(each.task, "environment/"))
            commands[f"{_INPUTS}/{number}"] = each.command.line()
    prompt = render(
        "editor/merge.md", place=_OTHER, other=other.files[SKILL_FILE].text, commands=commands, memory=notes
    )
    return Editor(setup_without_task(place, "editor")).edit(
        kept.candidate(), prompt, mounts, objection
    ), failures
