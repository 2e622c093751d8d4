"""Testing skills. Run again, it pays only for what has changed."""

import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from toolz import unique

from coevo.case_files import CASES_FILE
from coevo.disk import disk_errors
from coevo.errors import InputError, file_errors, some
from coevo.models.estimate import RULING, Estimate, choice, rollout
from coevo.models.usage import Usage
from coevo.models.work_folder import work_folder
from coevo.pip_requirements import declared, requirement_errors
from coevo.runs.folder import task_at
from coevo.runs.frozen import MANIFEST, evidence_dir, is_frozen, replaying_hosts
from coevo.runs.records import Manifest
from coevo.settings import Settings
from coevo.skill.load import Skill, place_of
from coevo.skill.rules import slug
from coevo.store import load, save
from coevo.task.evals import read_evals
from coevo.task.inline_task import Paths, as_paths
from coevo.task.load import load_task
from coevo.testing import find, free
from coevo.testing.cases import run_cases
from coevo.testing.earlier import Earlier, Folder, earlier_versions
from coevo.testing.junit import as_xml
from coevo.testing.markdown import as_markdown
from coevo.testing.records import (
    Amount,
    CacheFolder,
    Kind,
    NotRun,
    Part,
    SkillResult,
    SkillTestResults,
    outcome_of,
    total,
)
from coevo.testing.session import Session
from coevo.testing.subject import Subject
from coevo.testing.trigger_sets import read_triggers, unread_files
from coevo.testing.triggers import Offered, names_of, run_triggers

_Path = str | os.PathLike[str] | None
_NO_MODEL = NotRun(cause="left out", reason="It takes a model, and --no-model was given.")


