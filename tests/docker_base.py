"""Base images for the Docker tests. `python -m tests.docker_base` gets them ahead of time.

They are public images where the engine can pull, and otherwise stand-ins made with debootstrap.
`COEVO_TEST_BASE_IMAGE`, `COEVO_TEST_BARE_IMAGE` and `COEVO_TEST_DATABASE_IMAGE` name others. A test whose
sandbox is missing is skipped, unless `COEVO_TEST_REQUIRE` lists that sandbox, as in `docker,bubblewrap`.
"""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from docker.errors import DockerException
from filelock import FileLock

from coevo.errors import UnavailableError
from coevo.sandbox import bubblewrap
from coevo.sandbox.docker.compose import compose_command
from coevo.sandbox.docker.engine import connect, engine_errors

# On some storage drivers a snapshot walks every file of the image.
_UNUSED = r"""
    dev/.* | var/(cache|lib|log)/.* | etc/(apt|dpkg|pam\.d|rc.\.d|security|systemd)
    | usr/share/(?!python-wheels|python3$|python3/debian_defaults).* | usr/include | usr/sbin/.*
    | usr/lib/(apt|dpkg|systemd|terminfo|udev) | usr/lib/[^/]+/(gconv|perl.*|security)
    | usr/bin/(apt|deb|dpkg|perl).* | usr/lib/python3/.*/__pycache__
    | usr/lib/python3[^/]*/(EXTERNALLY-MANAGED|lib2to3|pydoc_data|test)
"""
_PYTHON = r"| .*/(lib)?python[^/]* | usr/bin/(pip|py|pdb)[^/]*"
_ONLY_FOR_JIT = r"| .*/(libLLVM|libz3|llvmjit|bitcode)[^/]*"
# What the public image does with its variables and with /docker-entrypoint-initdb.d, as far as tests need it.
_START_POSTGRES = """\
#!/bin/bash
set -e
export PGDATA=/var/lib/postgresql/data PGUSER=${POSTGRES_USER:-postgres}
if [ "$(id -u)" = 0 ]; then
    install -d -o postgres -m 700 $PGDATA /var/run/postgresql
    exec setpriv --reuid=postgres --regid=postgres --clear-groups "$0"
fi
if [ ! -s $PGDATA/PG_VERSION ]; then
    initdb --no-sync --username="$PGUSER" --pwfile=<(echo "$POSTGRES_PASSWORD")
    echo 'host all all all scram-sha-256' >> $PGDATA/pg_hba.conf
    pg_ctl --options="-c listen_addresses= -c fsync=off" start
    database=${POSTGRES_DB:-$PGUSER}
    [ "$database" = postgres ] || createdb "$database"
    for file in /docker-entrypoint-initdb.d/*.sql; do
        [ ! -f "$file" ] || psql -q -v ON_ERROR_STOP=1 -f "$file" "$database"
    done
    pg_ctl stop
fi
exec postgres -c 'listen_addresses=*'
"""


@dataclass(frozen=True)
class Base:
    tag: str
    variable: str
    public: str
    left_out: str
    settings: tuple[str, ...] = ('CMD ["bash"]',)


BASE = Base("coevo-test-base:1", "COEVO_TEST_BASE_IMAGE", "python:3.12-slim", _UNUSED)
BARE = Base("coevo-test-bare:1", "COEVO_TEST_BARE_IMAGE", "debian:stable-slim", _UNUSED + _PYTHON)
DATABASE = Base(
    "coevo-test-database:1",
    "COEVO_TEST_DATABASE_IMAGE",
    "postgres:17",
    _UNUSED.replace("python-wheels|", "python-wheels|postgresql|zoneinfo|") + _PYTHON + _ONLY_FOR_JIT,
    ('CMD ["start-postgres"]', "VOLUME /var/lib/postgresql/data", "ENV LANG=C.UTF-8"),
)


@pytest.fixture(scope="session")
def base_image():
    """The tag of an image with python3 and pip."""
    return required("docker", lambda: provide(BASE))


