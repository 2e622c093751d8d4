import pytest

from coevo import InputError
from coevo.sandbox.environment import Healthcheck
from coevo.settings import Settings
from coevo.task.load import load_task
from coevo.task.sandbox_setup import authors_network
from tests.tiny_task import INSTRUCTION, make_task

HARBOR = """
[metadata]
category = "finance"
[agent]
timeout_sec = 90
[verifier]
env = { PORT = 8090 }
[solution.env]
MODE = "exact"
[environment]
cpus = 2
memory = "2G"
workdir = "/work"
docker_image = "example/sums:1"
allow_internet = true
gpus = "0"
"""
BENCHFLOW = f"""\
---
image: example/sums:1
metadata: {{category: finance}}
agent: {{timeout_sec: 90, user: null}}
verifier: {{type: test-script, service: main, env: {{PORT: 8090}}}}
oracle: {{env: {{MODE: exact}}}}
sandbox: {{cpus: 2, memory_mb: 2048, workdir: /work, network_mode: public, mcp_servers: []}}
---

## prompt

{INSTRUCTION}"""
NATIVE = {
    "instruction.md": None,
    "tests/test_total.py": None,
    "task.md": BENCHFLOW,
    "verifier/test.sh": "echo 1\n",
    "oracle/solve.sh": "echo 30\n",
}
COMPOSE = """\
services:
  main:
    build: {context: "${CONTEXT_DIR}"}
    image: ${MAIN_IMAGE_NAME}
    command: [sh, -c, sleep infinity]
    volumes: ["${HOST_AGENT_LOGS_PATH}:${ENV_AGENT_LOGS_PATH}"]
    deploy: {resources: {limits: {cpus: "${CPUS}", memory: "${MEMORY}"}}}
"""


def composed(text):
    return {"environment/Dockerfile": "FROM base\n", "environment/docker-compose.yaml": text}


def meaning(task):
    tests = {name: file.data for name, file in task.hidden_tests.files().items()}
    return task.instruction, task.config, task.variables, task.environment.command, tests


def test_benchflows_layout_means_what_harbors_does(tmp_path):
    files = {"task.toml": HARBOR, "tests/test_total.py": None, "tests/test.sh": "echo 1\n"}
    harbor = load_task(make_task(tmp_path / "harbor", files))
    native = load_task(make_task(tmp_path / "native", NATIVE) / "task.md")
    assert meaning(native) == meaning(harbor)
    assert (native.config.metadata.category, native.environment.image, native.environment.workdir) == (
        "finance",
        "example/sums:1",
        "/work",
    )
    assert (native.variables.verifier, native.variables.solution) == ({"PORT": "8090"}, {"MODE": "exact"})
    assert (native.hidden_tests.place, harbor.hidden_tests.place) == ("/verifier", "/tests")
    assert [folder.name for folder in native.hidden_folders] == ["verifier", "oracle"]


