"""One trial: a fresh agent, in a fresh sandbox, with one arm's aid."""

import time
from pathlib import Path

from coevo.agent.trajectory import Trajectory
from coevo.batch.results import total_cost
from coevo.evaluation import usage
from coevo.evaluation.aids import Aid, MemoryAid, SkillAid
from coevo.evaluation.cases import Case
from coevo.evaluation.records import Key, Trial
from coevo.models.client import Client
from coevo.models.journal import JOURNAL_FILE, Journal
from coevo.models.reply import Model
from coevo.roles import fresh_agent, labeller
from coevo.roles.setup import RoleSetup
from coevo.runs.folder import TRAJECTORY
from coevo.sandbox.base import Sandbox
from coevo.sandbox.snapshot import Snapshot
from coevo.sandbox.transfer import TransferError
from coevo.settings import Settings
from coevo.skill import skill_dir
from coevo.store import load, save, write_atomically
from coevo_verifiers.oracle import Judgement


def run_trial(key: Key, case: Case, model: Model, settings: Settings, folder: Path) -> Trial:
    """If it was interrupted, the replies on record are used again."""
    journal, client = _client(model, settings, folder)
    aid, sandboxes = case.aids[key.arm], case.sandboxes
    setup = RoleSetup(
        case.task.instruction, {}, sandboxes, client, settings.max_turns, secrets=settings.secrets
    )
    skill = aid if isinstance(aid, SkillAid) else None
    memory = [f"{aid.place}/{name}" for name in aid.files] if isinstance(aid, MemoryAid) else []
    with sandboxes.scratch() as scratch:
        archive, mounts = Path(scratch, "result.tar"), case.mounts(key.arm, Path(scratch))
        env = skill_dir.environment(skill.files, skill.place, client.format == 1) if skill else {}
        with sandboxes.open(packages=case.packages[key.arm], mounts=mounts, env=env) as sandbox:
            started = time.monotonic()
            agent, finished = fresh_agent.work_unbidden(setup, sandbox, skill, memory)
            seconds = time.monotonic() - started
            lost = _keep(sandbox, archive)
        judgement = lost or case.judge(Snapshot(archive))
    conversation = journal.conversations()[0]
    session = f"{key.case} {key.model} {key.arm} {key.repeat}"
    write_atomically(folder / TRAJECTORY, Trajectory.of(conversation, session, agent.last_seen).as_json())
    save(folder / "judgement.json", judgement)
    replies = [exchange.reply for exchange in conversation]
    return Trial(
        **dict(key),
        outcome="passed" if judgement.passed else "failed",
        finished=finished,
        opened=aid and usage.opened(aid, agent.log, conversation[0].prompt),
        ran=aid and usage.ran(aid, agent.log),
        tokens=sum(reply.tokens for reply in replies),
        cost=total_cost([reply.cost for reply in replies]),
        seconds=round(seconds, 2),
    )


def labelled(trial: Trial, aid: Aid | None, model: Model, settings: Settings, folder: Path) -> Trial:
    """The labeller learns the verdict, and never sees the judge's log."""
    label = labeller.label(
        _client(model, settings, folder)[1],
        load(folder / TRAJECTORY, Trajectory),
        passed=trial.outcome == "passed",
        aided=aid is not None,
        skill=aid.body if isinstance(aid, SkillAid) else None,
    )
    return trial.model_copy(update={"label": label})


def _keep(sandbox: Sandbox, archive: Path) -> Judgement | None:
    """A failure, if what the agent left is too large to keep, which is its own doing."""
    try:
        sandbox.snapshot(archive)
    except TransferError as error:
        return Judgement(reward=0, log=str(error))
    return None


def _client(model: Model, settings: Settings, folder: Path) -> tuple[Journal, Client]:
    folder.mkdir(parents=True, exist_ok=True)
    journal = Journal(folder / JOURNAL_FILE, folder)
    return journal, Client(model, journal, settings)
