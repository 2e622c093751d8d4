"""`coevo bank`: the commands that only read a bank."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from coevo.bank.bank import Bank
from coevo.bank.finding import Finder
from coevo.bank.records import SKILLS, Entry, now
from coevo.bank.usage import SkillUsage, skill_usage
from coevo.bank.view import View
from coevo.cli import options
from coevo.cli.output import Status, say, show, show_json, show_result
from coevo.errors import InputError
from coevo.skill.candidate import SKILL_FILE
from coevo.skill.diff import diff
from coevo.store import read_text
from coevo.task.benchflow import DOCUMENT
from coevo.task.load import INSTRUCTION, load_task


def open_bank(flags: dict[str, Any], create: bool = False) -> Bank:
    return Bank.of(options.settings(flags), create)


@click.command("list")
@click.option("--all", "everything", is_flag=True, help="List archived skills too.")
@click.option("--pending", "--candidates", is_flag=True, help="List the pending versions, and why they wait.")
@options.bank
@options.as_json
def list_skills(everything: bool, pending: bool, as_json: bool, **flags: Any) -> None:
    """List a bank's skills, and say which are proposed for archiving."""
    view = open_bank(flags).now()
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


@click.command("show")
@click.argument("name")
@click.option("--version", "number", type=click.IntRange(1), help="Show this earlier version.")
@options.bank
@options.as_json
def show_skill(name: str, number: int | None, as_json: bool, **flags: Any) -> None:
    """Show the skill NAME with its memory, history and use, or what a pending version would change."""
    view = open_bank(flags).now()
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


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 1000), default=5, help="How many to list. By default, 5.")
@options.bank
@options.as_json
def find(text: tuple[str, ...], limit: int, as_json: bool, **flags: Any) -> None:
    """Rank the skills for TEXT: a request, a task, or - for standard input. The status is 1 if none fits."""
    finder = Finder.of(open_bank(flags), say)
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
    if as_json:
        show_json(rows)
    else:
        for row in rows:
            show("{score:5.2f}  {0:4}  {name}: {description:.100}".format("fits" * row["fits"], **row))
    for name in list(alike)[:1]:
        warn_of_look_alikes(name, alike[name])
    if not alike:
        say("None fits.")
        sys.exit(Status.DID_NOT_PASS)


def warn_of_look_alikes(name: str, others: Sequence[str]) -> None:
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


def _document(view: View, standing: SkillUsage) -> dict[str, Any]:
    return {
        **standing.entry.model_dump(mode="json"),
        "path": None if standing.archived else str(view.git.folder / SKILLS / standing.entry.name),
        "archived": standing.archived,
        "uses": len(standing.uses),
        "successes": standing.successes,
        "failures": standing.failures,
        "why_archive": standing.why_archive(now()),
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
