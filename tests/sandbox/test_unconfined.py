import pytest

from coevo.errors import InputError
from coevo.files import File
from coevo.sandbox.base import Limits, Spec
from coevo.sandbox.environment import Environment
from coevo.sandbox.sandboxes import Sandboxes
from coevo.sandbox.unconfined import UnconfinedImage


@pytest.fixture
def image(inputs, tmp_path):
    return UnconfinedImage(Environment(inputs), tmp_path / "scratch")


def test_commands_see_the_usual_paths_and_none_of_the_hosts_variables(image, tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "secret")
    (tmp_path / "note").write_text("lent\n")
    with image.open(Spec(mounts={"/coevo/docs": tmp_path})) as sandbox:
        sandbox.write("/skill", {"run": File(b"echo ran", executable=True)})
        ran = sandbox.run('pwd; cat /app/input.txt /coevo/docs/note; /skill/run; echo "[$SOME_API_KEY]"')
        assert ran.output == "/app\ngiven\nlent\nran\n[]\n"
        assert sandbox.read("/skill") == {"run": File(b"echo ran", executable=True)}
    assert (tmp_path / "note").exists()


def test_a_slow_command_is_stopped(image):
    with image.open(Spec(Limits(seconds=0.2))) as sandbox:
        assert sandbox.run("sleep 300").exceeded == "time"


def test_a_snapshot_is_restored(image, tmp_path):
    with image.open(Spec()) as worked, image.open(Spec()) as fresh:
        worked.run("rm -r obsolete.txt goes; echo new > /app/out.txt")
        fresh.restore(worked.snapshot(tmp_path / "result.tar"))
        assert fresh.read("/app") == worked.read("/app")
        assert fresh.run("cat out.txt; test ! -e goes").ok


def test_paths_from_a_snapshot_never_mean_the_hosts(image, tmp_path):
    (own := tmp_path / "own").touch()
    with image.open(Spec()) as sandbox:
        sandbox.run_on("rm -f --", [str(own)])
    assert own.exists()


def test_a_suite_runs(image, tmp_path):
    sandboxes = Sandboxes(image, (), Spec(), tmp_path)
    with sandboxes.open(for_tests=True) as sandbox:
        sandbox.write("/suite", {"test_it.py": File(b"def test_it(): assert open('input.txt').read()")})
        assert sandboxes.pytest.run(sandbox, "/suite").passed


def test_a_folder_whose_name_would_split_in_a_command_is_refused(tmp_path):
    with pytest.raises(InputError, match="no spaces"):
        UnconfinedImage(Environment(), tmp_path / "my runs")
