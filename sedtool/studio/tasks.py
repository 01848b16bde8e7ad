"""Tasks on their way to a project, checked for all that the server would accept and then misdraw."""

import math
import posixpath
import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sedtool.errors import RecordingError
from sedtool.formats.audio_urls import LOCAL_FILES_PREFIX
from sedtool.formats.label_studio.results import Region
from sedtool.formats.label_studio.tasks import DATA_KEY
from sedtool.records import Recording

Json = dict[str, Any]

_UNNAMED_VERSION = "undefined"  # the server's own word
_LONGEST_VERSION = 200
_NOT_IN_URLS = re.compile(r"[\x00-\x1f\ud800-\udfff]|%00")


@dataclass
class Task:
    """`recording` names it in messages. With no `version` it has no prediction."""

    recording: Recording
    url: str
    path: Path | None = None
    meta: Json = field(default_factory=dict)
    version: str | None = None
    score: float | None = None
    regions: list[Region] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    other_data: Json = field(default_factory=dict)

    @property
    def sha256(self) -> str | None:
        return self.meta.get("sha256")

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys([*self.tags, *(region.labels[0] for region in self.regions)]))


@lru_cache(maxsize=4096)  # each task's URL is asked about several times in a row
def local_path(url: str) -> str | None:
    """The path below the document root, for a local-files URL with or without a host."""
    _, found, quoted = url.replace("/local-files?d=", "/local-files/?d=").partition(LOCAL_FILES_PREFIX)
    return posixpath.normpath(unquote(quoted, errors="surrogateescape")).lstrip("/") if found else None


def address_key(url: str) -> str:
    """The same for every spelling of one address."""
    path = local_path(url)
    return unquote(url, errors="surrogateescape") if path is None else LOCAL_FILES_PREFIX + path


def parse_task(given: object, recording: Recording) -> Task:
    """Raises RecordingError."""
    if not isinstance(given, dict) or not isinstance(data := given.get("data"), dict):
        raise RecordingError('it has no "data"; give tasks as `sedtool detect` writes them')
    key = next(iter(data)) if len(data) == 1 else DATA_KEY
    if not (url := data.get(key)) or not isinstance(url, str):
        raise RecordingError(f'its "data" has no URL under "{DATA_KEY}"')
    if _NOT_IN_URLS.search(url):
        raise RecordingError(f"its URL {url!a} has characters that need percent-encoding")
    if given.get("annotations"):
        raise RecordingError("it holds annotations, which push never sends; import it in Label Studio")
    meta, predictions = given.get("meta") or {}, given.get("predictions") or []
    if not isinstance(meta, dict) or not isinstance(meta.get("sha256", ""), str):
        raise RecordingError('its "meta" must be an object, with any "sha256" as text')
    if not isinstance(predictions, list) or len(predictions) > 1:
        raise RecordingError('its "predictions" must be a list of at most one; push each version in turn')
    task = Task(recording, url, meta=meta, other_data={name: data[name] for name in data if name != key})
    for prediction in predictions:
        _read_prediction(prediction, task)
    return task


def _read_prediction(prediction: object, task: Task) -> None:
    if not isinstance(prediction, dict) or not isinstance(prediction.get("result"), list):
        raise RecordingError('its prediction has no "result" list')
    task.version = str(prediction.get("model_version") or _UNNAMED_VERSION).strip()[:_LONGEST_VERSION]
    task.score = _score(prediction)
    duration_s = task.meta["duration_s"] if _is_number(task.meta.get("duration_s")) else math.inf
    ids: set[str] = set()
    for number, item in enumerate(prediction["result"], 1):
        kind = str(item.get("type")).lower() if isinstance(item, dict) else None
        value = item.get("value") if kind in ("labels", "choices") else None
        labels = value.get(kind) if isinstance(value, dict) else None
        if not (value and labels and isinstance(labels, list) and all(isinstance(x, str) for x in labels)):
            raise RecordingError(f"result {number} is neither a region with labels nor a list of choices")
        if kind == "choices":
            task.tags += labels
            continue
        onset_s, offset_s = value.get("start"), value.get("end")
        if not (_is_number(onset_s) and _is_number(offset_s) and 0 <= onset_s < min(offset_s, duration_s)):
            raise RecordingError(
                f"result {number} runs from {onset_s!r} to {offset_s!r}; give numbers of seconds, in order "
                "and within the audio"
            )
        for label in labels:
            # The editor ignores what follows a # in an id, and keeps one region of each id.
            name = str(item.get("id") or f"region{number}").replace("#", "-")
            while name in ids:
                name += f"-{len(ids)}"
            ids.add(name)
            task.regions.append(Region(name, (label,), onset_s, min(offset_s, duration_s), _score(item)))


def _score(holder: Json) -> float | None:
    score = holder.get("score")
    if score is not None and not (_is_number(score) and 0 <= holder["score"] <= 1):
        raise RecordingError(f"it has a score of {score!r}; give a number from 0 to 1")
    return score


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and -math.inf < value < math.inf
