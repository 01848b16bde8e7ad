"""Reading reference labels or predictions from a file or a folder, in any format that we know."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from sedtool.annotations import Annotations
from sedtool.errors import SedtoolError
from sedtool.events.names import fold
from sedtool.formats.readers import praat
from sedtool.formats.readers.columns import Columns
from sedtool.formats.readers.event_headings import is_audio_name
from sedtool.formats.readers.event_layout import BlankLabels
from sedtool.formats.readers.event_tables import read_event_table
from sedtool.formats.readers.json_files import is_json, read_json_annotations
from sedtool.formats.readers.raven import ADD_FILE_OFFSET
from sedtool.formats.readers.recording_names import parts_of
from sedtool.formats.readers.sheet import read_text
from sedtool.messages import warn
from sedtool.records import Event
from sedtool.wording import plural, quoted_few

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".lab", ".json", ".jsonl", praat.SUFFIX)
_LABEL_TRACKS = (".txt", ".lab")  # an empty one is Audacity's way to say that there are no events
_TOOL_ENDING = re.compile(r"\.((Table|BirdNET|Band\.Limited\.Energy\.Detector)\.[^/]*|selections\.\w+)$")
_NOT_RESULTS = "BirdNET_analysis_params.csv"


def read_references(
    path: Path,
    columns: Columns | None = None,
    default_label: str | None = None,
    *,
    as_predictions: bool = False,
) -> list[Annotations]:
    """One record for each recording, from a file, a folder of them, or - for standard input.

    An export gives its finished annotations, or `as_predictions` what was proposed.
    """
    columns = columns or Columns()
    found, unlabelled = [], []
    for file in _files_in(path) if path.is_dir() else [path]:
        own_name = _without_suffix(file.name if file == path else file.relative_to(path).as_posix())
        if file.suffix.lower() == praat.SUFFIX:
            found.append(praat.read_textgrid(file, own_name, columns))
        elif is_json(text := read_text(file)):
            found += read_json_annotations(file, text, as_predictions=as_predictions)
        elif text.strip():
            try:
                found += read_event_table(file, text, own_name, columns, default_label)
            except BlankLabels as error:
                unlabelled.append((error, file, text, own_name))
        elif file.suffix.lower() in _LABEL_TRACKS:
            found.append(Annotations(own_name))
        elif file != path:
            warn(f"{file} is empty, and is left out")
    for refusal, file, text, own_name in unlabelled:
        # Among tables with labels, one whose only box has no name is no worse than a row with none.
        if not any(one.labels for one in found):
            raise refusal
        found += read_event_table(file, text, own_name, columns, "")
    if not found:
        lacking = "have no prediction" if as_predictions else "are skipped or not yet annotated"
        raise SedtoolError(f"{path} names no recordings, or only tasks that {lacking}")
    return by_recording(found, str(path))


def by_recording(found: Iterable[Annotations], source: str) -> list[Annotations]:
    groups = _groups(respell(found, ()))
    if repeated := [group[0].recording for group in groups if len(group) > 1]:
        warn(f"{source} lists some recordings twice, and their labels are joined: {quoted_few(repeated)}")
    return list(map(_joined, groups))


def respell(annotations: Iterable[Annotations], labels: Sequence[str]) -> list[Annotations]:
    """Labels that differ only in case or spacing become one, spelled as in `labels`, or else as most are."""
    annotations = list(annotations)
    used = Counter(event.label for one in annotations for event in one.events)
    spellings = {fold(label): label for label in (*[label for label, _ in used.most_common()][::-1], *labels)}
    spelled = cache(lambda label: spellings.setdefault(fold(label), label))
    return [one.relabelled(spelled) for one in annotations]


def table_files(path: Path) -> Iterable[Path]:
    """All that a folder of references may be read from."""
    return (file for file in path.rglob("*") if file.suffix.lower() in TABLE_SUFFIXES)


def _files_in(folder: Path) -> list[Path]:
    found = (file for file in sorted(folder.rglob("*")) if not file.is_dir() and not is_audio_name(file.name))
    files = [file for file in found if not any(p.startswith(".") for p in file.relative_to(folder).parts)]
    skipped = {
        file: None for file in files if file.suffix.lower() not in TABLE_SUFFIXES or file.name == _NOT_RESULTS
    }
    if skipped:
        names = quoted_few(file.relative_to(folder).as_posix() for file in skipped)
        warn(f"{folder}: left out {plural(len(skipped), 'file')} in no format for labels: {names}")
    return [file for file in files if file not in skipped]


def _without_suffix(name: str) -> str:
    if ending := _TOOL_ENDING.search(name):
        return name[: ending.start()]
    return name.rpartition(".")[0] if name.lower().endswith(TABLE_SUFFIXES) else name


def _groups(found: list[Annotations]) -> list[list[Annotations]]:
    """Equal names are one recording unless their SHA-256s differ, and so are a.wav and a bare a."""
    by_name = defaultdict(list)
    for one in found:
        by_name[parts_of(one.recording)].append(one)
    with_suffix = defaultdict(list)
    for parts in (parts for parts in by_name if is_audio_name(parts[-1])):
        with_suffix[*parts[:-1], parts[-1].rpartition(".")[0]].append(parts)
    for bare, fuller in with_suffix.items():
        if bare in by_name and len(fuller) == 1 and not is_audio_name(bare[-1]):
            by_name[fuller[0]] += by_name.pop(bare)
    groups: list[list[Annotations]] = []
    for group in by_name.values():
        by_content = defaultdict(list)
        for one in group:
            by_content[one.sha256].append(one)
        groups += by_content.values() if len(by_content.keys() - {None}) > 1 else [group]
    return groups


def _joined(group: list[Annotations]) -> Annotations:
    if len({one.sequence for one in group}) > 1:
        path = next(one.sequence for one in group if one.sequence)
        raise SedtoolError(f"{path}: its times may run on from one recording to the next; {ADD_FILE_OFFSET}")
    return replace(
        group[0],
        events=_union([one.events for one in group]),
        unsure=_union([one.unsure for one in group]),
        hidden=_union([one.hidden for one in group]),
        tag_spans=_union([one.tag_spans for one in group]),
        tags=tuple(dict.fromkeys(tag for one in group for tag in one.tags)),
        checked_s=tuple(sorted({span for one in group for span in one.checked_s})),
        sha256=next((one.sha256 for one in group if one.sha256), None),
        duration_s=next((one.duration_s for one in group if one.duration_s), None),
    )


def _union(lists: list[tuple[Event, ...]]) -> tuple[Event, ...]:
    """By onset. An event that several lists give counts once."""

    def key(event: Event) -> tuple[float, float, str]:
        return event.onset_s, event.offset_s, event.label

    events = list(lists[0])
    for more in lists[1:]:
        known = set(map(key, events))
        events += [event for event in more if key(event) not in known]
    return tuple(sorted(events, key=key))
