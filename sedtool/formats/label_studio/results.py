"""What predictions and annotations hold: a "result" list of regions and of ticked choices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from sedtool.errors import RecordingError
from sedtool.formats.json_stream import Json
from sedtool.store.identity import digest

AUDIO_NAME = "audio"
LABELS_NAME = "label"
TAGS_NAME = "tags"
# In each item of a prediction that only stands in for another version's: that version.
COPIED_FROM = "sedtool_copied_from"
SEARCH_VERSIONS = "sedtool-find-"  # how the model versions of search hits start
# Regions that come this near a cut from both sides are one event, unless both their ids have this ending.
CUT_REACH_S, BESIDE_CUT = 0.1, "-whole"

_LONGEST_S = 1e9
_NUMBERS = (float, int)


class Region(NamedTuple):
    id: str | None
    labels: tuple[str, ...]  # none, if it was drawn and never named
    onset_s: float
    offset_s: float
    score: float | None = None
    was_proposed: bool = False  # in an annotation: it began as a prediction's region
    note: str = ""  # the editor shows it, as plain text, when the region is selected

    def to_json(self, control: str = LABELS_NAME, audio: str = AUDIO_NAME) -> Json:
        item: Json = {"id": self.id, "from_name": control, "to_name": audio, "type": "labels"}
        if self.score is not None:
            item["score"] = self.score
        item["value"] = {"start": self.onset_s, "end": self.offset_s, "labels": list(self.labels)}
        if self.note:
            item["meta"] = {"text": [self.note]}
        return item


def tags_to_json(labels: Sequence[str], control: str = TAGS_NAME, audio: str = AUDIO_NAME) -> Json:
    names = {"id": digest(control)[:12], "from_name": control, "to_name": audio}
    return names | {"type": "choices", "value": {"choices": list(labels)}}


class Result(NamedTuple):
    regions: tuple[Region, ...] = ()
    tags: tuple[str, ...] = ()  # ticked for the whole recording

    @classmethod
    def from_json(cls, items: object) -> Self:
        """Raises RecordingError.

        The editor writes one item for each control of a region, all with its id and times. Labels name the
        region. Choices and Taxonomy name it only where it has none, and otherwise say more about it.
        """
        if not isinstance(items, list):
            raise RecordingError('a prediction or annotation has no "result" list')
        regions: list[Region] = []
        by_other_controls: dict[object, Region] = {}
        tags: list[str] = []
        for number, item in enumerate(items, 1):
            value = item.get("value", {}) if isinstance(item, dict) else None
            if not isinstance(value, dict):
                raise RecordingError(f'result {number} is not an object with a "value"')
            if "start" not in value and "end" not in value:
                tags += _names(value, number)
            elif (region := _region(item, number)).labels and value.get("labels"):
                regions.append(region)
            else:
                earlier = by_other_controls.get(_place(region), region._replace(labels=()))
                by_other_controls[_place(region)] = earlier._replace(labels=earlier.labels + region.labels)
        if by_other_controls:
            named = set(map(_place, regions))
            regions += [region for place, region in by_other_controls.items() if place not in named]
        return cls(tuple(regions), tuple(dict.fromkeys(tags)))

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys([*self.tags, *(name for one in self.regions for name in one.labels)]))


@dataclass(frozen=True, slots=True)
class Prediction:
    """`items` is its "result" as stored, or None while only its version is known."""

    version: str
    score: float | None = None
    items: list[Json] | None = None
    id: int | None = None

    @classmethod
    def from_json(cls, given: Json) -> Self:
        version = str(given.get("model_version") or "undefined")  # the server's own word
        return cls(version, given.get("score"), given.get("result"), given.get("id"))

    def to_json(self) -> Json:
        return {"model_version": self.version, "score": self.score, "result": self.items}

    def read(self) -> Result:
        return Result.from_json(self.items)

    @property
    def copied_from(self) -> str | None:
        return self.items[0].get(COPIED_FROM) if self.items and isinstance(self.items, list) else None


@dataclass(frozen=True, slots=True)
class Annotation:
    result: Result
    is_skip: bool
    is_ground_truth: bool
    updated_at: str
    parent_id: int | None  # of the prediction that it began from; lost when that is deleted
    embedded: Prediction | None  # the task's oldest of the project's version, whichever was shown
    annotator: str = ""
    lead_time_s: float | None = None  # that the annotator spent
    audio_s: float | None = None  # as the editor measured it

    @classmethod
    def from_json(cls, given: Json) -> Self:
        is_skip, embedded = bool(given.get("was_cancelled")), given.get("prediction")
        result = Result() if is_skip else Result.from_json(given.get("result") or [])
        user, lead_time_s = given.get("completed_by"), given.get("lead_time")
        audio_s = given["result"][0].get("original_length") if any(result) else None
        return cls(
            result,
            is_skip,
            bool(given.get("ground_truth")),
            str(given.get("updated_at") or ""),
            given.get("parent_prediction"),
            Prediction.from_json(embedded) if embedded and isinstance(embedded, dict) else None,
            str((user.get("id") if isinstance(user, dict) else user) or ""),
            lead_time_s if is_number(lead_time_s) else None,
            audio_s if is_number(audio_s) else None,
        )


def predictions_by_age(listed_task: Json) -> tuple[Prediction, ...]:
    return tuple(map(Prediction.from_json, sorted(listed_task["predictions"], key=lambda one: one["id"])))


def is_number(value: Any) -> bool:
    return type(value) in _NUMBERS and -_LONGEST_S <= value <= _LONGEST_S


def _place(region: Region) -> object:
    return region.id, region.onset_s, region.offset_s


def _region(item: Json, number: int) -> Region:
    value, score, name = item["value"], item.get("score"), item.get("id")
    onset_s, offset_s = value.get("start"), value.get("end")
    if not (is_number(onset_s) and is_number(offset_s)):
        raise RecordingError(
            f"result {number} runs from {onset_s!r} to {offset_s!r}; give numbers of seconds within the audio"
        )
    if score is not None and not is_number(score):
        raise RecordingError(f"result {number} has a score of {score!r}; give a number from 0 to 1")
    was_proposed = item.get("origin") in ("prediction", "prediction-changed")
    name = None if name is None else str(name)
    lines = meta.get("text") if type(meta := item.get("meta")) is dict else None
    note = "\n".join(map(str, lines)) if type(lines) is list else ""
    return Region(name, _names(value, number), onset_s, offset_s, score, was_proposed, note)


def _names(value: Json, number: int) -> tuple[str, ...]:
    """A Taxonomy gives each name as its path from the top, and the leaf is the label."""
    given = value.get("labels") or value.get("choices") or value.get("taxonomy") or []
    if type(given) is list and len(given) == 1 and type(given[0]) is str and given[0]:  # a quick way for most
        return (given[0],)
    names = []
    for path in given if type(given) is list else [None]:
        name = path[-1] if path and type(path) is list else path
        if type(name) not in (str, int):
            raise RecordingError(f"result {number} has the labels {given!r:.60}; give a list of names")
        if name != "":
            names.append(str(name))
    return tuple(names)
