"""The generator writes the skill. Of the suite it sees only diagnoses; of the oracle, one bit."""

from collections.abc import Sequence

from coevo.agent.actions import RefusedError, fields
from coevo.agent.desk import authors_desk
from coevo.files import Tree
from coevo.models.reply import Place
from coevo.roles.stage import Stage, render
from coevo.skill.candidate import SKILL_FILE, Candidate, Card, Command, without_frontmatter
from coevo.skill.rules import faults

FOLDER = "/skill"


def draft(stage: Stage, place: Place, setbacks: Sequence[str] = ()) -> tuple[Candidate | None, Place]:
    """Write a skill from nothing, in a new conversation. `setbacks` are what earlier candidates ran into."""
    return _write(stage, place.next_conversation(), {}, render("generator/draft.md", setbacks=setbacks))


def revise(stage: Stage, place: Place, candidate: Candidate, setback: str) -> tuple[Candidate | None, Place]:
    return _write(stage, place, candidate.sources(), render("generator/revise.md", setback=setback))


def _write(stage: Stage, place: Place, files: Tree, prompt: str) -> tuple[Candidate | None, Place]:
    agent = stage.agent(place, with_docs=True, folder=FOLDER)
    with authors_desk(stage.workshop, FOLDER, files, stage.docs_mount) as desk:
        candidate = agent.work(
            desk, prompt, lambda done: _candidate(done, desk.work(), stage.workshop.workdir)
        )
    return candidate, agent.place


def _candidate(done: str, files: Tree, workdir: str) -> Candidate:
    names = ("name", "description", "command")
    said = {name: " ".join(value.splitlines()) for name, value in fields(done, names).items()}
    if missing := [name for name in names if not said.get(name)]:
        raise RefusedError(f"The `done` block lacks: {', '.join(missing)}.")
    if SKILL_FILE not in files:
        raise RefusedError(f"{FOLDER}/{SKILL_FILE} does not exist.")
    line = said["command"].strip("`")
    try:
        command = None if line.lower() == "none" else Command.parse(line, files)
    except ValueError as error:
        raise RefusedError(f"The command cannot be used: {error}.") from error
    card = Card(
        name=said["name"],
        description=" ".join(said["description"].split()),
        body=without_frontmatter(files[SKILL_FILE].text),
        command=command,
    )
    candidate = Candidate(card, {name: file for name, file in files.items() if name != SKILL_FILE})
    if found := list(faults(candidate, workdir)):
        raise RefusedError("\n".join(found))
    return candidate
