"""A task's environment/ folder, settings and Compose file, as what its image must be."""

import posixpath
from pathlib import Path, PurePosixPath

from coevo.errors import InputError
from coevo.files import walk
from coevo.sandbox.docker.dockerfile import Step, read_steps
from coevo.sandbox.environment import DEFAULT_WORKDIR, Environment, Healthcheck
from coevo.task.compose import Compose
from coevo.task.config import TaskConfig

_SKILLS = "skills"


def describe_environment(folder: Path | None, compose: Compose) -> Environment:
    asked, check = compose.config.environment, compose.config.environment.healthcheck
    if compose.file and not Environment(folder).dockerfile:
        if not (asked.docker_image or compose.services):
            raise InputError(f"{compose.file}: names no image, and there is no Dockerfile beside it.")
        folder = None  # as in Harbor, what lies beside a Compose file is not an input
    users = (compose.config.verifier.user, *(step.verifier.user for step in compose.config.steps))
    return Environment(
        folder,
        asked.build_timeout_sec,
        image=asked.docker_image,
        workdir=asked.workdir,
        left_out=curated_skills(folder, compose.config),
        skills_dir=asked.skills_dir,
        entrypoint=compose.entrypoint,
        command=compose.command,
        healthcheck=Healthcheck(check.command, check.seconds) if check else None,
        services=compose.services,
        user=compose.config.agent.user,
        test_users=tuple(filter(None, users)),
    )


def curated_skills(folder: Path | None, config: TaskConfig) -> tuple[str, ...]:
    """environment/skills, and what would become `skills_dir`. A folder with no SKILL.md in it is data."""
    if folder is None:
        return ()
    asked, dockerfile = config.environment, Environment(folder).dockerfile
    names = {_SKILLS}
    steps = read_steps(dockerfile) if dockerfile and not asked.docker_image else []
    if asked.skills_dir:
        workdir = asked.workdir or DEFAULT_WORKDIR
        target = PurePosixPath(workdir, asked.skills_dir)
        names.add(posixpath.relpath(target, workdir))
        names.update(str(source) for step in steps if _copies_into(step, target) for source in step.sources)
    inside = (name for name in names if name != "." and not name.startswith(".."))
    found = {name for name in inside if _holds_skills(folder / name)}
    if dockerfile and not (folder / _SKILLS).exists():
        found.add(_SKILLS)  # a task set may have had them taken out, and still name them in Dockerfiles
    return tuple(sorted(found))


def _copies_into(step: Step, target: PurePosixPath) -> bool:
    return bool(step.sources) and PurePosixPath(step.words[-1].strip("\"'")).is_relative_to(target)


def _holds_skills(folder: Path) -> bool:
    return folder.is_dir() and any(path.name.lower() == "skill.md" for path in walk(folder))
