"""Passing a container's requests to the host, through the input and output of a process in it.

A socket in a bind mount would not reach an engine that runs in a virtual machine, as on macOS.
"""

import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import docker
from docker.utils.socket import SocketError, frames_iter_no_tty

from coevo.errors import UnavailableError
from coevo.sandbox.base import HOST_SOCKET, MAX_REQUEST_BYTES, Answer
from coevo.sandbox.docker.engine import hanging_up

_RELAY = """
import contextlib, os, socket, sys
address, answers, requests = sys.argv[1], sys.stdin.buffer, sys.stdout.buffer
os.makedirs(os.path.dirname(address), exist_ok=True)
with contextlib.suppress(FileNotFoundError):
    os.unlink(address)
server = socket.socket(socket.AF_UNIX)
server.bind(address)
server.listen()
requests.write(answers.readline())
requests.flush()
while True:
    with contextlib.suppress(ConnectionError), server.accept()[0] as asker, asker.makefile("rb") as lines:
        requests.write(lines.readline().rstrip(b"\\n") + b"\\n")
        requests.flush()
        asker.sendall(answers.readline())
"""


@contextmanager
def relaying(api: docker.APIClient, container: str, python: str, answer: Answer) -> Iterator[None]:
    """For one command, at whose end the relay is killed with the rest."""
    command = [python, "-I", "-c", _RELAY, HOST_SOCKET]
    execution = api.exec_create(container, command, stdin=True, stderr=False, workdir="/")["Id"]
    with hanging_up(api.exec_start(execution, socket=True)) as stream:
        connection, requests = stream._sock, _lines(stream)
        connection.sendall(b"ready?\n")
        if next(requests, None) != b"ready?\n":
            raise UnavailableError(f"{python} does not start in a Docker container.")

        def serve() -> None:
            with suppress(OSError, SocketError):  # the command may have reached its time limit
                for request in requests:
                    connection.sendall(answer(request) + b"\n")

        (server := threading.Thread(target=serve, daemon=True)).start()
        try:
            yield
        finally:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            server.join()


def _lines(stream: Any) -> Iterator[bytes]:
    """The relay sends no more until it has its answer, so each line ends a chunk."""
    line = bytearray()
    frames: Iterable[Any] = frames_iter_no_tty(stream)
    for _, chunk in frames:
        line += chunk[: MAX_REQUEST_BYTES - len(line)]
        if chunk.endswith(b"\n"):
            yield bytes(line)
            line.clear()
