"""Reaching the Docker engine, and building each image once."""

import io
import re
import tarfile
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import docker
from docker.errors import DockerException, ImageNotFound
from docker.utils.build import exclude_paths
from urllib3.exceptions import HTTPError, ReadTimeoutError

from coevo.errors import InputError, UnavailableError
from coevo.files import digest, digest_folder, read_text, walk
from coevo.sandbox.output import Output

LABELS = {"dev.coevo": "1"}
_RECIPE = ".coevo.Dockerfile"
_FROM = re.compile(r"^(\s*FROM\s+(?:--\S+\s+)*)(\S+)", re.IGNORECASE | re.MULTILINE)


@contextmanager
def engine_errors() -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError, HTTPError) as error:  # the SDK lets its HTTP libraries' errors through
        raise UnavailableError(
            f"Docker failed: {error}. Check that its engine runs and that you may use it: `docker info`."
        ) from error


def connect() -> docker.DockerClient:
    with engine_errors():
        return docker.from_env(timeout=600)


def probe(image: str | None) -> None:
    """Raise unless the engine answers and, if an image is named, has it or could pull it."""
    client = connect()
    with engine_errors():
        if image is None or client.images.list(image):
            return
    try:
        client.images.get_registry_data(image)
    except (DockerException, OSError) as error:
        raise UnavailableError(
            f"Docker runs, but cannot pull {image}. Load that image, or name another with --base-image."
        ) from error


def with_aliases(dockerfile: str, aliases: Mapping[str, str]) -> str:
    return _FROM.sub(lambda line: line[1] + aliases.get(line[2], line[2]), dockerfile)


def build(client: docker.DockerClient, dockerfile: str, context: Path | None, seconds: float) -> str:
    """The tag of the image that `dockerfile` makes of `context`. The tag is a hash of the two."""
    tag = f"coevo-task:{digest(dockerfile, digest_folder(context) if context else '')[:32]}"
    with engine_errors():
        try:
            client.images.get(tag)
        except ImageNotFound:
            _build(client, tag, dockerfile, context, seconds)
    return tag


def _build(
    client: docker.DockerClient, tag: str, dockerfile: str, context: Path | None, seconds: float
) -> None:
    log, deadline = Output(4_000), time.monotonic() + seconds
    too_slow = f"it took over {seconds:g} s"
    where = context / "Dockerfile" if context and (context / "Dockerfile").exists() else "The task's image"
    with tempfile.TemporaryFile() as archive:
        with tarfile.open(fileobj=archive, mode="w") as tar:
            recipe = tarfile.TarInfo(_RECIPE)
            recipe.size = len(dockerfile.encode())
            tar.addfile(recipe, io.BytesIO(dockerfile.encode()))
            ignore = tarfile.TarInfo(".dockerignore")  # the engine drops these two once it has read them
            ignore.size = len(names := f"{_RECIPE}\n.dockerignore\n".encode())
            tar.addfile(ignore, io.BytesIO(names))
            for name in _context_paths(context) if context else ():
                tar.add(Path(context or "", name), name, recursive=False)
        archive.seek(0)
        try:
            events = client.api.build(
                fileobj=archive,
                custom_context=True,
                dockerfile=_RECIPE,
                tag=tag,
                labels=LABELS,
                forcerm=True,
                decode=True,
                timeout=int(seconds) + 1,
                use_config_proxy=False,
            )
            for event in events:
                log.add(event.get("stream", "").encode())
                if "error" in event or time.monotonic() > deadline:
                    cause = event.get("error", too_slow)
                    raise UnavailableError(f"{where} could not be built: {cause}\n{log}")
        except ReadTimeoutError as error:  # a step that prints nothing
            raise UnavailableError(f"{where} could not be built: {too_slow}\n{log}") from error
        except docker.errors.APIError as error:
            if error.is_client_error():
                hint = " Here-documents are not supported: COPY the text in." if "<<" in dockerfile else ""
                raise InputError(f"{where}: {error.explanation}.{hint}") from error
            raise


def _context_paths(context: Path) -> list[str]:
    ignore = context / ".dockerignore"
    lines = read_text(ignore).splitlines() if ignore.exists() else []
    wanted = exclude_paths(str(context), [line for line in map(str.strip, lines) if line and line[0] != "#"])
    names = (path.relative_to(context).as_posix() for path in walk(context))
    return [name for name in names if name in wanted and name != ".dockerignore"]
