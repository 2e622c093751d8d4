"""What the page about a run shows. The run need not have ended."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from toolz import groupby

from coevo.files import Tree, read_tree
from coevo.models.journal import read_journal
from coevo.models.usage import Usage
from coevo.research.notes import ResearchNotes
from coevo.research.searches import on_record
from coevo.runs.folder import START, RunFolder
from coevo.runs.records import Appeal, DescriptionTrial, Hardening
from coevo.skill.diff import diff
from coevo.store import load, load_if_present, read_text
from coevo_verifiers.suite import Report, TestResult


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
    rounds = list(_rounds(run, numbers, checks))
    shown = next((each["number"] for each in rounds if each["frozen"]), numbers[-1] if numbers else None)
    hardened = load_if_present(run.mutants(shown), Hardening) if shown else None
    notes = ResearchNotes(run.research).notes_for("generator")
    return {
        "info": info,
        "result": result,
        "card": run.candidate(shown).card if shown else None,
        "described": load_if_present(run.description_trial(shown), DescriptionTrial) if shown else None,
        "rounds": rounds,
        "checks": checks,
        "grid": _grid(checks),
        "diagnoses": [read_text(file) for file in takewhile(Path.exists, map(run.diagnosis, count(1)))],
        "appeals": [load(file, Appeal) for file in takewhile(Path.exists, map(run.appeal, count(1)))],
        "mutants": hardened.mutants if hardened else (),
        "searches": on_record(run.searches),
        "cited": {passage.address: passage.title for each in notes for passage in each.cited},
        "spending": _spending(run),
    }


def _checks(run: RunFolder, number: int) -> list[Check]:
    files = run.candidate_dir(number).glob("suite-*.json")
    suites = (int(file.stem.removeprefix("suite-")) for file in files)
    return [Check(number, suite, load(run.check(number, suite), Report)) for suite in sorted(suites)]


def _rounds(run: RunFolder, numbers: list[int], checks: list[Check]) -> Iterator[dict[str, Any]]:
    """One for each candidate, with the check by the latest suite that it met."""
    result, latest = run.result(), {check.candidate: check for check in checks}
    oracle = {pair.candidate: pair.oracle for pair in result.verdicts} if result else {}
    before: Tree = read_tree(run.skill_dir(START)) if run.skill_dir(START).is_dir() else {}
    for number in numbers:
        files, rehearsal = read_tree(run.skill_dir(number)), run.rehearsal(number).with_suffix(".json")
        yield {
            "number": number,
            "diff": diff(before, files).splitlines(),
            "check": latest.get(number),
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


def _spending(run: RunFolder) -> list[tuple[str, list[str], Usage]]:
    """Each role, with its models and what it used."""
    by_role = groupby(lambda each: each.place.role, read_journal(run.journal) if run.journal.exists() else ())
    replies = {role: [exchange.reply for exchange in by_role[role]] for role in sorted(by_role)}
    return [(role, sorted({reply.model for reply in some}), Usage.of(some)) for role, some in replies.items()]
