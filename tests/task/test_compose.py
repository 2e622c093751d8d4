import pytest

from coevo.errors import InputError
from coevo.task.load import load_task
from tests.tiny_task import make_task


@pytest.fixture
def load(tmp_path):
    def with_compose(text, name="docker-compose.yaml", **files):
        own = {f"environment/{name}": text, "environment/Dockerfile": "FROM base:1\n", **files}
        return load_task(make_task(tmp_path / "task", own))

    return with_compose


@pytest.mark.parametrize("name", ["main", "db"])
@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("privileged: true", "`privileged`"),
        ("network_mode: host", "`network_mode: host`"),
        ("network_mode: ${MODE:-host}", "`network_mode: host`"),
        ("pid: host", "`pid`"),
        ("cap_add: [SYS_ADMIN]", "`cap_add`"),
        ("devices: [/dev/sda]", "`devices`"),
        ("extra_hosts: ['out:host-gateway']", "`extra_hosts`"),
        ("security_opt: ['seccomp:unconfined']", "seccomp:unconfined"),
        ("volumes: ['/var/run/docker.sock:/var/run/docker.sock']", "the Docker socket"),
        ("volumes: ['/etc:/host']", "/etc"),
        ("volumes: ['../tests:/tests:ro']", "../tests"),
        ("volumes: ['${HOME:-/x}/data:/data']", "HOME"),
        ("volumes: [{type: bind, source: ~/data, target: /data}]", "~/data"),
        ("env_file: ../../.env", "../../.env"),
    ],
)
def test_what_would_reach_the_host_is_refused_by_name(load, name, line, named):
    with pytest.raises(InputError, match="would reach the host") as raised:
        load(f"services:\n  {name}:\n    image: any:1\n    {line}\n")
    assert named in str(raised.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("services: {db: {build: ../solution}}", "would reach the host"),
        ("services: {db: {build: {context: ., dockerfile: ../tests/test_total.py}}}", "would reach the host"),
        ("services: {db: {image: a}}\nnetworks: {lan: {external: true}}", "`external` in the network lan"),
        ("services: {db: {image: a}}\nnetworks: {lan: {driver: macvlan}}", "`driver` in the network lan"),
        (
            "services: {db: {image: a}}\nvolumes: {v: {driver_opts: {device: /}}}",
            "`driver_opts` in the volume v",
        ),
        ("services: {db: {image: a, extends: other}}", "in the service db, `extends`"),
        ("services: {db: {}}", "an `image` or a `build` is needed"),
        ('services: {db: {image: "a\\nRUN x"}}', "an `image` or a `build` is needed"),
        ("services: {main: {depends_on: [bd]}, db: {image: a}}", "`main` depends on `bd`"),
        ("services: {a: {image: a, depends_on: [b]}, b: {image: a, depends_on: [a]}}", "wait for each other"),
        ("services: {db: {image: a, healthcheck: {interval: soon}}}", "'soon' is no duration"),
        ("services: {main: {volumes: ['data:/data']}}", "results would lack"),
    ],
)
def test_a_file_that_cannot_be_run_is_refused_with_its_cause(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


def test_the_tasks_own_files_are_copied_and_other_mounts_are_volumes(load):
    mounts = "['./numbers.txt:/in:ro', './new:/new', 'named:/named/', /unnamed, {type: tmpfs, target: /t}]"
    check = "{test: 'true', interval: 1m30s, retries: 2, start_period: 500ms}"
    text = f"services: {{db: {{image: a, ports: ['1:1'], volumes: {mounts}, healthcheck: {check}}}}}"
    (service,) = load(text).environment.services.members
    assert service.files == {"/in": "numbers.txt"}
    assert service.volumes == {"/new": "folder.new", "/named": "named", "/unnamed": "db.3"}
    assert service.settings == {"tmpfs": ["/t"], "healthcheck": {"test": "true"}}
    assert service.patience == 181


def test_an_agents_login_is_left_out_and_named(load):
    task = load("services: {main: {volumes: ['${HOME}/.config/gcloud:/root/.config/gcloud:ro']}}")
    assert task.warnings == [
        "docker-compose.yaml mounts ${HOME}/.config/gcloud, which is left out: no login enters a sandbox."
    ]


def test_a_file_that_harbor_would_not_read_is_named_and_not_used(load):
    task = load("services: {site: {build: ./site}}", name="docker-compose.yml")
    assert task.environment.services is None
    assert "name it docker-compose.yaml" in task.warnings[0]


def test_a_service_with_a_profile_is_not_started(load):
    assert load("services: {main: , tool: {image: a, profiles: [debug]}}").environment.services is None
