"""The ways to name hosts that a sandbox may reach: a name, `*.name`, an address or a range, and a port."""

import re
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address, ip_network

from yarl import URL

_NAME = re.compile(r"(\*\.)?[\w-]+(\.[\w-]+)*")
_FORMS = "give a host, such as api.example.com, *.example.com, localhost:8000 or 10.0.0.0/8"


def host_pattern(text: str) -> str:
    """In its one spelling. A pasted address stands for its host and port, if it has no path."""
    with suppress(ValueError):
        network = ip_network(text.strip())
        return str(network if network.num_addresses > 1 else network.network_address)
    try:
        url = URL(text.strip() if "://" in text else f"//{text.strip()}")
        host, port = (url.raw_host or "").rstrip("."), url.explicit_port
    except ValueError as error:
        raise ValueError(f"{text!r} is no host: {_FORMS}") from error
    if url.user or url.password:
        raise ValueError(f"{_FORMS}, with no user or password")
    if url.path_qs.strip("/") or not (_NAME.fullmatch(host) or ":" in host):
        raise ValueError(f"{text!r} is no host: {_FORMS}, with no path")
    return host if port is None else f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_among(host: str, port: int | None, patterns: Iterable[str]) -> bool:
    """A name is never looked up, so it does not stand for its address. With no `port`, any will do."""
    return any(_matches(host.lower().rstrip("."), port, pattern) for pattern in patterns)


def _matches(host: str, port: int | None, pattern: str) -> bool:
    if with_port := re.fullmatch(r"(?:\[(.+)\]|([^:]+)):(\d+)", pattern):
        return port in (None, int(with_port[3])) and _matches(host, port, with_port[1] or with_port[2])
    with suppress(ValueError):
        return ip_address(host) in ip_network(pattern)
    if pattern.startswith("*."):
        return bool(_NAME.fullmatch(host)) and host.endswith(pattern[1:])
    return host == pattern
