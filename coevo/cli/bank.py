"""`coevo bank` and its commands."""

import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import click

from coevo.bank import add_skill, maintenance
from coevo.bank.bank import Bank
from coevo.bank.case_trial import CaseTrials, case_trials
from coevo.bank.find_skill import Finder
from coevo.bank.records import SKILLS, Entry, now
from coevo.bank.skill_use import SkillUsage, skill_usage
from coevo.bank.sync import remote as sharing
from coevo.bank.view import View
from coevo.cli import options
from coevo.cli.output import Status, finish, say, show, show_json, show_result
from coevo.errors import InputError
from coevo.runs.find_skills import skills_in
from coevo.runs.records import Admission
from coevo.settings import Settings
from coevo.skill.candidate import SKILL_FILE
from coevo.skill.diff import diff
from coevo.store import read_text
from coevo.task.benchflow import DOCUMENT
from coevo.task.load import INSTRUCTION, load_task


@click.group()
def bank() -> None:
    """Keep skills with their versions, tests and memory."""


def _command(name: str | None = None) -> options.Decorator:
    return options.group(bank.command(name), options.bank, options.as_json)


def _open(flags: dict[str, Any], create: bool = False) -> Bank:
    return Bank.of(options.settings(flags), create)


_running_cases = options.group(
    click.option("--run-cases", is_flag=True, help="Try skills on their cases too. This calls a model."),
    options.models,
    options.judge_model,
    options.agent,
    options.cases,
    options.caps,
)


def _trials(bank: Bank, settings: Settings, run_cases: bool) -> AbstractContextManager[CaseTrials | None]:
    return case_trials(bank, settings, say) if run_cases else nullcontext()


@_command("list")
@click.option("--all", "everything", is_flag=True, help="List archived skills too.")
@click.option("--pending", "--candidates", is_flag=True, help="List the pending versions, and why they wait.")
def list_skills(everything: bool, pending: bool, as_json: bool, **flags: Any) -> None:
    """List a bank's skills, and say which are proposed for archiving."""
    view = _open(flags).now()
    waiting = view.pending()
    if pending:
        rows = [{"id": key, **entry.model_dump(mode="json")} for key, entry in waiting.items()]
        lines = [f"{row['id']}  {row['gate']}" for row in rows]
    else:
        rows = [_document(view, each) for each in skill_usage(view) if everything or not each.archived]
        width = max((len(row["name"]) for row in rows), default=0)
        lines = [f"{row['name']:<{width}}  {_summary(row)}" for row in rows]
    show_result(rows, "\n".join(lines) or "None.", as_json)
    if waiting and not pending:
        say(f"Pending versions: {len(waiting)}. See `coevo bank list --pending`.")


@_command("show")
@click.argument("name")
@click.option("--version", "number", type=click.IntRange(1), help="Show this earlier version.")
def show_skill(name: str, number: int | None, as_json: bool, **flags: Any) -> None:
    """Show the skill NAME with its memory, history and use, or what a pending version would change."""
    view = _open(flags).now()
    if name in view.pending():
        _show_pending(view, name, as_json)
        return
    version = view.require(name)
    version = view.numbered(version.name, number) if number else version
    row = _document(view, *skill_usage(view, version.name)) | version.entry.model_dump(mode="json")
    history, notes = [entry for _, entry in view.history(version.name)], view.memory(version.name)
    text = version.files[SKILL_FILE].text
    details = {"skill_md": text, "files": sorted(version.files), "memory": notes, "versions": history}
    lines = [
        f"{version.name}  {_summary(row)}\n{row['path'] or ''}\n\n{text}",
        "Memory:" if notes else "It has no memory yet.",
        *(f"- {note}" for note in notes),
        "\nVersions:",
        *map(_history_line, history),
    ]
    show_result(row | details, "\n".join(lines), as_json)


@_command()
@click.argument("text", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 1000), default=5, help="How many to list. By default, 5.")
def find(text: tuple[str, ...], limit: int, as_json: bool, **flags: Any) -> None:
    """Rank the skills for TEXT: a request, a task, or - for standard input. The status is 1 if none fits."""
    finder = Finder.of(_open(flags), say)
    found = finder.find(_request(" ".join(text)), limit)
    alike = finder.look_alikes([each.entry.name for each in found if each.fits])
    rows = [
        {
            **each.entry.model_dump(include={"name", "description", "version", "tested"}),
            "score": each.score,
            "fits": each.fits,
            "look_alikes": alike.get(each.entry.name, []),
        }
        for each in found
    ]
    lines = ("{score:5.2f}  {0:4}  {name}: {description:.100}".format("fits" * r["fits"], **r) for r in rows)
    show_result(rows, "\n".join(lines), as_json)
    if best := next(iter(alike), None):
        _warn_of_look_alikes(best, alike[best])
    else:
        say("None fits.")
    finish(bool(best))


