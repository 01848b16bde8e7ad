"""Results from a table, such as Raven's or BirdNET's, in the place of a model's."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from sedtool.annotations import Annotations, labels_of
from sedtool.audio.decode import decoded_duration_s
from sedtool.audio.find import find_recordings
from sedtool.errors import RecordingError, SedtoolError
from sedtool.failures import attempt
from sedtool.formats.readers.matching import match_recordings
from sedtool.records import AudioFacts, Detection, Failure, Recording
from sedtool.store.identity import digest
from sedtool.store.notes import remembered_sha256
from sedtool.studio.duplicates import OWN_VERSIONS
from sedtool.wording import name_part


@dataclass(frozen=True)
class TableResults:
    by_recording: dict[Recording, Annotations]
    version: str

    @classmethod
    def of(cls, results: Sequence[Annotations], recordings: Sequence[Recording], name: str) -> Self:
        content = sorted(ascii((one.recording, one.events, one.tags)) for one in results)
        version = f"{OWN_VERSIONS}table-{name_part(name)}-{digest(content)[:10]}"
        return cls(match_recordings(results, recordings), version)

    @property
    def labels(self) -> list[str]:
        return labels_of(self.by_recording.values())

    def run(self, recordings: Sequence[Recording]) -> Iterator[Detection | Failure]:
        return (attempt(recording, partial(self._result, recording)) for recording in recordings)

    def _result(self, recording: Recording) -> Detection:
        audio = AudioFacts(decoded_duration_s(recording.path), 0, remembered_sha256(recording.path))
        try:
            found = self.by_recording[recording].clipped(audio.duration_s)
        except SedtoolError as error:
            raise RecordingError(str(error)) from None
        return Detection(
            recording, audio, found.events, self.version, tags=found.tags, checked_s=found.checked_parts_s
        )


def recordings_named_in(results: Sequence[Annotations], folders: Sequence[Path]) -> list[Recording]:
    """Each from the first of the folders that has it."""
    places = ((folder / one.recording for folder in folders) for one in results)
    paths = [path for some in places if (path := next(filter(os.path.isfile, some), None))]
    if not paths:
        raise SedtoolError(f"cannot find {results[0].recording!r}; name the folder of recordings too")
    return find_recordings(paths)[0]
