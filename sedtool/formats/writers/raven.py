"""Raven's selection table. Raven plays several recordings as one, so begin and end times accumulate."""

from collections.abc import Iterable, Iterator
from itertools import count

from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.text import seconds, tab_cell
from sedtool.records import Detection

HEADER = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Begin Path", "File Offset (s)", "Label", "Confidence"),
)


def write(detections: Iterable[Detection], _: AudioUrls) -> Iterator[str]:
    yield "\t".join(HEADER) + "\n"
    selections, elapsed_s = count(1), 0.0
    for detection in detections:
        path, highest_hz = tab_cell(str(detection.recording.path)), detection.audio.highest_hz
        bands = {
            label: f"{low}\t{min(high, highest_hz)}"
            for label, (low, high) in detection.bands_hz.items()
            if low < highest_hz
        }
        whole = f"0\t{highest_hz}"
        yield "".join(
            f"{next(selections)}\tSpectrogram 1\t{detection.audio.channel or 1}\t"
            f"{seconds(elapsed_s + event.onset_s)}\t{seconds(elapsed_s + event.offset_s)}\t"
            f"{bands.get(event.label, whole)}\t{path}\t{seconds(event.onset_s)}\t"
            f"{tab_cell(event.label)}\t{event.confidence}\n"
            for event in detection.events
        )
        elapsed_s += detection.audio.duration_s or max((e.offset_s for e in detection.events), default=0)
