import json


def test_a_new_task_is_refused_until_it_is_described(cli, tmp_path):
    assert cli("init", "new").exit_code == 0
    unfilled = cli("check", "new")
    assert unfilled.exit_code == 2
    assert "instruction.md: empty" in unfilled.stdout
    with (tmp_path / "new/instruction.md").open("a") as instruction:
        instruction.write("Add up the numbers.")
    assert cli("check", "new").exit_code == 0


def test_init_overwrites_nothing(cli, task):
    before = (task / "instruction.md").read_text()
    assert cli("init", task).exit_code == 2
    assert (task / "instruction.md").read_text() == before


def test_check_reports_every_path(cli, task):
    findings = json.loads(cli("check", "absent", task, "--json").stdout)
    assert [(finding["ok"], len(finding["problems"])) for finding in findings] == [(False, 1), (True, 0)]
