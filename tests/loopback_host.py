"""A host for sandboxes to ask: a server of the test's own, on loopback, that notes each request."""

import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

TOKEN = "token-of-the-test-1"
KEY = "ghp_" + "Zq8XkT3vB9mW2nLp7RcY5hJd4FsG6aE1uVoi"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(f"{self.command} {self.path}")
        _, kind, rest = f"{self.path}/".split("/", 2)
        status, headers, body = 200, {"Set-Cookie": "visit=cookie-value"}, f"answer {len(self.server.asked)}"
        if kind == "to":
            status, headers = 302, {"Location": unquote(rest[:-1])}
        elif kind == "private" and self.headers["Authorization"] != f"Bearer {TOKEN}":
            status, body = 401, "no token"
        elif kind == "busy" and len(self.server.asked) == 1:
            status = 429
        body = {"echo": TOKEN, "login": KEY, "amounts": "10\n~7\n25\n(5)\n"}.get(kind, body).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_DELETE = do_GET  # noqa: N815

    def do_CONNECT(self):
        self.server.asked.append(f"CONNECT {self.path}")
        self.send_error(403)

    def log_message(self, *_):
        pass


@contextmanager
def host(address="127.0.0.1", certificate=None):
    with ThreadingHTTPServer((address, 0), _Handler) as server:
        server.asked = []
        if certificate:
            certificate.configure_cert(context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
