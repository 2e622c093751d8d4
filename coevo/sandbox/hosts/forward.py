"""Runs inside a sandbox, on any Python from 3.8: `forward.py PORT SOCKET`.

It passes connections from a port on the sandbox's loopback to the proxy's socket. Once the port is open it
goes on in the background, until the command ends.
"""

import os
import socket
import sys
import threading
from contextlib import suppress


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def splice(one: socket.socket, other: socket.socket) -> None:
    """Returns once both sides have finished."""
    with one, other:
        back = threading.Thread(target=_copy, args=(other, one), daemon=True)
        back.start()
        _copy(one, other)
        back.join()


def _connect(path: str) -> socket.socket:
    proxy = socket.socket(socket.AF_UNIX)
    proxy.connect(path)
    return proxy


def main(port: str, path: str) -> None:
    try:
        _connect(path).close()
        server = socket.create_server(("127.0.0.1", int(port)))
    except OSError as error:
        sys.exit(
            f"A sandbox cannot reach the proxy for allowed hosts: {error}. "
            "That takes bubblewrap, or a Docker engine that is not in a virtual machine."
        )
    if os.fork():
        os._exit(0)
    os.closerange(0, 3)  # or the command's output would never end
    while True:
        threading.Thread(target=splice, args=(server.accept()[0], _connect(path)), daemon=True).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
