"""Runs inside a sandbox, on any Python from 3.8: it starts a real agent, and passes its requests to the host.

It prints the agent's events, a NUL, and the end of the agent's standard error.
"""

from __future__ import annotations

import json
import os
import site
import socket
import subprocess
import sys
import tempfile
import threading
import time
import venv
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from socketserver import TCPServer, ThreadingMixIn
from typing import IO, Any

ADDRESS = "@GATEWAY@"
"""Stands for the bridge's address in the agent's arguments and variables."""
LOOPBACK = "127.0.28.1"
"""Not the usual address, which may be an allowed host, and so be sent to the proxy."""
HUNG = 124
_ERROR_BYTES = 2000


class Bridge(ThreadingMixIn, HTTPServer):
    daemon_threads = True

    def __init__(self, host: str) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.host = host
        self.asking = threading.Lock()
        self.stopped = threading.Event()
        self.active = time.monotonic()

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer would look up its own name

    def handle_error(self, *_: Any) -> None:
        """A dropped connection must not print among the events."""

    def ask(self, path: str, body: bytes) -> Any:
        with self.asking, socket.socket(socket.AF_UNIX) as host:
            host.connect(self.host)
            host.sendall(path.encode() + b" " + body.replace(b"\n", b" ") + b"\n")
            with host.makefile("rb") as lines:
                answer = json.loads(lines.readline())
            self.active = time.monotonic()
        return answer

    def echo(self, events: IO[bytes]) -> None:
        for line in events:
            self.active = time.monotonic()
            sys.stdout.buffer.write(line)

    @property
    def idle_seconds(self) -> float:
        """Waiting for the model does not count."""
        return 0 if self.asking.locked() else time.monotonic() - self.active


class _Handler(BaseHTTPRequestHandler):
    server: Bridge

    def do_POST(self) -> None:
        answer = self.server.ask(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
        if answer is None:
            self.server.stopped.set()
            return
        status, content_type, body = answer
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: Any) -> None:
        pass


def python_with_packages(folder: Path) -> Path:
    """The folder of a `python3` that has them without PYTHONPATH. Claude Code has models ignore that."""
    venv.create(folder, symlinks=True)
    places = [*os.environ["PYTHONPATH"].split(":"), *site.getsitepackages()]
    lines = (f"import site; site.addsitedir({place!r})\n" for place in places)
    (next(folder.glob("lib/*/site-packages")) / "packages.pth").write_text("".join(lines))
    return folder / "bin"


def main(file: str) -> int:
    job = json.loads(Path(file).read_bytes())
    Path(file).unlink()
    bridge = Bridge(job["socket"])
    threading.Thread(target=bridge.serve_forever, daemon=True).start()
    address = f"http://{LOOPBACK}:{bridge.server_address[1]}"
    arguments = [word.replace(ADDRESS, address) for word in job["arguments"]]
    env = {**os.environ, **{name: value.replace(ADDRESS, address) for name, value in job["env"].items()}}
    env.update({name: os.path.expandvars(value) for name, value in job["templates"].items()})
    env["NO_PROXY"] = env["no_proxy"] = ",".join(filter(None, [LOOPBACK, env.get("no_proxy")]))
    if job["has_python"]:
        env["PATH"] = f"{python_with_packages(Path(env['HOME'], '.python'))}:{env['PATH']}"
    with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as errors:
        request.write(job["request"].encode(errors="replace"))
        request.seek(0)
        try:
            agent = subprocess.Popen(arguments, stdin=request, stdout=subprocess.PIPE, stderr=errors, env=env)
        except OSError as error:
            print(f"\0It does not start in this image, which may lack its C library: {error}")
            return 127
        echo = threading.Thread(target=bridge.echo, args=(agent.stdout,), daemon=True)
        echo.start()
        while agent.poll() is None and bridge.idle_seconds < job["patience"]:
            if bridge.stopped.wait(0.02):
                break
        status = agent.poll()
        agent.kill()
        echo.join(5)  # a process that the agent left behind may hold the pipe
        errors.seek(0)
        sys.stdout.buffer.write(b"\0" + errors.read()[-_ERROR_BYTES:])
    return HUNG if status is None else status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
