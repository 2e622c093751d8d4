"""What a run's steps can ask for. Each step names the ones that it uses as its parameters."""

import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from coevo.engine.routes import Rules
from coevo.engine.steps.case_set import CaseSet
from coevo.engine.steps.grading import Grading
from coevo.harness.agents.choose import fresh_agent
from coevo.harness.case import examples_of
from coevo.harness.graders.oracle import OracleGrader
from coevo.harness.harness import Harness
from coevo.models.client import Client
from coevo.models.reply import Cursor
from coevo.research.notes import ResearchNotes
from coevo.research.searches import Searches
from coevo.roles.setup import DOCS, EXAMPLES, SAMPLE, SKILL, STEPS
from coevo.runs.folder import RunFolder
from coevo.runs.run_cases import given_cases
from coevo.runs.starting_skill import PriorWork
from coevo.sandbox.base import During
from coevo.settings import Settings
from coevo.store import save
from coevo.task.model import Task


def services_for(
    task: Task, run: RunFolder, client: Client, scratch: Path, during: During = nullcontext
) -> dict[Any, Any]:
    """By type. The agent is found, and the hidden tests are tried, before any model is paid."""
    info, prior, notes = run.info(), PriorWork.of(run), ResearchNotes(run.research)
    settings, feedback = info.settings, info.feedback[: run.feedback_begun()]
    task = task.given(settings.secrets, feedback)
    if settings.replay and client.format == 1:  # which made no mutants of files in dot folders
        task = replace(task, repository=None)
    searches = Searches(task, settings, run, prior) if settings.search or settings.docs else None
    harness = Harness(task, _with_responses(settings, run), scratch, during)
    oracle = OracleGrader(harness) if task.hidden_tests else None
    if oracle and not (record := run.oracle / "untouched.json").exists():
        save(record, oracle.on_untouched())
    folders = {DOCS: task.docs, EXAMPLES: task.examples_folder, SAMPLE: task.sample}
    folders |= {f"{STEPS}/{step.name}": step.inputs for step in task.steps}
    # Replies of format 1 were given before there were cases.
    cases = CaseSet(run, harness, client)
    if settings.surrogate and client.format > 1:
        cases = replace(
            cases, given=given_cases(task, prior, settings.held_out), expectations=task.expectations
        )
    shown = (case for case in cases.given if case.source == "evals" and not case.held_out)
    roles = replace(
        harness.role_setup(client),
        background={place: folder for place, folder in folders.items() if folder},
        notes_for=notes.notes_for,
        look_up=searches.look_up if searches else None,
        searches_per_step=max(1, settings.max_searches // 4),
        prior_work=prior.briefing,
        has_oracle=settings.mode == "oracle" and settings.drafts == 1 and not settings.ask,
        has_steps=bool(task.steps),
        expectations=cases.expectations,
        requests=[(case.request, case.expectations) for case in shown],
    )
    if not run.checkpoint.exists():
        roles.briefing("generator", SKILL)  # looks at the inputs, and raises if an MCP server does not work
    fresh_agent(settings.agent, roles, Cursor(role="fresh_agent"), "")  # raises if it cannot work here
    assert settings.max_revisions is not None
    rules = Rules(
        settings.max_revisions,
        oracle_rounds=settings.max_oracle_rounds if settings.mode == "oracle" and not feedback else 0,
        surrogate=settings.surrogate,
        judges_rehearsals=settings.oracle_on == "rehearsal",
        can_search=searches is not None,
        tries_description=bool(settings.try_description),
        feedback=len(feedback),
        max_appeals=settings.max_appeals,
        has_request=task.has_request,
        replays_format_1=bool(settings.replay) and client.format == 1,
        weighs_questions=min(client.format, info.format) > 1 and settings.oracle_on == "trial",
        drafts=settings.drafts,
        baseline=settings.baseline,
    )
    examples = examples_of(task, harness.sandboxes.workdir, as_saved=client.format == 1)
    grading = Grading(run, harness, examples, prior, oracle)
    return {type(service): service for service in (run, roles, rules, notes, grading, cases)}


def _with_responses(settings: Settings, run: RunFolder) -> Settings:
    """A replay starts with the responses that its source had recorded."""
    if settings.replay and not run.responses.exists():
        source = (
            settings.replay if settings.replay.is_dir() else settings.replay.parent
        ) / run.responses.name
        if source.is_dir():
            shutil.copytree(source, run.responses)
    return settings.updated({"responses": settings.responses or run.responses})
