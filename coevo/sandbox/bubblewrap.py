"""Bubblewrap: each command gets new namespaces around a private root folder and the host's /usr."""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import IO

from coevo.errors import UnavailableError
from coevo.files import File
from coevo.sandbox.base import BASE_ENV, MOUNTS, Completed, Spec
from coevo.sandbox.environment import Environment
from coevo.sandbox.host_folder import HOST_PYTHON, FolderImage, FolderSandbox
from coevo.sandbox.process import run_limited
from coevo.store import write_tree

_TOP_LEVEL = ("bin", "sbin", "lib", "lib32", "lib64")
_HOST_ETC = ("alternatives", "ld.so.cache", "ssl/certs", "pki/tls/certs", "pki/ca-trust", "fonts")
_OWN_ETC = {
    "passwd": File(b"root:x:0:0:root:/root:/bin/bash\n"),
    "group": File(b"root:x:0:\n"),
    "hosts": File(b"127.0.0.1 localhost sandbox\n::1 localhost\n"),
}
_PYTHON = Path(MOUNTS, "python")
_VENV = Path(MOUNTS, "venv")
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR_ADVICE = """\
AppArmor keeps it from using a user namespace, as is the default from Ubuntu 24.04 on. To allow that:
  echo 'abi <abi/4.0>, profile coevo-bwrap "{program}" flags=(unconfined) {{ userns, }}' | sudo tee {profile}
  sudo apparmor_parser -r {profile}
Every user of the machine can then make such namespaces through bwrap. Or use Docker."""


@cache
def _command() -> tuple[str, ...]:
    if platform.system() != "Linux":
        raise UnavailableError("bubblewrap runs only on Linux. Use Docker.")
    program = shutil.which("bwrap")
    if program is None:
        raise UnavailableError("bubblewrap is not installed. Install it: `sudo apt-get install bubblewrap`.")
    offered = subprocess.run([program, "--help"], capture_output=True, text=True, check=False).stdout
    return (
        program,
        *["--unshare-all", "--unshare-user", "--uid", "0", "--gid", "0", "--hostname", "sandbox"],
        *["--die-with-parent", "--new-session", "--cap-drop", "ALL"],
        "--as-pid-1",  # bwrap then returns only once every process inside is dead
        *(["--disable-userns"] if "--disable-userns" in offered else []),  # since 0.8
    )


def probe() -> None:
    """Raise unless bubblewrap can make its namespaces here."""
    # Not all of /: a bind fails if a mount below it goes away meanwhile, as one does with each container.
    system = [word for name in ("usr", *_TOP_LEVEL) for word in ("--ro-bind-try", f"/{name}", f"/{name}")]
    command = [*_command(), *system, "--proc", "/proc", "/bin/true"]
    tried = subprocess.run(command, capture_output=True, text=True, check=False)
    if tried.returncode:
        raise UnavailableError(f"bubblewrap cannot start: {tried.stderr.strip()}. {_advice(tried.stderr)}")


def _advice(complaint: str) -> str:
    # AppArmor lets the namespace be made, and denies what is then done in it.
    is_restricted = _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1"
    if is_restricted and "new namespace" not in complaint:
        program = Path(_command()[0]).resolve()
        return _APPARMOR_ADVICE.format(program=program, profile="/etc/apparmor.d/coevo-bwrap")
    denied = "It needs unprivileged user namespaces, which most containers and some kernels deny."
    return f"{denied} Allow them, or use Docker."


