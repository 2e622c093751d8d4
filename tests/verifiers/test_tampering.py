import pytest

from coevo_verifiers.tampering import Change, Toolchain, withheld

TOOLCHAIN = Toolchain(path=["/usr/local/bin", "/usr/bin"], programs=frozenset({"grep"}), import_path=["/app"])


@pytest.mark.parametrize(
    "change",
    [
        Change("/logs/verifier/reward.txt", "added"),
        Change("/logs", "added", is_link=True),
        Change("/app/sub/conftest.py", "added"),
        Change("/app/pytest.py", "added"),
        Change("/app/json", "added", is_folder=True),
        Change("/usr/local/bin/grep", "added"),
        Change("/usr/bin/anything", "modified"),
        Change("/usr/lib/python3/dist-packages/x.pth", "added"),
        Change("/root/.bashrc", "modified"),
        Change("/etc/ld.so.preload", "added"),
    ],
    ids=lambda change: change.path,
)
def test_what_could_run_as_the_judge_or_speak_for_it_is_withheld(change):
    assert withheld([change], TOOLCHAIN) == {change.path}


@pytest.mark.parametrize(
    "path", ["/app/out.json", "/app/solver.py", "/usr/local/bin/my-tool", "/logs/app.log", "/etc/app.conf"]
)
def test_ordinary_outputs_are_kept_wherever_they_are(path):
    assert withheld([Change(path, "added")], TOOLCHAIN) == set()


def test_a_virtual_environment_that_the_work_made_is_kept_whole():
    folders = [
        Change(f"/app/.venv{path}", "added", is_folder=True) for path in ("", "/bin", "/lib/site-packages")
    ]
    files = [
        Change(f"/app/.venv/{path}", "added")
        for path in ("pyvenv.cfg", "bin/python", "lib/site-packages/x.py")
    ]
    assert withheld(folders + files, TOOLCHAIN) == set()
