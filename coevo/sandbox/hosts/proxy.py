"""Starting the proxy, and what a sandbox needs to use it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path

from coevo.errors import UnavailableError
from coevo.host_patterns import is_among
from coevo.sandbox.base import MOUNTS
from coevo.sandbox.hosts import forward
from coevo.sandbox.hosts.policy import Policy
from coevo.sandbox.masking import Secrets
from coevo.sandbox.packages import Python

SHARED, SOCKET, CERTIFICATE = "shared", "socket", "ca.pem"
PLACE = f"{MOUNTS}/proxy"

_PACKAGES = ("mitmproxy>=11.0.2,<13",)
_OVERRIDES = ("pyperclip>=1.10",)  # the version that mitmproxy asks for has no wheel, and is never used here
_PORT = 28128
_PROXIES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
_TRUSTED = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO")


class Proxy:
    """Its process ends with this object, or with this process."""

    def __init__(self, policy: Policy, secrets: Secrets) -> None:
        self._policy = policy
        packages = Python.of_this_process().install(_PACKAGES, _OVERRIDES)
        folder = Path(tempfile.mkdtemp(prefix="coevo-"))  # a socket's path may have about 100 characters
        (shared := folder / SHARED).mkdir()
        self.mounts = {PLACE: shared}
        shutil.copy(forward.__file__, shared / "forward.py")
        job = {"policy": policy.model_dump(mode="json"), "secrets": secrets.values, "folder": str(folder)}
        with (log := folder / "log").open("wb") as errors:
            self._process = process = subprocess.Popen(
                [sys.executable, "-Pm", f"{__package__}.server"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env={**os.environ, "PYTHONPATH": os.pathsep.join([str(packages), *filter(None, sys.path)])},
                start_new_session=True,
            )
        weakref.finalize(self, process.communicate)
        assert process.stdin is not None
        assert process.stdout is not None
        process.stdin.write(json.dumps(job).encode() + b"\n")
        process.stdin.flush()
        if process.stdout.readline() != b"ready\n":
            said = log.read_text(errors="replace")[-2000:]
            shutil.rmtree(folder)
            raise UnavailableError(f"The proxy for allowed hosts did not start.\n{said}")

    def set_up(self, python: str) -> str:
        return f"{python} -IS {PLACE}/forward.py {_PORT} {PLACE}/{SOCKET}"

    def variables(self, services: Iterable[str]) -> dict[str, str]:
        """The sandbox's own loopback is reached directly, unless the user has allowed that of the machine."""
        own = (name for name in ("localhost", "127.0.0.1") if not is_among(name, None, self._policy.hosts))
        direct = ",".join([*own, *services])
        return {
            **dict.fromkeys(_PROXIES, f"http://127.0.0.1:{_PORT}"),
            **dict.fromkeys(("no_proxy", "NO_PROXY"), direct),
            **dict.fromkeys(_TRUSTED, f"{PLACE}/{CERTIFICATE}"),
            "NODE_USE_ENV_PROXY": "1",
        }