@pytest.mark.parametrize("files", [NATIVE, {"task.toml": HARBOR}, composed(COMPOSE + "    command: a b\n")])
def test_a_task_saved_on_windows_in_an_accented_folder_means_the_same(tmp_path, files):
    saved = {name: text and "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    plain, windows = make_task(tmp_path / "plain", files), make_task(tmp_path / "Mes tâches [2]", saved)
    assert meaning(load_task(windows)) == meaning(load_task(plain))


def test_notes_that_happen_to_be_called_task_md_do_not_replace_the_instruction(tmp_path):
    folder = make_task(tmp_path, {"task.md": "Ask again."})
    assert load_task(folder).instruction == INSTRUCTION.strip()
    assert load_task(folder / "task.md").instruction == "Ask again."


@pytest.mark.parametrize(
    ("toml", "asks", "work", "tests"),
    [
        ("", False, True, True),
        ("environment.allow_internet = true", True, True, True),
        ("environment.allow_internet = false", False, False, False),
        ("environment.allow_internet = false\nenvironment.network_mode = 'public'", True, True, True),
        ("environment.allow_internet = true\nenvironment.network_mode = 'no-network'", False, False, False),
        ("environment.network_mode = 'no-network'\nverifier.network_mode = 'public'", False, False, True),
        ("environment.network_mode = 'no-network'\nagent.network_mode = 'public'", True, True, False),
    ],
)
def test_each_phase_has_the_network_that_the_task_gives_it(tmp_path, toml, asks, work, tests):
    task = load_task(make_task(tmp_path, {"task.toml": toml}))
    given = [authors_network(phase, Settings()) for phase in (task.network, task.tests_network)]
    assert [task.network.network_mode == "public", *given] == [asks, work, tests]


def test_in_benchflows_layout_allow_internet_false_beats_the_mode_that_it_writes_out(tmp_path):
    document = "---\nenvironment: {allow_internet: false, network_mode: public}\n---\nAdd them up."
    task = load_task(make_task(tmp_path, {"instruction.md": None, "task.md": document}))
    assert task.network.network_mode == "no-network"


def test_harbors_own_compose_file_changes_nothing(tmp_path):
    toml = {"task.toml": "environment.cpus = 3", "environment/Dockerfile": "FROM base\n"}
    without = load_task(make_task(tmp_path, toml))
    task = load_task(make_task(tmp_path, composed(COMPOSE)))
    assert (task.config, task.environment) == (without.config, without.environment)


def test_the_one_service_of_a_compose_file_sets_up_the_container(tmp_path):
    text = """
    services:
      main:
        image: example/db:2
        entrypoint: /start --quiet
        command: [serve, $$PORT]
        working_dir: /srv
        network_mode: none
        healthcheck: {test: [CMD, ping, a b]}
        deploy: {resources: {limits: {cpus: 0.5, memory: 1g}}}
    """
    task = load_task(make_task(tmp_path, {"environment/docker-compose.yml": text}))
    image, asked = task.environment, task.config.environment
    assert (image.image, image.workdir, image.folder) == ("example/db:2", "/srv", None)
    assert (image.entrypoint, image.command) == (("/start", "--quiet"), ("serve", "$PORT"))
    assert image.healthcheck == Healthcheck("ping 'a b'", 105)
    assert (asked.cpus, asked.memory_mb, task.network.network_mode) == (0.5, 1024, "no-network")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"task.toml": "environment.gpus = 1"}, "GPUs"),
        ({"task.toml": "environment.os = 'windows'"}, "other than Linux"),
        ({"task.toml": "environment.allowed_hosts = ['a.com']"}, "needs network_mode"),
        ({"task.toml": "environment.allow_internet = 'false'"}, "true or false"),
        ({"task.toml": "agent.user = 'a b'"}, "agent.user"),
        ({"task.toml": "verifier.environment_mode = 'separate'"}, "another container"),
        ({"task.toml": "environment.workdir = 'app'"}, "absolute path"),
        ({"task.toml": "environment.workdir = '/app/../tests'"}, "outside"),
        ({"task.toml": 'environment.workdir = "/a\\nRUN b"'}, "line breaks"),
        ({"task.toml": 'environment.docker_image = "a\\nRUN b"'}, "docker_image"),
        ({"task.toml": "environment = 3"}, "environment: "),
        ({"task.md": "---\na: 1\nGo."}, "no closing"),
        ({"task.md": "---\na: 1\nb: [\n---\nGo."}, "not valid YAML.*line 4"),
        ({"task.md": "---\nverifier: {type: llm-judge}\n---\nGo."}, "other than a test script"),
        ({"task.md": "---\nverifier: checks/\n---\nGo."}, "another folder"),
        ({"task.md": "---\n---\nGo.\n## role:critic\nJudge."}, "role:critic"),
        (
            NATIVE | {"verifier/verifier.md": "---\nverifier: {strategies: {a: {type: agent-judge}}}\n---"},
            "agent-judge",
        ),
        (composed(COMPOSE + "    volumes: ['~/.ssh:/keys:ro']"), r"mounting a host folder.*\.ssh"),
        (composed(COMPOSE + "    volumes: [{type: bind, source: /, target: /h}]"), "mounting a host folder"),
        (composed(COMPOSE + "    privileged: true"), "`privileged`"),
        (composed(COMPOSE + "    network_mode: host"), "network_mode: host"),
        (composed(COMPOSE + "    build: .."), "`build` other than"),
        (composed(COMPOSE + "    deploy: {resources: {reservations: {devices: [a]}}}"), "GPU"),
        (composed(""), "services: Field required"),
        ({"environment/docker-compose.yaml": COMPOSE}, "names no image"),
        ({"environment/Dockerfile": "FROM a\nVOLUME /data"}, "line 2: .*VOLUME"),
        ({"environment/Dockerfile": "FROM a\nRUN --mount=type=secret,id=a b"}, "needs BuildKit"),
        ({"environment/Dockerfile": "FROM a\nCOPY <<END /a\nb\nEND"}, "here-document in COPY"),
        ({"environment/Dockerfile": ""}, "no FROM"),
    ],
)
def test_what_would_be_half_run_is_refused_by_name(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        load_task(make_task(tmp_path, files))


def test_other_settings_make_it_another_task(task):
    before = load_task(task).digest()
    (task / "task.toml").write_text("environment.workdir = '/work'")
    assert load_task(task).digest() != before
