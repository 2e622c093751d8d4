import json
import shutil

import skills_ref

import coevo
from coevo.runs.folder import RunFolder
from tests.finished_run import restate


def test_a_batch_gives_each_task_s_best_repeat_under_a_name_of_its_own(finished, cli, tmp_path):
    endings = {"a/1": "failed", "a/2": "verified", "b/1": "surrogate-only", "c/1": "failed", "d/1": None}
    for place, outcome in endings.items():
        run = RunFolder(shutil.copytree(finished.run_dir, tmp_path / "batch/runs" / place))
        restate(run, outcome=outcome) if outcome else run.result_file.unlink()
    told = json.loads(cli("export", "batch", "--to", "out", "--json").stdout)
    skills = {skill["name"]: skill["outcome"] for skill in told["skills"]}
    assert skills == {"add-amounts": "verified", "add-amounts-2": "surrogate-only"}
    assert ["is failed" in told["left_out"][0], "has not ended" in told["left_out"][1]] == [True, True]
    assert skills_ref.validate(tmp_path / "out/add-amounts-2") == []
    assert cli("check", "out").exit_code == 0
    coevo.export("batch", "tasks", form="harbor", allow_unpassed=True)
    assert sorted(path.name for path in (tmp_path / "tasks").iterdir()) == ["a", "b", "c"]


def test_what_a_batch_returns_does_not_depend_on_how_many_skills_it_has(finished, tmp_path):
    for task in "ab":
        shutil.copytree(finished.run_dir, tmp_path / "batch/runs" / task / "1")
        assert coevo.export("batch", "out", overwrite=True) == tmp_path / "out"
