"""`coevo bank`: the commands that only read a bank."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coevo.cli import options
from coevo.cli.output import Status, say, show, show_json
from coevo.errors import InputError

if TYPE_CHECKING:
    from coevo.bank.records import Entry
    from coevo.bank.standing import Standing
    from coevo.bank.view import View


@click.command("list")
@click.option("--all", "everything", is_flag=True, help="List archived skills too.")
@click.option("--candidates", is_flag=True, help="List what the gate has held back, and why.")
@options.bank
@options.as_json
def list_skills(everything: bool, candidates: bool, as_json: bool, **flags: Any) -> None:
    """List a bank's skills, and say which are proposed for archiving."""
    from coevo.bank.standing import standings

    view = options.open_bank(flags)[0].now()
    waiting = view.candidates()
    if candidates:
        rows = [{"id": key, **entry.model_dump(mode="json")} for key, entry in waiting.items()]
        lines = [f"{row['id']}  {row['gate']}" for row in rows]
    else:
        rows = [_facts(view, each) for each in standings(view) if everything or not each.archived]
        width = max((len(row["name"]) for row in rows), default=0)
        lines = [f"{row['name']:<{width}}  {_summary(row)}" for row in rows]
    if as_json:
        show_json(rows)
    else:
        show("\n".join(lines) or "None.")
    if waiting and not candidates:
        say(f"Candidates that wait: {len(waiting)}. See `coevo bank list --candidates`.")


@click.command("show")
@click.argument("name")
@click.option("--version", "number", type=click.IntRange(1), help="Show this earlier version.")
@options.bank
@options.as_json
def show_skill(name: str, number: int | None, as_json: bool, **flags: Any) -> None:
    """Show the skill NAME with its memory, lineage and use. For a candidate, show what it would change."""
    from coevo.bank.standing import standings
    from coevo.skill.candidate import SKILL_FILE

    view = options.open_bank(flags)[0].now()
    if name in view.candidates():
        _show_candidate(view, name, as_json)
        return
    version = view.require(name)
    version = view.numbered(version.name, number) if number else version
    facts = _facts(view, *standings(view, version.name)) | version.entry.model_dump(mode="json")
    history, notes = [entry for _, entry in view.history(version.name)], view.memory(version.name)
    text = version.files[SKILL_FILE].text
    if as_json:
        versions = [entry.model_dump(mode="json") for entry in history]
        show_json(
            {**facts, "skill_md": text, "files": sorted(version.files), "memory": notes, "versions": versions}
        )
        return
    show(f"{version.name}  {_summary(facts)}\n{facts['path'] or ''}\n\n{text}")
    show("\n".join(["Memory:", *(f"- {note}" for note in notes)]) if notes else "It has no memory yet.")
    show("\n".join(["\nVersions:", *map(_lineage, history)]))


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 1000), default=5, help="How many to list. By default, 5.")
@options.bank
@options.as_json
def find(text: tuple[str, ...], limit: int, as_json: bool, **flags: Any) -> None:
    """Rank the skills for TEXT: a request, a task, or - for standard input. The status is 1 if none fits."""
    from coevo.bank.finding import Finder

    finder = Finder.of(options.open_bank(flags)[0], say)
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
    from coevo.store import read_text
    from coevo.task.benchflow import DOCUMENT
    from coevo.task.load import INSTRUCTION, load_task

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


def _show_candidate(view: "View", key: str, as_json: bool) -> None:
    from coevo.skill.diff import diff

    candidate = view.candidate(key)
    current = view.version(candidate.name)
    changes = diff(current.files if current else {}, candidate.files)
    if as_json:
        show_json({"id": key, **candidate.entry.model_dump(mode="json"), "diff": changes})
    else:
        show(f"{changes}\n{candidate.entry.gate}\nPublish it with: coevo bank approve {key}")


def _facts(view: "View", standing: "Standing") -> dict[str, Any]:
    from coevo.bank.records import SKILLS, now

    return {
        **standing.entry.model_dump(mode="json"),
        "path": None if standing.archived else str(view.git.folder / SKILLS / standing.entry.name),
        "archived": standing.archived,
        "uses": len(standing.uses),
        "successes": standing.successes,
        "failures": standing.failures,
        "why_archive": standing.why_archive(now()),
    }


def _summary(facts: dict[str, Any]) -> str:
    def parts() -> Iterator[str]:
        yield f"version {facts['version']}, {'tested' if facts['tested'] else 'untested'}"
        if facts["uses"]:
            yield "uses: {uses} ({successes} succeeded, {failures} failed)".format_map(facts)
        if facts["archived"]:
            yield "archived"
        if facts["why_archive"]:
            yield f"proposed for archiving: {facts['why_archive']}"

    return "; ".join(parts())


def _lineage(entry: "Entry") -> str:
    parents = ", ".join(f"{parent.name} {parent.version}" for parent in entry.parents)
    return (
        f"{entry.version:>3}  {entry.made:%Y-%m-%d}  {entry.how}{parents and ' from '}{parents}. {entry.gate}"
    )
