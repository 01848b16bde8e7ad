"""JSON Lines: one object for each recording."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict

from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.text import to_json
from sedtool.records import Detection


def write(detections: Iterable[Detection], _: AudioUrls) -> Iterator[str]:
    for detection in detections:
        record: dict[str, object] = {
            "recording": detection.recording.name,
            "path": str(detection.recording.path),
            "duration_s": detection.audio.duration_s or None,
            "model_version": detection.model_version,
            "warnings": detection.audio.warnings,
            "repeats_left_out": detection.repeats_left_out,
            "events": [asdict(event) for event in detection.events],
        }
        record |= {"tags": detection.tags} if detection.tags else {}
        record |= {} if detection.checked_s is None else {"checked_s": detection.checked_s}
        yield to_json(record) + "\n"
