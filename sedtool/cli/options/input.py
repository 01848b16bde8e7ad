"""The options that say which recordings to take."""

import codecs
import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sedtool.audio.find import expand_wildcards, find_recordings
from sedtool.cli.options.groups import Group
from sedtool.cli.report import Report
from sedtool.errors import SedtoolError, cause_of
from sedtool.records import Recording
from sedtool.store.identity import digest
from sedtool.store.outputs import Outputs


@dataclass(frozen=True)
class Inputs:
    paths: list[str]
    files_from: str | None
    settle_s: float = 0
    shard: tuple[int, int] = (1, 1)

    @classmethod
    def of(cls, paths: list[str] | None, files_from: str | None) -> "Inputs":
        if "" in (paths or ()):  # an unset shell variable must not mean the whole working folder
            raise SedtoolError("a path is empty; use . for the working folder")
        return cls(expand_wildcards(paths or ()), files_from)

    def recordings(self, report: Report, outputs: Outputs | None = None) -> list[Recording]:
        """Those that are ready. The rest go into the report, and are inputs too."""
        found, failures = find_recordings(self.paths, self._listed())
        if outputs:
            outputs.protect(recording.path for recording in found)
        for failure in failures:
            if self._in_shard(failure.recording):
                report.fail(failure)
        found = list(filter(self._in_shard, found))
        ready = [recording for recording in found if self._has_settled(recording)]
        report.count("still being written", len(found) - len(ready))
        return ready

    def _listed(self) -> list[str]:
        if self.files_from is None:
            return []
        try:
            raw = sys.stdin.buffer.read() if self.files_from == "-" else Path(self.files_from).read_bytes()
        except OSError as error:
            raise SedtoolError(f"cannot read the list {self.files_from}: {cause_of(error)}") from None
        if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise SedtoolError(f"the list {self.files_from} is UTF-16; save it as UTF-8")
        text = os.fsdecode(raw.removeprefix(codecs.BOM_UTF8))
        lines = text.split("\0") if "\0" in text else text.replace("\r", "\n").split("\n")
        # Spreadsheets and "Copy as path" add quotes, and hands add spaces.
        listed = [line if os.path.lexists(line) else line.strip().strip('"') for line in lines]
        if not (listed := list(filter(None, listed))) and not self.paths:
            raise SedtoolError(f"no audio found: the list {self.files_from} names no files")
        return listed

    def _in_shard(self, recording: Recording) -> bool:
        """By name alone, so that adding recordings moves no other to another shard."""
        index, count = self.shard
        return count == 1 or int(digest(recording.name), 16) % count == index - 1

    def _has_settled(self, recording: Recording) -> bool:
        with suppress(OSError):
            # A date far ahead is a recorder's wrong clock, and must not make the file wait for years.
            return not self.settle_s or abs(time.time() - recording.path.stat().st_mtime) >= self.settle_s
        return True


Paths = Annotated[list[str] | None, Argument(metavar="PATH...", help="Recordings, or folders to search.")]
FilesFrom = Annotated[
    str | None, Option(metavar="FILE|-", help="Also take the paths in this list, split by lines or NULs.")
]


def _inputs(
    paths: Paths = None,
    files_from: FilesFrom = None,
    settle: Annotated[
        float, Option(metavar="SECONDS", min=0, help="Leave files changed this recently for the next run.")
    ] = 0,
    shard: Annotated[
        str, Option(metavar="I/N", help="Take only part I of N, from 1, for Slurm arrays or GNU parallel.")
    ] = "1/1",
) -> Inputs:
    index, _, count = shard.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise SedtoolError(f"--shard is {shard!r}; give I/N with I from 1 to N, such as 2/8")
    return replace(Inputs.of(paths, files_from), settle_s=settle, shard=(int(index), int(count)))


InputOptions = Annotated[Inputs, Group(_inputs)]
