"""Sending tasks in batches while more are being found or read."""

import threading
import time
from collections.abc import Callable, Iterable

from sedtool.errors import SedtoolError
from sedtool.studio.tasks import Task
from sedtool.studio.writes import BATCH_TASKS

_BATCH_REGIONS = 50_000
_SHORTEST_WAIT_S, _LONGEST_WAIT_S = 2, 60
_REST_FACTOR = 3  # adding predictions costs the server as much for one as for a thousand


def send_in_batches(tasks: Iterable[Task], send: Callable[[list[Task]], None]) -> None:
    """`send` runs on a thread of its own, so a finished task never waits for a slow one."""
    sender = _Sender(send)
    sender.start()
    try:
        for task in tasks:
            sender.add(task)
    except SedtoolError:
        sender.finish()  # what arrived before the fault is good
        raise
    sender.finish()


class _Sender(threading.Thread):
    def __init__(self, send: Callable[[list[Task]], None]) -> None:
        super().__init__(daemon=True)  # Ctrl-C need not wait for a request: the next run sees what landed
        self._send = send
        self._change = threading.Condition()
        self._waiting: list[Task] = []
        self._regions = 0
        self._is_closed = False
        self._fault: Exception | None = None

    def add(self, task: Task) -> None:
        with self._change:
            self._change.wait_for(lambda: self._fault or not self._is_full())
            if self._fault:
                raise self._fault
            self._waiting.append(task)
            self._regions += len(task.regions)
            if len(self._waiting) == 1 or self._is_full():
                self._change.notify_all()

    def finish(self) -> None:
        with self._change:
            self._is_closed = True
            self._change.notify_all()
        self.join()
        if self._fault:
            raise self._fault

    def run(self) -> None:
        wait_s: float = _SHORTEST_WAIT_S
        try:
            while batch := self._take(wait_s):
                started = time.monotonic()
                self._send(batch)
                wait_s = min(
                    max(_REST_FACTOR * (time.monotonic() - started), _SHORTEST_WAIT_S), _LONGEST_WAIT_S
                )
        except Exception as fault:
            with self._change:
                self._fault = fault
                self._change.notify_all()

    def _take(self, wait_s: float) -> list[Task]:
        with self._change:
            self._change.wait_for(lambda: self._waiting or self._is_closed)
            self._change.wait_for(lambda: self._is_full() or self._is_closed, wait_s)
            batch, self._waiting, self._regions = self._waiting, [], 0
            self._change.notify_all()
        return batch

    def _is_full(self) -> bool:
        return len(self._waiting) >= BATCH_TASKS or self._regions >= _BATCH_REGIONS
