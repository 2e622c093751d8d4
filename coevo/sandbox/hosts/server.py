"""The proxy's own process, in which mitmproxy serves one `Policy` until its input closes.

It is started with mitmproxy's packages first on its path. They are kept apart from coevo's, since they pin
versions that coevo cannot use.
"""

import asyncio
import json
import os
import shutil
import socket
import ssl
import sys
import threading
import urllib.request
from pathlib import Path
from typing import Any

from mitmproxy import certs, ctx, http, options
from mitmproxy.addons import core, disable_h2c, next_layer, proxyserver, tlsconfig
from mitmproxy.connection import Server
from mitmproxy.master import Master
from yarl import URL

from coevo.errors import InputError
from coevo.sandbox.hosts.forward import splice
from coevo.sandbox.hosts.policy import READS, Outcome, Policy, Request
from coevo.sandbox.hosts.proxy import CERTIFICATE, SHARED, SOCKET
from coevo.sandbox.hosts.responses import Response, Responses, without_secrets
from coevo.sandbox.masking import Secrets

_OTHER_METHOD = ("x-http-method-override", "x-http-method", "x-method-override")
_LONGEST_PATH = 300


class Addon:
    """mitmproxy goes on after a hook has raised. So a request is refused first, and then let through."""

    def __init__(self, policy: Policy, secrets: Secrets, folder: Path) -> None:
        self._policy, self._secrets, self._folder = policy, secrets, folder
        self._responses = Responses(policy.responses, secrets) if policy.responses else None
        self._own_ends: set[tuple[str, int]] = set()
        self._outer = {
            scheme: URL(a if "://" in a else f"http://{a}") for scheme, a in _outer_proxies().items()
        }

    def running(self) -> None:
        address = ctx.master.addons.get("proxyserver").listen_addrs()[0]
        certs.CertStore.from_store(
            self._folder, "mitmproxy", ctx.options.key_size
        )  # makes one if it is first
        shutil.copyfile(self._folder / "mitmproxy-ca-cert.pem", self._folder / SHARED / CERTIFICATE)
        (self._folder / SHARED / CERTIFICATE).chmod(0o644)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(path := str(self._folder / SHARED / SOCKET))
        listener.listen(128)
        Path(path).chmod(0o777)  # for any user in a sandbox. On the host, the folder above is private.
        threading.Thread(target=self._accept, args=(listener, address), daemon=True).start()
        print("ready", flush=True)

    def _accept(self, listener: socket.socket, address: tuple[str, int]) -> None:
        """mitmproxy listens only on a port, which is open to every user of the machine."""
        while True:
            client, own = listener.accept()[0], socket.socket()
            own.bind(("127.0.0.1", 0))
            self._own_ends.add(own.getsockname())
            own.connect(address)
            threading.Thread(target=splice, args=(client, own), daemon=True).start()

    def client_connected(self, client: Any) -> None:
        if client.peername[:2] in self._own_ends:
            self._own_ends.discard(client.peername[:2])
        else:
            client.error = "Not from a sandbox."

    def server_connect(self, data: Any) -> None:
        """Whatever the protocol, and whichever hook has failed."""
        data.server.error = "Not an allowed host."
        host, port = data.server.address
        if self._policy.allows(host, port) or any(
            (host, port) == (p.host, p.port) for p in self._outer.values()
        ):
            data.server.error = None

    def tls_start_server(self, data: Any) -> None:
        data.conn.sni = data.conn.address[0]  # and no other site that the same machine serves

    def request(self, flow: Any) -> None:
        flow.response = _refusal("the proxy failed on this request.")
        request, flow.metadata["outcome"] = flow.request, "refused"
        host, port = request.host, request.port
        is_read = all(m.upper() in READS for m in (request.method, *_asked_methods(request)))
        if request.pretty_host.lower() != host.lower():
            flow.response = _refusal(f"the Host header names another host than {host}.")
        elif self._policy.allows_writes(host, port):
            self._pass_on(flow)
        elif is_read and self._replay(flow):
            flow.metadata["outcome"] = "replayed"
        elif not self._policy.allows(host, port):
            lacks = ", and has no recorded response to this request" if self._has_recorded(host) else ""
            flow.response = _refusal(f"{host}:{port} is not an allowed host{lacks}. See --allow-host.")
        elif is_read:
            self._pass_on(flow)
        else:
            flow.response = _refusal(f"this request could change something at {host}. See --allow-writes.")

    def _has_recorded(self, host: str) -> bool:
        return bool(self._responses and self._responses.folder_for(host).exists())

    def _replay(self, flow: Any) -> bool:
        if not self._responses:
            return False
        request = flow.request
        line, headers = f"{request.method} {request.url}", list(request.headers.items(multi=True))
        flow.metadata["file"] = file = self._responses.file_for(
            request.host, request.port, line, headers, request.raw_content
        )
        try:
            found = self._responses.read(file)
        except InputError as error:
            flow.response = _refusal(str(error))
            return True
        if found:
            fields = [(name.encode(), value.encode()) for name, value in found.headers]
            flow.response = http.Response.make(found.status, found.body, fields)
        return bool(found)

    def _pass_on(self, flow: Any) -> None:
        request = flow.request
        if (outer := self._outer.get(request.scheme)) and not urllib.request.proxy_bypass(request.host):
            flow.server_conn = Server(address=(request.host, request.port))
            flow.server_conn.via = (outer.scheme, (outer.host, outer.port))
        flow.metadata["outcome"], flow.response = "passed on", None

    def responseheaders(self, flow: Any) -> None:
        if flow.metadata.get("outcome") == "passed on":  # such a response may never end
            flow.response.stream = flow.response.headers.get("content-type", "").startswith(
                "text/event-stream"
            )

    def response(self, flow: Any) -> None:
        request, response = flow.request, flow.response
        self._log(flow, outcome := flow.metadata.get("outcome", "refused"))
        if self._responses and outcome == "passed on" and "file" in flow.metadata and not response.stream:
            line = without_secrets(f"{request.method} {request.url}", self._secrets)
            headers = list(response.headers.items(multi=True))
            self._responses.keep(
                flow.metadata["file"], Response.of(line, response.status_code, headers, response.content)
            )

    def error(self, flow: Any) -> None:
        if flow.metadata.get("outcome") == "passed on":
            self._log(flow, "failed")

    def _log(self, flow: Any, outcome: Outcome) -> None:
        request = flow.request
        host = request.host if request.port in (80, 443) else f"{request.host}:{request.port}"
        asked = {"host": host, "method": request.method, "path": request.path}
        shown = {name: without_secrets(text, self._secrets)[:_LONGEST_PATH] for name, text in asked.items()}
        if self._policy.log:
            with self._policy.log.open("a", encoding="utf-8") as log:
                log.write(Request.model_validate({**shown, "outcome": outcome}).model_dump_json() + "\n")


