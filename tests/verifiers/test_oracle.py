import pytest

from coevo.errors import UnavailableError
from coevo.harness.graders.oracle import OracleGrader
from coevo.harness.harness import Harness
from coevo.settings import Settings
from coevo.task.load import load_task
from coevo_verifiers.oracle import OracleError, OracleResult, asks_for, with_control
from tests.tiny_task import make_task

JOB = "Turn site.toml into out.txt, and write the helper tidy.py."
AFTER_THE_OUTPUT = "def test_out():\n    open('out.txt')\n    {}\n"
SCRIPT = "{} && echo 1 > /logs/verifier/reward.txt || echo 0 > /logs/verifier/reward.txt\n"
PYTEST = SCRIPT.format("PYTHONPATH=/coevo/test-tools python3 -m pytest /tests")


@pytest.mark.parametrize(
    ("instruction", "module", "is_asked"),
    [
        ("Write src/tidy.py.", "tidy", True),
        ("Create a package called `tidy`.", "tidy", True),
        ("Add the **dates** submodule.", "tidy.dates", True),
        ("Then `from tidy.dates import parse` must work.", "tidy", True),
        ("Put it in tidy/__init__.py.", "tidy", True),
        ("Build fastsum for this Python.", "fastsum", True),
        ("Read site.toml.", "toml", False),
        ("Write toml, as in toml/site.toml.", "toml", False),
        ("Write out.csv using the pandas library.", "pandas", False),
        ("Count the requests in the log.", "requests", False),
        ("Write untidy.py.", "tidy", False),
    ],
)
def test_only_a_module_that_is_named_as_code_to_make_is_asked_for(instruction, module, is_asked):
    assert asks_for(instruction, module) == is_asked


@pytest.fixture
def verdict(tmp_path, needs_bubblewrap):
    def judge(files, work="touch out.txt"):
        task = load_task(make_task(tmp_path / "task", {"instruction.md": JOB, **files}, hidden=False))
        harness = Harness(task, Settings(sandbox="bubblewrap"), tmp_path / "scratch")
        with harness.sandboxes.open() as sandbox:
            assert sandbox.run(work).ok
            result = sandbox.snapshot(tmp_path / "result.tar")
        return OracleGrader(harness).verdict(result)

    return judge


@pytest.mark.parametrize(
    "files",
    [
        {"tests/test_a.py": "import toml"},
        {"tests/test_a.py": AFTER_THE_OUTPUT.format("import toml")},
        {"tests/test_a.py": AFTER_THE_OUTPUT.format("__import__('pytest').importorskip('toml')")},
        {"tests/test_a.py": AFTER_THE_OUTPUT.format(""), "tests/conftest.py": "import toml"},
        {"tests/test_a.py": AFTER_THE_OUTPUT.format("import toml"), "tests/test.sh": PYTEST},
        {"tests/test.sh": SCRIPT.format("test -e out.txt && python3 -c 'import toml'")},
        {"tests/test.sh": SCRIPT.format("python3 -m toml out.txt")},
    ],
    ids=["at the top", "in a test", "skip", "conftest", "script's pytest", "script's code", "script's tool"],
)
def test_a_module_that_the_tests_lack_is_no_verdict(verdict, files):
    with pytest.raises(UnavailableError, match="they import toml, which is not installed"):
        verdict(files)


IMPORTS = "import sys; sys.path.insert(0, '/app')\nimport {}\ndef test_it(): pass"
RUNS = "import subprocess\ndef test_it():\n    subprocess.run(['python3', 'tidy.py'], check=True)"


@pytest.mark.parametrize(
    ("files", "work"),
    [
        ({"tests/test_a.py": IMPORTS.format("tidy")}, "true"),
        ({"tests/test_a.py": IMPORTS.format("tidy")}, "echo import toml > tidy.py"),
        ({"tests/test_a.py": RUNS, "tests/test.sh": PYTEST}, "echo import toml > tidy.py"),
        ({"tests/test_a.py": IMPORTS.format("given"), "environment/given.py": ""}, "rm given.py"),
    ],
    ids=["never written", "its own import", "its own import, as a command", "removed"],
)
def test_a_module_that_the_work_lacks_is_its_failure(verdict, files, work):
    assert verdict(files, work).reward == 0


def results(*rewards):
    return iter([OracleResult(reward=reward, log="") for reward in rewards]).__next__


@pytest.mark.parametrize(
    ("on_result", "reward"),
    [([1], 1), ([None, 1], 1), ([None, None], 0)],
    ids=["a verdict stands", "a passing fault is tried again", "a result that breaks the tests fails"],
)
def test_a_control_decides_whose_fault_it_is_that_tests_cannot_run(on_result, reward):
    assert with_control(results(*on_result), results(0)).reward == reward


def test_tests_that_cannot_run_on_untouched_inputs_either_give_no_verdict():
    with pytest.raises(OracleError):
        with_control(results(None), results(None))
