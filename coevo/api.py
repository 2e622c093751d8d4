"""The functions that start and resume a run. The bank and the logs are imported only where they are used."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from coevo.engine.driver import require_room, resume_run, start_run
from coevo.engine.progress import OnProgress
from coevo.roles import generator
from coevo.runs.dry_run import Forecast, forecast
from coevo.runs.folder import RunFolder, new_folder
from coevo.runs.prepare import read_task, replays_format_1
from coevo.runs.records import Result
from coevo.runs.regressions import Regression
from coevo.runs.starting_skill import PriorWork, StartingSkill
from coevo.settings import Settings
from coevo.skill import memory
from coevo.skill.load import memory_in
from coevo.task.inline_task import Paths, UserFiles, as_paths
from coevo.task.model import Task


def evolve(
    task: str | os.PathLike[str] | None = None,
    settings: Settings | None = None,
    *,
    inputs: str | os.PathLike[str] | None = None,
    example: Paths = None,
    example_inputs: Paths = None,
    skill: str | os.PathLike[str] | None = None,
    from_trajectories: Sequence[str | os.PathLike[str]] = (),
    run_dir: str | os.PathLike[str] | None = None,
    on_progress: OnProgress | None = None,
) -> Result:
    """Evolve a skill for a task. Without `settings`, they are read from the variables and coevo.toml.

    With `inputs`, a folder, `task` is the job in words, or a Markdown file. `example` is then a sample of the
    wanted output or, with `example_inputs`, exactly what those must give. Both may be lists, in one order.

    With `skill`, a folder or a zip, the run improves a copy of that skill. If that has cases, there need be
    no `task`. `from_trajectories` are logs or
    runs of earlier attempts, to draft from.
    """
    settings = settings or Settings.load()
    start = Path(skill) if skill else None
    loaded, inline = read_task(task, UserFiles.of(inputs, example, example_inputs), settings, start)
    run = RunFolder(Path(run_dir or new_folder(loaded.name)))
    attempts = _attempts(from_trajectories, loaded)
    prior = _prior_work(loaded, settings, start, run)
    prior = replace(prior, briefing=f"{prior.briefing}\n\n{attempts}".strip())
    return _banked(start_run(loaded, settings, run, prior, on_progress, inline=inline))


def dry_run(
    task: str | None,
    own: UserFiles | None,
    settings: Settings,
    skill: Path | None,
    from_trajectories: Sequence[Path],
    run_dir: Path | None,
) -> Forecast:
    loaded, inline = read_task(task, own, settings, skill)
    require_room(loaded, run := RunFolder(run_dir or new_folder(loaded.name)))
    prior = PriorWork(skill=StartingSkill.read(skill, loaded, run) if skill else None)
    return forecast(loaded, settings, inline, bool(_attempts(from_trajectories, loaded)), prior)


def resume(
    run_dir: str | os.PathLike[str],
    *,
    feedback: str | None = None,
    review: str | os.PathLike[str] | None = None,
    answers: Mapping[str, str] | None = None,
    on_progress: OnProgress | None = None,
    **changes: Any,
) -> Result:
    """Go on with a run. `changes` are new values for its caps and models, named as in `Settings`.

    `feedback` joins the task and becomes a test, and the skill is revised to follow it. `review` is a file
    of marks and comments, saved from the run's report, which becomes feedback. So do `answers`:
    by the `id` of a question, the letter of a reading or your own words.
    """
    run, file = RunFolder(Path(run_dir)), None if review is None else Path(review)
    return _banked(resume_run(run, changes, on_progress, feedback=feedback, review=file, answers=answers))


def _attempts(sources: Paths, task: Task) -> str:
    if not sources:
        return ""
    from coevo.bank.starting_point import earlier_attempts

    return earlier_attempts(as_paths(sources), task)


def _prior_work(task: Task, settings: Settings, skill: Path | None, run: RunFolder) -> PriorWork:
    start, notes, tests = None, [], {}
    if skill:
        start, notes = StartingSkill.read(skill, task, run), memory.read(memory_in(skill))
        if not replays_format_1(settings):  # which was not held to its tests
            tests = Regression.of(start.origin.name, start.candidate.files(), {})
    if not settings.bank:
        return PriorWork(generator.from_bank((), notes, (), "") if notes else "", tests, start)
    from coevo.bank.find_skill import Finder
    from coevo.bank.starting_point import bank_for, look_alikes, starting_point

    finder = Finder.of(bank_for(task, settings))
    own = start and PriorWork(generator.from_bank(finder.view.lessons(), notes, (), ""), tests, start)
    return replace(own or starting_point(finder, task), look_alikes=look_alikes(finder, task))


def _banked(result: Result) -> Result:
    if not RunFolder(result.run_dir).info().settings.bank:
        return result
    from coevo.bank.add_skill import register

    return register(result)
