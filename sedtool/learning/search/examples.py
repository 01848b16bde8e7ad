"""The examples that a search is given: clips, folders of clips, or the events of a reference."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sedtool.annotations import Annotations
from sedtool.audio.decode import open_audio
from sedtool.audio.find import find_recordings
from sedtool.audio.mono import Mono
from sedtool.errors import RecordingError, SedtoolError
from sedtool.events.names import match_label
from sedtool.formats.readers.columns import Columns
from sedtool.formats.readers.event_headings import is_audio_name
from sedtool.formats.readers.matching import NoMatch, match_recordings
from sedtool.formats.readers.references import TABLE_SUFFIXES, read_references, table_files
from sedtool.learning.clips import labelled_by_folder
from sedtool.learning.search.surround import surrounded
from sedtool.messages import note, warn
from sedtool.models.settings import ModelSettings
from sedtool.records import Recording, Samples, Span
from sedtool.store.outputs import Outputs
from sedtool.wording import quoted_few

LONGEST_S = 30
MOST_EXAMPLES = 200  # of a label; more say nothing new


class Example(NamedTuple):
    label: str | None  # None: it is of no label, as a clip in a folder named background is
    recording: Recording
    span: Span | None  # None: it is a clip


@dataclass(frozen=True)
class ExampleFiles:
    like: Sequence[Path]
    unlike: Sequence[Path] = ()
    labels: tuple[str, ...] = ()  # only these; the examples of the others are left out
    columns: Columns = field(default_factory=Columns)
    default_label: str | None = None

    def read(self, searched: Sequence[Recording], outputs: Outputs) -> dict[str | None, list[Example]]:
        """By label, with the counter-examples under None."""
        like = list(self._examples(self.like, searched, outputs))
        unlike = [one._replace(label=None) for one in self._examples(self.unlike, searched, outputs)]
        self.columns.refuse_unused()
        if not (names := sorted({one.label for one in like if one.label})):
            raise SedtoolError(
                "--like holds no example with a label and times; give clips, or a table of events"
            )
        wanted = {match_label(name, names) for name in self.labels} or set(names)
        by_label = defaultdict(list)
        for one in (one for one in like + unlike if one.label in wanted or one.label is None):
            by_label[one.label].append(one)
        outputs.protect(one.recording.path for one in like + unlike)
        return {label: _evenly(by_label[label]) for label in (*sorted(wanted), None) if by_label[label]}

    def _examples(
        self, paths: Sequence[Path], searched: Sequence[Recording], outputs: Outputs
    ) -> Iterator[Example]:
        clips = [path for path in paths if not _is_reference(path)]
        for path in filter(_is_reference, paths):
            outputs.protect([path, *table_files(path)])
            yield from self._events(path, searched)
        recordings, failures = find_recordings(clips) if clips else ([], [])
        for failure in failures:
            raise SedtoolError(f"the example {failure.recording.path}: {failure.cause}")
        beside = Counter(one.path.parent for one in recordings)
        for one, annotations in labelled_by_folder(recordings).items():
            label = annotations.tags[0] if annotations.tags else None
            if one.folder is None:  # it was named outright, so its folder may mean nothing
                label = self.default_label or (label if beside[one.path.parent] > 1 else one.path.stem)
            yield Example(label, one, None)
        loose = {one.path.parent for one in recordings if one.folder is None}
        if strays := [one.name for one in searched if one.folder is None and one.path.parent in loose]:
            note(f"--like takes one path, so it searches {quoted_few(strays)}; for more, name a folder")

    def _events(self, path: Path, searched: Sequence[Recording]) -> Iterator[Example]:
        """A bare name means a file beside the reference, rather than a namesake that is to be searched."""
        left = [one for one in read_references(path, self.columns, self.default_label) if one.events]
        places = [_recordings_near(path, left), searched]
        for recordings in places[::-1] if any(one.sha256 for one in left) else places:
            matched = {}
            with suppress(NoMatch):
                matched = match_recordings(left, recordings, expects_all=False)
            for recording, truth in matched.items():
                yield from (Example(e.label, recording, (e.onset_s, e.offset_s)) for e in truth.events)
            found = {truth.recording for truth in matched.values()}
            left = [one for one in left if one.recording not in found]
        if names := [one.recording for one in left]:
            warn(f"{path}: no audio for {quoted_few(names)}; put it among the paths, or beside that file")


def heard_as(example: Example, model: ModelSettings) -> tuple[Recording, Span]:
    """What the model is to hear, and where the example lies in that."""
    if example.span:
        if example.span[1] - example.span[0] > LONGEST_S:
            raise SedtoolError(f"{example.recording.path}: {_too_long(example.label)}")
        return example.recording, example.span
    blocks, rate_hz = [], model.spec.rate_hz
    try:
        with open_audio(example.recording.path) as stream:
            channel = model.channel if stream.channels > 1 else None
            for block in (mono := Mono(stream, rate_hz, channel, remove_offset=True)):
                if mono.duration_s > LONGEST_S:
                    raise RecordingError(_too_long(example.label))
                blocks.append(block)
        if not (clip := np.concatenate(blocks)).any():
            raise RecordingError("it is silent")
    except RecordingError as error:
        raise SedtoolError(f"the example {example.recording.path}: {error}") from None
    for warning in mono.warnings:
        warn(f"{example.recording.path}: {warning}")
    samples, span = surrounded(clip, rate_hz)
    return replace(Samples.of(samples, rate_hz, str(example.recording.path)), is_cached=True), span


def _too_long(label: str | None) -> str:
    return f"an example{f' of {label!r}' if label else ''} lasts over {LONGEST_S} s; cut it to one sound"


def _is_reference(path: Path) -> bool:
    """A folder is one if it holds tables and no audio, or a table beside each of its recordings."""
    if not path.is_dir():
        return str(path) == "-" or path.suffix.lower() in TABLE_SUFFIXES
    names = [name for _, _, some in os.walk(path) for name in some if not name.startswith(".")]
    tables = sum(name.lower().endswith(TABLE_SUFFIXES) for name in names)
    return tables >= max(1, sum(map(is_audio_name, names)))


def _recordings_near(reference: Path, named: Sequence[Annotations]) -> list[Recording]:
    """In its folder, in the folders there, and at the paths that it gives."""
    folder = reference if reference.is_dir() else reference.parent
    paths = [*folder.glob("*"), *folder.glob("*/*"), *(folder / one.recording for one in named)]
    files = [path for path in paths if is_audio_name(path.name) and os.path.isfile(path)]
    return find_recordings(files)[0] if files else []


def _evenly(examples: list[Example]) -> list[Example]:
    return examples[:: -(-len(examples) // MOST_EXAMPLES)]
