"""The generator writes the skill. Of the suite it sees only diagnoses; of the oracle, one bit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from coevo.agent.blocks import RefusedError, fields, items, refuse_for
from coevo.files import Tree
from coevo.models.reply import Cursor
from coevo.roles.questions import questions_in
from coevo.roles.referee import Dispute, dispute
from coevo.roles.search_tool import LONGEST_QUOTATION, Notes, copied
from coevo.roles.setup import SKILL, RoleSetup, Submission, previewed, run_role
from coevo.roles.templates import render
from coevo.skill.candidate import SKILL_FILE, Candidate, Card, Command, made_relative, without_frontmatter
from coevo.skill.files import without_cases, without_ignored
from coevo.skill.questions import Question
from coevo.skill.rules import faults
from coevo_retrieval.findings import Passage
from coevo_verifiers.suite import Report

MAX_ASSUMPTIONS = 20
_LONGEST_ITEM = 600

FailureKind = Literal[
    "no_skill",
    "crash",
    "tests",
    "cases",
    "rehearsal",
    "never_loaded",
    "rejected",
    "doubts",
    "outdone",
    "appeal",
]
Work = Candidate | Dispute | None
"""A skill, an appeal against tests that are `contestable`, or nothing."""
MAX_ATTEMPTS = 12
_SHOWN_CHARACTERS = 60_000


@dataclass(frozen=True)
class Leads:
    """What may show a misreading, beside a failure."""

    news: Sequence[str] = ()
    """What has happened since its last turn."""
    questions: Sequence[Question] = ()
    """The tester's."""
    differences: Sequence[tuple[str, str, str]] = ()
    """For each rival: its name, how its outputs differ, and what it said."""
    rejected: Sequence[tuple[Sequence[str], str]] = ()
    """For each rejection: the readings, and how the outputs differ from those of the first."""


@dataclass(frozen=True)
class Generator:
    setup: RoleSetup
    cursor: Cursor
    contestable: Sequence[str] = ()
    leads: Leads = Leads()

    def draft(self, start: Candidate | None, failures: Sequence[str] = ()) -> tuple[Work, Cursor]:
        """Write a skill, or improve `start`, in a new conversation. `failures` are earlier candidates'."""
        template = "generator/improve.md" if start else "generator/draft.md"
        prompt = self._render(template, start=start, failures=failures, files=_shown(start))
        return self._write(self.cursor.next_conversation(), start, prompt)

    def amend(self, candidate: Candidate, words: str) -> tuple[Work, Cursor]:
        """Change a skill to follow the owner's feedback, in a new conversation."""
        prompt = render(
            "generator/amend.md", card=candidate.card, folder=SKILL, words=words, files=_shown(candidate)
        )
        return self._write(self.cursor.next_conversation(), candidate, prompt)

    def revise(
        self, candidate: Candidate, kind: str, failure: str, news: Notes | None
    ) -> tuple[Work, Cursor]:
        """`news` is research that was done since the generator's last turn."""
        news = news if self.cursor.turn > 1 else None  # a new conversation opens with all the research
        prompt = self._render("generator/revise.md", kind=kind, failure=failure, news=news)
        return self._write(self.cursor, candidate, prompt, candidate.card)

    def improve(self, candidate: Candidate, failure: str) -> tuple[Work, Cursor]:
        """After it has failed some cases. It may be any earlier candidate, or the skill that the run got."""
        values = {"card": candidate.card, "is_new": self.cursor.turn == 1}
        prompt = self._render("generator/cases.md", failure=failure, **values)
        return self._write(self.cursor, candidate, prompt, candidate.card)

    def _render(self, template: str, **values: object) -> str:
        return render(template, folder=SKILL, contestable=self.contestable, leads=self.leads, **values)

    def _write(
        self, cursor: Cursor, start: Candidate | None, prompt: str, before: Card | None = None
    ) -> tuple[Work, Cursor]:
        """The questions and assumptions of the card `before` stand, unless they are listed anew."""
        workdir = self.setup.sandboxes.workdir
        sources = [passage for notes in self.setup.notes_for("generator") for passage in notes.cited]

        def accept(work: Submission) -> Work:
            if (said := fields(work.done, ("appeal", "argument"))).get("appeal"):
                return dispute("generator", said["appeal"], said.get("argument", ""), self.contestable)
            files = skill_files(work, start)
            candidate = _candidate(work.done, files, start, before, workdir)
            candidate = candidate.with_variables(self.setup.secrets)
            is_old = work.reply_format == 1  # which excused nothing
            found = faults(candidate, workdir, None if is_old else start, work.reply_format)
            refuse_for(*found, *_uncredited(candidate, sources))
            return candidate.with_card(body=made_relative(candidate.card.body)) if is_old else candidate

        return run_role(self.setup, cursor, without_cases(start.sources()) if start else {}, prompt, accept)


