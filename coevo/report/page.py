"""Choosing the page for a folder, and writing it."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from coevo.bank.bank import Bank
from coevo.bank.records import INFO
from coevo.batch.folder import BatchFolder
from coevo.batch.results import BatchResults, where_it_rises
from coevo.errors import InputError
from coevo.evaluation import summary_text
from coevo.evaluation.records import EvaluationFolder
from coevo.report.bank import bank_page
from coevo.report.outputs import line_kind, markdown
from coevo.report.run import run_page
from coevo.report.skill_tests import skill_tests_page
from coevo.runs.folder import RunFolder
from coevo.store import load, write_atomically
from coevo.testing.records import CacheFolder

_FILE = "report.html"
_MARK = b'<meta name="generator" content="coevo">'


def _dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.{4 if 0 < cost < 0.01 else 2}f}"


def _sha256(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


_PAGES = Environment(
    loader=PackageLoader("coevo.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters |= {"dollars": _dollars, "line_kind": line_kind, "number": "{:,.0f}".format}
_PAGES.filters |= {"markdown": markdown, "sha256": _sha256, "where_it_rises": where_it_rises}
_PAGES.globals["wording"] = summary_text


def write_report(folder: Path, to: Path | None = None) -> Path:
    template, values = _page(folder)
    file = to or folder
    try:
        file = file / _FILE if file.is_dir() else file
        if file.exists() and not (file.is_file() and _is_report(file)):
            raise InputError(f"{file} exists, and is not a report. Name another file with --to.")
        write_atomically(file, _PAGES.get_template(template).render(values))
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror}.") from error
    return file


def _page(folder: Path) -> tuple[str, dict[str, Any]]:
    if (run := RunFolder(folder)).info_file.exists():
        return "run.html", run_page(run)
    if (batch := BatchFolder(folder)).info_file.exists():
        info, results = batch.info(), load(batch.results_file, BatchResults)
        return "batch.html", {"name": Path(info.suite).name, "settings": info.settings, "results": results}
    if (evaluation := EvaluationFolder(folder)).info_file.exists():
        scored = evaluation.results()
        return "eval.html", {"name": Path(scored.design.suite).name, "results": scored}
    if (cache := CacheFolder(folder)).info_file.exists():
        return "skill_tests.html", skill_tests_page(cache)
    if (folder / INFO).exists():
        return "bank.html", bank_page(Bank.open(folder))
    raise InputError(f"{folder} is not a run folder, a batch, an evaluation, a test or a bank.")


def _is_report(file: Path) -> bool:
    with file.open("rb") as stream:
        return _MARK in stream.read(1024)
