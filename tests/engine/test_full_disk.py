"""A full disk ends a command with its cause, and with room again the work goes on."""

import pytest

import coevo
from tests.tiny_task import HIDDEN_TEST, make_task, skill


def assert_stopped_for_space(ran):
    assert (ran.exit_code, ran.stderr.count("Error: No space is left")) == (3, 1), ran.output


def test_a_reply_that_arrives_on_a_full_disk_is_not_paid_for_again(cli, model, task, disk, needs_bubblewrap):
    model.script(generator=[lambda _: disk.fill() or skill()])
    assert_stopped_for_space(cli("evolve", task, "--one-pass", "--run-dir", disk.path / "run"))
    disk.empty()
    assert cli("resume", disk.path / "run").exit_code == 0
    assert len(model.asked("generator")) == 1


def test_a_run_that_could_not_begin_leaves_its_folder_free(cli, model, task, disk, needs_bubblewrap):
    disk.fill()
    assert_stopped_for_space(cli("evolve", task, "--run-dir", disk.path / "run"))
    assert not model.requests
    assert not (disk.path / "run").exists()


@pytest.mark.thorough
def test_a_hidden_instance_that_does_not_fit_is_judged_later(evolve, disk, tmp_path):
    test = "open('scratch', 'wb').write(bytes(20 << 20))\n" + HIDDEN_TEST.replace("30", "4")
    files = {"instances/b/environment/numbers.txt": "4\n", "instances/b/tests/test_total.py": test}
    with pytest.raises(coevo.UnavailableError, match="No space"):
        evolve(make_task(tmp_path / "two", files), disk.path / "run", one_pass=True)
    disk.set("size=60m")
    result = coevo.resume(disk.path / "run")
    assert (result.instances_passed, result.instances_total) == (1, 1)


@pytest.mark.thorough
def test_a_batch_stops_and_goes_on(cli, model, disk, tmp_path, needs_bubblewrap):
    for name in "ab":
        make_task(tmp_path / "suite" / name)
    model.script(generator=[lambda _: disk.fill() or skill(), skill()])
    command = ("batch", tmp_path / "suite", "--one-pass", "--jobs", 1, "--run-dir", disk.path / "batch")
    assert_stopped_for_space(cli(*command))
    disk.empty()
    assert cli(*command).exit_code == 0
    assert len(model.asked("generator")) == 2
