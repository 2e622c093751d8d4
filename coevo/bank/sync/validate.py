"""Keeping a JSON document that was damaged by hand from spreading to other copies of a bank."""

from pathlib import PurePosixPath

from coevo.bank import records
from coevo.bank.git import batched
from coevo.bank.view import View
from coevo.logs import episodes
from coevo.runs.frozen import EVIDENCE, MANIFEST
from coevo.runs.records import Manifest
from coevo.store import Record

_OF_A_VERSION: dict[str, type[Record]] = {
    f"{records.RECORDS}/*.json": records.Entry,
    f"{records.SKILLS}/*{EVIDENCE}/{MANIFEST}": Manifest,
    f"{records.REGRESSIONS}/*/*/{MANIFEST}": Manifest,
}
_KINDS: dict[str, type[Record]] = {
    records.INFO: records.BankInfo,
    **_OF_A_VERSION,
    **{f"{records.PENDING}/*/{pattern}": kind for pattern, kind in _OF_A_VERSION.items()},
    f"{records.USAGE}/*/*.json": records.Use,
    f"{episodes.FOLDER}/*.json": episodes.Episode,
    f"{records.DECISIONS}/*.json": records.Decision,
}


def require_readable(view: View, since: str | None) -> None:
    """Of the documents that have changed since that commit."""
    changed = [path for path in view.git.changed(since, view.commit) if path.endswith(".json")]
    for pattern, kind in _KINDS.items():
        # Only a pattern that starts at the root must match the whole path.
        for paths in batched(path for path in changed if PurePosixPath("/", path).match(f"/{pattern}")):
            view.documents_at(paths, kind)
