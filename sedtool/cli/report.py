"""What became of each recording, and the summary and exit code that follow."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated

from typer import Exit, Option

from sedtool.cli.options.groups import Group
from sedtool.cli.stderr import be_quiet, end_progress, expect_recordings, say
from sedtool.errors import SedtoolError
from sedtool.formats.text import one_line
from sedtool.messages import note, progress
from sedtool.records import Detection, Failure, Recording
from sedtool.wording import duration_text, plural

_NO_TIME_S = 1e-9


class Report:
    def __init__(self) -> None:
        self.done = self.failed = 0
        self._counts: Counter[str] = Counter()
        self._audio_s, self._events, self._repeats_left_out = 0.0, 0, 0
        self._started = time.monotonic()

    def fail(self, failure: Failure) -> None:
        self.failed += 1
        say(one_line(f"failed: {failure.recording.path}: {failure.cause}"))

    def count(self, state: str, recordings: int) -> None:
        """Recordings that were left alone, such as those "up to date", for the summary."""
        self._counts[state] += recordings

    def detections(
        self,
        run: Callable[[Sequence[Recording]], Iterator[Detection | Failure]],
        recordings: Sequence[Recording],
    ) -> Iterator[Detection]:
        """Runs a pipeline with progress, reports its failures, and passes on the rest."""
        expect_recordings(recordings)
        return self._good(run(recordings))

    def _good(self, results: Iterator[Detection | Failure]) -> Iterator[Detection]:
        for result in results:
            duration_s = result.audio.duration_s if isinstance(result, Detection) else _NO_TIME_S
            progress(result.recording, duration_s, duration_s)
            if isinstance(result, Failure):
                self.fail(result)
                continue
            self.done += 1
            self._audio_s += duration_s
            self._events += len(result.events)
            self._repeats_left_out += result.repeats_left_out
            yield result
        end_progress()
        self.stop_if_all_failed()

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
        parts = [summary, *(f"{count:,} {state}" for state, count in counts.items() if count)]
        if self._repeats_left_out:
            parts.append(f"{plural(self._repeats_left_out, 'repeat')} left out (--keep all keeps them)")
        note("; ".join(parts))
        if self.failed:
            raise Exit(1)


def _report(
    quiet: Annotated[bool, Option("--quiet", "-q", help="Print only warnings and failures.")] = False,
) -> Report:
    if quiet:
        be_quiet()
    return Report()


ReportOptions = Annotated[Report, Group(_report)]