class BubblewrapImage(FolderImage):
    def __init__(self, environment: Environment, scratch: Path, private: Iterable[Path] = ()) -> None:
        """`private` folders stay out of sight even if they lie in a part of the host that is mounted."""
        super().__init__(environment, scratch)
        self._etc = Path(tempfile.mkdtemp(dir=self._scratch))
        write_tree(self._etc, _OWN_ETC)
        self._mounted = {Path("/usr"): Path("/usr")}
        interpreter = HOST_PYTHON
        self._env = {**BASE_ENV, "HOME": "/root", "PATH": f"{_VENV}/bin:/usr/bin:/usr/sbin:/bin:/sbin"}
        if (prefix := Path(sys.base_prefix).resolve()) != Path("/usr"):
            # Moved, because its own place may be below /root or /home, which belong to the task.
            interpreter = _PYTHON / "bin" / HOST_PYTHON.name
            self._mounted |= {interpreter: HOST_PYTHON, _PYTHON / sys.platlibdir: prefix / sys.platlibdir}
            self._mount_libpython(prefix)
        self._mounted[_VENV] = self._bare_python(interpreter)
        stdlib = Path(sysconfig.get_path("stdlib"))
        hidden = [stdlib / "site-packages", Path("/usr/local"), Path("/usr/src"), *private]
        self._masked = self._places_of(hidden)

    def _mount_libpython(self, prefix: Path) -> None:
        """An interpreter that finds its library by an absolute path needs help once it has moved."""
        links = Path(tempfile.mkdtemp(dir=self._scratch))
        for library in (prefix / sys.platlibdir).glob("libpython3*.so*"):
            (links / library.name).symlink_to(_PYTHON / sys.platlibdir / library.name)
        self._mounted[_PYTHON / "linked"] = links
        self._env["LD_LIBRARY_PATH"] = str(_PYTHON / "linked")

    def _places_of(self, folders: Iterable[Path]) -> list[Path]:
        """Where host folders would show in a sandbox, deepest first."""
        places = {
            place / folder.resolve().relative_to(source)
            for folder in folders
            for place, source in self._mounted.items()
            if folder.is_dir() and folder.resolve().is_relative_to(source)
        }
        return sorted(places, reverse=True)

    def _start(self, spec: Spec, root: Path) -> FolderSandbox:
        options = self._mounts(spec, root) + (["--share-net"] if spec.network else [])
        for variable in {**self._env, **spec.env}.items():
            options += ["--setenv", *variable]
        return _BubblewrapSandbox(spec, self, root, options)

    def _mounts(self, spec: Spec, root: Path) -> list[str]:
        # Every mount point is at the top level or inside another mount. A command can therefore put no
        # link on the way to one, which bubblewrap would follow on the host when it next starts.
        (shared_memory := root.with_name("shm")).mkdir()
        options = ["--bind", str(root), "/", "--proc", "/proc", "--dev", "/dev"]
        options += ["--bind", str(shared_memory), "/dev/shm", "--tmpfs", "/etc", "--tmpfs", MOUNTS]
        for name in ("usr", "etc", "proc", "dev", MOUNTS[1:]):
            (root / name).mkdir()
        for host in (Path("/", name) for name in _TOP_LEVEL):
            if host.is_symlink():
                (root / host.name).symlink_to(host.readlink())
            elif host.is_dir():
                (root / host.name).mkdir()
                options += ["--ro-bind", str(host), str(host)]
        for place, source in (*self._mounted.items(), *spec.mounts.items()):
            options += ["--ro-bind", str(source.absolute()), str(place)]
        for place in self._masked:
            options += ["--tmpfs", str(place), "--remount-ro", str(place)]
        for name in _OWN_ETC:
            options += ["--ro-bind", str(self._etc / name), f"/etc/{name}"]
        for name in (*_HOST_ETC, "resolv.conf") if spec.network else _HOST_ETC:
            options += ["--ro-bind-try", f"/etc/{name}", f"/etc/{name}"]
        # /proc too: if coevo runs as root, the kernel's settings are open to it even without capabilities.
        for name in ("/etc", "/dev", "/proc", MOUNTS):
            options += ["--remount-ro", name]
        return options


class _BubblewrapSandbox(FolderSandbox):
    def __init__(self, spec: Spec, image: FolderImage, root: Path, options: Sequence[str]) -> None:
        super().__init__(spec, image, root)
        self._options = os.fsencode("\0".join([*options, ""]))
        self._is_untouched = True

    def _execute(self, arguments: Sequence[str], stdin: IO[bytes] | None = None) -> Completed:
        # The options hold the task's variables, and any user of the host can read a command line.
        with _in_memory(self._options) as options, _in_memory(b"") as status:
            fds = [options.fileno(), status.fileno()]
            command = [*_command(), "--args", str(fds[0]), "--json-status-fd", str(fds[1]), *arguments]
            # Unlike --clearenv, an empty `env` leaves no copy of the host's variables in any process.
            ran = run_limited(command, replace(self.spec, env={}), Path("/"), stdin, fds)
            status.seek(0)
            has_started = ran.exceeded or b"exit-code" in status.read()
        if self._is_untouched and not has_started:  # later, it may be an earlier command's doing
            raise UnavailableError(f"bubblewrap cannot start: {ran.output.strip()}")
        self._is_untouched = False
        return ran


def _in_memory(data: bytes) -> IO[bytes]:
    file = os.fdopen(os.memfd_create("bwrap"), "w+b")
    file.write(data)
    file.seek(0)
    return file
