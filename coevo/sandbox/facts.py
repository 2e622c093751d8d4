"""What has been found out about an image, kept so that a warm run starts no container to ask again."""

from collections.abc import Callable

from filelock import FileLock
from platformdirs import user_cache_path

from coevo.files import digest
from coevo.store import write_atomically


def remembered(identity: str | None, question: str, find_out: Callable[[], str]) -> str:
    if identity is None:
        return find_out()
    file = user_cache_path("coevo") / "images" / digest(identity, question)[:32]
    with FileLock(file.with_suffix(".lock")):
        if not file.exists():
            write_atomically(file, find_out())
        return file.read_text(encoding="utf-8")
