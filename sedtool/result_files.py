"""The files that are written for each recording, and which recordings still need theirs."""

from functools import partial
from pathlib import Path

from sedtool.failures import attempt
from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.writers import scores
from sedtool.formats.writers.table import Format
from sedtool.pipeline import Pipeline
from sedtool.records import Detection, Failure, Recording
from sedtool.store.identity import digest, fingerprint
from sedtool.store.outputs import Outputs
from sedtool.store.result_folder import ResultFolder


class ResultFiles:
    def __init__(
        self,
        pipeline: Pipeline,
        form: Format,
        urls: AudioUrls,
        outputs: Outputs,
        out_dir: Path | None,
        scores_dir: Path | None,
    ) -> None:
        self._pipeline, self._form, self._urls = pipeline, form, urls
        self._results = ResultFolder(out_dir, form.suffix, outputs) if out_dir else None
        self._scores = ResultFolder(scores_dir, scores.SUFFIX, outputs) if scores_dir else None
        # Taken before a recording is read, so that one which changes meanwhile is looked at again next time.
        self._fingerprints: dict[Recording, str | None] = {}

    def plan(self, recordings: list[Recording]) -> list[Recording]:
        """The recordings to run. Raises for one that can have no URL, so that shows before a model loads."""
        needed = []
        for recording in recordings:
            state = fingerprint(recording.path) if self._results or self._scores else None
            settings = self._result_settings(recording)
            if not (
                self._results
                and self._results.is_current(recording, state, settings)
                and (
                    not self._scores
                    or self._scores.is_current(recording, state, self._pipeline.scorer.identity)
                )
            ):
                needed.append(recording)
                self._fingerprints[recording] = state
        return needed

    def save(self, result: Detection | Failure) -> Detection | Failure:
        state = self._fingerprints.pop(result.recording)
        if isinstance(result, Failure):
            return result
        return attempt(result.recording, partial(self._write, result, state))

    def _write(self, detection: Detection, state: str | None) -> Detection:
        recording, sha256 = detection.recording, detection.audio.sha256
        if self._scores and detection.scores:
            fill = partial(scores.write_scores, scores=detection.scores)
            self._scores.update(recording, state, self._pipeline.scorer.identity, sha256, fill)
        if self._results:
            fill = partial(self._form.write, detections=[detection], urls=self._urls)
            self._results.update(recording, state, self._result_settings(recording), sha256, fill)
        return detection

    def _result_settings(self, recording: Recording) -> str:
        link = self._form.has_urls and (self._urls(recording), str(recording.folder))
        path = self._form.has_paths and str(recording.path)
        return digest(self._pipeline.model_version, link, path, self._form.has_tags)
