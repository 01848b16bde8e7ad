"""The stages joined: recordings in, detections out. One bad recording stays one bad recording."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from typing import Self

from sedtool.events.find import EventFinder
from sedtool.events.rule import EventRule
from sedtool.messages import warn
from sedtool.models.settings import ModelSettings
from sedtool.records import Detection, Failure, Recording
from sedtool.scoring import OnProgress, Scored, Scorer
from sedtool.store.identity import digest
from sedtool.versions import EVENTS_REVISION


class Pipeline:
    """Making one checks the settings and names the model version. It loads no model."""

    def __init__(self, model: ModelSettings, rule: EventRule) -> None:
        self.find_events = EventFinder(rule, model.spec.labels, model.spec.threshold)
        self.scorer = Scorer(model, rule.plain)
        # The sources stand for the label options, however those were spelled or ordered.
        sources = sorted(
            (source.label, source.column, source.threshold) for source in self.find_events.sources
        )
        rest = replace(rule, threshold=None, labels=(), exclude=(), label_map=())
        numbers_alike = [float(x) if isinstance(x, int | float) else x for x in astuple(rest)]
        version = digest(EVENTS_REVISION, self.scorer.identity, sources, numbers_alike)
        self.model_version = f"sedtool-{model.spec.name}-{version[:10]}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.scorer.close()

    @property
    def ran_on(self) -> str:
        return self.scorer.ran_on or "cached scores"

    def run(
        self, recordings: Sequence[Recording], on_progress: OnProgress | None = None
    ) -> Iterator[Detection | Failure]:
        """In the order given. A model that is needed loads in this call, before any result."""
        return (self._detect(scored) for scored in self.scorer.score(recordings, on_progress))

    def _detect(self, scored: Scored | Failure) -> Detection | Failure:
        if isinstance(scored, Failure):
            return scored
        recording, audio, scores = scored
        for warning in audio.warnings:
            warn(f"{recording.path}: {warning}")
        return Detection(recording, audio, self.find_events(scores), self.model_version, scores)
