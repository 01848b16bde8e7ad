"""Label Studio tasks: a JSON array, one task to a line."""

from collections.abc import Iterable, Iterator

from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.label_studio.results import Prediction, Region, tags_to_json
from sedtool.formats.label_studio.tasks import Task
from sedtool.formats.text import to_json
from sedtool.records import Detection
from sedtool.store.identity import digest


def write(detections: Iterable[Detection], urls: AudioUrls, tags: bool = False) -> Iterator[str]:
    separator = "[\n"
    for detection in detections:
        yield separator + to_json(task(detection, urls(detection.recording), tags).to_json())
        separator = ",\n"
    yield "[]\n" if separator == "[\n" else "\n]\n"


def task(detection: Detection, url: str, tags: bool = False) -> Task:
    audio, events = detection.audio, detection.events
    items = []
    for event in events:
        name = digest(audio.sha256, event.label, event.onset_s, event.offset_s)[:12]
        items.append(Region(name, (event.label,), event.onset_s, event.offset_s, event.confidence).to_json())
    if tags and events:
        likeliest_first = sorted(events, key=lambda event: -event.confidence)
        items.append(tags_to_json(list(dict.fromkeys(event.label for event in likeliest_first))))
    version = tagged_version(detection.model_version) if tags else detection.model_version
    prediction = Prediction(version, max((event.confidence for event in events), default=0.0), items)
    meta = {"recording": detection.recording.name, "duration_s": audio.duration_s, "sha256": audio.sha256}
    return Task(url, meta, (prediction,))


def tagged_version(model_version: str) -> str:
    return model_version.removesuffix("-tags") + "-tags"
