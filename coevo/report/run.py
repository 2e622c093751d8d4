"""What the page about a run shows. The run need not have ended."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from markupsafe import Markup
from toolz import groupby

from coevo.errors import InputError
from coevo.files import File, Tree, read_tree, sample, walk
from coevo.harness.work import text_of
from coevo.models.usage import spend_by_role
from coevo.report.cases import case_views, outputs_at
from coevo.report.outputs import Shown, needs_bytes, shown
from coevo.research.notes import ResearchNotes
from coevo.research.searches import on_record
from coevo.runs.case_records import NO_SKILL, CaseResult, Output, results_in, tally, within
from coevo.runs.folder import START, RunFolder
from coevo.runs.records import Appeal, DescriptionTrial, Hardening, RunInfo
from coevo.runs.review import Review
from coevo.sandbox.hosts.policy import by_host
from coevo.skill.diff import diff
from coevo.store import load, load_if_present, read_text
from coevo.task.instruction import split_places
from coevo.task.load import load_task
from coevo.task.model import NO_REQUEST
from coevo_verifiers.file_types import printable
from coevo_verifiers.suite import Report, TestResult

_SPOILED_CHARACTERS = 20_000
_PATCH_BYTES = 200_000
_LONGEST_TITLE = 120
_OUTPUTS, _OUTPUT_BYTES, _OUTPUT_CHARACTERS = 5, 2_000_000, 6_000


@dataclass(frozen=True)
class Check:
    """One suite's report on one candidate."""

    candidate: int
    suite: int
    report: Report


def run_page(run: RunFolder) -> dict[str, Any]:
    info, result = run.info(), run.result()
    numbers = list(takewhile(lambda n: (run.candidate_dir(n) / "card.json").exists(), count(1)))
    checks = [check for number in numbers for check in _checks(run, number)]
    results = results_in(run.path)
    rounds = list(_rounds(run, numbers, checks, results))
    latest = next((each["number"] for each in rounds if each["frozen"]), numbers[-1] if numbers else None)
    hardened = load_if_present(run.mutants(latest), Hardening) if latest else None
    notes = ResearchNotes(run.research).notes_for("generator")
    return {
        "info": info,
        "result": result,
        "card": run.candidate(latest).card if latest else None,
        "described": load_if_present(run.description_trial(latest), DescriptionTrial) if latest else None,
        "rounds": rounds,
        "checks": checks,
        "grid": _grid(checks),
        "diagnoses": [read_text(file) for file in takewhile(Path.exists, map(run.diagnosis, count(1)))],
        "appeals": [load(file, Appeal) for file in takewhile(Path.exists, map(run.appeal, count(1)))],
        "mutants": hardened.mutants if hardened else (),
        "searches": on_record(run.searches),
        "cited": {passage.address: passage.title for each in notes for passage in each.cited},
        "hosts": by_host(result.requests) if result else {},
        "spending": spend_by_role(run.path),
        "heading": _heading(_instruction(info)),
        "outputs": _outputs(result.outputs) if result and result.outputs else ([], 0),
        "patch": _patch(result.patch) if result and result.patch and result.patch.exists() else None,
        **_cases(run, results),
    }


def _cases(run: RunFolder, results: list[CaseResult]) -> dict[str, Any]:
    """Only a page with outputs to review has a script."""
    listed, trial, labels = run.cases(), run.judge_trial(), _labels(run, results)
    held_out = {case.name for case in listed.cases if case.held_out}
    views = case_views(run.path, labels, results, held_out)
    if not views:
        return {"views": ()}
    return {
        "views": views,
        "labels": labels,
        "changes": listed.changes,
        "spoiled": [(each, outputs_at(run.path / each.place, _SPOILED_CHARACTERS)) for each in trial.spoiled],
        "review": Review.blank(run.info()),
        "script": Markup(
            resources.files("coevo.report").joinpath("templates/review.js").read_text(encoding="utf-8")
        ),
    }


