"""`coevo bank`: the commands that change a bank."""

import sys
from pathlib import Path
from typing import Any

import click

from coevo.bank import adding, maintenance, merge_skills
from coevo.bank.bank import Bank
from coevo.bank.finding import Finder
from coevo.bank.records import Entry
from coevo.bank.sync import remote as sharing
from coevo.cli import options
from coevo.cli.bank_browse import find, list_skills, open_bank, show_skill, warn_of_look_alikes
from coevo.cli.output import Status, finish, say, show, show_json, show_result
from coevo.errors import InputError
from coevo.runs.find_skills import skills_in
from coevo.runs.records import Admission
from coevo.task.load import load_task


@click.group(commands=[list_skills, show_skill, find])
def bank() -> None:
    """Keep skills with their versions, tests and memory."""


@bank.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.frozen_task
@options.bank
@options.running_skills
@options.as_json
def add(paths: tuple[Path, ...], task: Path | None, as_json: bool, **flags: Any) -> None:
    """Test the skills in each PATH, and add those that pass. A PATH is a skill, a run or a folder of them."""
    skills = list(dict.fromkeys(skill for path in paths for skill in skills_in(path)))
    if task and len(skills) > 1:
        raise InputError(f"--task names the task of one skill, and there are {len(skills)}.")
    task = task and load_task(task).path
    settings = options.settings(flags)
    opened = Bank.of(settings, create=True)
    results = adding.add(opened, skills, task, settings)
    admissions = [result for result in results if not isinstance(result, InputError)]
    published = [each.name for each in admissions if each.status == "published"]
    alike = Finder.of(opened, say).look_alikes(published)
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
            warn_of_look_alikes(result.name, others)
    if as_json:
        show_json(documents)
    if len(admissions) < len(results):
        sys.exit(Status.BAD_INPUT)
    finish(all(each.ok for each in admissions))


@bank.command()
@click.argument("name")
@click.argument("text")
@options.bank
@options.as_json
def note(name: str, text: str, as_json: bool, **flags: Any) -> None:
    """Add TEXT to the memory of the skill NAME."""
    notes = maintenance.note(open_bank(flags), name, text)
    show_result({"memory": notes}, "\n".join(f"- {note}" for note in notes), as_json)


@bank.command()
@click.argument("name")
@click.option("--reason", default="", help="Why, for whoever shares the bank.")
@options.bank
@options.as_json
def archive(name: str, reason: str, as_json: bool, **flags: Any) -> None:
    """Take the skill NAME out of use. It is kept, and can be restored."""
    _show_entry(maintenance.archive(open_bank(flags), name, reason), "is archived", as_json)


@bank.command()
@click.argument("name")
@options.bank
@options.as_json
def restore(name: str, as_json: bool, **flags: Any) -> None:
    """Put the archived skill NAME back in use."""
    _show_entry(maintenance.archive(open_bank(flags), name, None), "is in use", as_json)


@bank.command()
@click.argument("name")
@click.option("--to", type=click.IntRange(1), metavar="VERSION", help="By default, the one before.")
@options.bank
@options.as_json
def rollback(name: str, to: int | None, as_json: bool, **flags: Any) -> None:
    """Bring an earlier version of the skill NAME back, as its newest."""
    entry = maintenance.roll_back(open_bank(flags), name, to)
    _show_entry(entry, f"is as version {entry.parents[0].version} was", as_json)


@bank.command()
@click.argument("candidate", metavar="PENDING")
@click.option("--force", is_flag=True, help="Publish it even if it fails, or would undo a later version.")
@options.bank
@options.running_skills
@options.as_json
def approve(candidate: str, force: bool, as_json: bool, **flags: Any) -> None:
    """Publish a PENDING version that the gate held back. Whatever tests it has are still run."""
    settings = options.settings(flags)
    _show_admission(maintenance.approve(Bank.of(settings), candidate, force, settings), as_json)


@bank.command()
@click.argument("first")
@click.argument("second")
@options.bank
@options.models
@options.caps
@options.running_skills
@options.as_json
def merge(first: str, second: str, as_json: bool, **flags: Any) -> None:
    """Have a model make one skill of two, under the FIRST one's name. It must pass the tests of both."""
    settings = options.settings(flags)
    _show_admission(merge_skills.merge(Bank.of(settings), first, second, settings), as_json)


@bank.command()
@click.argument("remote", required=False)
@options.bank
@options.as_json
def sync(remote: str | None, as_json: bool, **flags: Any) -> None:
    """Pull from the git repository REMOTE, and push to it. It is remembered. A conflict gives status 1."""
    synced = sharing.sync(open_bank(flags, create=remote is not None), remote)
    received, sent = (", ".join(names) or "no skill" for names in (synced.received, synced.sent))
    show_result(vars(synced), f"Received: {received}.\nSent: {sent}.", as_json)
    for line in synced.warnings:
        say(line)
    finish(not synced.conflicts)


def _show_entry(entry: Entry, what: str, as_json: bool) -> None:
    show_result(entry, f"{entry.name}, version {entry.version}, {what}.", as_json)


def _show_admission(admission: Admission, as_json: bool) -> None:
    show_result({"ok": admission.ok, **dict(admission)}, str(admission), as_json)
    finish(admission.ok)
