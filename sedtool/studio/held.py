"""A task that the project holds, and what push notes on it."""

import re
from dataclasses import dataclass
from typing import Self

from sedtool.studio.tasks import Json, address_key, local_path

# In a task's meta:
PUSH_KEY = "sedtool_key"  # only on tasks that push made; a digest of where the audio came from
OUTDATED = "sedtool_outdated"  # predictions up to this id are for earlier audio, or lack labels
LEFT_OUT = "sedtool_left_out"  # labels that were found, and that the config lacked
# In each result of a prediction that only stands in for another version's:
COPIED_FROM = "sedtool_copied_from"

LISTED_FIELDS = "id,data,meta,is_labeled,total_predictions,predictions_model_versions"
STUDIED_FIELDS = f"{LISTED_FIELDS},predictions,total_annotations,cancelled_annotations,draft_exists"

_UNKEYED = "$undefined$"  # a storage sync's key, when the project had no config yet
_UPLOADED = re.compile(r"/data/upload/\d+/[^/]+$")
_LONGEST_LISTING = 500  # the server cuts its list of versions here


@dataclass
class Held:
    """`predictions`, oldest first, and `is_worked_on` are known once the ledger has studied it."""

    id: int
    data: Json
    url: str
    meta: Json
    versions: set[str]
    prediction_count: int
    is_labeled: bool = False
    versions_tell_all: bool = True
    predictions: list[Json] | None = None
    is_worked_on: bool = False
    served_sha256: str | None = None

    @classmethod
    def from_listing(cls, given: Json, data_key: str) -> Self:
        data, meta, listing = given["data"], given.get("meta"), given["predictions_model_versions"] or ""
        url = str(data.get(data_key) or data.get(_UNKEYED) or "")
        versions = {name.strip() for name in listing.split(",")} - {""}
        held = cls(given["id"], data, url, meta if isinstance(meta, dict) else {}, versions, 0)
        held.prediction_count, held.is_labeled = given["total_predictions"], given["is_labeled"]
        held.versions_tell_all = len(listing) < _LONGEST_LISTING and held.prediction_count == len(versions)
        if "predictions" in given:
            held.predictions = sorted(given["predictions"], key=lambda prediction: prediction["id"])
            work = ("total_annotations", "cancelled_annotations", "draft_exists")
            held.is_worked_on = any(map(given.get, work))
        return held

    @property
    def sha256(self) -> str | None:
        return self.meta.get("sha256") or self.served_sha256

    @property
    def is_upload(self) -> bool:
        return bool(_UPLOADED.search(self.url)) and local_path(self.url) is None

    @property
    def identity(self) -> object:
        """Tasks that share it are twins. Each upload of a file gets another URL."""
        if self.is_upload and PUSH_KEY in self.meta:
            return self.meta[PUSH_KEY], self.sha256
        return address_key(self.url) or self.id

    @property
    def needs_study(self) -> bool:
        return not self.versions_tell_all or OUTDATED in self.meta

    def has_own(self, version: str) -> bool:
        """Whether the prediction that annotators get for this version is that version's, on this audio."""
        if self.predictions is None:
            return version in self.versions
        newest = self.newest(version)
        return bool(newest and self.is_recent(newest) and not copied_from(newest))

    def is_recent(self, prediction: Json) -> bool:
        return bool(prediction["id"] > self.meta.get(OUTDATED, 0))

    def newest(self, version: str) -> Json | None:
        return next((p for p in reversed(self.predictions or []) if p["model_version"] == version), None)


def copied_from(prediction: Json) -> str | None:
    result = prediction["result"]
    return result[0].get(COPIED_FROM) if result and isinstance(result, list) else None
