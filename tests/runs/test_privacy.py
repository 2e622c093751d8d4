import pytest

import coevo
from coevo.runs import frozen
from tests.finished_run import restate
from tests.tiny_task import NUMBERS


def test_paths_and_keys_are_taken_out_of_the_manifest(run, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "k" * 20)
    restate(run, notes=(f"{run.path}/searches failed at http://me:word@search.test/?key={'k' * 20}",))
    notes = frozen.load_frozen(coevo.export(run.path, "out")).manifest.summary.notes
    assert notes == ("run/searches failed at http://search.test/?key=[hidden]",)


@pytest.mark.parametrize(
    ("secret", "options"), [("add.py numbers.txt", {}), (NUMBERS * 2, {"with_inputs": True})]
)
def test_a_key_in_the_skill_or_its_inputs_is_refused(finished, task, tmp_path, monkeypatch, secret, options):
    monkeypatch.setenv("SOME_TOKEN", secret)
    (task / "environment/.env").write_text(NUMBERS * 2)
    with pytest.raises(coevo.InputError, match=r"holds the value of \$SOME_TOKEN"):
        coevo.export(finished.run_dir, "out/deep", task=task, **options)
    assert not (tmp_path / "out").exists()
