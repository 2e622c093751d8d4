import pytest

from coevo.errors import InputError, UnavailableError
from coevo.sandbox.base import Limits, Spec
from coevo.sandbox.docker.image import DockerImage
from coevo.sandbox.environment import Environment, Healthcheck

ECHO = "mkfifo /tmp/in /tmp/out; while :; do read -r line < /tmp/in; echo $line > /tmp/out; done &"
ASK = "echo hello > /tmp/in; cat /tmp/out"
LEAVE = "setsid bash -c 'exec -a left-over sleep 300' >/dev/null 2>&1 &"


@pytest.mark.thorough
def test_an_entrypoints_service_is_up_first_and_outlives_what_commands_leave(base_image, tmp_path):
    (tmp_path / "Dockerfile").write_text(
        f'FROM {base_image}\nENTRYPOINT ["bash", "-c", "sleep 0.3; {ECHO} exec \\"$@\\"", "--"]\n'
    )
    with DockerImage(Environment(tmp_path), base_image, {}).open(Spec(Limits(seconds=3))) as sandbox:
        first = sandbox.run(f"{ASK}; {LEAVE} sleep 300")
        assert (first.output.split()[0], first.exceeded) == ("hello", "time")
        assert sandbox.run(f"sleep 300 & {LEAVE} sleep 0.05").ok
        assert sandbox.run(f"{ASK}; grep -ls '^left-ove[r]' /proc/*/cmdline").output == "hello\n"


def test_a_health_check_is_waited_for(base_image, monkeypatch):
    monkeypatch.setattr("coevo.sandbox.docker.entrypoint._SETTLE_S", 0)
    command = ("bash", "-c", "sleep 0.6; touch /tmp/up; sleep 300")
    environment = Environment(command=command, healthcheck=Healthcheck("test -e /tmp/up", 60))
    with DockerImage(environment, base_image, {}).open(Spec()) as sandbox:
        assert sandbox.run("test -e /tmp/up").ok


@pytest.mark.parametrize(
    ("asked", "error", "message"),
    [
        ({"entrypoint": ("bash", "-c", "echo no licence; exit 3")}, InputError, "(?s)status 3.*no licence"),
        ({"healthcheck": Healthcheck("false", 0.1)}, UnavailableError, "`false` did not pass"),
    ],
)
def test_a_service_that_does_not_come_up_is_no_verdict_on_a_command(base_image, asked, error, message):
    image = DockerImage(Environment(**asked), base_image, {})
    with pytest.raises(error, match=message), image.open(Spec()):
        pass