@disk_errors()
def run_tests(
    paths: Paths,
    settings: Settings | None = None,
    *,
    against: _Path = None,
    task: _Path = None,
    no_model: bool = False,
    dry_run: bool = False,
    rerun: bool = False,
    junit: _Path = None,
    markdown: _Path = None,
    run_dir: _Path = None,
    on_progress: Callable[[str], None] | None = None,
    on_skill: Callable[[SkillResult], None] | None = None,
) -> SkillTestResults:
    """Run the tests, cases, frozen suites and trigger sets of the skills at or below `paths`.

    The keywords are the flags of `coevo test`. `on_progress` gets a line for each rollout that is paid for.
    What keeps one skill from being tested is not raised: it is in the results' `errors` and `outcome`.
    """
    settings = (settings or Settings.load()).updated({"replay": None})
    reports = _reports(junit, markdown, dry_run)
    found, notes = _found([path.expanduser() for path in as_paths(paths)])
    earlier = None if against is None else earlier_versions(os.fspath(against), found)
    if isinstance(earlier, Folder):  # which may lie below one of the paths
        found = [path for path in found if place_of(path) not in map(place_of, earlier.paths)] or found
    tasks = {} if task is None else _tasks(Path(task).expanduser(), found, settings)
    (cache := CacheFolder(Path(run_dir or Path(find.RUNS, "test")))).require_usable()
    with nullcontext() if dry_run else work_folder(cache.path, settings) as work:
        if work:
            cache.begin()
        session = Session(settings, cache.path, work, rerun, on_progress or (lambda _: None))
        testing, skills = _Testing(session, earlier, no_model, [cache.path, *reports]), []
        for path in found:
            skills.append(testing.result(path, tasks.get(path)))
            if on_skill:
                on_skill(skills[-1])
        results = _results(skills, session, notes)
        if work:
            save(cache.results_file, results)
    for file, written in reports.items():
        with file_errors(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(written(results), encoding="utf-8")
    return results


def _reports(xml: _Path, text: _Path, dry_run: bool) -> Mapping[Path, Callable[[SkillTestResults], str]]:
    named = [(Path(f).expanduser(), form) for f, form in ((xml, as_xml), (text, as_markdown)) if f]
    reports = {file.parent.resolve() / file.name: form for file, form in named}
    if dry_run and named:
        raise InputError("--dry-run writes nothing. Leave out --junit and --markdown.")
    if len(reports) < len(named):
        raise InputError("--junit and --markdown name the same file.")
    for file in reports:
        if file.is_dir() or file.name.lower() == "skill.md":
            raise InputError(f"{file} is a folder or a skill. --junit and --markdown take a file to write.")
    return reports


def _found(paths: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """A path that holds none is only noted, since a shell's `*` takes in a README too."""
    at = {path: find.skills_at(path) for path in paths}
    empty = some([str(path) for path, skills in at.items() if not skills]) or "no path"
    if not (found := list(unique((path for skills in at.values() for path in skills), key=place_of))):
        raise InputError(f"No skill is at {empty}. A skill is a folder with SKILL.md, or a .skill zip.")
    return found, [] if all(at.values()) else [f"No skill is at {empty}."]


def _tasks(task: Path, found: Sequence[Path], settings: Settings) -> dict[Path, Path]:
    """Among several frozen skills, a task is for those that were made for one of its name."""
    names = {}
    for path in found:
        with suppress(InputError):  # it is told where that skill is tested
            if is_frozen(skill := find.skill_of_run(path)):
                names[path] = load(evidence_dir(skill) / MANIFEST, Manifest).task.name
    if "{task}" in str(task):
        tasks = {path: Path(str(task).replace("{task}", name)) for path, name in names.items()}
    else:
        own = load_task(task := task_at(task), settings.allow_env).name
        tasks = {path: task for path, name in names.items() if name == own or len(names) == 1}
    if not tasks:
        made_for = f" These were made for {some(sorted({*names.values()}))}." if names else ""
        raise InputError(f"--task {task} is the task of no frozen skill here.{made_for}")
    return tasks


def _results(skills: Sequence[SkillResult], session: Session, notes: Sequence[str]) -> SkillTestResults:
    parts = [part for skill in skills for part in skill.parts]
    spent = session.opened.budget.charged if session.opened else Usage()
    return SkillTestResults(
        outcome=outcome_of([test for part in parts for test in part.tests]),
        folder=session.folder,
        dry_run=session.opened is None,
        by_code=total(part.by_code for part in parts),
        by_model=total(part.by_model for part in parts),
        tokens=spent.tokens,
        cost=spent.known_cost,
        notes=tuple(notes),
        errors=tuple(session.errors),
        skills=tuple(skills),
        estimate=None
        if session.opened
        else _estimate(sum((p.uncached for p in parts), Amount()), session.settings),
    )


def _estimate(due: Amount, settings: Settings) -> Estimate:
    works = {rollout(settings.agent): due.rollouts, RULING: due.rulings, choice(settings.agent): due.choices}
    return Estimate.of(
        (work.times(count, at_once=settings.parallel) for work, count in works.items()), settings
    )


@dataclass
class _Testing:
    session: Session
    earlier: Earlier | None
    no_model: bool
    own_files: Sequence[Path]
    _descriptions: dict[Path, dict[str, str]] = field(default_factory=dict)
    """Of the skills in each folder."""

    def result(self, path: Path, task: Path | None) -> SkillResult:
        if isinstance(result := self.session.trying(partial(self._result, path, task)), NotRun):
            part = Part.not_run("skill", ["reading it"], result)
            return SkillResult(name=slug(place_of(path).stem), path=str(path), parts=(part,))
        return result

    def _result(self, path: Path, task: Path | None) -> SkillResult:
        subject = Subject(find.skill_of_run(path), self.session.settings, task, self.own_files)
        skill, notes = subject.skill, [*subject.notes()]
        old = self._earlier(subject.path, skill, notes)
        if gone := old and _removed(old, skill):
            notes.append(f"Warning: these cases or their expectations were removed or reworded: {some(gone)}")
        session = self.session.with_settings(replaying_hosts(subject.path, self.session.settings))
        kinds: dict[Kind, Callable[[], Part | None]] = {
            "tests": partial(free.own_tests, subject, old, session),
            "suite": partial(free.frozen_suite, subject, old, session),
            "cases": partial(self._cases, subject, old, session),
            "triggers": partial(self._triggers, subject, old),
        }
        parts = tuple(self._parts(kinds)) or (_nothing_to_run(subject),)
        if unread := unread_files(skill.files):
            notes.append(f'{some(unread)} was not run: a trigger set is JSON with "should_trigger" in it.')
        against = self.earlier.label if self.earlier and old else None
        return SkillResult(
            name=skill.slug, path=str(subject.path), against=against, notes=tuple(notes), parts=parts
        )

    def _parts(self, kinds: dict[Kind, Callable[[], Part | None]]) -> Iterator[Part]:
        for kind, run in kinds.items():
            if isinstance(part := self.session.trying(run), NotRun):
                yield Part.not_run(kind, [f"its {kind}"], part)
            elif part:
                yield part

    def _earlier(self, path: Path, skill: Skill, notes: list[str]) -> Skill | None:
        if not self.earlier:
            return None
        try:
            if old := self.earlier.skill(path, skill.slug):
                with requirement_errors():
                    declared(old.files)
                return old
            notes.append(f"It is not in {self.earlier.label}, so it is new, and every failure counts.")
        except InputError as error:
            notes.append(f"It cannot be read in {self.earlier.label}, so every failure counts: {error}")
        return None

    def _cases(self, subject: Subject, old: Skill | None, session: Session) -> Part | None:
        if not (groups := subject.case_groups()):
            return None
        if why := self._left_out(is_unchanged=old is not None and old.files == subject.skill.files):
            return Part.not_run("cases", (case.name for group in groups for case in group.cases), why)
        return run_cases(groups, subject.skill, old, session)

    def _triggers(self, subject: Subject, old: Skill | None) -> Part | None:
        skill = subject.skill
        if not (requests := read_triggers(skill.files, subject.path)):
            return None
        if (folder := find.folder_of(subject.path)) not in self._descriptions:
            self._descriptions[folder] = _descriptions(find.skills_in(folder))
        now, before = _offered(skill, self._descriptions[folder]), None
        if old and self.earlier:
            others = self.earlier.neighbours(subject.path, skill.slug)
            rivals = {name: text for name, text in now.skills.items() if name != skill.slug}
            before = _offered(old, rivals if others is None else _descriptions(others))
        if why := self._left_out(is_unchanged=old is not None and (now, skill.files) == (before, old.files)):
            return Part.not_run("triggers", names_of(requests).values(), why)
        return run_triggers(requests, now, before, self.session)

    def _left_out(self, is_unchanged: bool) -> NotRun | None:
        if is_unchanged and self.earlier:
            return NotRun(cause="left out", reason=f"The skill is just as in {self.earlier.label}.")
        return _NO_MODEL if self.no_model else None


def _removed(old: Skill, new: Skill) -> list[str]:
    """A change that drops a rule together with its case would otherwise pass unseen."""
    with suppress(InputError):  # the new one's is told where its cases are run
        kept = {case.request: {*case.expectations} for case in read_evals(new.files, new.slug)}
        earlier = read_evals(old.files, old.slug)
        return [c.name for c in earlier if c.request not in kept or {*c.expectations} - kept[c.request]]
    return []


def _descriptions(skills: Iterable[Skill]) -> dict[str, str]:
    return {skill.slug: " ".join(skill.description.split()) for skill in skills}


def _offered(skill: Skill, neighbours: dict[str, str]) -> Offered:
    return Offered(skill.slug, neighbours | _descriptions([skill]))


def _nothing_to_run(subject: Subject) -> Part:
    reason = (
        f"It has nothing to run. Write cases in {CASES_FILE} or pytest files in tests/, "
        "or have tests written: coevo evolve 'a request for it' --inputs FOLDER "
        f"--skill {shlex.quote(str(subject.path))}"
    )
    return Part.not_run("skill", ["its tests"], NotRun(cause="missing", reason=reason))
