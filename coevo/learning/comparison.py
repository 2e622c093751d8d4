"""The old version beside the new: rollouts of both on the same cases, which are rebuilt from logs."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

from coevo.bank.git import is_storable
from coevo.bank.records import Comparison
from coevo.bank.version import Version
from coevo.errors import InputError
from coevo.files import File, Tree
from coevo.harness.agents.choose import fresh_agent
from coevo.harness.graders.oracle import OracleGrader
from coevo.harness.harness import Harness, setup_without_task
from coevo.harness.task_audit import audit
from coevo.logs.episodes import Episode
from coevo.models.reply import Cursor
from coevo.models.work_folder import WorkFolder
from coevo.pip_requirements import requirement_errors
from coevo.roles import rebuilder
from coevo.roles.fresh_agent import offer
from coevo.roles.setup import CASE
from coevo.sandbox.choose import choose
from coevo.skill.candidate import Installed
from coevo.store import temporary_folder, write_tree
from coevo.task.load import CONFIG, INSTRUCTION, load_task
from coevo.task.model import Task

REBUILT = "rebuilt"
"""In a bank, with a folder for each log."""

_SHOWN_CHARACTERS = 40_000
_PARTS = (INSTRUCTION, "environment/", "tests/", "solution/")
_NOT_FROM_A_LOG = ("environment/Dockerfile", "environment/docker-compose", "environment/compose")
_CONFIG = File(b'[environment]\nnetwork_mode = "no-network"\n\n[agent]\ntimeout_sec = 120\n')


def rebuild(work: WorkFolder, episode: Episode) -> Tree:
    """A small task with hidden tests, audited before it judges anything. Empty if none could be made."""

    def objection(files: Tree) -> str | None:
        if unwanted := [name for name in files if not _is_allowed(name)]:
            return f"Remove {', '.join(unwanted)}: a case has only {', '.join(_PARTS)}, and no image."
        with temporary_folder(work.scratch) as folder:
            try:
                found = audit(as_task(files, folder), work.settings.updated({"max_mutants": 0})).problems
            except InputError as error:
                found = (str(error),)
            return "\n".join(found).replace(str(folder), CASE) or None

    setup = setup_without_task(work, "rebuilder")
    return rebuilder.rebuild(setup, episode.as_text(_SHOWN_CHARACTERS), objection) or {}


def as_task(files: Tree, folder: Path) -> Task:
    """What came of a log has no say in its sandbox: it builds no image, and gets no network or variable."""
    write_tree(folder, {**{name: file for name, file in files.items() if _is_allowed(name)}, CONFIG: _CONFIG})
    return load_task(folder)


def _is_allowed(name: str) -> bool:
    return name.startswith(_PARTS) and not name.startswith(_NOT_FROM_A_LOG) and is_storable(name)


def compare(
    work: WorkFolder, log: str, files: Tree, held_out: bool, old: Version | None, new: Version, rollouts: int
) -> Comparison:
    passes, name, real = {"old": 0, "new": 0, "never_loaded": 0}, work.settings.agent, None
    with temporary_folder(work.scratch) as folder:
        task = as_task(files, folder / "case")
        settings = work.settings.updated({"sandbox": choose(work.settings, task.environment)})
        harness = Harness(task, settings, work.scratch)
        (oracle := OracleGrader(harness)).on_untouched()
        for repeat, (arm, version) in product(range(1, rollouts + 1), {"old": old, "new": new}.items()):
            skill = Installed.write(version.candidate(), folder / arm) if version else None
            part = work.part(f"{arm}-{repeat}" if name == "coevo" else f"{name}-{arm}-{repeat}")
            agent = fresh_agent(
                name, harness.role_setup(part.client()), Cursor(role="fresh_agent"), offer(skill)
            )
            with requirement_errors():
                rollout = harness.roll_out(agent, skill, folder / "result.tar")
            passes[arm] += (passed := not rollout.error and oracle.grade(rollout).passed)
            if name != "coevo":
                real = f"{agent.label} on {rollout.trace.conversation[0].reply.model}"
                passes["never_loaded"] += passed and arm == "new" and not rollout.trace.loaded
    return Comparison(log=log, kept_back=held_out, trials=rollouts, agent=real, **passes)


def doubt_of(comparisons: Sequence[Comparison]) -> str:
    """Why the new version may not be published. Empty if it gains on a held-out log, and loses on none."""
    if worse := [each.log for each in comparisons if each.new < each.old]:
        return f"It does worse than before on the cases of {', '.join(worse)}."
    if not comparisons:
        return "No case could be rebuilt from the logs, so nothing shows that it helps."
    if not any(each.kept_back and each.new - each.never_loaded > each.old for each in comparisons):
        unloaded = sum(each.never_loaded for each in comparisons)
        why = f" The agent never loaded it in {unloaded} of the rollouts that passed." if unloaded else ""
        return f"It gains on no case from a held-out log.{why}"
    return ""


def proof_of(comparisons: Sequence[Comparison]) -> str:
    new, old = sum(each.new for each in comparisons), sum(each.old for each in comparisons)
    rollouts = sum(each.trials for each in comparisons)
    by = f" of {comparisons[0].agent}" if comparisons[0].agent else ""
    return f"{new} of {rollouts} rollouts{by} on cases rebuilt from logs, up from {old}"
