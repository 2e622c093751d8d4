import json
from pathlib import Path

import coevo
from tests.bank.skills import write_skill
from tests.tiny_task import make_task


def test_a_skill_gets_its_values_warnings_and_problems(cli, tmp_path):
    for name in ("sums", "Bad Name"):
        (tmp_path / "skills" / name).mkdir(parents=True)
        (tmp_path / "skills" / name / "SKILL.md").write_text(
            f"---\nname: {name}\ndescription: a: b #1\n---\n"
        )
    ran = cli("check", "skills", "--json")
    bad, good = json.loads(ran.stdout)
    assert (ran.exit_code, bad["ok"], bad["name"]) == (2, False, "Bad Name")
    assert (good["ok"], good["description"], good["frozen"]) == (True, "a: b #1", False)
    assert "warning: skills/sums/SKILL.md, line 3: other loaders refuse" in cli("check", "skills/sums").stdout
    assert "has no suite to run" in cli("check", "skills/sums", "--run").stdout


def test_one_command_runs_the_frozen_suite_again_on_the_inputs_that_came_with_it(cli, finished):
    exported = coevo.export(finished.run_dir, "out", form="zip", with_inputs=True)
    ran = cli("check", exported, exported.with_suffix(".evidence"), "--run")
    assert (ran.exit_code, ran.stdout) == (0, f"ok   {exported}  (frozen: verified; tests passed: 1 of 1)\n")


def test_a_run_stands_for_its_frozen_skill(cli, finished):
    assert cli("check", finished.run_dir).stdout == f"ok   {finished.skill}  (frozen: verified)\n"


def test_the_suite_judges_the_skill_as_it_is_now(cli, finished, tmp_path):
    exported = coevo.export(finished.run_dir, "out")
    assert "Name its task, sums, with --task" in cli("check", exported, "--run").stdout
    script = exported / "scripts/add.py"
    script.write_text(script.read_text().replace('"-"', '""'))
    assert cli("check", exported).exit_code == 2
    example = {"examples/one/input/numbers.txt": "(1)\n", "examples/one/expected/total.txt": "-1\n"}
    ran = cli("check", exported, "--run", "--task", make_task(tmp_path / "task", example))
    assert ran.exit_code == 1
    assert "add.py: changed since it was frozen" in ran.stdout
    assert "test_total failed: AssertionError: the total is wrong" in ran.stdout
    assert "example[one] failed" in ran.stdout


def test_a_tilde_that_names_no_user_is_part_of_a_name(cli):
    ran = cli("check", "~$nobody/task")
    assert (ran.exit_code, "no such task" in ran.stdout) == (2, True)


def test_a_folder_is_searched_at_any_depth_for_skills_and_tasks(cli):
    write_skill("repo/plugins/geo/skills", "maps", "Run `scripts/gone.py`.")
    write_skill("repo/node_modules/tool", "theirs")
    write_skill("repo/jobs/sums/environment/skills", "given")
    Path("repo/jobs/sums/instruction.md").write_text("Add the rows up.")
    task, skill = json.loads(cli("check", "repo", "--json").stdout)
    assert (task["path"], skill["path"]) == ("repo/jobs/sums", "repo/plugins/geo/skills/maps")
    assert task["ok"]
    assert skill["ok"]
    assert "scripts/gone.py" in skill["warnings"][0]
