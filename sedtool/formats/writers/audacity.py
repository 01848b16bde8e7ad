"""Audacity's label track. It has no column for the recording, so a file holds only one."""

from collections.abc import Iterable, Iterator

from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.text import seconds, tab_cell
from sedtool.records import Detection


def write(detections: Iterable[Detection], _: AudioUrls) -> Iterator[str]:
    for detection in detections:
        yield "".join(
            f"{seconds(e.onset_s)}\t{seconds(e.offset_s)}\t{tab_cell(e.label)}\n" for e in detection.events
        )
