"""Working on several recordings at once, a bounded way ahead, and giving the results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from sedtool.records import Recording

_Result = TypeVar("_Result")

# How far work may run ahead of the oldest unfinished recording, for each thread.
_AHEAD_RECORDINGS = 96
_AHEAD_BYTES = 16_000_000


def in_order(
    recordings: Iterable[Recording], start: Callable[[Recording], _Result], threads: int, stopped: Event
) -> Iterator[tuple[Recording, Future[_Result]]]:
    """`start` runs on a thread of its own, and must give up soon once `stopped` is set."""
    ahead: deque[tuple[Recording, Future[_Result], int]] = deque()
    ahead_bytes = 0
    decoders = ThreadPoolExecutor(threads)
    try:
        for recording in recordings:
            ahead.append((recording, decoders.submit(start, recording), recording.size_bytes))
            ahead_bytes += ahead[-1][2]
            while len(ahead) > threads * _AHEAD_RECORDINGS or (
                len(ahead) > 2 * threads and ahead_bytes > threads * _AHEAD_BYTES
            ):
                ahead_bytes -= ahead[0][2]
                yield ahead.popleft()[:2]
        while ahead:
            yield ahead.popleft()[:2]
    finally:
        stopped.set()
        decoders.shutdown(cancel_futures=True)