@pytest.fixture(scope="session")
def bare_image():
    """The tag of an image without Python."""
    return required("docker", lambda: provide(BARE))


@pytest.fixture(scope="session")
def with_services(base_image):
    """Settings for a task that has services, whose public images are those at hand."""
    required("docker", compose_command)
    return {"sandbox": "docker", "base_image": base_image, "image_aliases": {BASE.public: base_image}}


@pytest.fixture(scope="session")
def with_database(with_services):
    database = required("docker", lambda: provide(DATABASE))
    return {**with_services, "image_aliases": {**with_services["image_aliases"], DATABASE.public: database}}


@pytest.fixture(scope="session")
def needs_bubblewrap():
    required("bubblewrap", bubblewrap.probe)


def required(kind, get):
    try:
        return get()
    except UnavailableError as error:
        reason = str(error)
    if kind in os.environ.get("COEVO_TEST_REQUIRE", "").replace(",", " ").split():
        pytest.fail(f"COEVO_TEST_REQUIRE asks for {kind}. {reason}", pytrace=False)
    pytest.skip(reason)


def provide(base):
    client = connect()
    with engine_errors(), FileLock(Path(tempfile.gettempdir(), f"coevo-test-images-{os.getuid()}.lock")):
        if named := os.environ.get(base.variable):
            if not (client.images.list(named) or _pull(client, named)):
                raise UnavailableError(f"{base.variable} names {named}, which Docker cannot find or pull.")
            return named
        if not client.images.list(base.tag):
            if pulled := _pull(client, base.public):
                pulled.tag(*base.tag.split(":"))
            else:
                _bootstrap(
                    client, [other for other in (BASE, BARE, DATABASE) if not client.images.list(other.tag)]
                )
    return base.tag


def _pull(client, name):
    try:
        return client.images.pull(name)
    except (DockerException, OSError):
        return None


def _bootstrap(client, bases):
    program = shutil.which("debootstrap", path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin")
    if program is None or os.geteuid():
        raise UnavailableError(
            "Docker cannot pull a base image, and making one needs debootstrap and root. "
            f"Name images that you have in {BASE.variable} and {BARE.variable}."
        )
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "root")
        options = ["--variant=minbase", "--include=python3,python3-pip,python3-venv,python-is-python3"]
        made = subprocess.run(
            [program, *options, "bookworm", root], capture_output=True, text=True, check=False
        )
        if made.returncode:
            raise UnavailableError(f"debootstrap failed:\n{(made.stdout + made.stderr)[-2000:]}")
        for base in bases:
            if base is DATABASE:  # which comes last
                _add_postgres(root)
            _import(client, root, base)


def _add_postgres(root):
    (forbid := root / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")  # so that no server starts
    forbid.chmod(0o755)
    install = "apt-get update && apt-get install -y --no-install-recommends postgresql"
    command = ["chroot", root, "sh", "-c", f"{install} && ln -s /usr/lib/postgresql/*/bin/* /usr/local/bin"]
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive", "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    if (made := subprocess.run(command, env=env, capture_output=True, text=True, check=False)).returncode:
        raise UnavailableError(f"PostgreSQL could not be installed:\n{(made.stdout + made.stderr)[-2000:]}")
    (start := root / "usr/local/bin/start-postgres").write_text(_START_POSTGRES)
    start.chmod(0o755)


def _import(client, root, base):
    def keep(info):
        return None if re.fullmatch(base.left_out, info.name.removeprefix("./"), re.VERBOSE) else info

    with tempfile.NamedTemporaryFile() as archive:
        with tarfile.open(archive.name, "w") as tar:
            tar.add(root, ".", filter=keep)
        client.api.import_image_from_file(
            archive.name,
            *base.tag.split(":"),
            changes=["ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", *base.settings],
        )
    client.images.get(base.tag)  # the engine reports a failed import in a reply that the SDK does not read


if __name__ == "__main__":
    try:
        print(provide(BASE), provide(BARE), provide(DATABASE), sep="\n")
    except UnavailableError as problem:
        sys.exit(str(problem))
