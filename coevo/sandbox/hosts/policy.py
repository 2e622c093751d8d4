"""What the proxy lets through, and the log of what it was asked."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from coevo.host_patterns import is_among
from coevo.store import Record

LOG = "hosts.jsonl"
RESPONSES = "responses"
READS = ("GET", "HEAD", "OPTIONS")

Outcome = Literal["passed on", "replayed", "refused", "failed"]


class Policy(Record):
    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    """These get every request, and are never recorded: what is read after a change must show it."""
    responses: Path | None = None
    """Where reads are recorded. What is there is replayed, even for a host that is not allowed."""
    log: Path | None = None

    @property
    def hosts(self) -> tuple[str, ...]:
        """All that may answer."""
        recorded = (folder.name for folder in self.responses.glob("*/")) if self.responses else ()
        allowed = (*self.readable, *self.writable)
        return tuple(
            dict.fromkeys([*allowed, *sorted(h for h in recorded if not is_among(h, None, allowed))])
        )

    def allows(self, host: str, port: int) -> bool:
        return is_among(host, port, (*self.readable, *self.writable))

    def allows_writes(self, host: str, port: int) -> bool:
        return is_among(host, port, self.writable)


class Request(Record):
    host: str
    method: str
    path: str
    outcome: Outcome
    count: int = 1


def requests_in(log: Path) -> tuple[Request, ...]:
    """Each once, with how often it was made."""

    def logged() -> Iterator[Request]:
        for line in log.read_bytes().splitlines() if log.exists() else ():
            with suppress(ValidationError):  # a kill may have cut it short
                yield Request.model_validate_json(line)

    counts = sorted(Counter(logged()).items(), key=lambda pair: pair[0].host)
    return tuple(request.model_copy(update={"count": count}) for request, count in counts)


def by_host(requests: Iterable[Request]) -> dict[str, str]:
    """How many had each outcome, in words."""
    counts: dict[str, Counter[str]] = {}
    for request in requests:
        counts.setdefault(request.host, Counter())[request.outcome] += request.count
    return {
        host: ", ".join(f"{n:,} {outcome}" for outcome, n in seen.items()) for host, seen in counts.items()
    }
