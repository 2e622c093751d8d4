"""`coevo doctor`: what works on this machine, and how to mend the rest."""

import sys
import textwrap
from typing import Any, Literal, get_args

import click

from coevo.cli import options
from coevo.cli.output import Status, show_result
from coevo.errors import CoevoError
from coevo.models.endpoint import reachable_models
from coevo.programs import ProgramName, find_program
from coevo.sandbox.choose import probe
from coevo.sandbox.docker.engine import describe
from coevo.sandbox.environment import Environment
from coevo.settings import SandboxKind, Settings

_Subject = SandboxKind | ProgramName | Literal["model"]


@click.command()
@options.models
@options.sandbox
@options.as_json
def doctor(as_json: bool, **flags: Any) -> None:
    """Say what works here, and how to mend the rest. The status is 0 if a sandbox can be used."""
    settings = options.settings(flags)
    kinds: list[SandboxKind] = ["bubblewrap", "docker"] if settings.sandbox == "auto" else [settings.sandbox]
    sandboxes = [_finding(kind, settings) for kind in kinds]
    agents = [_finding(name, settings) for name in get_args(ProgramName)]
    findings = [*sandboxes, _finding("model", settings), *agents]
    show_result(findings, "\n".join(map(_describe, findings)), as_json)
    sys.exit(Status.SUCCEEDED if any(finding["ok"] for finding in sandboxes) else Status.UNAVAILABLE)


def _finding(name: _Subject, settings: Settings) -> dict[str, Any]:
    try:
        return {"name": name, "ok": True, "detail": _try(name, settings)}
    except CoevoError as error:
        return {"name": name, "ok": False, "detail": str(error)}


def _describe(finding: dict[str, Any]) -> str:
    detail = textwrap.indent(finding["detail"], " " * 16).lstrip()
    if not finding["ok"] and finding["name"] in get_args(ProgramName):
        return f"{'--':<4}{finding['name']:<12}Optional. {detail}"
    return f"{'ok' if finding['ok'] else 'NO':<4}{finding['name']:<12}{detail}"


def _try(kind: _Subject, settings: Settings) -> str:
    if kind == "model":
        return f"{', '.join(sorted(set(reachable_models(settings).values())))} (set up, but not called)"
    if kind == "claude-code" or kind == "codex":
        return f"{(program := find_program(kind)).label} ({program.path})"
    probe(kind, settings, Environment())
    if kind == "docker":
        return f"runs any task ({describe()})"
    return "runs tasks with no Dockerfile" if kind == "bubblewrap" else "isolates nothing"
