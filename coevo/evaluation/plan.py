"""What an evaluation compares: arms, on cases, with agents and models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from coevo.errors import InputError, some
from coevo.evaluation.records import BASELINE, OWN_AGENT, Design, Key
from coevo.evaluation.treatments import Treatment, is_batch, memory_for, skill_for
from coevo.files import digest, digest_tree
from coevo.settings import AgentName, Settings
from coevo.skill.rules import free_name, slug
from coevo.task.load import load_task
from coevo.task.model import Task, TaskCase
from coevo.task.task_set import Filters, plan

Sources = Sequence[Path]
_USE_TEST = (
    "For expectations in words, run `coevo test` on a skill that has cases, as from `export --with-cases`."
)


@dataclass(frozen=True)
class Subject:
    """A task, and what each arm's agent is handed for it."""

    task: Task
    treatments: dict[str, Treatment | None]
    instances: dict[str, TaskCase]

    @property
    def judging_skill(self) -> Treatment | None:
        """The skill whose frozen suite judges every arm, if the task has no hidden tests."""
        with_suite = (given for given in self.treatments.values() if given and given.suite)
        return None if self.task.hidden_tests else next(with_suite, None)

    @property
    def cases(self) -> list[str | None]:
        """Those that code can judge. None stands for the task's own."""
        is_judged = self.task.has_request and (self.task.hidden_tests or self.judging_skill)
        return [*([None] if is_judged else []), *self.instances]


@dataclass(frozen=True)
class Plan:
    subjects: dict[str, Subject]
    design: Design

    def require_outside(self, folder: Path) -> None:
        """An agent would be shown the other arms' results, and the logs of the hidden tests."""
        for subject in self.subjects.values():
            skills = (given.source for given in subject.treatments.values() if given and given.source)
            for held in filter(folder.is_relative_to, (*subject.task.folders, *skills)):
                raise InputError(f"{folder} lies in {held}, a task or a skill. Use another --run-dir.")

    def keys(self, repeats: int) -> Iterator[Key]:
        """Arms come side by side, so that a cap or a provider's bad hour hits them all alike."""
        design = self.design
        for repeat, (name, subject) in product(range(1, repeats + 1), self.subjects.items()):
            for instance, agent, model, arm in product(
                subject.cases, design.agents, design.models, design.arms
            ):
                yield Key(task=name, instance=instance, agent=agent, model=model, arm=arm, repeat=repeat)


def make_plan(
    task_set: Path,
    filters: Filters,
    skills: Sources,
    memories: Sources,
    agents: Sequence[AgentName],
    models: Sequence[str],
    instances: bool,
    preload: bool,
    settings: Settings,
) -> Plan:
    if (preload or memories) and (real := [agent for agent in agents if agent != "coevo"]):
        raise InputError(
            f"{'--preload' if preload else '--memory'} is for coevo's own agent, since {real[0]} is given "
            "only the request. Evaluate that agent in a command of its own."
        )
    jobs = plan(task_set, filters, 1, settings)
    tasks = {job.name: load_task(job.path, settings.allow_env) for job in jobs if not job.refusal}
    notes = [f"Left out: {job.refusal}" for job in jobs if job.refusal]
    if not tasks:
        raise InputError("\n".join(job.refusal or "" for job in jobs))
    arms: dict[str, _Arm] = {}
    for arm in _arms(tasks, skills, memories, preload):
        arms[free_name(arm.name, arms)] = arm
    subjects = {}
    for name, task in tasks.items():
        treatments = {label: arm.treatments[name] for label, arm in arms.items()}
        hidden = {each.name: each for each in task.tested_instances if instances}
        subjects[name] = Subject(task, treatments, hidden)
    if unjudged := [n for n, s in subjects.items() if not s.cases]:
        raise InputError(
            f"Nothing can judge {', '.join(unjudged)}: no hidden tests, and no frozen skill with a suite. "
            f"Add tests/, or pass a skill that has its evidence beside it. {_USE_TEST}"
        )
    design = Design(
        agent=", ".join(OWN_AGENT if agent == "coevo" else agent for agent in agents),
        agents=tuple(agents),
        suite=str(task_set),
        arms={label: arm.source for label, arm in arms.items()},
        models=tuple(dict.fromkeys(models)),
        digest=_digest(subjects, settings),
        judges={name: "frozen suite" if s.judging_skill else "oracle" for name, s in subjects.items()},
        notes=(*notes, *_notes(subjects)),
    )
    return Plan(subjects, design)


@dataclass(frozen=True)
class _Arm:
    name: str
    source: str
    treatments: Mapping[str, Treatment | None]
    """By task."""


def _arms(tasks: Mapping[str, Task], skills: Sources, memory: Sources, preload: bool) -> Iterator[_Arm]:
    yield _Arm(BASELINE, "no skill", dict.fromkeys(tasks))
    for source in skills:
        found = {name: skill_for(source, name, task) for name, task in tasks.items()}
        if not (names := {given.skill.card.name for given in found.values() if given and given.skill}):
            raise InputError(f"{source} has no skill for {', '.join(tasks)}.")
        yield (arm := _Arm(_arm_name(source, names), str(source), found))
        if preload:
            preloaded = {name: given and replace(given, preloaded=True) for name, given in found.items()}
            yield _Arm(f"{arm.name}-preloaded", arm.source, preloaded)
    for source in memory:
        recalled = {name: memory_for(source, name, task) for name, task in tasks.items()}
        if not any(recalled.values()):
            raise InputError(f"{source} has no trajectory for {', '.join(tasks)}.")
        yield _Arm("memory", str(source), recalled)


def _arm_name(source: Path, skills: set[str]) -> str:
    """Two batches over one task set are told apart only by their folders."""
    if is_batch(folder := source.expanduser().resolve()):
        return slug(folder.name)
    return next(iter(skills)) if len(skills) == 1 else "skills"


def _digest(subjects: dict[str, Subject], settings: Settings) -> str:
    parts = [settings.model_dump_json(include={"max_turns", "max_reply_tokens", "network"})]
    parts += [str(settings.pass_threshold)] if settings.pass_threshold < 1 else []
    agent = settings.for_role("fresh_agent")
    parts += map(
        str, agent.model_dump(include={"reasoning_effort", "temperature"}, exclude_none=True).items()
    )
    for name, subject in subjects.items():
        parts += [name, subject.task.digest(), *subject.instances]
        parts += [arm + digest_tree(each.files if each else {}) for arm, each in subject.treatments.items()]
        parts += [digest_tree(skill.suite)] if (skill := subject.judging_skill) else []
    return digest(*parts)


def _notes(subjects: dict[str, Subject]) -> Iterator[str]:
    for name, subject in subjects.items():
        if (judge := subject.judging_skill) and judge.skill:
            grader = f"the frozen suite of {judge.skill.card.name}"
            yield f"{name} has no hidden tests, so {grader} judges every arm. That skill was made to pass it."
        task, unused = subject.task, [case.name for case in subject.task.cases if not case.hidden_tests]
        if None not in subject.cases:
            yield f"{name} has no hidden tests of its own, so only its instances are used."
        if unused:
            yield f"These cases of {name} have no hidden tests, and are left out: {some(unused)}."
        if task.has_expectations or any(given and given.was_judged for given in subject.treatments.values()):
            yield f"Only what code can check of {name} counts here. {_USE_TEST}"
        if bare := [arm for arm, given in subject.treatments.items() if given is None and arm != BASELINE]:
            yield f"{', '.join(bare)} has nothing for {name}, so its agent works unaided there."
