"""Reading Label Studio's tasks and JSON exports."""

import math
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from sedtool.errors import SedtoolError
from sedtool.formats.label_studio import DATA_KEY
from sedtool.formats.readers.event_tables import checked_events
from sedtool.formats.readers.recording_names import path_in_url
from sedtool.records import Event

_UPLOAD = re.compile(r"/data/upload/\d+/(?:[0-9a-f]{8}-)?(.+)")
_FILE_LIKE = re.compile(r".*(://|/data/).*|.+\.\w{2,4}")


@dataclass(frozen=True)
class Region:
    id: str | None
    events: tuple[Event, ...]  # one for each of its labels


@dataclass(frozen=True)
class Task:
    """`annotated` is None where nobody finished the task, and `proposed` where no prediction is known."""

    name: str
    annotated: tuple[Region, ...] | None
    proposed: tuple[Region, ...] | None
    skipped: bool


def read_task(task: dict[str, Any], place: str) -> Task:
    """Of several annotations, the one marked as ground truth counts, or else the latest."""
    annotations = task.get("annotations") or []
    finished = [annotation for annotation in annotations if not annotation.get("was_cancelled")]
    finished.sort(key=lambda one: (bool(one.get("ground_truth")), one.get("updated_at") or ""))
    # An export lists only the ids of a task's predictions, and embeds the one that the annotator saw.
    predictions = [one for one in task.get("predictions") or [] if isinstance(one, dict)]
    if finished:
        parent = finished[-1].get("parent_prediction")
        seen = [one for one in predictions if parent is not None and one.get("id") == parent]
        predictions = list(filter(None, [*seen, finished[-1].get("prediction")]))
    return Task(
        _recording_name(task, place),
        _regions(finished[-1], place) if finished else None,
        _regions(predictions[-1], place) if predictions else None,
        skipped=bool(annotations) and not finished,
    )


def _recording_name(task: dict[str, Any], place: str) -> str:
    data = task["data"]
    urls = (
        [data[DATA_KEY]] if DATA_KEY in data else [v for v in data.values() if _FILE_LIKE.fullmatch(str(v))]
    )
    if len(urls) > 1:
        urls = [url for url in urls if str(url).startswith("/data/") or "://" in str(url)]
    if len(urls) != 1 or not isinstance(urls[0], str):
        raise SedtoolError(
            f"{place}: cannot tell which of {list(data)} is the recording; call it {DATA_KEY!r}"
        )
    path = path_in_url(urls[0])  # also drops a signed URL's key, which must not show in reports
    if upload := _UPLOAD.search(path):  # the server alters the names of uploads
        return str((task.get("meta") or {}).get("recording") or unquote(upload[1]))
    return path


def _regions(result: dict[str, Any], place: str) -> tuple[Region, ...]:
    regions = []
    for item in result.get("result") or []:
        value = item.get("value") or {}
        if "start" in value and value.get("labels"):
            onset_s, offset_s, score = float(value["start"]), float(value["end"]), item.get("score")
            if not math.isfinite(onset_s + offset_s):
                raise SedtoolError(f"{place}: a region runs from {onset_s} to {offset_s} s; give numbers")
            span = max(0.0, onset_s), offset_s, 1.0 if score is None else min(1.0, max(0.0, float(score)))
            events = [e for label in value["labels"] for e in checked_events(place, str(label), *span)]
            regions += [Region(item.get("id"), tuple(events))] if events else []
    return tuple(regions)
