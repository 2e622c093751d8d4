import pytest

from coevo.errors import InputError
from coevo.files import read_tree
from coevo.harness.agents.solution import run_solution
from coevo.harness.harness import Harness
from coevo.sandbox.snapshot import Snapshot, TransferError
from coevo.settings import Settings
from coevo.task.load import load_task
from coevo.task.sandbox_setup import instance_task, sandboxes_for
from tests.tiny_task import make_task

KEY = "key-0123456789"
CURATED = {"environment/skills/sum/SKILL.md": "curated", "environment/skills/sum/add.py": "curated"}
INSTANCE = {"instances/b/environment/numbers.txt": "1\n", "instances/b/tests/expected": "1"}
DOCKERFILE = """\
FROM base:1
COPY . /root/all
COPY skills/sum/add.py numbers.txt /opt/both/
RUN <<'END'
mkdir -p /opt/kit/own
echo curated > /opt/kit/own/SKILL.md
END
"""


@pytest.fixture
def sandboxes(tmp_path, request):
    def open_one(task, sandbox="bubblewrap"):
        aliases = {"base:1": request.getfixturevalue("base_image")} if sandbox == "docker" else {}
        if sandbox == "bubblewrap":
            request.getfixturevalue("needs_bubblewrap")
        settings = Settings(sandbox=sandbox, image_aliases=aliases)
        return sandboxes_for(task, settings, tmp_path / "scratch", private=tmp_path / "scratch")

    return open_one


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_KEY", KEY)
    return lambda files: load_task(make_task(tmp_path / "task", files), allow_env=["HOST_KEY"])


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
def test_the_inputs_are_in_the_tasks_working_folder_without_curated_skills(load, sandboxes, sandbox):
    task = load(CURATED | {"task.toml": "environment = { workdir = '/srv/job', env = { MODE = 'a b' } }"})
    with sandboxes(task, sandbox).open() as box:
        assert box.run("pwd; ls /srv/job; echo $MODE").output == "/srv/job\nnumbers.txt\na b\n"


def test_a_folder_of_data_called_skills_is_an_input(load):
    assert load({"environment/skills/staff.csv": "name"}).environment.left_out == ()


def test_whatever_is_copied_to_the_skills_dir_is_curated(load):
    files = {"environment/Dockerfile": "FROM a\nCOPY ./kit/ /opt/kit\n", "environment/kit/a/SKILL.md": ""}
    task = load(files | {"task.toml": "environment.skills_dir = '/opt/kit'"})
    assert task.curated_skills == [task.path / "environment/kit"]


@pytest.mark.thorough
def test_a_dockerfile_that_copies_curated_skills_builds_without_them(load, sandboxes):
    toml = "environment = { workdir = '/job', skills_dir = '/opt/kit', cpus = 0.5, env.KEY = '${HOST_KEY}' }"
    task = load(CURATED | {"environment/Dockerfile": DOCKERFILE, "task.toml": toml})
    with sandboxes(task, "docker").open() as box:
        assert box.run(
            "pwd; echo $KEY; find /opt /root/all -type f | sort; ls -d /opt/kit"
        ).output.split() == [
            "/job",
            "[hidden]",
            "/opt/both/numbers.txt",
            "/root/all/Dockerfile",
            "/root/all/numbers.txt",
            "/opt/kit",
        ]
        assert "50000" in box.run("cat /sys/fs/cgroup/{cpu.max,cpu/cpu.cfs_quota_us}").output.split()


@pytest.mark.thorough
def test_a_prebuilt_image_gets_the_inputs_and_needs_docker(load, sandboxes):
    task = load({"task.toml": "environment = { docker_image = 'base:1', workdir = '/app' }"})
    with sandboxes(task, "docker").open() as box:
        assert box.run("ls /app").output == "numbers.txt\n"
    with pytest.raises(InputError, match="a prebuilt image needs Docker"):
        sandboxes(task)


def test_a_hosts_value_can_be_used_but_not_brought_out(load, sandboxes, tmp_path):
    with sandboxes(load({"task.toml": "environment.env.KEY = '${HOST_KEY}'"})).open() as box:
        assert box.run("echo ${#KEY}; echo $KEY | tee /tmp/note").output == f"{len(KEY)}\n[hidden]\n"
        assert box.read("/tmp")["note"].text == "[hidden]\n"
        with pytest.raises(TransferError, match="never stored"):
            box.snapshot(tmp_path / "results/result.tar")
    assert list((tmp_path / "results").iterdir()) == []


def test_a_solution_runs_with_its_own_variables_and_is_no_part_of_its_result(
    load, needs_bubblewrap, tmp_path
):
    script = "\ufeffcat /solution/answer > $OUT\r\n"
    task = load(
        {"solution/solve.sh": script, "solution/answer": "30", "task.toml": "solution.env.OUT = 'sum'"}
    )
    harness = Harness(task, Settings(sandbox="bubblewrap"), tmp_path / "scratch")
    assert run_solution(harness, tmp_path / "result.tar").ok
    assert [change.path for change in Snapshot(tmp_path / "result.tar").changes()] == ["/app/sum"]
    with harness.sandboxes.open() as box:
        assert box.run("echo $OUT").output == "\n"


def test_an_instances_inputs_replace_the_tasks_and_its_tests_are_laid_over(load, tmp_path):
    task = load(INSTANCE | {"environment/requirements.txt": "six", "tests/expected": "30"})
    other = instance_task(task, task.instances[0], tmp_path / "scratch")
    assert (list(read_tree(other.environment.folder)), other.requirements, other.instances) == (
        ["numbers.txt"],
        ("six",),
        (),
    )
    tests = other.hidden_tests.files()
    assert (sorted(tests), tests["expected"].text) == (["expected", "test_total.py"], "1")


def test_an_instance_is_laid_over_a_copy_of_a_build_context(load, tmp_path):
    task = load(INSTANCE | CURATED | {"environment/Dockerfile": DOCKERFILE})
    before = task.digest()
    other = instance_task(task, task.instances[0], tmp_path / "scratch").environment
    assert (other.dockerfile.read_text(), (other.folder / "numbers.txt").read_text()) == (DOCKERFILE, "1\n")
    assert (other.left_out, task.digest()) == (("skills",), before)