def _labels(run: RunFolder, results: list[CaseResult]) -> dict[str, str]:
    """By arm. Until the run has compared them, these are the first candidate and the latest."""
    result, first = run.result(), "The original" if run.info().origin else "First draft"
    if result and result.cases:
        before, after = result.cases.arms["before"], result.cases.arms["after"]
        first = "Before the feedback" if result.feedback else first
        return {NO_SKILL: "No skill", before: first} | {after: "Final skill"}
    tried = sorted({each.arm for each in results} - {NO_SKILL}, key=lambda arm: (len(arm), arm))
    return {arm: arm.replace("candidate-", "Round ") for arm in (*tried[:1], *tried[-1:])}


def _patch(file: Path) -> tuple[list[str], bool]:
    """Its first lines, and whether there are more."""
    with file.open("rb") as stream:
        return File(stream.read(_PATCH_BYTES)).text.splitlines(), bool(stream.read(1))


def _checks(run: RunFolder, number: int) -> list[Check]:
    files = run.candidate_dir(number).glob("suite-*.json")
    suites = (int(file.stem.removeprefix("suite-")) for file in files)
    return [Check(number, suite, load(run.check(number, suite), Report)) for suite in sorted(suites)]


def _rounds(
    run: RunFolder, numbers: list[int], checks: list[Check], results: list[CaseResult]
) -> Iterator[dict[str, Any]]:
    """One for each candidate, with the check by the latest suite that it met."""
    result, latest = run.result(), {check.candidate: check for check in checks}
    oracle = {pair.candidate: pair.oracle for pair in result.verdicts} if result else {}
    visible = groupby(lambda each: each.arm, (each for each in results if not each.held_out))
    before: Tree = read_tree(run.skill_dir(START)) if run.skill_dir(START).is_dir() else {}
    for number in numbers:
        files, rehearsal = read_tree(run.skill_dir(number)), run.rehearsal(number).with_suffix(".json")
        yield {
            "number": number,
            "diff": diff(before, files).splitlines(),
            "check": latest.get(number),
            "cases": tally(tried).cases if (tried := visible.get(f"candidate-{number}")) else None,
            "rehearsed": load(rehearsal, Report).passed if rehearsal.exists() else None,
            "oracle": oracle.get(number),
            "frozen": result is not None and result.candidate == number,
        }
        before = files


def _grid(checks: list[Check]) -> dict[str, list[TestResult | None]]:
    """For each test, its result in each check."""
    columns = [{test.name: test for test in check.report.results} for check in checks]
    names = dict.fromkeys(name for column in columns for name in column)
    return {name: [column.get(name) for column in columns] for name in names}


def _instruction(info: RunInfo) -> str:
    """An earlier release kept none in the run."""
    with suppress(InputError):
        words = info.instruction or load_task(info.task_path).instruction
        return "" if words.startswith(NO_REQUEST) else split_places(words)[0].strip()
    return ""


def _heading(instruction: str) -> tuple[str, str]:
    """Its own title or its first sentence, if that is short enough for one, and the rest."""
    first, _, rest = instruction.partition("\n\n")
    if title := re.match(r"#+ +(.+)", instruction):
        return title[1].replace("`", ""), instruction[title.end() :].strip()
    sentence, *more = re.split(r"(?<=[.?!])\s+(?=[A-Z])", " ".join(first.split()), maxsplit=1)
    if len(sentence) > _LONGEST_TITLE:
        return "", instruction
    return sentence.rstrip(".:").replace("`", ""), "\n\n".join([*more, rest]).strip()


def _outputs(folder: Path) -> tuple[list[Shown], int]:
    """The first few, and how many there are."""
    paths, shown_ones = [path for path in walk(folder) if path.is_file()], []
    for path in paths[:_OUTPUTS]:
        with path.open("rb") as file:
            data = sample(file, size := path.stat().st_size, _OUTPUT_BYTES)
        name = printable(path.relative_to(folder).as_posix())
        output = Output(path=name, change="added", text=text_of(name, data), cut=len(data) < size)
        (output,) = within([output], _OUTPUT_CHARACTERS)
        shown_ones.append(shown(output, data if needs_bytes(output) else None, _OUTPUT_CHARACTERS))
    return shown_ones, len(paths)
