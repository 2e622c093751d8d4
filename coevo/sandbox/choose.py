"""Which kind of sandbox a task gets on this machine."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from coevo.errors import InputError, UnavailableError
from coevo.sandbox import bubblewrap
from coevo.sandbox.base import During, Image
from coevo.sandbox.docker import engine
from coevo.sandbox.docker.compose import compose_command
from coevo.sandbox.docker.image import DockerImage
from coevo.sandbox.environment import Environment
from coevo.sandbox.unconfined import UnconfinedImage
from coevo.settings import SandboxKind, Settings


def choose(settings: Settings, environment: Environment) -> SandboxKind:
    """A kind that works here. `auto` prefers bubblewrap, which starts far sooner and pulls nothing."""
    kinds: list[SandboxKind] = ["bubblewrap", "docker"] if settings.sandbox == "auto" else [settings.sandbox]
    if settings.platform and settings.sandbox == "auto":  # the others run on the host's own
        kinds = ["docker"]
    if need := environment.needs_docker:
        if "docker" not in kinds:
            where = f"{environment.folder}: " if environment.folder else ""
            raise InputError(f"{where}a task with {need} needs Docker. Use --sandbox docker.")
        kinds = ["docker"]
    problems = []
    for kind in kinds:
        try:
            probe(kind, settings, environment)
        except UnavailableError as problem:
            problems.append(f"\n- {problem}")
        else:
            return kind
    raise UnavailableError("No sandbox can be used:" + "".join(problems))


def probe(kind: SandboxKind, settings: Settings, environment: Environment) -> None:
    if kind == "bubblewrap":
        bubblewrap.probe()
    elif kind == "docker":
        base = settings.image_aliases.get(settings.base_image, settings.base_image)
        if environment.services:
            compose_command()
        engine.probe(None if environment.dockerfile or environment.image else base, settings.platform)


def prepare(
    settings: Settings,
    environment: Environment,
    scratch: Path,
    private: Iterable[Path],
    during: During = nullcontext,
) -> Image:
    """Build the image for the kind that `choose` gives."""
    kind = choose(settings, environment)
    if kind == "docker":
        return DockerImage(
            environment, settings.base_image, settings.image_aliases, settings.platform, during
        )
    if kind == "none":
        return UnconfinedImage(environment, scratch)
    return bubblewrap.BubblewrapImage(environment, scratch, private)
