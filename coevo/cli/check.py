"""`coevo check`: tasks, skills and frozen skills."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from coevo.cli import options
from coevo.cli.output import Status, finish, show, show_json
from coevo.errors import InputError, file_errors, some
from coevo.files import Tree
from coevo.harness.graders.regressions import recheck
from coevo.harness.task_audit import audit
from coevo.runs.find_skills import skills_below
from coevo.runs.folder import task_at
from coevo.runs.frozen import EVIDENCE, Frozen, evidence_dir, examine, is_frozen, replaying_hosts, task_of
from coevo.settings import Settings
from coevo.skill.load import is_skill, lint, load_skill, place_of
from coevo.skill.rules import violations
from coevo.task.benchflow import DOCUMENT
from coevo.task.evals import examine_evals
from coevo.task.example_pairing import require_paired
from coevo.task.load import CONFIG, INSTRUCTION, load_task
from coevo.task.model import TaskCase

Finding = dict[str, Any]

_DETAILS = {
    "outcome": "frozen: {outcome}",
    "cases": "cases: {cases}",
    "expectations": "expectations: {expectations}",
    "tests_total": "tests passed: {tests_passed} of {tests_total}",
    "mutants": "mutants caught: {mutants_caught} of {mutants}",
}


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "--run",
    is_flag=True,
    help="Try a task's hidden tests on no work, its solutions and mutants. Run a frozen skill's suite again.",
)
@options.frozen_task
@options.mutants
@options.pass_threshold
@options.sandbox
@options.variables
@options.network
@options.as_json
def check(paths: tuple[Path, ...], run: bool, task: Path | None, as_json: bool, **flags: Any) -> None:
    """Validate tasks, skills and frozen skills. No model is called."""
    if task and not run:
        raise InputError("--task is of use only with --run.")
    settings, task = options.settings(flags) if run else None, task and task_at(task)
    findings = []
    for path in dict.fromkeys(each for named in paths for each in _things_to_check(named)):
        findings.append(_check(path, task, settings))
        if not as_json:
            show("\n".join(_lines(findings[-1])))
    if as_json:
        show_json(findings)
    bad = [finding for finding in findings if not finding["ok"]]
    if any("tests_total" not in finding for finding in bad):
        sys.exit(Status.BAD_INPUT)
    finish(not bad)


def _things_to_check(path: Path) -> list[Path]:
    """Evidence stands for its skill, and a run or any other folder for the skills and tasks in it."""
    if path.suffix == EVIDENCE:
        forms = [path.with_suffix(""), path.with_suffix(".skill")]
        return [form for form in forms if form.exists()] or forms[:1]
    if is_skill(path) or not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises if it may not look)
        return [path]
    with file_errors(path):
        places = skills_below(path, _is_task_or_run)
        runs = {p: sorted(filter(is_skill, p.glob("frozen/*"))) for p in places if (p / "run.json").is_file()}
        return [each for place in places for each in runs.get(place, [place])] or [path]


def _is_task_or_run(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (INSTRUCTION, CONFIG, DOCUMENT, "run.json"))


def _check(path: Path, task: Path | None, settings: Settings | None) -> Finding:
    """With `settings`, it is run as well. What was learnt before an error is kept."""
    found: Finding = {"problems": [], "warnings": []}
    try:
        if is_skill(path) or (is_frozen(path) and not (path / "instruction.md").exists()):
            _check_skill(found, path, task, settings)
        else:
            _check_task(found, path, settings)
    except InputError as error:
        found["problems"].append(str(error))
    return {"path": str(path), "ok": not found["problems"], **found}


def _check_task(found: Finding, path: Path, settings: Settings | None) -> None:
    task = load_task(path, settings.allow_env if settings else ())
    found["warnings"] += task.warnings
    require_paired(task)
    found |= {"hidden_tests": bool(task.hidden_tests), "needs_docker": bool(task.environment.needs_docker)}
    _count_cases(found, task.cases, task.expectations)
    if settings:
        audited = audit(task, settings)
        found |= asdict(audited) | {"warnings": [*found["warnings"], *audited.warnings]}


def _count_cases(found: Finding, cases: Sequence[TaskCase], general: Sequence[str] = ()) -> None:
    found |= {"cases": len(cases), "expectations": len(general) + sum(len(c.expectations) for c in cases)}
    bare = [case.name for case in cases if not (case.expectations or case.expected or case.hidden_tests)]
    if bare and not general:
        found["warnings"].append(f"These cases do not say what is expected: {some(bare)}.")


def _check_cases(found: Finding, path: Path, files: Tree) -> None:
    try:
        evals = examine_evals(files, path)
    except InputError as error:
        found["problems"].append(str(error))
    else:
        found["warnings"] += evals.warnings
        _count_cases(found, evals.cases)


def _check_skill(found: Finding, path: Path, task: Path | None, settings: Settings | None) -> None:
    skill = load_skill(path)
    found |= {"name": skill.name, "description": skill.description, "warnings": list(skill.warnings)}
    found["problems"] += [f"{path}: {problem}" for problem in violations(skill.name, skill.description)]
    found["warnings"] += [f"{path}: {warning}." for warning in lint(skill, place_of(path))]
    found["frozen"] = is_frozen(path)
    _check_cases(found, path.parent if path.name.lower() == "skill.md" else path, skill.files)
    if settings and found.get("cases"):
        found["warnings"].append(f"{path}: its cases need a model, so they were not run. Use `coevo test`.")
    if not found["frozen"]:
        if settings:
            raise InputError(f"{path}: has no suite to run, since there is no {evidence_dir(path)}.")
        return
    frozen, changes = examine(path)
    found["problems"] += changes
    found["outcome"] = frozen.manifest.summary.outcome
    if not frozen.manifest.summary.passed:
        found["warnings"].append(f"{path}: did not pass: {frozen.manifest.summary.reason}.")
    if settings and frozen.manifest.summary.cases and not found.get("cases"):
        advice = "To run them, use `coevo export --with-cases`, and then `coevo test`."
        found["warnings"].append(f"{path}: the cases that it was made on were not run. {advice}")
    if settings:
        _run_suite(found, path, frozen, task or task_of(path), replaying_hosts(path, settings))


def _run_suite(found: Finding, path: Path, frozen: Frozen, task: Path | None, settings: Settings) -> None:
    if task is None:
        name = frozen.manifest.task.name
        raise InputError(f"{path}: its evidence holds no inputs. Name its task, {name}, with --task.")
    report = recheck(frozen, load_task(task, settings.allow_env), settings)
    found |= {"tests_passed": report.passing, "tests_total": len(report.results)}
    if report.problem:
        found["problems"].append(f"{path}: {report.problem}\n{report.skill_log[-2000:]}".strip())
    found["problems"] += [f"{path}: {test.name} {test.status}: {test.message}" for test in report.failures]


def _lines(finding: Finding) -> Iterator[str]:
    if finding["ok"]:
        details = "; ".join(text.format_map(finding) for key, text in _DETAILS.items() if finding.get(key))
        yield f"ok   {finding['path']}" + (f"  ({details})" if details else "")
    yield from (f"BAD  {problem}" for problem in finding["problems"])
    yield from (f"     warning: {warning}" for warning in finding["warnings"])
    yield from (f"     not caught: {survivor}" for survivor in finding.get("survivors", ()))
