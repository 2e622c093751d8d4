"""Downloads: within limits of size and time, checked before every hop, and as robots.txt allows."""

import asyncio
import ipaddress
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from time import monotonic

import aiohttp
from protego import Protego
from yarl import URL

from coevo_retrieval.errors import PrivateAddressError, RefusedError, RetrievalError
from coevo_retrieval.extract_text import MAX_BYTES

MAX_REDIRECTS = 5
RULES_SECONDS = 24 * 60 * 60
FAILURE_SECONDS = 60
PRODUCT = "coevo"
"""The name by which a robots.txt may address it."""

_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_HEADERS = {"User-Agent": f"Mozilla/5.0 (compatible; {PRODUCT})"}
_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")

Refuse = Callable[[str], str | None]
Permit = Callable[[str], None]
"""Raises for an address that may not be asked. It may block."""


class NoPageError(RetrievalError):
    """The site works, but has no page to give at that address."""


class DisallowedError(RetrievalError):
    """A site's robots.txt forbids an address, so it was never asked."""

    kind = "robots"


@dataclass(frozen=True)
class Download:
    address: str
    """Where the redirects ended."""
    data: bytes
    media_type: str
    charset: str


def is_public(ip: str) -> bool:
    address = ipaddress.ip_address(ip)
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if carried := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(carried))
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def fetch(
    url: str, *, refuse: Refuse, allow_private: bool, seconds: float, permit: Permit | None = None
) -> Download:
    """Blocks, so call it from a thread that runs no event loop."""
    guard = _Guard(allow_private)
    try:
        # A blocking client can only limit each read, and a server that drips would outlast that.
        return asyncio.run(asyncio.wait_for(_follow(url, refuse, permit, guard), seconds))
    except TimeoutError as error:
        raise RetrievalError(f"no full answer within {seconds:g} s") from error
    except aiohttp.ClientConnectorCertificateError as error:
        raise RetrievalError("its certificate is not trusted") from error
    except ValueError as error:
        raise RetrievalError("not a valid address") from error
    except (aiohttp.ClientError, OSError) as error:
        if guard.refused:
            raise PrivateAddressError(f"a private address ({guard.refused})") from error
        raise RetrievalError(f"down or unreachable ({type(error).__name__})") from error


@dataclass
class _Guard:
    """Sees the very address that is about to be connected to, so a name cannot resolve differently later."""

    allow_private: bool
    refused: str = ""

    def open_socket(self, target: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, (ip, *_) = target
        if not (self.allow_private or is_public(str(ip))):
            self.refused = str(ip)
            raise PermissionError(ip)
        return socket.socket(family, kind, protocol)


async def _follow(address: str, refuse: Refuse, permit: Permit | None, guard: _Guard) -> Download:
    url = URL(address)
    connector = aiohttp.TCPConnector(socket_factory=guard.open_socket)
    async with aiohttp.ClientSession(connector=connector, headers=_HEADERS) as session:
        for hop in range(MAX_REDIRECTS + 1):
            if url.scheme not in {"http", "https"}:
                raise RetrievalError("not an http or https address")
            if reason := refuse(str(url)):
                raise RefusedError(f"redirects to {url}: {reason}" if hop else reason)
            if permit:
                await asyncio.to_thread(permit, str(url))
            async with session.get(url, allow_redirects=False) as response:
                if response.status not in _REDIRECTS or "Location" not in response.headers:
                    return await _read(response)
                url = url.join(URL(response.headers["Location"]))
    raise NoPageError(f"more than {MAX_REDIRECTS} redirects")


async def _read(response: aiohttp.ClientResponse) -> Download:
    if response.status == HTTPStatus.TOO_MANY_REQUESTS:
        raise RetrievalError("rate-limited (HTTP 429)")
    if response.status != HTTPStatus.OK:
        failure = RetrievalError if response.status >= HTTPStatus.INTERNAL_SERVER_ERROR else NoPageError
        raise failure(f"HTTP {response.status}")
    data = bytearray()
    async for chunk in response.content.iter_chunked(2**16):
        data += chunk
        if len(data) > MAX_BYTES:
            raise RetrievalError(f"larger than {MAX_BYTES:,} bytes")
    media_type = response.content_type if "Content-Type" in response.headers else ""
    return Download(str(response.url), bytes(data), media_type, response.charset or "")


class Robots:
    """What sites allow, by their robots.txt (RFC 9309). Threads may share one, and a site is asked once."""

    def __init__(self, download: Callable[[str], Download]) -> None:
        self._download = download
        self._locks: dict[URL, threading.Lock] = {}
        self._known: dict[URL, tuple[float, Protego | RetrievalError]] = {}

    def require_allowed(self, address: str) -> None:
        site = URL(address).origin()
        with self._locks.setdefault(site, threading.Lock()):
            if site not in self._known or self._known[site][0] <= monotonic():
                rules = self._rules(site)
                lifetime = RULES_SECONDS if isinstance(rules, Protego) else FAILURE_SECONDS
                self._known[site] = monotonic() + lifetime, rules
            _, rules = self._known[site]
        if isinstance(rules, RetrievalError):
            raise rules
        if not rules.can_fetch(address, PRODUCT):
            raise DisallowedError(f"robots.txt disallows {address}")

    def _rules(self, site: URL) -> Protego | RetrievalError:
        """A site that has no robots.txt allows everything. One that fails to give it allows nothing."""
        try:
            text = self._download(str(site / "robots.txt")).data.decode("utf-8-sig", errors="replace")
        except NoPageError:
            text = ""
        except PrivateAddressError as error:
            return error
        except RetrievalError as error:
            return RetrievalError(f"its robots.txt could not be read: {error}")
        return Protego.parse(text)
