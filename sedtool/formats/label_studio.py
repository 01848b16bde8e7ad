"""Label Studio tasks: a JSON array, one task to a line."""

from collections.abc import Iterable, Iterator
from typing import Any

from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.text import to_json
from sedtool.records import Detection, Event
from sedtool.store.identity import digest

DATA_KEY = "audio"
AUDIO_NAME = "audio"
LABELS_NAME = "label"


def write(detections: Iterable[Detection], urls: AudioUrls) -> Iterator[str]:
    separator = "[\n"
    for detection in detections:
        yield separator + to_json(task(detection, urls(detection.recording)))
        separator = ",\n"
    yield "[]\n" if separator == "[\n" else "\n]\n"


def task(detection: Detection, url: str) -> dict[str, Any]:
    audio = detection.audio
    prediction = {
        "model_version": detection.model_version,
        "score": max((event.confidence for event in detection.events), default=0.0),
        "result": [_region(event, detection) for event in detection.events],
    }
    meta = {"recording": detection.recording.name, "duration_s": audio.duration_s, "sha256": audio.sha256}
    return {"data": {DATA_KEY: url}, "meta": meta, "predictions": [prediction]}


def _region(event: Event, detection: Detection) -> dict[str, Any]:
    return {
        "id": digest(detection.audio.sha256, event.label, event.onset_s, event.offset_s)[:12],
        "from_name": LABELS_NAME,
        "to_name": AUDIO_NAME,
        "type": "labels",
        "score": event.confidence,
        "value": {"start": event.onset_s, "end": event.offset_s, "labels": [event.label]},
    }
