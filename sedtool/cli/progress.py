"""Progress on a terminal: for recordings the audio done, speed and time left, and a bar for any other job."""

from collections.abc import Sequence

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn

from sedtool.formats.text import one_line
from sedtool.records import Recording
from sedtool.wording import duration_text


class ProgressDisplay:
    """It measures recordings in bytes, since durations are known only after opening every file."""

    def __init__(self) -> None:
        text = TextColumn("{task.description}", markup=False)
        columns = BarColumn(bar_width=20), TaskProgressColumn(), text, TimeRemainingColumn(), "left"
        # Results must stay on stdout, where rich would send them through its console on stderr.
        self._bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._jobs: dict[str, TaskID] = {}
        self._audio: TaskID | None = None
        self._done: dict[Recording, tuple[float, float]] = {}  # the seconds and bytes done
        self._audio_s = 0.0
        self._bars.start()

    def close(self) -> None:
        self._bars.stop()

    def expect(self, recordings: Sequence[Recording]) -> None:
        self._done = dict.fromkeys(recordings, (0.0, 0.0))
        total = sum(recording.size_bytes for recording in recordings)
        self._audio = self._bars.add_task("", start=False, total=total, visible=False)

    def update(self, subject: Recording | str, done: float, total: float | None) -> None:
        if isinstance(subject, Recording):
            self._update_audio(subject, done, total)
            return
        if subject not in self._jobs:
            self._jobs[subject] = self._bars.add_task(one_line(subject))
        self._bars.update(self._jobs[subject], completed=done, total=total, visible=done != total)

    def _update_audio(self, recording: Recording, done_s: float, expected_s: float | None) -> None:
        if self._audio is None or recording not in self._done:
            return
        done_bytes = (min(1, done_s / expected_s) if expected_s else 0) * recording.size_bytes
        before_s, before_bytes = self._done[recording]
        self._done[recording] = done_s, done_bytes
        self._audio_s += done_s - before_s
        self._bars.start_task(self._audio)
        elapsed_s = next(task.elapsed for task in self._bars.tasks if task.id == self._audio)
        speed = self._audio_s / max(1.0, elapsed_s or 0)
        text = f"{duration_text(self._audio_s)} of audio, {speed:,.0f}x real time,"
        self._bars.update(self._audio, advance=done_bytes - before_bytes, description=text, visible=True)
