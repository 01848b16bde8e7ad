"""Threads that each keep one core, so that a result does not depend on how many there are."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Self, TypeVar

import torch

from sedtool.messages import progress
from sedtool.models.batching import keep_to_one_core

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_AHEAD_PER_THREAD = 4


class Workers:
    def __init__(self, threads: int) -> None:
        self._threads, self._callers_threads = threads, torch.get_num_threads()
        self._pool = ThreadPoolExecutor(threads, initializer=_start_thread)
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        keep_to_one_core()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._pool.shutdown(cancel_futures=True)
        torch.set_num_threads(self._callers_threads)

    def stop_if_asked(self) -> None:
        """Long work calls this now and then, so that Ctrl-C need not wait for it."""
        if self._stopped.is_set():
            raise CancelledError

    def map(
        self, work: Callable[[_Item], _Result], items: Sequence[_Item], job: str = ""
    ) -> Iterator[_Result]:
        """In order, and only a little ahead of the reader. A named job shows its progress."""
        ahead: deque[Future[_Result]] = deque()
        for done in range(len(items)):
            more = items[done + len(ahead) : done + self._threads * _AHEAD_PER_THREAD]
            ahead.extend(self._pool.submit(work, item) for item in more)
            yield ahead.popleft().result()
            if job:
                progress(job, done + 1, len(items))


def _start_thread() -> None:
    keep_to_one_core()
    torch.set_flush_denormal(True)  # processors are slow on the tiny numbers of fading gradients
