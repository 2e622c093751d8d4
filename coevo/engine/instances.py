"""Running a frozen skill on a task's hidden instances."""

from pathlib import Path

from coevo.disk import disk_errors
from coevo.engine.context import Context
from coevo.errors import CoevoError, DiskFullError
from coevo.harness.harness import Harness
from coevo.harness.oracle import Oracle
from coevo.sandbox.snapshot import Snapshot
from coevo.skill.installed import Installed
from coevo.store import load, save
from coevo.task.model import Instance
from coevo.task.sandboxes import instance_task, sandboxes_for
from coevo_verifiers.oracle import Judgement


def run_instances(ctx: Context, skill: Installed) -> dict[str, Judgement]:
    """One that is on record is not run again. One that could not be run has no reward."""
    records = {
        instance: ctx.run.oracle / "instances" / f"{instance.name}.json" for instance in ctx.task.instances
    }
    for instance, record in records.items():
        if not record.exists():
            try:
                with disk_errors(ctx.run.path):
                    save(record, _judge(ctx, instance, skill))
            except DiskFullError:
                raise
            except CoevoError as error:
                save(record, Judgement(reward=None, log=str(error)))
    return {instance.name: load(record, Judgement) for instance, record in records.items()}


def _judge(ctx: Context, instance: Instance, skill: Installed) -> Judgement:
    task = instance_task(ctx.task, instance, ctx.run.scratch)
    harness = Harness(sandboxes_for(task, ctx.settings, ctx.run.scratch, private=ctx.run.path), task)
    with harness.sandboxes.scratch() as scratch:
        if crash := harness.try_command(skill, archive := Path(scratch, "result.tar")):
            return Judgement(reward=0, log=f"{crash.output}\n[{crash.status}]")
        return Oracle(task, harness, ctx.settings.sandbox == "none").verdict(Snapshot(archive))
