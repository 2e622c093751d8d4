import pytest

from coevo.errors import InputError, UnavailableError
from coevo.sandbox import bubblewrap
from coevo.sandbox.choose import choose
from coevo.sandbox.docker import engine
from coevo.sandbox.environment import Environment
from coevo.settings import Settings


@pytest.fixture
def machine(monkeypatch):
    def having(*kinds):
        for kind, module in (("bubblewrap", bubblewrap), ("docker", engine)):

            def probe(*_, kind=kind):
                if kind not in kinds:
                    raise UnavailableError(f"mend {kind}")

            monkeypatch.setattr(module, "probe", probe)

    return having


@pytest.fixture
def with_dockerfile(tmp_path):
    (tmp_path / "Dockerfile").touch()
    return Environment(tmp_path)


@pytest.mark.parametrize("kinds", [("bubblewrap", "docker"), ("bubblewrap",), ("docker",)])
def test_auto_takes_what_works_and_prefers_bubblewrap(machine, kinds):
    machine(*kinds)
    assert choose(Settings(), Environment()) == kinds[0]


def test_none_is_used_only_when_asked_for(machine):
    machine()
    with pytest.raises(UnavailableError, match="mend bubblewrap\n- mend docker"):
        choose(Settings(), Environment())
    assert choose(Settings(sandbox="none"), Environment()) == "none"


def test_a_named_sandbox_is_not_replaced_by_another(machine):
    machine("bubblewrap")
    with pytest.raises(UnavailableError, match="mend docker"):
        choose(Settings(sandbox="docker"), Environment())


def test_auto_gives_a_dockerfile_docker_or_nothing(machine, with_dockerfile):
    machine("bubblewrap", "docker")
    assert choose(Settings(), with_dockerfile) == "docker"
    machine("bubblewrap")
    with pytest.raises(UnavailableError, match="mend docker"):
        choose(Settings(), with_dockerfile)


@pytest.mark.parametrize("kind", ["bubblewrap", "none"])
def test_a_dockerfile_with_another_sandbox_is_bad_input(with_dockerfile, kind):
    with pytest.raises(InputError, match="needs Docker"):
        choose(Settings(sandbox=kind), with_dockerfile)


def test_the_base_image_is_looked_for_under_its_alias(base_image):
    settings = Settings(sandbox="docker", base_image="other:1", image_aliases={"other:1": base_image})
    assert choose(settings, Environment()) == "docker"


def test_an_engine_that_does_not_answer_is_unavailable(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/missing")
    with pytest.raises(UnavailableError, match="docker info"):
        choose(Settings(sandbox="docker"), Environment())
