"""A task, as in a file of tasks, an export, or the server's listing."""

import re
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import unquote

from sedtool.errors import RecordingError
from sedtool.formats.audio_urls import local_path
from sedtool.formats.json_stream import Json
from sedtool.formats.label_studio.results import Annotation, Prediction, is_number, predictions_by_age
from sedtool.records import Span

DATA_KEY, NAME_COLUMN, START_COLUMN = "audio", "recording", "start"  # in a task's data
# In a task's meta, beside "recording", "duration_s" and "sha256":
FOLDER = "folder"  # that the user named and that holds the recording, as a path below the document root
SPAN = "span_s"  # the onset and offset within the recording, for a task that is only a piece of it
REPEATS = "repeats_left_out"  # how many events its prediction hides; unknown where absent or null
HITS_ONLY = "hits_only"  # its prediction holds a search's few hits, and says nothing of the rest
# What push notes in a task's meta. Projects keep these, so their meanings must not change.
PUSH_KEY = "sedtool_key"  # only on tasks that push made: a digest of the link, or of an upload's path
SOURCE = "sedtool_source"  # a digest of the recording's path on the pushing machine, unless the link gives it
OUTDATED = "sedtool_outdated"  # predictions up to this id are for earlier audio, or lack labels
LEFT_OUT = "sedtool_left_out"  # labels that were found, and that the config lacked
STALE = "sedtool_stale"  # its link has come to play other audio than it was made for
PIECE_S = "sedtool_piece_s"  # the length that its recording's pieces were to have
COLUMNS = "sedtool_columns"  # the fields of its data that push made, and keeps up to date

# The fields to ask the server's listing for. With predictions it takes three times as long.
LISTED_FIELDS = "id,data,meta,is_labeled,total_predictions,predictions_model_versions"
LISTED_FIELDS += ",total_annotations,cancelled_annotations"
# The server applies the same list to the fields of each annotation.
DETAILED_FIELDS = f"{LISTED_FIELDS},predictions,draft_exists,annotations,parent_prediction"

_UNKEYED = "$undefined$"  # a storage sync's key, when the project had no config yet
_UPLOAD = re.compile(r"/data/upload/\d+/(?:[0-9a-f]{8}-)?([^/?]+)(?:$|\?)")
_FILE_LIKE = re.compile(r".*(://|/data/).*|.+\.\w{2,4}")
_LONGEST_VERSION_LIST = 500  # the server cuts the listing's text here


