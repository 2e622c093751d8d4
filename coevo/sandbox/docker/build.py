"""Building each image once, and no more at a time than the engine can finish."""

import json
import os
import tarfile
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from docker import APIClient, DockerClient
from docker.errors import APIError
from docker.utils.build import exclude_paths
from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_cache_path
from urllib3.exceptions import ReadTimeoutError

from coevo.errors import InputError, UnavailableError
from coevo.files import File, digest, digest_folder, walk
from coevo.sandbox.base import During, Output
from coevo.sandbox.docker.dockerfile import images_in, platform_arguments, with_aliases
from coevo.sandbox.docker.engine import engine_errors, is_for
from coevo.sandbox.snapshot import entries_of
from coevo.store import read_text

_RECIPE = ".coevo.Dockerfile"
_CPUS_FOR_A_BUILD = 2
_POLL_S = 0.2


@dataclass(frozen=True)
class Context:
    """The files that a build may copy."""

    folder: Path
    left_out: Collection[str] = ()
    empty: Collection[str] = ()
    """Folders that are there, with nothing in them."""
    whole: bool = False
    """Whether its .dockerignore is passed over."""

    def digest(self) -> str:
        return digest(digest_folder(self.folder), *self.left_out, "", *self.empty)

    def add_to(self, tar: tarfile.TarFile) -> None:
        ignore = self.folder / ".dockerignore"
        lines = map(str.strip, read_text(ignore).splitlines() if ignore.exists() and not self.whole else [])
        wanted = exclude_paths(str(self.folder), [line for line in lines if line and line[0] != "#"])
        for path in walk(self.folder):
            name = path.relative_to(self.folder)
            if str(name) in wanted and path != ignore and not any(map(name.is_relative_to, self.left_out)):
                tar.add(path, str(name), recursive=False)
        for folder in map(tarfile.TarInfo, self.empty):
            folder.type, folder.mode = tarfile.DIRTYPE, 0o755
            tar.addfile(folder)


@dataclass(frozen=True)
class Builder:
    client: DockerClient
    seconds: float
    """The limit on one build. Waiting for others does not count."""
    platform: str | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)
    during: During = nullcontext

    def build(
        self,
        dockerfile: str,
        context: Context | None = None,
        where: object = "The task's image",
        arguments: Mapping[str, str] | None = None,
        target: str | None = None,
    ) -> dict[str, Any]:
        """The engine's description of the image that `dockerfile` makes of `context`, on today's bases."""
        client, platform, dockerfile = self.client, self.platform, with_aliases(dockerfile, self.aliases)
        with engine_errors():
            automatic = platform_arguments(dockerfile, "{Os}/{Arch}".format(**client.version()), platform)
        dockerfile = "".join(f"ARG {name}\n" for name in automatic) + dockerfile  # for its FROM lines
        choices = [json.dumps([arguments, target])] if arguments or target else []
        key = digest(dockerfile, context.digest() if context else "", platform or "", *choices)[:32]

        def current_tag() -> str:
            bases = (_local_id(client, name) for name in images_in(dockerfile))
            return f"coevo-task:{digest(key, *bases)[:32]}"

        with self._holding([f"{key}.lock"]), engine_errors():
            if not _local_id(client, tag := current_tag()):
                slots = [f"slot-{n}.lock" for n in range(max(1, client.info()["NCPU"] // _CPUS_FOR_A_BUILD))]
                with self._holding(slots), self.during("build"), tempfile.TemporaryFile() as archive:
                    _pack(archive, dockerfile, context)
                    options = {"platform": platform, "buildargs": {**automatic, **(arguments or {})}}
                    _build(
                        client.api,
                        str(where),
                        self.seconds,
                        fileobj=archive,
                        tag=tag,
                        target=target,
                        **options,
                    )
                # The build may have pulled a base, whose id the next run will see.
                client.images.get(tag).tag(*current_tag().split(":"))
            found = client.images.get(tag).attrs
        if not is_for(found, platform):
            problem = f"the image is for {found['Os']}/{found['Architecture']}, not {platform}"
            raise InputError(f"{where}: {problem}. Change --platform, or leave it out.")
        return {**found, "Tag": tag}

    @contextmanager
    def _holding(self, names: Sequence[str]) -> Iterator[None]:
        """Any one of these locks, which all of the user's processes share."""
        locks = [FileLock(user_cache_path("coevo") / "images" / name, blocking=False) for name in names]
        if not (held := _first_free(locks)):
            with self.during("await_build"):
                while not (held := _first_free(locks)):
                    time.sleep(_POLL_S)
        try:
            yield
        finally:
            held.release()


def _first_free(locks: Sequence[BaseFileLock]) -> BaseFileLock | None:
    for lock in locks:
        with suppress(Timeout):
            lock.acquire()
            return lock
    return None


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
