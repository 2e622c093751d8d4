"""Where runs happen: threads of this process, or the workers of a Dask cluster."""

import re
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from coevo.errors import InputError, UnavailableError

THREADS = 4
_PATIENCE_S = 30


@contextmanager
def open_pool(cluster: str | None, jobs: int | None) -> Iterator[tuple[Executor, int]]:
    """The pool, and how many runs to give it at a time."""
    if cluster is None:
        with ThreadPoolExecutor(jobs or THREADS) as pool:
            yield pool, jobs or THREADS
        return
    if not re.fullmatch(r"((tcp|tls)://)?[^/\s]+:\d+", cluster):
        raise InputError(f"--cluster {cluster!r}: write it as tcp://HOST:PORT or tls://HOST:PORT.")
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--cluster needs Dask: pip install 'coevo[cluster]'.") from error
    try:
        client = Client(cluster, timeout=_PATIENCE_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:  # the last is for TLS with no certificates
        raise UnavailableError(f"No Dask scheduler can be used at {cluster}: {error}") from error
    # Not pure, or Dask would answer a second command with the first one's results.
    with client, client.get_executor(pure=False) as executor:
        yield executor, jobs or sum(client.nthreads().values()) or THREADS