def _shown(skill: Candidate | None) -> dict[str, str]:
    return previewed(without_cases(skill.sources())) if skill else {}


def skill_files(work: Submission, start: Candidate | None) -> Tree:
    files = work.workspace.files()
    if SKILL_FILE not in files:
        raise RefusedError(f"{SKILL}/{SKILL_FILE} does not exist.")
    return files if work.reply_format == 1 else without_ignored(files, kept=start.resources if start else ())


def _candidate(
    done: str, files: Tree, start: Candidate | None, before: Card | None, workdir: str
) -> Candidate:
    names = ("name", "description", "command")
    entries = fields(done, (*names, "arguments", "lesson", "assumptions", "questions"))
    said = {name: " ".join(value.splitlines()) for name, value in entries.items()}
    if missing := [name for name in names if not said.get(name)]:
        raise RefusedError(f"`done` lacks: {', '.join(missing)}.")
    line = said["command"].strip("`")
    try:
        command = None if line.lower() == "none" else Command.parse(line, files)
    except ValueError as error:
        raise RefusedError(f"The command cannot be used: {error}.") from error
    if command:
        explanation = tuple(items(entries.get("arguments", ""))) or _explained_before(command, start)
        command = command.model_copy(update={"explanation": explanation, "workdir": workdir})
    card = Card(
        name=said["name"],
        description=" ".join(said["description"].split()),
        body=without_frontmatter(files[SKILL_FILE].text),
        command=command,
        lesson=said.get("lesson", ""),
    )
    if before and not {"assumptions", "questions"} & entries.keys():
        is_same = command and before.command and command.arguments == before.command.arguments
        questions = tuple(q if is_same else q.model_copy(update={"chosen": 0}) for q in before.questions)
        assumptions = before.assumptions
    else:
        questions = questions_in(entries.get("questions", ""))
        assumptions = _assumptions(entries.get("assumptions", ""))
    card = card.model_copy(update={"assumptions": assumptions, "questions": questions})
    return Candidate(card, {name: file for name, file in files.items() if name != SKILL_FILE})


def _explained_before(command: Command, start: Candidate | None) -> tuple[str, ...]:
    before = start.card.command if start else None
    return before.explanation if before and before.line() == command.line() else ()


def _assumptions(text: str) -> tuple[str, ...]:
    stated = items(text)
    if len(stated) > MAX_ASSUMPTIONS:
        raise RefusedError(f"List at most {MAX_ASSUMPTIONS} assumptions: those that matter most.")
    return tuple(item if len(item) <= _LONGEST_ITEM else f"{item[:_LONGEST_ITEM]}..." for item in stated)


def _uncredited(candidate: Candidate, sources: Sequence[Passage]) -> Iterator[str]:
    if sources and not re.search(r"^#+ +Sources\b", candidate.card.body, re.MULTILINE | re.IGNORECASE):
        yield f"{SKILL_FILE} needs a section headed `## Sources`, with the addresses that it draws on."
    for name, file in candidate.sources().items():
        if passage := copied(file.text, sources):
            yield f"{name} copies {LONGEST_QUOTATION} words in a row from {passage.address}. Use your own."


def failure_report(kind: FailureKind, report: Report | None = None, **values: object) -> str:
    """The generator's only view of a verdict. The tests' log is left out, since it shows their source."""
    return render(f"failures/{kind}.md", report=report and report.model_copy(update={"log": ""}), **values)


def from_bank(lessons: Sequence[str], memory: Sequence[str], commands: Sequence[str], problem: str) -> str:
    """What the generator is told of earlier work."""
    return render("generator/bank.md", lessons=lessons, memory=memory, commands=commands, problem=problem)


def from_attempts(attempts: Sequence[tuple[str, str]]) -> str:
    """Each is an outcome and a log."""
    return render("generator/attempts.md", attempts=attempts, share=_SHOWN_CHARACTERS // len(attempts))
