"""Label Studio tasks: a JSON array, one task to a line."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.text import to_json
from sedtool.records import Detection
from sedtool.store.identity import digest

DATA_KEY = "audio"
AUDIO_NAME = "audio"
LABELS_NAME = "label"
TAGS_NAME = "tags"


class Region(NamedTuple):
    id: str
    label: str
    onset_s: float
    offset_s: float
    score: float | None


def write(detections: Iterable[Detection], urls: AudioUrls, tags: bool = False) -> Iterator[str]:
    separator = "[\n"
    for detection in detections:
        yield separator + to_json(task(detection, urls(detection.recording), tags))
        separator = ",\n"
    yield "[]\n" if separator == "[\n" else "\n]\n"


def task(detection: Detection, url: str, tags: bool = False) -> dict[str, Any]:
    audio, events = detection.audio, detection.events
    result = []
    for event in events:
        place = event.label, event.onset_s, event.offset_s
        result.append(region_result(Region(digest(audio.sha256, *place)[:12], *place, event.confidence)))
    if tags and events:
        likeliest_first = sorted(events, key=lambda event: -event.confidence)
        result.append(tags_result(list(dict.fromkeys(event.label for event in likeliest_first))))
    prediction = {
        "model_version": tagged_version(detection.model_version) if tags else detection.model_version,
        "score": max((event.confidence for event in events), default=0.0),
        "result": result,
    }
    meta = {"recording": detection.recording.name, "duration_s": audio.duration_s, "sha256": audio.sha256}
    return {"data": {DATA_KEY: url}, "meta": meta, "predictions": [prediction]}


def tagged_version(model_version: str) -> str:
    return model_version.removesuffix("-tags") + "-tags"


def region_result(region: Region, control: str = LABELS_NAME, audio: str = AUDIO_NAME) -> dict[str, Any]:
    return {
        "id": region.id,
        "from_name": control,
        "to_name": audio,
        "type": "labels",
        **({} if region.score is None else {"score": region.score}),
        "value": {"start": region.onset_s, "end": region.offset_s, "labels": [region.label]},
    }


def tags_result(labels: list[str], control: str = TAGS_NAME, audio: str = AUDIO_NAME) -> dict[str, Any]:
    return {
        "id": digest(control)[:12],
        "from_name": control,
        "to_name": audio,
        "type": "choices",
        "value": {"choices": labels},
    }
