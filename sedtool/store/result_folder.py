"""A folder with one result for each recording, which knows which results are up to date.

Each result has a stamp under `.sedtool/`: a digest of what it was made from, then the recording's path.
"""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from sedtool.errors import RecordingError, cause_of
from sedtool.records import Recording
from sedtool.store.atomic import replacing, write_errors
from sedtool.store.identity import digest

# These come from one recording's name. Any other fault, such as a full disk, would hit every result.
_NAME_FAULTS = {errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EINVAL, errno.EILSEQ}


class ResultFolder:
    def __init__(self, folder: Path, suffix: str) -> None:
        self._folder, self._suffix = folder, suffix
        self._stamps = folder / ".sedtool"
        with write_errors(folder):
            self._stamps.mkdir(parents=True, exist_ok=True)

    def is_current(self, recording: Recording, source: str) -> bool:
        """`source` is a digest of all that the result depends on."""
        result = os.path.join(self._folder, recording.name + self._suffix)
        return self._read_stamp(recording) == (source, str(recording.path)) and os.path.exists(result)

    def update(self, recording: Recording, source: str, fill: Callable[[BinaryIO], None]) -> None:
        from filelock import FileLock  # slow to import, and a run with nothing new never gets here

        if self.is_current(recording, source):
            return
        result = self._folder / (recording.name + self._suffix)
        stamp, partial = Path(self._stamp_path(recording)), self._stamps / "partial"
        with write_errors(result), FileLock(self._stamps / "lock"):
            try:
                self._check_owner(recording, result)
                result.parent.mkdir(parents=True, exist_ok=True)
                with replacing(result, partial=partial) as file:
                    fill(file)
                    # An old stamp must never vouch for the new result, wherever this run is killed.
                    stamp.unlink(missing_ok=True)
            except OSError as error:
                if error.errno not in _NAME_FAULTS:
                    raise
                raise RecordingError(f"cannot write {result}: {cause_of(error)}") from None
            with replacing(stamp, durable=False, partial=partial) as file:
                file.write(source.encode() + b"\n" + os.fsencode(recording.path))

    def _check_owner(self, recording: Recording, result: Path) -> None:
        _, owner = self._read_stamp(recording)
        if os.path.exists(owner) and result.exists() and not os.path.samefile(owner, recording.path):
            raise RecordingError(
                f"{result} holds the result for another recording, {owner}. "
                "Use another output folder, or name a folder that holds both recordings"
            )

    def _stamp_path(self, recording: Recording) -> str:
        return os.path.join(self._stamps, digest(recording.name + self._suffix))

    def _read_stamp(self, recording: Recording) -> tuple[str, str]:
        with suppress(OSError), open(self._stamp_path(recording), "rb", buffering=0) as file:
            source, _, owner = os.fsdecode(file.read()).partition("\n")
            return source, owner
        return "", ""
