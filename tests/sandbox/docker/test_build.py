import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

import docker
import pytest

from coevo.errors import InputError, UnavailableError
from coevo.files import File
from coevo.sandbox.base import Spec
from coevo.sandbox.docker.build import Builder, Context
from coevo.sandbox.docker.engine import Traits, connect
from coevo.sandbox.docker.image import DockerImage, security_options
from coevo.sandbox.environment import Environment
from coevo.sandbox.packages import Python
from coevo.store import write_tree


def build(client, dockerfile, context, seconds, platform=None):
    return Builder(client, seconds, platform).build(dockerfile, context)["Tag"]


@pytest.fixture
def client(base_image):
    return connect()


@pytest.fixture
def make_image(base_image, tmp_path):
    def make(steps, seconds=120):
        (tmp_path / "Dockerfile").write_text(f"FROM no-such-base:1\n{steps}\n")
        return DockerImage(Environment(tmp_path, seconds), base_image, {"no-such-base:1": base_image})

    return make


def test_a_dockerfile_on_an_aliased_base_sets_the_folder_the_variables_and_the_files(make_image, tmp_path):
    files = {"in/run": File(b"echo ran", True), "ignored": File(b""), ".dockerignore": File(b"ignored\n")}
    write_tree(tmp_path, files)
    image = make_image('WORKDIR /job\nENV PYTHONPATH=/own\nCOPY . .\nUSER nobody\nCMD ["false"]')
    with image.open(Spec(env={"PYTHONPATH": "/lent"})) as sandbox:
        seen = sandbox.run("pwd; ls -A; in/run; echo $PYTHONPATH").output
    assert (image.workdir, seen.split()) == ("/job", ["/job", "Dockerfile", "in", "ran", "/lent:/own"])


@pytest.mark.thorough
def test_a_dockerfile_gets_the_platforms_that_buildkit_would_give_it(client, base_image):
    steps = "ARG TARGETOS\nARG TARGETARCH\nENV MADE_FOR=$TARGETOS/$TARGETARCH\n"
    tag = build(client, f"FROM --platform=$BUILDPLATFORM {base_image}\n{steps}", None, 120)
    assert f"MADE_FOR=linux/{client.version()['Arch']}" in client.images.get(tag).attrs["Config"]["Env"]


def test_an_image_is_built_once_for_each_content_even_by_many_threads(client, tmp_path, monkeypatch):
    recipe, tree = "FROM scratch\nCOPY . /app\n", {"input": File(uuid.uuid4().bytes)}
    for name in ("here", "there"):
        write_tree(tmp_path / name, tree)
    write_tree(tmp_path / "changed", {"input": File(uuid.uuid4().bytes)})
    builds, real = [], client.api.build
    monkeypatch.setattr(
        client.api, "build", lambda **options: builds.append(options["tag"]) or real(**options)
    )

    contexts = [Context(tmp_path / name) for name in ("here", "there") * 4]
    with ThreadPoolExecutor(len(contexts)) as pool:
        (here,) = set(pool.map(lambda context: build(client, recipe, context, 120), contexts))
    changed = build(client, recipe, Context(tmp_path / "changed"), 120)
    for tag in {here, changed}:
        client.images.remove(tag)
    assert here != changed
    assert builds == [here, changed]


@pytest.fixture
def base(client):
    """A name that no image has yet."""
    yield (name := f"coevo-test-{uuid.uuid4().hex}")
    client.images.remove(name)


def new_image(client, folder):
    write_tree(folder, {"version": File(uuid.uuid4().bytes)})
    return client.images.get(build(client, "FROM scratch\nCOPY . /\n", Context(folder), 120))


@pytest.mark.thorough
@pytest.mark.parametrize("recipe", ["FROM {}\n", "FROM scratch\nCOPY --from={} /version /\n"])
def test_an_image_is_built_anew_when_its_base_changes_under_the_same_tag(client, base, tmp_path, recipe):
    def layers_on_a_new_base():
        new_image(client, tmp_path).tag(base)
        return client.images.get(build(client, recipe.format(base), None, 120)).attrs["RootFS"]

    assert layers_on_a_new_base() != layers_on_a_new_base()


