"""`port_forward.py PORT SOCKET COMMAND...` runs a command, with that loopback port leading to the socket."""

import socket
import subprocess
import sys
import threading
from contextlib import suppress


def copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def serve(listener, path):
    while True:
        near, far = listener.accept()[0], socket.socket(socket.AF_UNIX)
        far.connect(path)
        for ends in ((near, far), (far, near)):
            threading.Thread(target=copy, args=ends, daemon=True).start()


if __name__ == "__main__":
    port, path, *command = sys.argv[1:]
    threading.Thread(
        target=serve, args=(socket.create_server(("127.0.0.1", int(port))), path), daemon=True
    ).start()
    sys.exit(subprocess.call(command))