@_command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.frozen_task
@_running_cases
@options.running_skills
def add(paths: tuple[Path, ...], task: Path | None, run_cases: bool, as_json: bool, **flags: Any) -> None:
    """Test the skills in each PATH, and add those that pass. A PATH is a skill, a run or a folder of them."""
    skills = list(dict.fromkeys(skill for path in paths for skill in skills_in(path)))
    if task and len(skills) > 1:
        raise InputError(f"--task names the task of one skill, and there are {len(skills)}.")
    task = task and load_task(task).path
    settings = options.settings(flags)
    opened = Bank.of(settings, create=True)
    with _trials(opened, settings, run_cases) as trials:
        results = add_skill.add(opened, skills, task, settings, trials)
    admissions = [result for result in results if not isinstance(result, InputError)]
    published = [each.name for each in admissions if each.status == "published"]
    alike = Finder.of(opened, say).look_alikes(published)
    documents = []
    for path, result in zip(skills, results, strict=True):
        if isinstance(result, InputError):
            say(f"Error: {result}")
            documents.append({"path": path, "ok": False, "status": "unreadable", "reason": str(result)})
            continue
        others = alike.get(result.name, [])
        documents.append({"path": path, "ok": result.ok, **dict(result), "look_alikes": others})
        if not as_json:
            show(str(result))
            _warn_of_look_alikes(result.name, others)
    if as_json:
        show_json(documents)
    if len(admissions) < len(results):
        sys.exit(Status.BAD_INPUT)
    finish(all(each.ok for each in admissions))


@_command()
@click.argument("name")
@click.argument("text")
def note(name: str, text: str, as_json: bool, **flags: Any) -> None:
    """Add TEXT to the memory of the skill NAME."""
    notes = maintenance.note(_open(flags), name, text)
    show_result({"memory": notes}, "\n".join(f"- {note}" for note in notes), as_json)


@_command()
@click.argument("name")
@click.option("--reason", default="", help="Why, for whoever shares the bank.")
def archive(name: str, reason: str, as_json: bool, **flags: Any) -> None:
    """Take the skill NAME out of use. It is kept, and can be restored."""
    _show_entry(maintenance.archive(_open(flags), name, reason), "is archived", as_json)


@_command()
@click.argument("name")
def restore(name: str, as_json: bool, **flags: Any) -> None:
    """Put the archived skill NAME back in use."""
    _show_entry(maintenance.archive(_open(flags), name, None), "is in use", as_json)


@_command()
@click.argument("name")
@click.option("--to", type=click.IntRange(1), metavar="VERSION", help="By default, the one before.")
def rollback(name: str, to: int | None, as_json: bool, **flags: Any) -> None:
    """Bring an earlier version of the skill NAME back, as its newest."""
    entry = maintenance.roll_back(_open(flags), name, to)
    _show_entry(entry, f"is as version {entry.parents[0].version} was", as_json)


@_command()
@click.argument("candidate", metavar="PENDING")
@click.option("--force", is_flag=True, help="Publish it even if it fails, or would undo a later version.")
@_running_cases
@options.running_skills
def approve(candidate: str, force: bool, run_cases: bool, as_json: bool, **flags: Any) -> None:
    """Publish a PENDING version that the gate held back. Whatever tests it has are still run."""
    settings = options.settings(flags)
    with _trials(opened := Bank.of(settings), settings, run_cases) as trials:
        admission = maintenance.approve(opened, candidate, force, settings, trials)
    _show_admission(admission, as_json)


@_command()
@click.argument("first")
@click.argument("second")
@options.models
@options.caps
@options.running_skills
def merge(first: str, second: str, as_json: bool, **flags: Any) -> None:
    """Have a model make one skill of two, under the FIRST one's name. It must pass the tests of both."""
    settings = options.settings(flags)
    _show_admission(maintenance.merge(Bank.of(settings), first, second, settings), as_json)


@_command()
@click.argument("remote", required=False)
def sync(remote: str | None, as_json: bool, **flags: Any) -> None:
    """Pull from the git repository REMOTE, and push to it. It is remembered. A conflict gives status 1."""
    synced = sharing.sync(_open(flags, create=remote is not None), remote)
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


def _warn_of_look_alikes(name: str, others: Sequence[str]) -> None:
    if others:
        say(f"{name} looks like {', '.join(others)}. If they do one job: coevo bank merge {name} {others[0]}")


def _request(text: str) -> str:
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (unlike pathlib, os.path takes any text)
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    elif os.path.isfile(path):  # noqa: PTH113
        text = load_task(path).instruction if path.suffix.lower() in (".md", ".toml") else read_text(path)
    elif text and any(map(os.path.isfile, (path / INSTRUCTION, path / DOCUMENT))):
        text = load_task(path).instruction
    if not text.strip():
        raise InputError("Say what the skill is to do.")
    return text


def _show_pending(view: View, key: str, as_json: bool) -> None:
    pending = view.pending_version(key)
    current = view.version(pending.name)
    changes = diff(current.files if current else {}, pending.files)
    text = f"{changes}\n{pending.entry.gate}\nPublish it with: coevo bank approve {key}"
    show_result({"id": key, **pending.entry.model_dump(mode="json"), "diff": changes}, text, as_json)


def _document(view: View, usage: SkillUsage) -> dict[str, Any]:
    return {
        **usage.entry.model_dump(mode="json"),
        "path": None if usage.archived else view.git.folder / SKILLS / usage.entry.name,
        "archived": usage.archived,
        "uses": len(usage.uses),
        "successes": usage.successes,
        "failures": usage.failures,
        "why_archive": usage.why_archive(now()),
    }


def _summary(row: dict[str, Any]) -> str:
    parts = [
        f"version {row['version']}, {'tested' if row['tested'] else 'untested'}",
        row["uses"] and "uses: {uses} ({successes} succeeded, {failures} failed)".format_map(row),
        row["archived"] and "archived",
        row["why_archive"] and f"proposed for archiving: {row['why_archive']}",
    ]
    return "; ".join(filter(None, parts))


def _history_line(entry: Entry) -> str:
    parents = ", ".join(f"{parent.name} {parent.version}" for parent in entry.parents)
    origin = f"{entry.how} from {parents}" if parents else entry.how
    return f"{entry.version:>3}  {entry.made:%Y-%m-%d}  {origin}. {entry.gate}"
