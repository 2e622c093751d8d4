import zipfile
from contextlib import ExitStack

import pytest

from coevo.files import File
from coevo.sandbox.base import Limits, Spec
from coevo.sandbox.choose import prepare
from coevo.sandbox.environment import Environment
from coevo.settings import Settings
from coevo.store import write_tree

INPUTS = {
    "input.txt": File(b"given\n"),
    "obsolete.txt": File(b"old\n"),
    "becomes-folder": File(b"file\n"),
    "becomes-file/inner.txt": File(b"inner\n"),
    "becomes-link/inner.txt": File(b"inner\n"),
    "goes/inner.txt": File(b"inner\n"),
    "data/kept.txt": File(b"kept\n"),
    "json.py": File(b"raise SystemExit('an input was imported')\n"),
}


@pytest.fixture(scope="session", params=["bubblewrap", "docker"])
def settings(request):
    if request.param == "docker":
        return Settings(sandbox="docker", base_image=request.getfixturevalue("base_image"))
    request.getfixturevalue("needs_bubblewrap")
    return Settings(sandbox="bubblewrap")


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_tree(folder, INPUTS)
    return folder


@pytest.fixture(scope="session")
def image(settings, inputs, tmp_path_factory):
    return prepare(settings, Environment(inputs), tmp_path_factory.mktemp("scratch"), private=())


@pytest.fixture
def start(image):
    """Opens a sandbox that lasts as long as the test. Other keywords are its limits."""
    with ExitStack() as stack:

        def open_one(mounts=None, env=None, network=False, **limits):
            spec = Spec(Limits(**{"seconds": 60, **limits}), mounts or {}, env or {}, network)
            return stack.enter_context(image.open(spec))

        yield open_one


@pytest.fixture
def sandbox(start):
    return start()


@pytest.fixture(scope="session")
def shared_sandbox(image):
    """For tests that change no file, since a container is slow to start."""
    with image.open(Spec(Limits(seconds=60))) as opened:
        yield opened


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Puts a one-module wheel into a package index that is a folder, the only one in use."""
    (index := tmp_path / "index").mkdir()
    for variable in ("UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"):
        monkeypatch.delenv(variable, raising=False)

    def add(name, version, requires=()):
        monkeypatch.setenv("UV_NO_CONFIG", "1")
        monkeypatch.setenv("UV_DEFAULT_INDEX", index.as_uri())
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        (project := index / name).mkdir(exist_ok=True)
        metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        metadata += [f"Requires-Dist: {requirement}" for requirement in requires]
        info = f"{name}-{version}.dist-info"
        with zipfile.ZipFile(project / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", f"VERSION = {version!r}\n")
            wheel.writestr(f"{info}/METADATA", "\n".join(metadata))
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{info}/RECORD", "")
        links = (f'<a href="{path.name}">{path.name}</a>' for path in project.glob("*.whl"))
        (project / "index.html").write_text("\n".join(links))
        return index

    return add
