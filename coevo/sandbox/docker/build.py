"""Building each image once."""

import os
import tarfile
import tempfile
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from docker import APIClient, DockerClient
from docker.errors import APIError
from docker.utils.build import exclude_paths
from filelock import FileLock
from platformdirs import user_cache_path
from urllib3.exceptions import ReadTimeoutError

from coevo.errors import InputError, UnavailableError
from coevo.files import File, digest, digest_folder, walk
from coevo.sandbox.base import Output
from coevo.sandbox.docker.dockerfile import images_in, platform_arguments
from coevo.sandbox.docker.engine import engine_errors
from coevo.sandbox.environment import Environment
from coevo.sandbox.snapshot import entries_of
from coevo.store import read_text

_RECIPE = ".coevo.Dockerfile"


@dataclass(frozen=True)
class Context:
    """The files that a build may copy."""

    folder: Path
    left_out: Collection[str] = ()
    empty: Collection[str] = ()
    """Folders that are there, with nothing in them."""

    def digest(self) -> str:
        return digest(digest_folder(self.folder), *self.left_out, "", *self.empty)

    def add_to(self, tar: tarfile.TarFile) -> None:
        ignore = self.folder / ".dockerignore"
        lines = map(str.strip, read_text(ignore).splitlines() if ignore.exists() else [])
        wanted = exclude_paths(str(self.folder), [line for line in lines if line and line[0] != "#"])
        for path in walk(self.folder):
            name = path.relative_to(self.folder)
            if str(name) in wanted and path != ignore and not any(map(name.is_relative_to, self.left_out)):
                tar.add(path, str(name), recursive=False)
        for folder in map(tarfile.TarInfo, self.empty):
            folder.type, folder.mode = tarfile.DIRTYPE, 0o755
            tar.addfile(folder)


def build(
    client: DockerClient,
    dockerfile: str,
    context: Context | None,
    seconds: float,
    platform: str | None = None,
) -> str:
    """The tag of the image that `dockerfile` makes of `context` for `platform`, on today's base images."""
    with engine_errors():
        arguments = platform_arguments(dockerfile, "{Os}/{Arch}".format(**client.version()), platform)
    dockerfile = "".join(f"ARG {name}\n" for name in arguments) + dockerfile  # for its FROM lines
    key = digest(dockerfile, context.digest() if context else "", platform or "")[:32]
    file = Environment(context.folder).dockerfile if context else None
    where = str(file or "The task's image")

    def current_tag() -> str:
        bases = (_local_id(client, name) for name in images_in(dockerfile))
        return f"coevo-task:{digest(key, *bases)[:32]}"

    with FileLock(user_cache_path("coevo") / "images" / f"{key}.lock"), engine_errors():
        if _local_id(client, tag := current_tag()):
            return tag
        with tempfile.TemporaryFile() as archive:
            _pack(archive, dockerfile, context)
            _build(
                client.api, where, seconds, fileobj=archive, tag=tag, platform=platform, buildargs=arguments
            )
        # The build may have pulled a base, whose id the next run will see.
        client.images.get(tag).tag(current_tag())
    return tag


def _local_id(client: DockerClient, image: str) -> str:
    """Empty if the engine does not have it. No registry is asked."""
    with suppress(APIError):  # also for a malformed name, which the build will explain
        return str(client.images.get(image).id)
    return ""


def _pack(archive: IO[bytes], dockerfile: str, context: Context | None) -> None:
    # The engine drops these two once it has read them.
    own = {_RECIPE: dockerfile, ".dockerignore": f"{_RECIPE}\n.dockerignore\n"}
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for entry in entries_of("/", {name: File(os.fsencode(text)) for name, text in own.items()}):
            tar.addfile(*entry)
        if context:
            context.add_to(tar)
    archive.seek(0)


def _build(api: APIClient, where: str, seconds: float, **options: Any) -> None:
    log, deadline = Output(4_000), time.monotonic() + seconds
    too_slow = f"it took over {seconds:g} s"
    options |= {"dockerfile": _RECIPE, "labels": {"dev.coevo": "1"}, "timeout": int(seconds) + 1}
    try:
        events = api.build(**options, custom_context=True, forcerm=True, decode=True, use_config_proxy=False)
        for event in events:
            log.add(event.get("stream", "").encode())
            if "error" in event or time.monotonic() > deadline:
                raise UnavailableError(f"{where} could not be built: {event.get('error', too_slow)}\n{log}")
    except ReadTimeoutError as error:  # a step that prints nothing
        raise UnavailableError(f"{where} could not be built: {too_slow}\n{log}") from error
    except APIError as error:
        if error.is_client_error():
            raise InputError(f"{where}: {error.explanation}.") from error
        raise
