import pytest

from coevo.errors import DiskFullError
from coevo.files import MIB, File
from coevo.sandbox.base import Limits, Spec
from coevo.sandbox.choose import prepare
from coevo.sandbox.docker import container
from coevo.sandbox.environment import Environment
from coevo.sandbox.packages import Python
from coevo.settings import Settings

TOO_MUCH = "head -c 20M /dev/zero > big 2>/dev/null"


@pytest.fixture(params=["bubblewrap", "none"])
def cramped(request, disk, needs_bubblewrap):
    return prepare(Settings(sandbox=request.param), Environment(None), disk.path / "scratch", private=())


@pytest.mark.parametrize(
    "command",
    [TOO_MUCH, f"{TOO_MUCH}; true", f"{TOO_MUCH} || {{ rm big; exit 1; }}", "touch $(seq 400); true"],
    ids=["fails", "passes over it", "clears up", "too many files"],
)
def test_a_command_that_meets_a_full_disk_has_no_result(cramped, disk, command):
    disk.set("nr_inodes=300")
    with cramped.open(Spec()) as sandbox, pytest.raises(DiskFullError, match=str(disk.path)):
        sandbox.run(command)


def test_a_command_that_only_speaks_of_a_full_disk_has_failed(cramped):
    with cramped.open(Spec()) as sandbox:
        ran = sandbox.run("echo x > /dev/full")
    assert (ran.status, "No space left" in ran.output) == ("exit status 1", True)


@pytest.mark.parametrize("limits", [Limits(file_bytes=MIB), Limits(snapshot_bytes=MIB)])
def test_a_command_that_overruns_a_limit_is_at_fault_even_on_a_small_disk(cramped, limits):
    with cramped.open(Spec(limits)) as sandbox:
        assert not sandbox.run(TOO_MUCH).ok


def test_files_that_do_not_fit_are_not_blamed(cramped):
    with pytest.raises(DiskFullError), cramped.open(Spec()) as sandbox:
        sandbox.write("/app", {"big": File(bytes(15 * MIB))})


def test_a_snapshot_that_does_not_fit_is_not_blamed(cramped, disk):
    def keep():
        with cramped.open(Spec()) as sandbox:
            assert sandbox.run("head -c 7M /dev/zero > big").ok
            sandbox.snapshot(disk.path / "result.tar")

    with pytest.raises(DiskFullError):
        keep()
    assert not list(disk.path.glob("result.*"))


def test_inputs_that_do_not_fit_are_not_bad_input(disk, tmp_path):
    (inputs := tmp_path / "inputs").mkdir()
    (inputs / "big").write_bytes(bytes(15 * MIB))
    image = prepare(Settings(sandbox="none"), Environment(inputs), disk.path, private=())
    with pytest.raises(DiskFullError), image.open(Spec()):
        pass


def test_packages_that_do_not_fit_are_installed_once_there_is_space(disk, publish, monkeypatch):
    publish("tidy", "1.0")
    monkeypatch.setenv("XDG_CACHE_HOME", str(disk.path))
    python = Python("3.11", "x86_64", 36, installed={}, is_the_hosts=True)
    disk.set("size=8k")
    with pytest.raises(DiskFullError):
        python.install(["tidy"])
    disk.set("size=12m")
    assert (python.install(["tidy"]) / "tidy.py").exists()


@pytest.mark.thorough
def test_a_container_on_a_full_disk_has_no_result(base_image, tmp_path, monkeypatch):
    image = prepare(Settings(sandbox="docker", base_image=base_image), Environment(None), tmp_path, ())
    monkeypatch.setattr(container, "MIN_FREE_BYTES", 1 << 60)  # the engine's disk is not ours to fill
    with image.open(Spec(Limits(snapshot_bytes=MIB))) as sandbox:
        with pytest.raises(DiskFullError, match="Docker"):
            sandbox.run("true")
        assert sandbox.run("head -c 3M /dev/zero > big").exceeded == "size"
