"""Sending tasks in batches while more are being found or read."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue

from sedtool.errors import SedtoolError
from sedtool.studio.identity import Wanted

BATCH_TASKS = 1000
_BATCH_REGIONS = 50_000
_SHORTEST_WAIT_S, _LONGEST_WAIT_S = 2, 60
_REST_FACTOR = 3  # adding predictions costs the server as much for one as for a thousand


def send_in_batches(tasks: Iterable[Wanted], send: Callable[[list[Wanted]], object]) -> None:
    """`send` runs on a thread of its own, so a finished task never waits for a slow one."""
    waiting: SimpleQueue[Wanted | None] = SimpleQueue()
    faults: list[Exception] = []

    def work() -> None:
        try:
            for batch in _batches(waiting):
                send(batch)
        except Exception as fault:
            faults.append(fault)

    # Ctrl-C need not wait for a request: the next run sees what landed.
    (sender := threading.Thread(target=work, daemon=True)).start()
    try:
        for task in tasks:
            if faults:
                break
            waiting.put(task)
    except SedtoolError as fault:  # what arrived before it is still sent
        faults.append(fault)
    waiting.put(None)
    sender.join()
    if faults:
        raise faults[-1]


def _batches(waiting: SimpleQueue[Wanted | None]) -> Iterator[list[Wanted]]:
    wait_s: float = _SHORTEST_WAIT_S
    task: Wanted | None
    while task := waiting.get():
        batch, regions, deadline = [], 0, time.monotonic() + wait_s
        with suppress(Empty):
            while task:
                batch.append(task)
                regions += len(task.result.regions) if task.result else 0
                if len(batch) >= BATCH_TASKS or regions >= _BATCH_REGIONS:
                    break
                task = waiting.get(timeout=max(0, deadline - time.monotonic()))
        started = time.monotonic()
        yield batch
        if task is None:
            return
        wait_s = min(max(_REST_FACTOR * (time.monotonic() - started), _SHORTEST_WAIT_S), _LONGEST_WAIT_S)
