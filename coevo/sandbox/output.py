"""What a command printed, kept in bounded memory."""

from coevo.sandbox.secrets import NO_SECRETS, Secrets


class Output:
    """Keeps the head and the tail of a stream, which is where commands say what matters."""

    def __init__(self, max_bytes: int, secrets: Secrets = NO_SECRETS) -> None:
        self._secrets = secrets
        self._held = b""
        self._half = max(max_bytes // 2, 1)
        self._head = b""
        self._tail = b""
        self._size = 0

    def add(self, chunk: bytes) -> None:
        chunk, self._held = self._secrets.split(self._held + chunk)
        self._size += len(chunk)
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-self._half :]

    def __str__(self) -> str:
        left_out = self._size - len(self._head) - len(self._tail)
        gap = f"\n[... {left_out} bytes left out ...]\n".encode() if left_out else b""
        return (self._head + gap + self._tail + self._held).decode(errors="replace")
