"""Commands that make one file from each recording: where the files go, and working on several at once."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, BinaryIO

from typer import Option

from sedtool.cli.options.groups import Group
from sedtool.cli.output import print_result, refuse_replacing
from sedtool.cli.report import Report
from sedtool.errors import RecordingError, SedtoolError
from sedtool.messages import warn
from sedtool.models.settings import ModelSettings
from sedtool.records import Failure, Recording
from sedtool.store.atomic import output_file, replacing, write_errors

_MOST_DEFAULT_THREADS = 8  # the disk is the limit by then, and each thread holds a recording
_LARGE_BLOCK_BYTES = 24 << 20

# Makes one recording's file, and returns its line for stdout and any warnings.
Job = Callable[[Recording], tuple[str, Iterable[str]]]


@dataclass(frozen=True)
class Targets:
    output: Path | None
    out_dir: Path | None
    threads: int

    def plan(
        self, recordings: list[Recording], name_of: Callable[[str], str], also_read: Iterable[Path] = ()
    ) -> dict[Recording, Path]:
        """Each recording's file, with its folder made. Nothing is written if any would replace an input."""
        if self.output and len(recordings) > 1:
            raise SedtoolError(
                f"-o takes one recording, and there are {len(recordings):,}; use --out-dir DIR"
            )
        owners: dict[Path, Recording] = {}
        for recording in recordings:
            path = self.output or Path(self.out_dir or "", name_of(recording.name))
            if (other := owners.setdefault(path, recording)) != recording:
                raise SedtoolError(f"{other.path} and {recording.path} would both become {path}; rename one")
        refuse_replacing(owners, [*(recording.path for recording in recordings), *also_read])
        for folder in {path.parent for path in owners}:
            with write_errors(folder):
                folder.mkdir(parents=True, exist_ok=True)
        return {recording: path for path, recording in owners.items()}

    @contextmanager
    def open(self, path: Path) -> Iterator[BinaryIO]:
        if self.output:
            with output_file(path) as file:
                yield file
            return
        if len(os.fsencode(path.name)) > 255 or path.is_dir():
            raise RecordingError(f"cannot write {path}: the name is too long, or a folder's; use -o FILE")
        # These files are many and can be made again, so they are written once and not waited for.
        with write_errors(path), replacing(path, durable=False) as file:
            yield file

    def run(self, job: Job, recordings: list[Recording], report: Report) -> None:
        """Prints in the recordings' order."""

        def attempt(recording: Recording) -> tuple[str, Iterable[str]] | Failure:
            try:
                return job(recording)
            except RecordingError as error:
                return Failure(recording, str(error))

        # Once glibc has freed a block this large, it reuses smaller ones instead of paging them in afresh.
        bytes(_LARGE_BLOCK_BYTES)
        workers = ThreadPoolExecutor(self.threads)
        try:
            results = (workers.map if min(self.threads, len(recordings)) > 1 else map)(attempt, recordings)
            for recording, result in zip(recordings, results, strict=True):
                if isinstance(result, Failure):
                    report.fail(result)
                    continue
                for warning in result[1]:
                    warn(f"{recording.path}: {warning}")
                print_result(result[0])
                report.done += 1
        finally:
            workers.shutdown(cancel_futures=True)


def _targets(
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="For one recording.")
    ] = None,
    out_dir: Annotated[
        Path | None, Option(metavar="DIR", help="One file for each recording, in the same tree.")
    ] = None,
    threads: Annotated[
        int | None, Option(metavar="N", help="Recordings at a time. Default: one for each core, up to 8.")
    ] = None,
) -> Targets:
    if output and out_dir:
        raise SedtoolError("give either -o FILE or --out-dir DIR")
    count = ModelSettings(threads=threads).thread_count
    return Targets(output, out_dir, threads or min(count, _MOST_DEFAULT_THREADS))


TargetOptions = Annotated[Targets, Group(_targets)]
