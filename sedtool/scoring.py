"""From recordings to scores: the cache, or else decoding threads that feed the model."""

from __future__ import annotations

import gc
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Self, TypeAlias, TypeVar
from weakref import WeakSet

from sedtool.errors import RecordingError, cause_of
from sedtool.grid import RATE_HZ
from sedtool.models.settings import ModelSettings
from sedtool.models.weights import identify
from sedtool.records import AudioFacts, Failure, Floats, Recording, Scores
from sedtool.store.identity import digest, fingerprint, sha256_of
from sedtool.store.score_cache import ScoreCache
from sedtool.store.spool import Spool
from sedtool.versions import SCORES_REVISION

if TYPE_CHECKING:
    from sedtool.models.batching import Batcher, WindowScores

Scored: TypeAlias = tuple[Recording, AudioFacts, Scores]
# Called, from any thread, with a recording, the seconds of it done, and its length if known.
OnProgress: TypeAlias = Callable[[Recording, float, float | None], None]

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# How far work may run ahead of the oldest unfinished recording, for each thread.
_AHEAD_RECORDINGS = 96
_AHEAD_BYTES = 16_000_000


class Scorer:
    """Loads the model, and torch, only when some recording is not in the cache."""

    def __init__(self, settings: ModelSettings, plain: bool = False) -> None:
        self.settings, self._plain = settings, plain
        self.spec = settings.spec
        self._weights = identify(self.spec, settings.checkpoint)
        # All that scores depend on, apart from the audio and the rounding of the device.
        self.identity = digest(
            SCORES_REVISION, self.spec.name, self._weights.sha256, settings.precision, settings.channel, plain
        )
        self._batcher: Batcher | None = None
        self._loading = threading.Lock()
        self._runs: WeakSet[threading.Event] = WeakSet()  # each run's signal to stop decoding

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for stopped in self._runs:
            stopped.set()
        if self._batcher:
            self._batcher.close()
            self._batcher = None

    @property
    def ran_on(self) -> str | None:
        """The device and precision, once the model is loaded."""
        return self._batcher.description if self._batcher else None

    def load(self) -> Batcher:
        with self._loading:
            if self._batcher is None:
                with _collector_paused():
                    from sedtool.models.batching import Batcher

                self._batcher = Batcher(self.settings, self._weights)
            return self._batcher

    def score(
        self, recordings: Sequence[Recording], on_progress: OnProgress | None = None
    ) -> Iterator[Scored | Failure]:
        """In the order given. A model that is needed loads in this call, before any result."""
        cache = ScoreCache() if self.settings.cache else None
        keys = [self._cache_key(recording) if cache else None for recording in recordings]
        cached = [bool(cache and key and cache.claim(key)) for key in keys]
        if any(_has_audio(recording) for recording, hit in zip(recordings, cached, strict=True) if not hit):
            self.load()
        self._runs.add(stopped := threading.Event())

        def start(index: int) -> Callable[[], Scored | Failure]:
            recording, key = recordings[index], keys[index]
            # The file may have changed since the run began.
            hit = cached[index] and key == self._cache_key(recording)
            if cache and key and hit and (entry := cache.get(key, self.spec.labels)):
                return lambda: (recording, *entry)
            try:
                audio, pending = self._read(recording, stopped, on_progress)
            except (RecordingError, OSError) as error:
                failure = Failure(recording, cause_of(error))
                return lambda: failure
            unchanged = key is not None and key == self._cache_key(recording)

            def finish() -> Scored | Failure:
                try:
                    scores = pending.finish(audio.duration_s)
                except (RecordingError, OSError) as error:
                    return Failure(recording, cause_of(error))
                if cache and key and unchanged:
                    cache.put(key, audio, scores)
                return recording, audio, scores

            return finish

        return self._in_order(range(len(recordings)), start, lambda i: file_bytes(recordings[i]), stopped)

    def score_samples(self, sounds: Iterable[Floats]) -> Iterator[Scores]:
        """For audio in memory, mono at RATE_HZ, in the order given. `sounds` is read only a little ahead."""
        self.load()
        self._runs.add(stopped := threading.Event())

        def start(samples: Floats) -> Callable[[], Scores]:
            pending = self._submit([samples], stopped)
            return lambda: pending.finish(len(samples) / RATE_HZ)

        return self._in_order(sounds, start, lambda samples: samples.nbytes, stopped)

    def _cache_key(self, recording: Recording) -> str | None:
        state = fingerprint(recording.path)
        return state and digest(self.identity, self.settings.device, str(recording.path), state)

    def _read(
        self, recording: Recording, stopped: threading.Event, on_progress: OnProgress | None
    ) -> tuple[AudioFacts, _Pending]:
        from sedtool.audio.decode import open_audio
        from sedtool.audio.mono import Mono

        with open_audio(recording.path, rescale=not self._plain) as stream:
            mono = Mono(stream, channel=self.settings.channel, remove_offset=not self._plain)

            def blocks() -> Iterator[Floats]:
                for block in mono:
                    yield block
                    if on_progress:
                        on_progress(recording, mono.duration_s, stream.expected_s)

            pending = self._submit(blocks(), stopped)
        sha256, channel = sha256_of(recording.path), self.settings.channel
        audio = AudioFacts(mono.duration_s, stream.rate_hz, sha256, channel, tuple(stream.warnings))
        return audio, pending

    def _submit(self, blocks: Iterable[Floats], stopped: threading.Event) -> _Pending:
        from sedtool.models.windows import cut_windows

        pending = _Pending(self.spec.labels, self.spec.step_s)
        for window in cut_windows(blocks, self.spec):
            if stopped.is_set():
                raise CancelledError
            pending.add(self.load().submit(window))
        return pending

    def _in_order(
        self,
        items: Iterable[_Item],
        start: Callable[[_Item], Callable[[], _Result]],
        size_of: Callable[[_Item], int],
        stopped: threading.Event,
    ) -> Iterator[_Result]:
        """`start` runs on a decoding thread, and returns what to call here for the result."""
        threads = self.settings.thread_count
        ahead: deque[tuple[Future[Callable[[], _Result]], int]] = deque()
        ahead_bytes = 0
        decoders = ThreadPoolExecutor(threads)
        try:
            for item in items:
                ahead.append((decoders.submit(start, item), size_of(item)))
                ahead_bytes += ahead[-1][1]
                while len(ahead) > threads * _AHEAD_RECORDINGS or (
                    len(ahead) > 2 * threads and ahead_bytes > threads * _AHEAD_BYTES
                ):
                    oldest, size = ahead.popleft()
                    ahead_bytes -= size
                    yield oldest.result()()
            while ahead:
                yield ahead.popleft()[0].result()()
        finally:
            stopped.set()
            decoders.shutdown(cancel_futures=True)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """It would walk torch's many objects again and again while they are being imported."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _has_audio(recording: Recording) -> bool:
    """An archive's few ruined files must not make every rerun load the model."""
    from sedtool.audio.decode import open_audio

    with suppress(RecordingError), open_audio(recording.path) as stream:
        return next(stream.blocks, None) is not None
    return False


def file_bytes(recording: Recording) -> int:
    with suppress(OSError):
        return recording.path.stat().st_size
    return 0


class _Pending:
    """One recording's windows, joined as their scores arrive."""

    def __init__(self, labels: tuple[str, ...], step_s: float) -> None:
        self._labels, self._step_s = labels, step_s
        self._windows: deque[Future[WindowScores]] = deque()
        self._values, self._levels = Spool(), Spool()

    def add(self, window: Future[WindowScores]) -> None:
        self._windows.append(window)
        while self._windows and self._windows[0].done():
            self._join_next()

    def finish(self, duration_s: float) -> Scores:
        while self._windows:
            self._join_next()
        return Scores(self._values.finish(), self._labels, self._step_s, duration_s, self._levels.finish())

    def _join_next(self) -> None:
        values, levels = self._windows.popleft().result()
        if not values.max() <= 1:
            raise RecordingError("the model gave scores that are not numbers; try --precision float32")
        try:
            self._values.append(values)
            self._levels.append(levels)
        except OSError as error:
            raise RecordingError(
                f"its scores do not fit in the temporary folder: {cause_of(error)}"
            ) from None
