"""What this package raises on purpose. Anything else is a bug in it."""


class RetrievalError(Exception):
    """A source, page or file could not be used."""


class UnreadableError(RetrievalError):
    """The bytes arrived, but they are not a document."""


class RefusedError(RetrievalError):
    """The caller's rule forbade an address, so it was never asked."""


class PrivateAddressError(RetrievalError):
    """An address leads to this machine or its network, so no connection was opened."""
