from contextlib import contextmanager
from dataclasses import replace

import pytest

from coevo.files import File
from coevo.sandbox.base import Limits, Spec
from coevo.sandbox.choose import prepare
from coevo.sandbox.environment import Environment
from coevo.sandbox.sandboxes import Sandboxes
from coevo.settings import Settings
from coevo_verifiers.suite import MUTANTS, STOP_AT_A_FAILURE, SUITE

# The output is code, so each damage can say what its run does.
RUNS_THE_OUTPUT = """
import os, pathlib, subprocess, sys, time
def test_output():
    exec(pathlib.Path("out.py").read_text())
def test_other_files():
    assert pathlib.Path("data.txt").read_text() == "kept"
    assert os.access("data.txt", os.X_OK)
"""
OUTPUTS = {"out.py": File(b"pass"), "data.txt": File(b"kept", executable=True)}


def does(code):
    return {"/app/out.py": code.encode()}


def verdicts(report):
    return report.problem or [result.status for result in report.results]


class Boxes:
    def __init__(self, settings, scratch):
        self.sandboxes = Sandboxes(prepare(settings, Environment(), scratch, ()), (), Spec(), scratch)

    def run(self, damages, limits=None, tests=RUNS_THE_OUTPUT, **options):
        self.opened = 0

        @contextmanager
        def open_sandbox(folder):
            self.opened += 1
            with self.sandboxes.open(mounts={MUTANTS: folder}, for_tests=True, limits=limits) as sandbox:
                sandbox.write(self.sandboxes.workdir, OUTPUTS)
                sandbox.write(SUITE, {"test_it.py": File(tests.encode())})
                yield sandbox

        return self.sandboxes.pytest.run_mutants(open_sandbox, SUITE, damages, **options)


@pytest.fixture(scope="module")
def boxes(needs_bubblewrap, tmp_path_factory):
    return Boxes(Settings(sandbox="bubblewrap"), tmp_path_factory.mktemp("scratch"))


PASSES, FIRST_FAILS, SECOND_FAILS = ["passed", "passed"], ["failed", "passed"], ["passed", "failed"]


@pytest.mark.parametrize("kind", ["bubblewrap", "docker", "none"])
def test_no_run_sees_the_damage_the_files_or_the_processes_of_another(kind, request, tmp_path):
    if kind == "bubblewrap":
        boxes = request.getfixturevalue("boxes")
    else:
        image = {"base_image": request.getfixturevalue("base_image")} if kind == "docker" else {}
        boxes = Boxes(Settings(sandbox=kind, **image), tmp_path)
    litter = """
os.makedirs("left/deep"); open("left/deep/file", "w"); open(os.path.expanduser("~/left"), "w")
os.environ["LEFT"] = sys.left = "1"
subprocess.Popen("while sleep 0.01; do touch stray; done", shell=True, start_new_session=True)
"""
    looks = """
time.sleep(0.05)
assert sorted(os.listdir()) == ["data.txt", "out.py"] and not os.path.exists(os.path.expanduser("~/left"))
assert "LEFT" not in os.environ and not hasattr(sys, "left")
"""
    reports = boxes.run([{"/app/data.txt": None, "/app/new/file": b"new"}, does(litter), does(looks)])
    assert list(map(verdicts, reports)) == [SECOND_FAILS, PASSES, PASSES]
    assert "FileNotFoundError" in reports[0].log
    assert boxes.opened == 1


def test_a_run_that_changes_a_file_is_followed_by_a_fresh_sandbox(boxes):
    reports = boxes.run([does("pathlib.Path('data.txt').write_text('lost')"), does("pass")])
    assert list(map(verdicts, reports)) == [SECOND_FAILS, PASSES]
    assert boxes.opened == 2


def test_a_run_that_hangs_or_crashes_takes_no_other_with_it(boxes):
    damages = [does("time.sleep(60)"), does("os._exit(3)"), {"/coevo/runner/x": b""}, does("assert False")]
    hung, crashed, refused, last = boxes.run(damages, seconds=2, options=["-x"])
    assert hung.problem == "the tests did not finish (stopped at the time limit)"
    assert crashed.problem == "the tests did not finish (exit status 3)"
    assert "the damage could not be done" in refused.problem
    assert [result.message for result in last.results] == ["AssertionError", "the test did not run"]


def test_only_the_run_that_breaks_a_limit_of_the_sandbox_is_blamed(boxes):
    swarm = does("[subprocess.Popen(['sleep', '60']) for _ in range(30)]; time.sleep(60)")
    reports = boxes.run([does("pass"), swarm, does("assert False")], replace(Limits(), processes=20))
    stopped = "the tests did not finish (stopped at the process limit)"
    assert list(map(verdicts, reports)) == [PASSES, stopped, FIRST_FAILS]


def test_undamaged_runs_share_no_hash_seed_and_no_runs_share_random_state(boxes, monkeypatch):
    monkeypatch.setitem(
        OUTPUTS, "out.py", File(b"import random; assert 0, f'{hash(\"a\")} {random.random()}'")
    )
    same = {"/app/data.txt": b"kept"}
    reports = boxes.run([{}, {}, {}, same], options=["-k", "output"])
    hashes, draws = zip(*(report.results[0].message.split()[1:3] for report in reports), strict=True)
    assert len(set(hashes[:3])) == 3
    assert len(set(draws)) == 4


def test_a_relative_path_is_refused(boxes):
    with pytest.raises(ValueError, match="not an absolute path"):
        boxes.run([{"out.py": b""}])


@pytest.mark.parametrize(
    "tests",
    [
        RUNS_THE_OUTPUT,
        "CODE = open('out.py').read()\ndef test_output():\n    exec(CODE)",
        "import os\nCODE = open('out.py').read() if os.path.exists('out.py') else '1 / 0'\n"
        "def test_output():\n    exec(CODE)",
        "import os, pytest\n@pytest.mark.parametrize('name', ['data.txt', *set(os.listdir()) & {'out.py'}])\n"
        "def test_output(name):\n    name == 'data.txt' or exec(open(name).read())",
        "import os\ndef test_output():\n    os.mkdir('left')\n    exec(open('out.py').read())",
    ],
    ids=["read in a test", "read on import", "a default on import", "tests made from files", "leaves a file"],
)
def test_a_suite_that_is_collected_once_catches_the_same_mutants(boxes, tests):
    mutations = [does("1 / 0"), does("'fine'"), does("assert False"), does("'fine too'")]
    reports = boxes.run(mutations, options=[STOP_AT_A_FAILURE], tests=tests)
    assert [report.passed for report in reports] == [False, True, False, True]
