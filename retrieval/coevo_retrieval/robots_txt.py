"""What sites allow a program to fetch, by their robots.txt (RFC 9309)."""

import threading
from collections.abc import Callable
from time import monotonic

from protego import Protego
from yarl import URL

from coevo_retrieval.errors import PrivateAddressError, RetrievalError
from coevo_retrieval.fetch import PRODUCT, Download, NoPageError

RULES_SECONDS = 24 * 60 * 60
FAILURE_SECONDS = 60


class DisallowedError(RetrievalError):
    """A site's robots.txt forbids an address, so it was never asked."""

    kind = "robots"


class Robots:
    """Threads may share one, and each site is still asked once."""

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
