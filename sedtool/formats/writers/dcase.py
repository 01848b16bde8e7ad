"""The event table of the DCASE challenges."""

from collections.abc import Iterable, Iterator

from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.text import delimited, seconds, tab_cell
from sedtool.records import Detection

HEADER = ("filename", "onset", "offset", "event_label")


def write(detections: Iterable[Detection], _: AudioUrls) -> Iterator[str]:
    yield delimited([HEADER], "\t")
    for detection in detections:
        name = tab_cell(detection.recording.name)
        rows = [(name, seconds(e.onset_s), seconds(e.offset_s), tab_cell(e.label)) for e in detection.events]
        rows += [(name, "", "", tab_cell(tag)) for tag in detection.tags]
        yield delimited(rows or [(name, "", "", "")], "\t")
