"""Running one loaded model over recordings under many degradations, all in memory."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from sedtool.audio.decode import open_audio
from sedtool.errors import RecordingError, cause_of
from sedtool.grid import RATE_HZ
from sedtool.pipeline import Pipeline
from sedtool.records import AudioFacts, Detection, Event, Failure, Floats, Recording, Scores
from sedtool.robustness.conditions import CLEAN, Condition
from sedtool.robustness.degrade import Degrader
from sedtool.robustness.examples import Examples
from sedtool.robustness.outcomes import Heard, Outcome
from sedtool.robustness.sound import Sound
from sedtool.scoring import OnProgress
from sedtool.store.identity import sha256_of

LONGEST_HOURS = 3  # the model is given each degraded copy whole
_QUEUED_SAMPLES = 1 << 26
_SHORTEST_EVENT_S = 1e-6


class Sweep:
    """With references, only the labels that they use are judged. Without, the clean run is the baseline."""

    def __init__(
        self,
        pipeline: Pipeline,
        conditions: Sequence[Condition],
        seed: int,
        references: Mapping[Recording, Sequence[Event]] | None,
        judged: set[str],
        *,
        with_examples: bool,
    ) -> None:
        self._pipeline, self._conditions, self._seed = pipeline, conditions, seed
        self._references, self._judged, self._with_examples = references, judged, with_examples
        self.outcomes = {condition: Outcome() for condition in (CLEAN, *conditions)}
        self.recordings: list[Recording] = []
        self.examples: Examples | None = None

    def run(
        self, recordings: Sequence[Recording], on_progress: OnProgress | None = None
    ) -> Iterator[Detection | Failure]:
        """Each recording's clean detection, once all its conditions are counted."""
        self._pipeline.scorer.load()

        def attempt(recording: Recording) -> Detection | Failure:
            try:
                return self._sweep(recording, on_progress)
            except (RecordingError, OSError) as error:
                return Failure(recording, cause_of(error))

        return map(attempt, recordings)

    def _sweep(self, recording: Recording, on_progress: OnProgress | None) -> Detection:
        sound, audio = self._read(recording)
        degrade = Degrader(sound, self._seed)
        samples = sound.read(0, sound.frames)[:, 0]
        (scores,) = self._pipeline.scorer.score_samples([samples])
        events = self._events(scores)
        baseline = events if self._references is None else self._references[recording]
        heard = {CLEAN: Heard(baseline, events, self._peaks(scores, baseline))}
        examples = self._start_examples(recording, heard[CLEAN], samples)
        del samples
        moved: deque[list[Event]] = deque()

        def degraded(condition: Condition) -> Floats:
            assert condition.degradation
            result = degrade(condition.degradation)
            moved.append([_moved(event, result.new_time_s) for event in baseline])
            samples = result.mono()
            if examples:
                examples.cut(condition, samples, result.new_time_s(examples.event.onset_s))
            return samples

        at_once = max(1, _QUEUED_SAMPLES // sound.frames)
        for first in range(0, len(self._conditions), at_once):
            conditions = self._conditions[first : first + at_once]
            scored = self._pipeline.scorer.score_samples(map(degraded, conditions))
            for scores, condition in zip(scored, conditions, strict=True):
                heard[condition] = Heard(moved.popleft(), self._events(scores), self._peaks(scores, baseline))
                if on_progress:
                    on_progress(
                        recording, audio.duration_s * len(heard) / len(self.outcomes), audio.duration_s
                    )
        # Counted only now, so that a recording which fails half-way is in no condition's figures.
        for condition, outcome in self.outcomes.items():
            outcome.add(heard[condition], heard[CLEAN])
        if examples:
            self.examples = replace(examples, heard=heard)
        self.recordings.append(recording)
        return Detection(recording, audio, events, self._pipeline.model_version)

    def _read(self, recording: Recording) -> tuple[Sound, AudioFacts]:
        channel = self._pipeline.scorer.settings.channel
        with open_audio(recording.path) as stream:
            _check_length(stream.expected_s or 0)
            sound = Sound.mono(stream, RATE_HZ, channel)
        _check_length(sound.duration_s)
        sha256 = sha256_of(recording.path)
        return sound, AudioFacts(sound.duration_s, stream.rate_hz, sha256, channel, tuple(stream.warnings))

    def _events(self, scores: Scores) -> tuple[Event, ...]:
        return tuple(event for event in self._pipeline.find_events(scores) if event.label in self._judged)

    def _peaks(self, scores: Scores, baseline: Sequence[Event]) -> dict[str, float]:
        peaks = dict.fromkeys((event.label for event in baseline), 0.0)
        for source in self._pipeline.find_events.sources:
            if source.label in peaks:
                peaks[source.label] = max(peaks[source.label], float(scores.values[:, source.column].max()))
        return peaks

    def _start_examples(self, recording: Recording, clean: Heard, samples: Floats) -> Examples | None:
        """From the first recording in which the clean run gets a label right."""
        if self.examples or not self._with_examples or not (kept := clean.kept):
            return None
        event = max((event for event in clean.events if event.label in kept), key=lambda e: e.confidence)
        examples = Examples(recording.name, event)
        examples.cut(CLEAN, samples, event.onset_s)
        return examples


def _moved(event: Event, new_time_s: Callable[[float], float]) -> Event:
    onset_s = new_time_s(event.onset_s)
    return replace(
        event, onset_s=onset_s, offset_s=max(new_time_s(event.offset_s), onset_s + _SHORTEST_EVENT_S)
    )


def _check_length(duration_s: float) -> None:
    if duration_s > LONGEST_HOURS * 3600:
        raise RecordingError(f"it is longer than a sweep's limit of {LONGEST_HOURS} hours; use a part of it")
