"""What an arm hands its agent: a skill, or raw trajectories as memory."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from coevo.agent.trajectory import Trajectory
from coevo.errors import InputError
from coevo.evaluation.records import EvaluationFolder
from coevo.files import File, Tree
from coevo.pip_requirements import declared, requirement_errors
from coevo.runs.folder import TRAJECTORY, RunFolder, best_run
from coevo.runs.frozen import examine, is_frozen
from coevo.runs.starting_skill import as_candidate
from coevo.sandbox.base import MOUNTS
from coevo.skill.candidate import Candidate, document_in
from coevo.skill.load import is_skill, load_skill, place_of
from coevo.store import load
from coevo.task.model import Task

MEMORY = f"{MOUNTS}/memory"
MAX_TRAJECTORIES = 50
_WORKERS = ("generator", "fresh_agent")
"""The roles that do the job. The others' conversations hold the suite."""


@dataclass(frozen=True)
class Treatment:
    files: Tree
    """The skill's or, with no skill, the memory's."""
    skill: Candidate | None = None
    source: Path | None = None
    suite: Tree = field(default_factory=dict)
    """From the skill's evidence, if it has any. It is never mounted for an agent."""
    feedback: tuple[str, ...] = ()
    """What its user added to the task, and its suite tests for."""
    was_judged: bool = False
    """Its evidence rests on a judge's rulings too."""
    preloaded: bool = False
    """The agent is handed its instructions, as when a user calls a skill by name."""

    @property
    def body(self) -> str | None:
        return document_in(self.files).body if self.skill else None


def skill_for(source: Path, name: str, task: Task) -> Treatment | None:
    """`source` is a skill, a run or a batch. None if it has skills for other tasks only."""
    path = _for_task(source, name)
    if path and not is_skill(path) and RunFolder(path).info_file.exists():
        path = RunFolder(path).skill()
    elif path and is_batch(path):
        run = best_run(path / "runs" / name)
        path = result.skill if run and (result := run.result()) else None
    if path is None:
        return None
    place = place_of(path)
    task.require_apart(place, "--skill")
    skill = load_skill(path)
    with requirement_errors(path):
        declared(skill.files)
    treatment = Treatment(skill.files, as_candidate(skill), place)
    if not is_frozen(path):
        return treatment
    frozen, _ = examine(path)
    feedback = tuple(each.words for each in frozen.manifest.summary.feedback)
    was_judged = bool((cases := frozen.manifest.summary.cases) and cases.after.by_model.of)
    return replace(treatment, suite=frozen.suite, feedback=feedback, was_judged=was_judged)


def memory_for(source: Path, name: str, task: Task) -> Treatment | None:
    """`source` is a run, a batch, an evaluation, an ATIF file, or a folder with ATIF files at any depth."""
    if (path := _for_task(source, name)) is None:
        return None
    task.require_apart(path, "--memory")
    files = _trajectory_files(path, name)
    if len(files) > MAX_TRAJECTORIES:
        raise InputError(f"{path} has over {MAX_TRAJECTORIES} trajectories for {name}. Name a folder in it.")
    texts = (load(file, Trajectory).as_text().encode(errors="replace") for file in files)
    return Treatment({f"{n}.md": File(text) for n, text in enumerate(texts, start=1)}) if files else None


def is_batch(path: Path) -> bool:
    return (path / "batch.json").exists()


def _trajectory_files(path: Path, name: str) -> list[Path]:
    if path.is_file():
        return [path]
    run = best_run(path / "runs" / name) if is_batch(path) else RunFolder(path)
    if run is None:
        return []
    if run.info_file.exists():
        return [file for role in _WORKERS for file in sorted(run.trajectories.glob(f"{role}-*.json"))]
    if (earlier := EvaluationFolder(path)).info_file.exists():
        path = earlier.own_inputs(name)  # the hidden instances stay unseen
    return sorted(path.rglob(TRAJECTORY))


def _for_task(source: Path, name: str) -> Path | None:
    path = Path(str(source).replace("{task}", name)).expanduser().resolve()
    if not path.exists() and "{task}" not in str(source):
        raise InputError(f"{source}: no such file or folder.")
    return path if path.exists() else None
