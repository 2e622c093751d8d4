"""Spreading one run's own work over processors that nothing else in this process is using."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

_MOST = 4
"""Each sandbox that is open may need a copy of the inputs."""
_counting = threading.Lock()


class _Spare:
    count = min(os.cpu_count() or 1, _MOST) - 1

    @classmethod
    def take(cls) -> bool:
        with _counting:
            is_there = cls.count > 0
            cls.count -= is_there
        return is_there

    @classmethod
    def add(cls, count: int) -> None:
        with _counting:
            cls.count += count


def side_by_side(jobs: Iterable[Callable[[], T]]) -> list[T]:
    """This thread works through them in order, helped by others if processors are spare.

    After an error no other job begins, and it is raised once those under way have ended.
    """
    waiting = deque((job, Future[Any]()) for job in jobs)
    futures, helpers = [future for _, future in waiting], list[threading.Thread]()

    def work() -> None:
        with suppress(IndexError):
            while True:
                job, future = waiting.popleft()
                if waiting and _Spare.take():
                    (helper := threading.Thread(target=assist, daemon=True)).start()
                    helpers.append(helper)
                try:
                    future.set_result(job())
                except Exception as error:  # noqa: BLE001 (raised again below)
                    waiting.clear()
                    future.set_exception(error)

    def assist() -> None:
        try:
            work()
        finally:
            _Spare.add(1)

    work()
    if helpers:
        _Spare.add(1)  # while this thread only waits
        try:
            for helper in helpers:  # which may still grow
                helper.join()
        finally:
            _Spare.add(-1)
    return [future.result() for future in futures]


def share_of(count: int) -> int:
    """Of so many like jobs, how many fall to each processor that is free now."""
    return math.ceil(count / (max(_Spare.count, 0) + 1))
