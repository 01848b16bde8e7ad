"""Reading reference labels or predictions, in any format that we write, or from a Label Studio export."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from sedtool.errors import SedtoolError
from sedtool.events.names import fold
from sedtool.formats.readers.event_tables import read_event_table
from sedtool.formats.readers.json_files import is_json, read_json_annotations
from sedtool.formats.readers.recording_names import match_names
from sedtool.formats.readers.sheet import read_text
from sedtool.formats.writers.table import FORMATS
from sedtool.messages import warn
from sedtool.records import Event, Recording
from sedtool.wording import quoted_few

# Each recording's events, under the name, path or URL that the file gives it.
References: TypeAlias = dict[str, tuple[Event, ...]]

_SUFFIXES = tuple(sorted((form.suffix for form in FORMATS.values()), key=len, reverse=True))


@dataclass(frozen=True)
class Matched:
    events: dict[Recording, tuple[Event, ...]]  # in the recordings' order
    unlabelled: list[Recording]
    unfound: list[str]

    def warnings(self) -> list[str]:
        sides = {
            "not in the reference": [recording.name for recording in self.unlabelled],
            "in the reference, but not among the recordings": self.unfound,
        }
        return [f"{len(few):,} left out as {why}: {quoted_few(few)}" for why, few in sides.items() if few]


def read_references(path: Path) -> References:
    """From a file, a folder of them, or - for standard input. An export gives its finished annotations."""
    files = [path]
    if path.is_dir():
        found = (file for file in path.rglob("*") if file.name.lower().endswith(_SUFFIXES) and file.is_file())
        files = sorted(f for f in found if not any(p.startswith(".") for p in f.relative_to(path).parts))
    references: References = {}
    repeated = []
    for file in files:
        own_name = file.relative_to(path).as_posix() if file != path else file.name
        for name, events in _read_file(file, _without_suffix(own_name)):
            repeated += [name] if name in references else []
            references[name] = tuple(sorted(events, key=lambda e: (e.onset_s, e.offset_s, e.label)))
    if repeated:
        warn(f"{path} lists some recordings twice, and the last counts: {quoted_few(repeated)}")
    if not references:
        raise SedtoolError(f"{path} names no recordings, or only tasks that are skipped or not yet annotated")
    return respell(references, ())


def match_recordings(references: References, recordings: Sequence[Recording]) -> Matched:
    """Raises if a name could mean two recordings, or if nothing matches."""
    names = match_names([str(recording.path) for recording in recordings], list(references))
    events = {r: references[names[str(r.path)]] for r in recordings if str(r.path) in names}
    used = set(names.values())
    return Matched(
        events, [r for r in recordings if r not in events], [n for n in references if n not in used]
    )


def respell(references: References, labels: Sequence[str]) -> References:
    """Labels that differ only in letter case or spacing become one, spelled as in `labels` if it is there."""
    spellings = {fold(label): label for label in labels}

    def spelled(event: Event) -> Event:
        label = spellings.setdefault(fold(event.label), event.label)
        return event if label == event.label else replace(event, label=label)

    return {name: tuple(map(spelled, events)) for name, events in references.items()}


def labels_of(references: Mapping[Any, Sequence[Event]]) -> list[str]:
    return sorted({event.label for events in references.values() for event in events})


def _without_suffix(name: str) -> str:
    name = next((name[: -len(suffix)] for suffix in _SUFFIXES if name.lower().endswith(suffix)), name)
    return name.partition(".Table.")[0]  # as Raven names its files


def _read_file(path: Path, own_name: str) -> list[tuple[str, list[Event]]]:
    text = read_text(path)
    if not text.strip():  # Audacity's way to say that there are no events
        return [(own_name, [])] if path.suffix.lower() == FORMATS["audacity"].suffix else []
    if not is_json(text):
        return list(read_event_table(path, text, own_name).items())
    found = read_json_annotations(path, text, as_predictions=False)
    return [(one.recording, list(one.events)) for one in found]
