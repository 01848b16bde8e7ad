"""Joining the arrays of a recording's windows as they arrive."""

from collections import defaultdict, deque
from concurrent.futures import Future

from sedtool.errors import RecordingError, cause_of
from sedtool.records import Arrays
from sedtool.store.spool import Spool


class Stitcher:
    def __init__(self) -> None:
        self._windows: deque[Future[Arrays]] = deque()
        self._spools: defaultdict[str, Spool] = defaultdict(Spool)

    def add(self, window: Future[Arrays]) -> None:
        self._windows.append(window)
        while self._windows and self._windows[0].done():
            self._join_next()

    def finish(self) -> Arrays:
        while self._windows:
            self._join_next()
        return {name: spool.finish() for name, spool in self._spools.items()}

    def _join_next(self) -> None:
        arrays = self._windows.popleft().result()
        if "scores" in arrays and not arrays["scores"].max() <= 1:
            raise RecordingError("the model gave scores that are not numbers; try --precision float32")
        try:
            for name, rows in arrays.items():
                self._spools[name].append(rows)
        except OSError as error:
            raise RecordingError(
                f"its scores do not fit in the temporary folder: {cause_of(error)}"
            ) from None
