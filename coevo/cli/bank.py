"""`coevo bank`: the commands that change a bank."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coevo.cli import browse, options
from coevo.cli.output import Status, say, show, show_json
from coevo.errors import InputError

if TYPE_CHECKING:
    from coevo.bank.records import Entry
    from coevo.runs.records import Admission


@click.group(commands=[browse.list_skills, browse.show_skill, browse.find])
def bank() -> None:
    """Keep skills with their versions, tests and memory."""


@bank.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@click.option("--task", type=options.PATH, help="The task for a frozen skill that lies outside its run.")
@options.bank
@options.sandbox
@options.variables
@options.network
@options.as_json
def add(paths: tuple[Path, ...], task: Path | None, as_json: bool, **flags: Any) -> None:
    """Test the skills in each PATH, and add those that pass. A PATH is a skill, a run or a folder of them."""
    from coevo.bank import upkeep
    from coevo.bank.finding import Finder
    from coevo.task.load import load_task

    skills = list(dict.fromkeys(skill for path in paths for skill in upkeep.skills_in(path)))
    if task and len(skills) > 1:
        raise InputError(f"--task names the task of one skill, and there are {len(skills)}.")
    task = task and load_task(task).path
    opened, settings = options.open_bank(flags, create=True)
    results = upkeep.add(opened, skills, task, settings)
    admissions = [result for result in results if not isinstance(result, InputError)]
    alike = Finder.of(opened, say).look_alikes(
        [each.name for each in admissions if each.status == "published"]
    )
    documents = []
    for path, result in zip(skills, results, strict=True):
        if isinstance(result, InputError):
            say(f"Error: {result}")
            documents.append({"path": str(path), "ok": False, "status": "unreadable", "reason": str(result)})
            continue
        others = alike.get(result.name, [])
        documents.append({"path": str(path), "ok": result.ok, **dict(result), "look_alikes": others})
        if not as_json:
            show(str(result))
            browse.warn_of_look_alikes(result.name, others)
    if as_json:
        show_json(documents)
    if len(admissions) < len(results):
        sys.exit(Status.BAD_INPUT)
    sys.exit(Status.SUCCEEDED if all(each.ok for each in admissions) else Status.DID_NOT_PASS)


@bank.command()
@click.argument("name")
@click.argument("text")
@options.bank
@options.as_json
def note(name: str, text: str, as_json: bool, **flags: Any) -> None:
    """Add TEXT to the memory of the skill NAME."""
    from coevo.bank import upkeep

    notes = upkeep.note(options.open_bank(flags)[0], name, text)
    if as_json:
        show_json({"memory": notes})
    else:
        show("\n".join(f"- {note}" for note in notes))


@bank.command()
@click.argument("name")
@click.option("--reason", default="", help="Why, for whoever shares the bank.")
@options.bank
@options.as_json
def archive(name: str, reason: str, as_json: bool, **flags: Any) -> None:
    """Take the skill NAME out of use. It is kept, and can be restored."""
    from coevo.bank import upkeep

    _tell(upkeep.archive(options.open_bank(flags)[0], name, reason), "is archived", as_json)


@bank.command()
@click.argument("name")
@options.bank
@options.as_json
def restore(name: str, as_json: bool, **flags: Any) -> None:
    """Put the archived skill NAME back in use."""
    from coevo.bank import upkeep

    _tell(upkeep.archive(options.open_bank(flags)[0], name, None), "is in use", as_json)


@bank.command()
@click.argument("name")
@click.option("--to", type=click.IntRange(1), metavar="VERSION", help="By default, the one before.")
@options.bank
@options.as_json
def rollback(name: str, to: int | None, as_json: bool, **flags: Any) -> None:
    """Bring an earlier version of the skill NAME back, as its newest."""
    from coevo.bank import upkeep

    entry = upkeep.roll_back(options.open_bank(flags)[0], name, to)
    _tell(entry, f"is as version {entry.parents[0].version} was", as_json)


@bank.command()
@click.argument("candidate")
@click.option("--force", is_flag=True, help="Publish it even if it fails, or would undo a later version.")
@options.bank
@options.sandbox
@options.variables
@options.network
@options.as_json
def approve(candidate: str, force: bool, as_json: bool, **flags: Any) -> None:
    """Publish a CANDIDATE that the gate held back. Whatever tests it has are still run."""
    from coevo.bank import upkeep

    opened, settings = options.open_bank(flags)
    _conclude(upkeep.approve(opened, candidate, force, settings), as_json)


@bank.command()
@click.argument("first")
@click.argument("second")
@options.bank
@options.models
@options.caps
@options.sandbox
@options.variables
@options.network
@options.as_json
def merge(first: str, second: str, as_json: bool, **flags: Any) -> None:
    """Have a model make one skill of two, under the FIRST one's name. It must pass the tests of both."""
    from coevo.bank import merging

    opened, settings = options.open_bank(flags)
    _conclude(merging.merge(opened, first, second, settings), as_json)


@bank.command()
@click.argument("remote", required=False)
@options.bank
@options.as_json
def sync(remote: str | None, as_json: bool, **flags: Any) -> None:
    """Pull from the git repository REMOTE, and push to it. It is remembered. A conflict gives status 1."""
    from coevo.bank import sync as sharing

    synced = sharing.sync(options.open_bank(flags, create=remote is not None)[0], remote)
    if as_json:
        show_json(vars(synced))
    else:
        show(f"Received: {', '.join(synced.received) or 'no skill'}.")
        show(f"Sent: {', '.join(synced.sent) or 'no skill'}.")
    for line in synced.warnings:
        say(line)
    sys.exit(Status.DID_NOT_PASS if synced.conflicts else Status.SUCCEEDED)


def _tell(entry: "Entry", what: str, as_json: bool) -> None:
    if as_json:
        show_json(entry.model_dump(mode="json"))
    else:
        show(f"{entry.name}, version {entry.version}, {what}.")


def _conclude(admission: "Admission", as_json: bool) -> None:
    if as_json:
        show_json({"ok": admission.ok, **dict(admission)})
    else:
        show(str(admission))
    sys.exit(Status.SUCCEEDED if admission.ok else Status.DID_NOT_PASS)
