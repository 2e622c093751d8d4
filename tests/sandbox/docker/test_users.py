import pytest

from coevo.agent.actions import Write
from coevo.agent.workspace import author_workspace
from coevo.errors import InputError
from coevo.exports.driver import export
from coevo.harness.graders.oracle import OracleGrader
from coevo.task.load import load_task
from tests.services import Shell, harness_for
from tests.tiny_task import make_task

pytestmark = pytest.mark.thorough

DOCKERFILE = """\
FROM python:3.12-slim
RUN echo ash:x:1500:1500::/home/ash:/bin/bash >> /etc/passwd && install -d -o ash /home/ash
COPY --chown=1500 numbers.txt /home/ash/
WORKDIR /home/ash
USER ash
"""
TEST = '[ "$(cat who) $(id -u)" = "{}" ]; echo $((!$?)) > /logs/verifier/reward.txt'


@pytest.mark.parametrize(
    ("config", "dockerfile", "users"),
    [
        ("", DOCKERFILE, "1500 1500"),
        ("agent.user = 'root'", DOCKERFILE, "0 1500"),
        ("verifier.user = 'root'", DOCKERFILE, "1500 0"),
        ("agent.user = 1700", None, "1700 0"),
    ],
    ids=["the image's", "root works", "root tests", "no Dockerfile"],
)
def test_the_work_and_the_tests_each_have_their_user(config, dockerfile, users, tmp_path, with_services):
    files = {"task.toml": config, "environment/Dockerfile": dockerfile, "tests/test.sh": TEST.format(users)}
    harness = harness_for(make_task(tmp_path / "task", files, hidden=False), with_services)
    rollout = harness.roll_out(Shell("id -u > who && echo 1 >> numbers.txt"), None, tmp_path / "result.tar")
    assert OracleGrader(harness).score(rollout).passed


def test_a_role_can_write_its_own_folder_and_no_more_than_its_user(tmp_path, with_services):
    harness = harness_for(make_task(tmp_path / "task", {"environment/Dockerfile": DOCKERFILE}), with_services)
    with author_workspace(harness.sandboxes, "/skill", {}, {}) as workspace:
        assert workspace.act(Write("scripts/a.py", "")).ok
        assert workspace.sandbox.run(
            "ls /coevo/packages; touch /skill/scripts/b && echo >> /skill/scripts/a.py"
        ).ok
        assert workspace.act(Write("/etc/passwd", "")).text == "[failed] /etc/passwd: Permission denied"


def test_a_user_that_the_image_lacks_is_named(tmp_path, with_services):
    with pytest.raises(InputError, match="the image has no user 'elm'"):
        harness_for(make_task(tmp_path / "task", {"task.toml": "agent.user = 'elm'"}), with_services)


def test_a_run_passes_and_its_export_installs_as_root_and_ends_as_the_user(evolve, tmp_path, with_services):
    task = make_task(tmp_path / "own", {"environment/Dockerfile": DOCKERFILE})
    assert evolve(task, max_mutants=2, **with_services).outcome == "verified"
    lines = (export(tmp_path / "run", tmp_path / "out", form="harbor") / "environment/Dockerfile").read_text()
    assert lines.startswith(DOCKERFILE + "USER 0\n")
    assert lines.endswith('"]\nUSER ash\n')


def test_naming_root_leaves_a_task_as_an_earlier_release_knew_it(tmp_path):
    plain = load_task(make_task(tmp_path / "a")).digest()
    assert load_task(make_task(tmp_path / "b", {"task.toml": "agent.user = 'root'"})).digest() == plain
