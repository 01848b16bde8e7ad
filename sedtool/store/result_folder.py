"""A folder with one result for each recording, which knows which results are up to date."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO

from sedtool.errors import RecordingError
from sedtool.messages import note
from sedtool.records import Recording
from sedtool.store.atomic import write_errors
from sedtool.store.identity import body_checksum, sha256_of
from sedtool.store.notes import remembered_sha256
from sedtool.store.outputs import Outputs
from sedtool.store.stamps import STAMPS_FOLDER, Stamp, read_stamp

_SHA256_IN_TASK = re.compile(rb'"sha256": "([0-9a-f]{64})"')
_NAME_DIGITS = 12


class ResultFolder:
    """`settings` is a digest of all that a result depends on, apart from the recording's bytes."""

    def __init__(self, folder: Path, suffix: str, outputs: Outputs) -> None:
        self._folder, self._suffix, self._outputs = folder, suffix, outputs
        with write_errors(folder):
            (folder / STAMPS_FOLDER).mkdir(parents=True, exist_ok=True)

    def is_current(self, recording: Recording, state: str | None, settings: str) -> bool:
        """`state` is the recording's fingerprint. The recording is read only if that has changed."""
        name = recording.name + self._suffix
        origin = read_stamp(self._folder, name).origin
        if not (state and origin.get("finished") and origin.get("settings") == settings):
            return False
        with suppress(OSError):
            return os.path.exists(os.path.join(self._folder, name)) and (
                origin["fingerprint"] == state
                or (
                    origin["size_bytes"] == recording.path.stat().st_size
                    and origin["sha256"] == remembered_sha256(recording.path, state)
                )
            )
        return False

    def update(
        self,
        recording: Recording,
        state: str | None,
        settings: str,
        sha256: str,
        fill: Callable[[BinaryIO], None],
    ) -> None:
        """`state` was taken before the recording was read, and `sha256` is of what was read."""
        if self.is_current(recording, state, settings):
            return
        size_bytes = recording.path.stat().st_size
        origin: dict[str, object] = {
            "recording": str(recording.path),
            "fingerprint": state,
            "settings": settings,
        }
        origin |= {
            "sha256": sha256,
            "body": body_checksum(recording.path, size_bytes),
            "size_bytes": size_bytes,
        }
        make_way = partial(self._keep_earlier_result, recording, sha256)
        name = recording.name + self._suffix
        with self._outputs.derived(self._folder, name, origin, make_way) as file:
            fill(file)

    def _keep_earlier_result(
        self, recording: Recording, sha256: str, stamp: Stamp, new_checksum: str
    ) -> None:
        """Renames the result of another recording that had this name, such as on the last memory card."""
        result = self._folder / (recording.name + self._suffix)
        if not (owner := stamp.origin.get("recording")):
            return
        if os.path.exists(owner) and not (self._outputs.overwrite or os.path.samefile(owner, recording.path)):
            raise RecordingError(
                f"{result} holds the result for another recording, {owner}. "
                "Use another output folder, or name a folder that holds both recordings"
            )
        if stamp.checksums is None:
            earlier = _earlier_checksum_in_format_1(recording, stamp, result, new_checksum)
        else:
            earlier = None if _has_grown(recording, stamp) else stamp.origin["sha256"]
        if earlier in (None, sha256):
            return
        for number in count(1):
            mark = earlier[:_NAME_DIGITS] + (f"-{number}" if number > 1 else "")
            kept = self._folder / f"{recording.name}.{mark}{self._suffix}"
            if not os.path.lexists(kept) or (kept.is_file() and sha256_of(kept) == sha256_of(result)):
                break
        result.replace(kept)
        note(f"{recording.path} is another recording than before; the earlier result is now {kept}")


def _has_grown(recording: Recording, stamp: Stamp) -> bool:
    size_bytes: int = stamp.origin["size_bytes"]
    is_larger = recording.path.stat().st_size > size_bytes
    return is_larger and body_checksum(recording.path, size_bytes) == stamp.origin["body"]


def _earlier_checksum_in_format_1(recording: Recording, stamp: Stamp, result: Path, new: str) -> str | None:
    """Its stamps have no SHA-256, and of its results only tasks do. Others go by their own, if in doubt."""
    if stated := _SHA256_IN_TASK.search(result.read_bytes()):
        return stated[1].decode()
    status, old = recording.path.stat(), sha256_of(result)
    return old if old != new and max(status.st_ctime_ns, status.st_mtime_ns) > stamp.written_ns else None