def test_a_base_that_the_build_pulls_causes_no_second_build(client, base, tmp_path, monkeypatch):
    pulled, builds, real = new_image(client, tmp_path), [], client.api.build

    def pull_and_build(**options):
        builds.append(options["tag"])
        pulled.tag(base)
        return real(**options)

    monkeypatch.setattr(client.api, "build", pull_and_build)
    cold, warm = (client.images.get(build(client, f"FROM {base}\n", None, 120)) for _ in range(2))
    assert (cold.id, len(builds)) == (warm.id, 1)


def test_a_warm_image_is_ready_with_no_build_and_no_container(base_image, monkeypatch):
    cold = Python.of(DockerImage(Environment(), base_image, {}))
    for call in ("build", "create_container"):
        monkeypatch.setattr(f"docker.APIClient.{call}", lambda *_, call=call, **__: pytest.fail(call))
    assert Python.of(DockerImage(Environment(), base_image, {})) == cold


def test_a_failing_step_is_reported_with_the_file_and_what_it_printed(make_image):
    with pytest.raises(UnavailableError, match=r"(?s)Dockerfile could not be built.*code: 7.*sum 42"):
        make_image("RUN echo sum $((40 + 2)); exit 7")


def test_a_build_that_hangs_in_silence_is_stopped(make_image):
    with pytest.raises(UnavailableError, match=r"could not be built: it took over 0\.5 s"):
        make_image("RUN sleep 60", seconds=0.5)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ("FETCH this", "unknown instruction: FETCH"),
        ("VOLUME /data", "VOLUME"),
        ("ENV PATH=/nowhere", "no bash"),
    ],
)
def test_an_unusable_dockerfile_is_bad_input(make_image, steps, cause):
    with pytest.raises(InputError, match=f"Dockerfile.*: .*{cause}"):
        make_image(steps)


@pytest.mark.thorough
def test_a_platform_reaches_the_build_and_the_container_and_has_an_image_of_its_own(
    client, base_image, tmp_path, monkeypatch
):
    platform = "{Os}/{Arch}".format_map(client.version())
    (tmp_path / "input").write_bytes(uuid.uuid4().bytes)
    DockerImage(Environment(tmp_path), base_image, {})
    asked, send = [], docker.APIClient.send
    monkeypatch.setattr(
        docker.APIClient, "send", lambda api, call, **more: asked.append(call.url) or send(api, call, **more)
    )
    with DockerImage(Environment(tmp_path), base_image, {}, platform).open(Spec()) as sandbox:
        assert sandbox.run("test -f input").ok
    calls = {urlsplit(url).path.rpartition("/")[2] for url in asked if f"platform={platform}" in unquote(url)}
    assert calls == {"build", "create"}


@pytest.mark.thorough
def test_no_more_is_built_at_once_than_the_engine_can_finish_and_each_says_so(
    base_image, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("coevo.sandbox.docker.build._CPUS_FOR_A_BUILD", 10_000)
    events = []

    @contextmanager
    def during(name):
        events.append(name)
        yield
        events.append(f"{name} ends")

    def build_one(_):
        Builder(connect(), 120, during=during).build(f"FROM {base_image}\nRUN sleep 1 # {uuid.uuid4()}\n")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(build_one, range(3)))
    assert [name for name in events if name.startswith("build")] == ["build", "build ends"] * 3
    assert events.count("await_build") == 2


def test_only_an_engine_with_selinux_is_asked_to_leave_labels_alone(client, monkeypatch):
    described = client.api.info()
    for options, expected in (["name=seccomp"], False), (["name=seccomp", "name=selinux"], True):
        monkeypatch.setattr(client.api, "info", lambda o=options: {**described, "SecurityOptions": o})
        assert ("label=disable" in security_options(Traits.of(client.api), "0")) == expected


@pytest.mark.thorough
def test_an_image_that_drops_pythons_compiled_modules_gets_them_back(make_image):
    image = make_image("RUN find /usr -name '*.pyc' -delete")
    assert image.query("find /usr -name 'argparse.*.pyc' | wc -l") == "1"
