"""Label Studio tasks: a JSON array, one task to a line."""

from collections.abc import Iterable, Iterator

from sedtool.formats.audio_urls import AudioUrls
from sedtool.formats.label_studio.results import Prediction, Region, tags_to_json
from sedtool.formats.label_studio.tasks import FOLDER, HITS_ONLY, REPEATS, Task
from sedtool.formats.text import to_json
from sedtool.records import Detection, Event, Recording
from sedtool.store.identity import digest


def write(detections: Iterable[Detection], urls: AudioUrls, tags: bool = False) -> Iterator[str]:
    separator = "[\n"
    for detection in detections:
        yield separator + to_json(task(detection, bare_task(detection.recording, urls), tags).to_json())
        separator = ",\n"
    yield "[]\n" if separator == "[\n" else "\n]\n"


def bare_task(recording: Recording, urls: AudioUrls) -> Task:
    """All that is known without reading the recording."""
    folder = (
        recording.folder
        and urls.url_prefix is None
        and urls.folder_to_serve(recording.path, recording.folder)
    )
    return Task(urls(recording), {"recording": recording.name} | ({FOLDER: folder} if folder else {}))


def task(detection: Detection, bare: Task, tags: bool = False) -> Task:
    audio, events = detection.audio, detection.events
    items = [region_of(event, audio.sha256).to_json() for event in events]
    likeliest_first = sorted(events if tags else (), key=lambda event: -event.confidence)
    if ticked := dict.fromkeys([*detection.tags, *(event.label for event in likeliest_first)]):
        items.append(tags_to_json(list(ticked)))
    version = tagged_version(detection.model_version) if tags else detection.model_version
    prediction = Prediction(version, max((event.confidence for event in events), default=0.0), items)
    meta = {"duration_s": audio.duration_s, "sha256": audio.sha256, REPEATS: detection.repeats_left_out}
    meta |= {HITS_ONLY: True} if detection.checked_s else {}
    return Task(bare.url, bare.meta | meta, (prediction,))


def region_of(event: Event, sha256: str) -> Region:
    name = digest(sha256, event.label, event.onset_s, event.offset_s)[:12]
    others = "; ".join(f"{other.label} ({other.confidence:.2f})" for other in event.runners_up)
    span, note = (event.onset_s, event.offset_s), others and f"Or: {others}"
    return Region(name, (event.label,), *span, event.confidence, note=note)


def tagged_version(model_version: str) -> str:
    return model_version.removesuffix("-tags") + "-tags"
