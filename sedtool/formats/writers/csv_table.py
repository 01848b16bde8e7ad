"""CSV for spreadsheets: a row for each event, or one with only the name for a recording with none."""

from collections.abc import Iterable, Iterator

from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.text import delimited, no_formula, seconds
from sedtool.records import Detection

HEADER = ("recording", "label", "onset_s", "offset_s", "confidence")


def write(detections: Iterable[Detection], _: AudioUrls) -> Iterator[str]:
    yield delimited([HEADER])
    for detection in detections:
        name = no_formula(detection.recording.name)
        rows: list[tuple[object, ...]] = [
            (name, no_formula(event.label), seconds(event.onset_s), seconds(event.offset_s), event.confidence)
            for event in detection.events
        ]
        rows += [(name, no_formula(tag), "", "", "") for tag in detection.tags]
        yield delimited(rows or [(name, "", "", "", "")])
