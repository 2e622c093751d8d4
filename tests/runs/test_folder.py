import tarfile

from coevo.runs.folder import RunFolder
from coevo.runs.frozen import load_frozen
from tests.promises.stored import FOLDER


def test_a_candidate_stored_in_format_1_has_the_digest_that_it_was_tested_under(tmp_path):
    with tarfile.open(FOLDER / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    run = RunFolder(tmp_path / "ended")
    candidate = run.candidate(run.result().candidate)
    assert candidate.digest == load_frozen(run.skill()).manifest.digest != candidate.rewritten().digest
