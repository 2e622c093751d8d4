"""Setting up a task's sandboxes."""

import shutil
import tempfile
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path

from coevo.errors import InputError
from coevo.files import MIB
from coevo.pip_requirements import requirement_errors
from coevo.sandbox.base import During, Limits, Spec
from coevo.sandbox.choose import prepare
from coevo.sandbox.hosts.policy import LOG, RESPONSES, Policy
from coevo.sandbox.sandboxes import Sandboxes
from coevo.settings import Settings
from coevo.task.config import Network
from coevo.task.environment import curated_skills
from coevo.task.model import Instance, Task, TaskCase
from coevo.task.repository import Repository


def is_given_network(task: Task, settings: Settings) -> bool:
    """All of it."""
    if settings.allow_hosts or settings.allow_writes:
        return False
    return settings.network == "all" or (settings.network == "task" and _is_public(task.network))


def hosts_for(task: Task, settings: Settings) -> Policy | None:
    """Those that roles and skills can reach, or that a recording answers for. None if all or none."""
    listed = task.network.allowed_hosts if settings.network == "task" else ()
    named = (*settings.allow_hosts, *settings.allow_writes)
    if named and settings.network == "all":
        raise InputError("--network all opens every host, and --allow-host only some. Leave out one of them.")
    responses = settings.responses.expanduser().resolve() if settings.responses and settings.record else None
    if responses and responses.exists() and not responses.is_dir():
        raise InputError(f"{responses}: not a folder. --responses takes a folder of recorded responses.")
    policy = Policy(
        readable=(*settings.allow_hosts, *listed), writable=settings.allow_writes, responses=responses
    )
    if is_given_network(task, settings) or not policy.hosts:
        return None
    if settings.sandbox == "none":
        raise InputError("With --sandbox none, nothing can hold commands to some hosts. Use another sandbox.")
    return policy


def authors_network(asked: Network, settings: Settings) -> bool | Policy:
    """For the hidden tests and the solution. They are the author's code, and often install what they need."""
    hosts = (*asked.allowed_hosts, *settings.allow_hosts, *settings.allow_writes)
    if _is_public(asked) or not hosts or settings.sandbox == "none":
        return _is_public(asked)
    return Policy(readable=settings.allow_hosts, writable=(*asked.allowed_hosts, *settings.allow_writes))


def _is_public(asked: Network) -> bool:
    return asked.network_mode in (None, "public")


def sandboxes_for(
    task: Task, settings: Settings, scratch: Path, private: Path, during: During = nullcontext
) -> Sandboxes:
    task, config = task.given(settings.secrets), task.config
    asked, variables, environment = config.environment, task.variables, task.environment
    seconds = max((step.agent.timeout_sec or config.agent.timeout_sec for step in config.steps), default=0)
    limits = Limits(seconds or config.agent.timeout_sec, memory_bytes=asked.memory_mb * MIB, cpus=asked.cpus)
    network = is_given_network(task, settings)
    spec = Spec(limits, {}, variables.everywhere, network, variables.secrets, user=environment.user)
    hosts = hosts_for(task, settings.updated({"responses": settings.responses or scratch / RESPONSES}))
    hosts = hosts and hosts.model_copy(update={"log": private.resolve() / LOG})
    names = []
    if services := environment.services:
        members = tuple(replace(each, env=variables.services[each.name]) for each in services.members)
        environment = replace(environment, services=replace(services, members=members))
        names = [name for each in members for name in (each.name, *chain(*each.networks.values()))]
    image = prepare(settings, environment, scratch, (task.path, private), during)
    with requirement_errors(task.path / "environment" / "requirements.txt"):
        return Sandboxes(image, task.requirements, spec, scratch, hosts, names, asked.mcp_servers)


def instance_task(task: Task, instance: Instance | TaskCase, scratch: Path) -> Task:
    """The task as it is for one hidden instance. It may need files in `scratch` for as long as it is used."""
    tests = instance.tests if isinstance(instance, Instance) else instance.hidden_tests
    task = replace(task, hidden_tests=tests, instances=())
    if instance.environment is None:
        return task
    folder, image = instance.environment, task.environment.image
    services = task.environment.services
    if own := services.file.parent if services else task.environment.dockerfile and task.environment.folder:
        scratch.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=scratch), "environment")
        _lay_over(own, folder)
        _lay_over(instance.environment, folder)
    environment = replace(
        task.environment, services=services and replace(services, file=folder / services.file.name)
    )
    if (
        task.environment.folder or not services
    ):  # or what lies beside the Compose file is only for the services
        image = None if task.environment.dockerfile else image  # a prebuilt one holds the task's own inputs
        environment = replace(
            environment, folder=folder, image=image, left_out=curated_skills(folder, task.config)
        )
    return replace(task, environment=environment, repository=Repository.of(environment))


def _lay_over(source: Path, target: Path) -> None:
    """Unlike `copytree`, this replaces a link or a read-only file, and writes through neither."""
    target.mkdir(exist_ok=True)
    for path in source.iterdir():
        copy = target / path.name
        if copy.is_symlink() or copy.is_file():
            copy.unlink()
        if path.is_dir() and not path.is_symlink():
            _lay_over(path, copy)
        else:
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copy2(path, copy, follow_symlinks=False)
