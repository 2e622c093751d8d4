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


def test_leaks_gives_a_verdict_for_each_file(cli, task, tmp_path):
    (tmp_path / "copy.html").write_text(f"<p>{(task / 'instruction.md').read_text()}</p>")
    (tmp_path / "guide.md").write_text("Ledgers show a debit in brackets.")
    ran = cli("leaks", task, "copy.html", "guide.md", "--json")
    assert (ran.exit_code, [entry["blocked"] for entry in json.loads(ran.stdout)]) == (1, [True, False])
    assert cli("leaks", task, "guide.md").exit_code == 0
    assert cli("leaks", task, "guide.md", "--block-term", "debit").exit_code == 1
    assert "absent.md" in cli("leaks", task, "absent.md").stderr
