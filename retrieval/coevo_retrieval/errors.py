"""What this package raises on purpose. Anything else is a bug in it."""

from typing import Literal

DropKind = Literal["leak", "private", "robots", "unread"]


class RetrievalError(Exception):
    """A source, page or file could not be used."""

    kind: DropKind = "unread"


class UnreadableError(RetrievalError):
    """The bytes arrived, but they are not a document."""


class RefusedError(RetrievalError):
    """The caller's rule forbade an address or a page."""

    kind = "leak"


class PrivateAddressError(RetrievalError):
    """An address leads to this machine or its network, so no connection was opened."""

    kind = "private"
