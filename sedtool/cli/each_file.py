"""Commands that make one file from each recording: where the files go, and working on several at once."""

import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, BinaryIO

from typer import Option

from sedtool.cli.options.groups import Group
from sedtool.cli.output import print_result
from sedtool.cli.report import Report
from sedtool.errors import SedtoolError
from sedtool.failures import attempt
from sedtool.messages import warn
from sedtool.models.settings import ModelSettings
from sedtool.records import Failure, Recording
from sedtool.store.atomic import write_errors
from sedtool.store.outputs import Outputs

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
        self, outputs: Outputs, recordings: list[Recording], name_of: Callable[[str], str]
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
        outputs.refuse_inputs(owners)
        for folder in {path.parent for path in owners}:
            with write_errors(folder):
                folder.mkdir(parents=True, exist_ok=True)
        return {recording: path for path, recording in owners.items()}

    def open(self, outputs: Outputs, path: Path) -> AbstractContextManager[BinaryIO]:
        if self.out_dir is None:
            return outputs.named(path)
        return outputs.derived(self.out_dir, path.relative_to(self.out_dir).as_posix())

    def run(self, job: Job, recordings: list[Recording], report: Report) -> None:
        """Prints in the recordings' order."""

        def guarded(recording: Recording) -> tuple[str, Iterable[str]] | Failure:
            return attempt(recording, partial(job, recording))

        # Once glibc has freed a block this large, it reuses smaller ones instead of paging them in afresh.
        bytes(_LARGE_BLOCK_BYTES)
        workers = ThreadPoolExecutor(self.threads)
        try:
            results = (workers.map if min(self.threads, len(recordings)) > 1 else map)(guarded, recordings)
            for recording, result in zip(recordings, results, strict=True):
                if isinstance(result, Failure):
                    report.fail(result)
                    continue
                for warning in result[1]:
                    warn(f"{recording.path}: {warning}")
                print_result(result[0])
                report.done += 1
        finally:
            is_stopped = isinstance(sys.exception(), KeyboardInterrupt | SystemExit)
            workers.shutdown(wait=not is_stopped, cancel_futures=True)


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