def _asked_methods(request: Any) -> list[str]:
    """Many servers let a header or a parameter stand in for the method."""
    return [
        *(m for name in _OTHER_METHOD for m in request.headers.get_all(name)),
        *request.query.get_all("_method"),
    ]


def _refusal(reason: str) -> Any:
    return http.Response.make(403, f"Refused by coevo: {reason}\n", {"Content-Type": "text/plain"})


def _outer_proxies() -> dict[str, str]:
    """Those through which this machine itself reaches the web."""
    return {scheme: a for scheme, a in urllib.request.getproxies().items() if scheme in ("http", "https")}


async def _serve(policy: Policy, secrets: Secrets, folder: Path) -> None:
    master = Master(options.Options(listen_host="127.0.0.1", listen_port=0, confdir=str(folder)))
    own = Addon(policy, secrets, folder)
    master.addons.add(
        core.Core(), disable_h2c.DisableH2C(), proxyserver.Proxyserver(), next_layer.NextLayer()
    )
    master.addons.add(own, tlsconfig.TlsConfig())
    trusted = ssl.get_default_verify_paths()
    master.options.update(
        connection_strategy="lazy",  # so that no host is called for a request that is refused or replayed
        upstream_cert=False,
        rawtcp=False,
        websocket=False,
        http2=False,
        body_size_limit="1g",
        ssl_verify_upstream_trusted_ca=trusted.cafile,
        ssl_verify_upstream_trusted_confdir=trusted.capath,
    )
    await master.run()


def _end_with_input(folder: Path) -> None:
    sys.stdin.read()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def main() -> None:
    job = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_input, args=(folder := Path(job["folder"]),), daemon=True).start()
    asyncio.run(_serve(Policy.model_validate(job["policy"]), Secrets(job["secrets"]), folder))


if __name__ == "__main__":
    main()
