"""Scoring recordings, each from the cache if its content is there, or else with the model."""

from __future__ import annotations

import gc
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self
from weakref import WeakSet

from sedtool.errors import RecordingError
from sedtool.failures import failure_from
from sedtool.messages import progress
from sedtool.models.settings import ModelSettings
from sedtool.models.spec import ModelSpec
from sedtool.models.weights import identify
from sedtool.records import Arrays, AudioFacts, Failure, Floats, Recording, Samples, Scores
from sedtool.scoring.cache import ScoreCache
from sedtool.scoring.scheduling import in_order
from sedtool.scoring.stitching import Stitcher
from sedtool.store.identity import digest, fingerprint
from sedtool.store.notes import known_sha256, remembered_sha256
from sedtool.versions import SCORES_REVISION

if TYPE_CHECKING:
    from sedtool.models.batching import Batcher

_MOST_READS = 3  # of a file that changes meanwhile


class Scored(NamedTuple):
    recording: Recording
    audio: AudioFacts
    scores: Scores


class Computed(NamedTuple):
    recording: Recording
    audio: AudioFacts
    arrays: Arrays


def scores_of(spec: ModelSpec, arrays: Arrays, duration_s: float) -> Scores:
    values, edges = arrays["scores"][:, : len(spec.labels)], arrays["scores"][:, len(spec.labels) :]
    levels, features = arrays["levels"], arrays.get("features")
    return Scores(
        values,
        spec.labels,
        spec.step_s,
        duration_s,
        levels,
        spec.frame_s,
        features,
        edges if edges.size else None,
    )


class Scorer:
    """Loads the model, and torch, only when some recording is not in the cache.

    With `plain`, the model gets the samples as they are in the file. `names` are the arrays to make beside
    the levels: "scores" with or without "features", or else "layers".
    """

    def __init__(
        self, settings: ModelSettings, *, plain: bool = False, names: tuple[str, ...] = ("scores",)
    ) -> None:
        self.settings, self.spec, self._plain = settings, settings.spec, plain
        self._names = (*names, "levels")
        self._weights = identify(self.spec, settings.checkpoint)
        # All that scores depend on, apart from the audio and the rounding of a device or a precision.
        self.identity = digest(SCORES_REVISION, self.spec.name, self._weights.sha256, settings.channel, plain)
        self._cache = ScoreCache() if settings.cache else None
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
                was_collecting = gc.isenabled()
                gc.disable()  # it would walk torch's many objects again and again during the import
                try:
                    from sedtool.models.batching import Batcher
                finally:
                    if was_collecting:
                        gc.enable()
                self._batcher = Batcher(self.settings, self._weights)
            return self._batcher

    def score(self, recordings: Iterable[Recording]) -> Iterator[Scored | Failure]:
        return (
            one
            if isinstance(one, Failure)
            else Scored(*one[:2], scores_of(self.spec, one.arrays, one.audio.duration_s))
            for one in self.compute(recordings)
        )

    def compute(self, recordings: Iterable[Recording]) -> Iterator[Computed | Failure]:
        """In the order given. For a list, a model that is needed loads in this call, before any result."""
        started = time.time()
        if isinstance(recordings, Sequence):
            # Claiming them all first keeps new recordings from evicting entries that this run will need.
            uncached = [recording for recording in recordings if not self._claim(recording, read=False)]
            if self._batcher is None and any(map(self._needs_model, uncached)):
                self.load()
        return self._results(recordings, started)

    def score_samples(self, sounds: Iterable[Floats]) -> Iterator[Scores]:
        """For mono samples at the model's rate. Raises RecordingError."""
        for result in self.score(Samples.of(samples, self.spec.rate_hz) for samples in sounds):
            if isinstance(result, Failure):
                raise RecordingError(result.cause)
            yield result.scores

    def _results(self, recordings: Iterable[Recording], started: float) -> Iterator[Computed | Failure]:
        self._runs.add(stopped := threading.Event())
        start = partial(self._start, stopped=stopped)
        for recording, future in in_order(recordings, start, self.settings.thread_count, stopped):
            try:
                audio, arrays = future.result()
                if isinstance(arrays, Stitcher):
                    arrays = arrays.finish()
                    if self._cache and (not isinstance(recording, Samples) or recording.is_cached):
                        self._cache.put(self._key(audio.sha256), audio, arrays, started)
            except Exception as error:
                yield failure_from(recording, error)
                continue
            yield Computed(recording, audio, arrays)

    def _key(self, sha256: str) -> str:
        return digest(self.identity, self._names, self.settings.device, self.settings.precision, sha256)

    def _claim(self, recording: Recording, *, read: bool) -> bool:
        """Whether it is cached. Without `read`, only a checksum that is known already counts."""
        if self._cache and isinstance(recording, Samples):
            return recording.is_cached and self._cache.claim(self._key(recording.sha256))
        if not self._cache or not (state := fingerprint(recording.path)):
            return False
        sha256 = (remembered_sha256 if read else known_sha256)(recording.path, state)
        return bool(sha256 and self._cache.claim(self._key(sha256)))

    def _needs_model(self, recording: Recording) -> bool:
        """An archive's few ruined files must not make every rerun load the model."""
        with suppress(Exception):  # the fault is reported when the recording's turn comes
            if not self._claim(recording, read=True):
                from sedtool.audio.decode import open_recording

                with open_recording(recording, rescale=False) as stream:
                    return next(stream.blocks, None) is not None
        return False

    def _start(self, recording: Recording, stopped: threading.Event) -> tuple[AudioFacts, Arrays | Stitcher]:
        """Runs on a decoding thread, and does not wait for the model."""
        if isinstance(recording, Samples):
            if (
                self._cache
                and recording.is_cached
                and (entry := self._cache.get(self._key(recording.sha256)))
            ):
                return entry
            channel = self.settings.channel if recording.values.shape[1] > 1 else None
            return self._decode(recording, recording.sha256, channel, stopped)
        for _ in range(_MOST_READS):
            state = fingerprint(recording.path)
            sha256 = remembered_sha256(recording.path, state) if state else ""
            if self._cache and (entry := self._cache.get(self._key(sha256))):
                return entry
            decoded = self._decode(recording, sha256, self.settings.channel, stopped)
            if (state and state == fingerprint(recording.path)) or sha256 == remembered_sha256(
                recording.path
            ):
                return decoded
        raise RecordingError("it kept changing while it was read; --settle leaves such files for a later run")

    def _decode(
        self, recording: Recording, sha256: str, channel: int | None, stopped: threading.Event
    ) -> tuple[AudioFacts, Stitcher]:
        from sedtool.audio.decode import open_recording
        from sedtool.audio.mono import Mono
        from sedtool.models.windows import cut_windows

        stitcher = Stitcher()
        with open_recording(recording, rescale=not self._plain) as stream:
            mono = Mono(stream, self.spec.rate_hz, channel, remove_offset=not self._plain)
            for window in cut_windows(mono, self.spec, raise_quiet=not self._plain):
                if stopped.is_set():
                    raise CancelledError
                stitcher.add(self.load().submit(window, self._names))
                progress(recording, mono.duration_s, stream.expected_s)
        audio = AudioFacts(mono.duration_s, stream.rate_hz, sha256, channel, mono.warnings, mono.highest_hz)
        return audio, stitcher
