"""Who gets the processors when more commands want them than there are.

Runs that share them evenly all reach their next model call at once, and leave the processors idle at
once. If the oldest run goes first, some compute while others wait for the model.

Only running and judging a candidate take turns. All else soon leads to a model call, whose wait is better
begun at once.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Turns:
    def __init__(self, processors: int) -> None:
        self._free = processors
        self._waiting: list[float] = []
        self._running: list[float] = []
        self._changed = threading.Condition()

    @contextmanager
    def take(self, run: float) -> Iterator[Callable[[], None]]:
        """Waits for a processor. `run` is when the command's run began.

        Gives a function with which a slow or sleeping command lets the next one start beside it.
        """
        has_turn = True

        def give_way() -> None:
            nonlocal has_turn
            with self._changed:
                if has_turn:
                    self._free += 1
                has_turn = False
                self._changed.notify_all()

        def may_start() -> bool:
            # A run's command may be waiting for this one, as a test waits for the skill, and on the clock.
            return run in self._running or (self._free > 0 and run == min(self._waiting))

        with self._changed:
            self._waiting.append(run)
            try:
                self._changed.wait_for(may_start)
            finally:
                self._waiting.remove(run)
                self._changed.notify_all()
            self._free -= 1
            self._running.append(run)
        try:
            yield give_way
        finally:
            with self._changed:
                self._running.remove(run)
                give_way()


TURNS = Turns(os.cpu_count() or 1)
