"""Reading spans of recordings at their own rate, with one pass over each if the spans come in order."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from sedtool.audio.decode import open_audio
from sedtool.audio.stream import Stream
from sedtool.errors import RecordingError
from sedtool.records import Floats, Span


class Cutter:
    """It decodes from the start, since a seek in compressed audio need not land on the same samples."""

    def __init__(self) -> None:
        self._open = ExitStack()
        self._path: Path | None = None
        self._stream: Stream
        self._held: Floats | None = None  # what is left of the last block
        self._frame = 0  # at which that starts

    def close(self) -> None:
        self._path = self._held = None
        self._open.close()

    def read(self, path: Path, span: Span) -> Stream:
        """It lasts until the next call. This and its blocks raise RecordingError."""
        if path != self._path or round(span[0] * self._stream.rate_hz) < self._frame:
            self.close()
            self._stream = self._open.enter_context(open_audio(path))
            self._path, self._frame = path, 0
        first, stop = (round(time_s * self._stream.rate_hz) for time_s in span)
        return Stream(
            self._stream.rate_hz, self._stream.channels, span[1] - span[0], self._blocks(first, stop)
        )

    def _blocks(self, first: int, stop: int) -> Iterator[Floats]:
        while self._frame < stop:
            block = self._held if self._held is not None else next(self._stream.blocks, None)
            if block is None:
                if self._frame <= first:
                    self.close()
                    raise RecordingError(f"it ends before {first / self._stream.rate_hz:g} s")
                return
            start, used = self._frame, min(len(block), stop - self._frame)
            self._frame, self._held = start + used, block[used:] if used < len(block) else None
            if start + used > first:
                yield block[max(0, first - start) : used]
