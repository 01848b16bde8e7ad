"""Running one loaded model over recordings under many degradations, all in memory."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from sedtool.annotations import Annotations
from sedtool.audio.decode import open_audio
from sedtool.audio.sound import Sound
from sedtool.degradations.degrade import Degraded, Degrader
from sedtool.errors import RecordingError
from sedtool.failures import attempt, failure_from
from sedtool.messages import progress
from sedtool.pipeline import Pipeline, with_warnings
from sedtool.quality.metrics import Tally
from sedtool.records import AudioFacts, Detection, Failure, Floats, Recording, Samples, Scores
from sedtool.robustness.conditions import CLEAN, Condition
from sedtool.robustness.examples import Examples
from sedtool.robustness.outcomes import Heard, Outcome
from sedtool.store.identity import sha256_of

LONGEST_HOURS = 3  # the model is given each degraded copy whole
_LONG_S = 120


_Clock = Callable[[float], float]  # from a time in the clean recording to one in its copy


@dataclass
class _Trial:
    """One recording on its way through the sweep."""

    recording: Recording
    audio: AudioFacts | None = None
    heard: dict[Condition, Heard] = field(default_factory=dict)
    examples: Examples | None = None
    fault: str = ""


class Sweep:
    """Without references, the clean run is the baseline."""

    def __init__(
        self,
        pipeline: Pipeline,
        conditions: Sequence[Condition],
        seed: int,
        references: Mapping[Recording, Annotations] | None,
        *,
        iou: float,
        with_examples: bool,
    ) -> None:
        self._pipeline, self._conditions, self._seed = pipeline, conditions, seed
        self._references, self._needs_examples = references, with_examples
        self._rate_hz = pipeline.scorer.spec.rate_hz
        self.outcomes = {condition: Outcome(Tally(iou=iou)) for condition in (CLEAN, *conditions)}
        self.recordings: list[Recording] = []
        self.examples: Examples | None = None

    def run(self, recordings: Sequence[Recording]) -> Iterator[Detection | Failure]:
        """Each recording's clean detection, once all its conditions are counted."""
        self._pipeline.scorer.load()
        return map(with_warnings, self._results([_Trial(recording) for recording in recordings]))

    def _results(self, trials: list[_Trial]) -> Iterator[Detection | Failure]:
        """The model is fed one stream of copies, so that it never idles between recordings."""
        copies = chain.from_iterable(map(self._copies, trials))
        sent: deque[tuple[_Trial, Condition, _Clock]] = deque()
        waiting = deque(trials)

        def until_pause() -> Iterator[Samples]:
            for trial, condition, samples, new_time_s in copies:
                sent.append((trial, condition, new_time_s))
                # A copy's checksum is never used, and would take a twentieth of the time.
                yield Samples(
                    trial.recording.path, "copy", values=samples[:, None], rate_hz=self._rate_hz, sha256=""
                )
                # Long copies must not pile up, and examples need the clean result before they are cut.
                if len(samples) > _LONG_S * self._rate_hz or (condition == CLEAN and self._needs_examples):
                    return

        while waiting:
            for scored in self._pipeline.scorer.score(until_pause()):
                trial, condition, new_time_s = sent.popleft()
                if isinstance(scored, Failure):
                    self._give_up(trial, scored)
                elif fault := attempt(
                    trial.recording, partial(self._hear, trial, condition, scored.scores, new_time_s)
                ):
                    self._give_up(trial, fault)
                if trial.audio:
                    done_s = trial.audio.duration_s * len(trial.heard) / len(self.outcomes)
                    progress(trial.recording, done_s, trial.audio.duration_s)
                yield from self._finished(waiting)
            yield from self._finished(waiting)

    def _copies(self, trial: _Trial) -> Iterator[tuple[_Trial, Condition, Floats, _Clock]]:
        try:
            sound, trial.audio = self._read(trial.recording)
            degrade = Degrader(sound, self._seed)
            for condition in self.outcomes:
                result = degrade(condition.degradation) if condition.degradation else Degraded(sound)
                samples = result.mono()
                if trial.examples:
                    trial.examples.cut(condition, samples, result.new_time_s)
                yield trial, condition, samples, result.new_time_s
                if trial.fault:
                    return
                if condition == CLEAN and self._needs_examples:
                    self._start_examples(trial, samples)
        except Exception as error:
            self._give_up(trial, failure_from(trial.recording, error))

    def _give_up(self, trial: _Trial, failure: Failure) -> None:
        trial.fault = trial.fault or failure.cause
        if trial.examples:
            self.examples, self._needs_examples, trial.examples = None, True, None

    def _hear(self, trial: _Trial, condition: Condition, scores: Scores, new_time_s: _Clock) -> None:
        if trial.fault:
            return
        events = self._pipeline.find_events(scores)
        if condition != CLEAN:
            baseline = trial.heard[CLEAN].expected
        elif self._references is not None:
            baseline = self._references[trial.recording].clipped(scores.duration_s)
        else:
            baseline = Annotations(trial.recording.name, tuple(events))
        trial.heard[condition] = Heard(baseline.retimed(new_time_s), events, self._peaks(scores, baseline))

    def _finished(self, waiting: deque[_Trial]) -> Iterator[Detection | Failure]:
        """Counted only now, so that a recording which fails half-way is in no condition's figures."""
        while waiting and (waiting[0].fault or len(waiting[0].heard) == len(self.outcomes)):
            trial = waiting.popleft()
            if trial.fault or not trial.audio:
                yield Failure(trial.recording, trial.fault)
                continue
            heard, trial.heard = trial.heard, {}
            for condition, outcome in self.outcomes.items():
                outcome.add(heard[condition], heard[CLEAN])
            self.recordings.append(trial.recording)
            events = tuple(heard[CLEAN].events)
            yield Detection(trial.recording, trial.audio, events, self._pipeline.model_version)

    def _read(self, recording: Recording) -> tuple[Sound, AudioFacts]:
        channel = self._pipeline.scorer.settings.channel
        with open_audio(recording.path) as stream:
            _check_length(stream.expected_s or 0)
            sound = Sound.mono(stream, self._rate_hz, channel)
        _check_length(sound.duration_s)
        sha256 = sha256_of(recording.path)
        return sound, AudioFacts(sound.duration_s, stream.rate_hz, sha256, channel, tuple(stream.warnings))

    def _peaks(self, scores: Scores, baseline: Annotations) -> dict[str, float]:
        peaks = dict.fromkeys(baseline.labels, 0.0)
        for source in self._pipeline.find_events.sources:
            if source.label in peaks:
                peaks[source.label] = max(peaks[source.label], float(scores.values[:, source.column].max()))
        return peaks

    def _start_examples(self, trial: _Trial, samples: Floats) -> None:
        """From the first recording in which the clean run gets a label right."""
        clean = trial.heard[CLEAN]
        if kept := clean.kept:
            event = max((event for event in clean.events if event.label in kept), key=lambda e: e.confidence)
            self.examples = trial.examples = Examples(trial.recording.name, self._rate_hz, event, trial.heard)
            self.examples.cut(CLEAN, samples, float)
            self._needs_examples = False


def _check_length(duration_s: float) -> None:
    if duration_s > LONGEST_HOURS * 3600:
        raise RecordingError(f"it is longer than a sweep's limit of {LONGEST_HOURS} hours; use a part of it")
