"""The stages joined: recordings in files or in memory go in, and detections come out."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Self

from sedtool.events.find import EventFinder
from sedtool.events.rule import EventRule
from sedtool.failures import attempt
from sedtool.messages import warn
from sedtool.models.settings import ModelSettings
from sedtool.records import Detection, Failure, Recording
from sedtool.scoring.scorer import Scored, Scorer
from sedtool.store.identity import digest
from sedtool.versions import EVENTS_REVISION


class Pipeline:
    """Making one checks the settings and names the model version. It loads no model."""

    def __init__(self, model: ModelSettings, rule: EventRule) -> None:
        self.find_events = EventFinder(rule, model.spec.labels, model.spec.events)
        self.scorer = Scorer(model, plain=rule.plain)
        version = digest(EVENTS_REVISION, self.scorer.identity, self.find_events.identity)
        self.model_version = f"sedtool-{model.spec.version_name}-{version[:10]}"
        trained = model.spec.card.labels if model.spec.card else ()
        self._bands_hz = {
            source.label: band_hz
            for source in self.find_events.sources
            if trained and (band_hz := trained[source.column].band_hz)
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.scorer.close()

    @property
    def ran_on(self) -> str:
        return self.scorer.ran_on or "cached scores"

    def run(self, recordings: Sequence[Recording]) -> Iterator[Detection | Failure]:
        """In the order given. A model that is needed loads in this call, before any result."""
        return map(with_warnings, self.results(recordings))

    def results(self, recordings: Sequence[Recording]) -> Iterator[Detection | Failure]:
        """As `run`, but their warnings are not sent."""
        return (
            one if isinstance(one, Failure) else attempt(one.recording, partial(self._detect, one))
            for one in self.scorer.score(recordings)
        )

    def _detect(self, scored: Scored) -> Detection:
        recording, audio, scores = scored
        events, left_out, repeats = self.find_events.find(scores)
        return Detection(
            recording, audio, events, self.model_version, scores, left_out, repeats, self._bands_hz
        )


def with_warnings(result: Detection | Failure) -> Detection | Failure:
    for warning in result.audio.warnings if isinstance(result, Detection) else ():
        warn(f"{result.recording.path}: {warning}")
    return result