@dataclass(frozen=True, slots=True)
class Task:
    url: str
    meta: Json = field(default_factory=dict)
    predictions: tuple[Prediction, ...] = ()  # oldest first
    annotations: tuple[Annotation, ...] | None = None  # None unless it comes from an export
    other_data: Json = field(default_factory=dict)
    id: int = 0
    # From the server's listing:
    is_labeled: bool = False
    # For each annotation, skip and draft, the prediction that it began from. Drafts show only in the details.
    parent_ids: tuple[int | None, ...] = ()
    needs_details: bool = False  # `predictions` may lack some, or pass a copy off as its version's own

    @classmethod
    def from_json(cls, given: Json) -> Self:
        """Raises RecordingError."""
        data, meta = given.get("data"), given.get("meta") or {}
        if not isinstance(data, dict):
            raise RecordingError(
                'it has no "data". Give tasks as `sedtool detect` writes them, or export JSON, not JSON-MIN'
            )
        if not isinstance(meta, dict) or not isinstance(meta.get("sha256") or "", str):
            raise RecordingError('its "meta" must be an object, with any "sha256" as text')
        key, annotations = _audio_key(data), None
        if "annotations" in given:
            annotations = tuple(map(Annotation.from_json, _objects(given, "annotations")))
        predictions = tuple(map(Prediction.from_json, _objects(given, "predictions")))
        return cls(data[key], meta, predictions, annotations, without(data, key))

    @classmethod
    def from_listing(cls, given: Json, data_key: str) -> Self:
        """A project may hold anything, so nothing here is refused."""
        data, meta = given["data"], given.get("meta")
        if "predictions" in given:
            predictions, needs_details = predictions_by_age(given), False
        else:
            listed = given["predictions_model_versions"] or ""
            versions = sorted({name.strip() for name in listed.split(",")} - {""})
            unlisted = given["total_predictions"] - len(versions)  # each version is listed only once
            predictions = tuple(map(Prediction, versions + versions[:1] * unlisted))
            needs_details = bool(unlisted) or len(listed) >= _LONGEST_VERSION_LIST
        parent_ids = [annotation.get("parent_prediction") for annotation in given.get("annotations") or ()]
        counted = (given.get("total_annotations") or 0) + (given.get("cancelled_annotations") or 0)
        parent_ids += [None] * (max(0, counted - len(parent_ids)) + bool(given.get("draft_exists")))
        return cls(
            str(data.get(data_key) or data.get(_UNKEYED) or ""),
            meta if isinstance(meta, dict) else {},
            predictions,
            other_data=without(data, data_key),
            id=given["id"],
            is_labeled=given["is_labeled"],
            parent_ids=tuple(parent_ids),
            needs_details=needs_details,
        )

    def to_json(self, data_key: str = DATA_KEY) -> Json:
        predictions = [prediction.to_json() for prediction in self.predictions]
        return {"data": self.other_data | {data_key: self.url}, "meta": self.meta, "predictions": predictions}

    @property
    def name(self) -> str:
        return str(self.meta.get("recording") or self.url)

    @property
    def upload_name(self) -> str | None:
        """The file's name as the server altered it. None unless the link is an upload's."""
        found = _UPLOAD.search(self.url)
        return unquote(found[1]) if found and local_path(self.url) is None else None

    @property
    def sha256(self) -> str | None:
        return str(self.meta.get("sha256") or "") or None

    @property
    def span(self) -> Span | None:
        match self.meta.get(SPAN):
            case [start_s, end_s] if is_number(start_s) and is_number(end_s) and 0 <= start_s < end_s:
                return start_s, end_s
        return None

    @property
    def is_piece(self) -> bool:
        return bool(self.span and self.sha256)

    @property
    def piece_s(self) -> float | None:
        return _length_s(self.meta.get(PIECE_S))

    @property
    def content(self) -> object:
        """What a task is known by. None if its recording's SHA-256 is not known."""
        return (sha256, self.span) if (sha256 := self.sha256) else None

    @property
    def duration_s(self) -> float | None:
        """Of the whole recording."""
        return _length_s(self.meta.get("duration_s"))

    @property
    def audio_s(self) -> float | None:
        """The length of what the task plays."""
        if span := self.span:
            return round(span[1] - span[0], 6)
        return self.duration_s or next((one.audio_s for one in self.annotations or () if one.audio_s), None)

    @property
    def is_stale(self) -> bool:
        return bool(self.meta.get(STALE))

    @property
    def is_worked_on(self) -> bool:
        return bool(self.parent_ids)

    def may_refer_to(self, prediction: Prediction) -> bool:
        """Whether any work on it began from this prediction, or does not say from which."""
        return prediction.id in self.parent_ids or None in self.parent_ids

    def newest(self, version: str) -> Prediction | None:
        return next((one for one in reversed(self.predictions) if one.version == version), None)


def without(given: Json, *names: str) -> Json:
    return {name: value for name, value in given.items() if name not in names}


def _length_s(given: Any) -> float | None:
    return given if is_number(given) and given > 0 else None


def _objects(given: Json, name: str) -> list[Json]:
    """A plain export lists only the ids of predictions."""
    parts = given.get(name) or []
    if not isinstance(parts, list) or not all(isinstance(part, dict | int) for part in parts):
        raise RecordingError(f'its "{name}" must be a list of objects')
    return [part for part in parts if isinstance(part, dict)]


def _audio_key(data: Json) -> str:
    keys = [DATA_KEY] if DATA_KEY in data else list(data)
    if len(keys) > 1:
        keys = [key for key in keys if _FILE_LIKE.fullmatch(str(data[key]))]
    if len(keys) > 1:
        keys = [key for key in keys if str(data[key]).startswith("/data/") or "://" in str(data[key])]
    if len(keys) != 1 or not (data[keys[0]] and isinstance(data[keys[0]], str)):
        raise RecordingError(
            f"cannot tell which of {list(data)} is the recording's URL; call it {DATA_KEY!r}"
        )
    return keys[0]
