"""The files that are written for each recording, and which recordings still need theirs."""

from functools import partial
from pathlib import Path

from sedtool.errors import RecordingError
from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.writers import scores
from sedtool.formats.writers.table import Format
from sedtool.pipeline import Pipeline
from sedtool.records import Detection, Failure, Recording
from sedtool.store.identity import digest, fingerprint
from sedtool.store.result_folder import ResultFolder


class RecordingOutputs:
    def __init__(
        self, pipeline: Pipeline, form: Format, urls: AudioUrls, out_dir: Path | None, scores_dir: Path | None
    ) -> None:
        self._pipeline, self._form, self._urls = pipeline, form, urls
        self._results = ResultFolder(out_dir, form.suffix) if out_dir else None
        self._scores = ResultFolder(scores_dir, scores.SUFFIX) if scores_dir else None
        # Taken before a recording is read, so that one which changes meanwhile is done again next time.
        self._fingerprints: dict[Recording, str | None] = {}

    def plan(self, recordings: list[Recording]) -> list[Recording]:
        """The recordings to run. Raises for one that can have no URL, so that shows before a model loads."""
        needed = []
        for recording in recordings:
            state = fingerprint(recording.path) if self._results or self._scores else None
            source = self._result_source(recording, state)
            if not (
                state
                and self._results
                and self._results.is_current(recording, source)
                and (not self._scores or self._scores.is_current(recording, self._scores_source(state)))
            ):
                needed.append(recording)
                self._fingerprints[recording] = state
        return needed

    def save(self, result: Detection | Failure) -> Detection | Failure:
        recording, state = result.recording, self._fingerprints.pop(result.recording)
        if isinstance(result, Failure):
            return result
        try:
            if self._scores and result.scores:
                fill = partial(scores.write_scores, scores=result.scores)
                self._scores.update(recording, self._scores_source(state), fill)
            if self._results:
                fill = partial(self._form.write, detections=[result], urls=self._urls)
                self._results.update(recording, self._result_source(recording, state), fill)
        except RecordingError as error:
            return Failure(recording, str(error))
        return result

    def _result_source(self, recording: Recording, state: str | None) -> str:
        url = self._form.has_urls and self._urls(recording)
        return digest(state, self._pipeline.model_version, url, self._form.has_tags)

    def _scores_source(self, state: str | None) -> str:
        return digest(state, self._pipeline.scorer.identity)
