"""All that a command says on stderr, and the exit code that follows from it."""

import logging
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from sedtool.cli.options.groups import Group
from sedtool.errors import SedtoolError
from sedtool.formats.text import one_line
from sedtool.messages import LOG, note
from sedtool.records import Detection, Failure, Recording
from sedtool.wording import duration_text, plural

if TYPE_CHECKING:
    from sedtool.scoring import OnProgress


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        print(f"warning: {one_line(text)}" if record.levelno >= logging.WARNING else text, file=sys.stderr)


class Report:
    def __init__(self, quiet: bool) -> None:
        self.quiet = quiet
        self.done = self.failed = 0
        self._counts: Counter[str] = Counter()
        self._audio_s, self._events = 0.0, 0
        self._started = time.monotonic()
        LOG.handlers = [_Printer()]
        LOG.setLevel("WARNING" if quiet else "INFO")

    def fail(self, failure: Failure) -> None:
        self.failed += 1
        print(one_line(f"failed: {failure.recording.path}: {failure.cause}"), file=sys.stderr)

    def count(self, state: str, recordings: int) -> None:
        """Recordings that were left alone, such as those "up to date", for the summary."""
        self._counts[state] += recordings

    def detections(
        self,
        run: "Callable[[Sequence[Recording], OnProgress | None], Iterator[Detection | Failure]]",
        recordings: Sequence[Recording],
    ) -> Iterator[Detection]:
        """Runs a pipeline with progress, reports warnings and failures, and passes on the rest."""
        progress = None
        if sys.stderr.isatty() and not self.quiet and recordings:
            from sedtool.cli.progress import AudioProgress

            progress = AudioProgress(recordings)
        results = run(recordings, progress.update if progress else None)

        def good() -> Iterator[Detection]:
            with progress.display if progress else nullcontext():
                for result in results:
                    if progress:
                        progress.finish(result)
                    if isinstance(result, Failure):
                        self.fail(result)
                        continue
                    self.done += 1
                    self._audio_s += result.audio.duration_s
                    self._events += len(result.events)
                    yield result
            self.stop_if_all_failed()

        return good()

    def stop_if_all_failed(self) -> None:
        if self.failed and not self.done and not self._counts.total():
            raise SedtoolError("no recording could be used")

    def detection_summary(self, model: str) -> str:
        if not self.done:
            return "nothing new"
        found = f"{plural(self._events, 'event')} in {plural(self.done, 'recording')}"
        elapsed_s = time.monotonic() - self._started
        return f"{found} ({duration_text(self._audio_s)}) in {elapsed_s:.1f} s with {model}"

    def finish(self, summary: str) -> None:
        """Prints the one-line summary, and exits with 1 or 2 if recordings failed."""
        self.stop_if_all_failed()
        counts = {**self._counts, "failed": self.failed}
        note("; ".join([summary, *(f"{count:,} {state}" for state, count in counts.items() if count)]))
        if self.failed:
            raise Exit(1)


def _report(
    quiet: Annotated[bool, Option("--quiet", "-q", help="Print only warnings and failures.")] = False,
) -> Report:
    return Report(quiet)


ReportOptions = Annotated[Report, Group(_report)]
