"""The progress line on a terminal: audio done, speed, and time left."""

import threading
from collections.abc import Sequence

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from sedtool.records import Detection, Failure, Recording
from sedtool.scoring import file_bytes
from sedtool.wording import duration_text


class AudioProgress:
    """Measures work in bytes, since durations are known only after opening every file."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        columns = (
            BarColumn(bar_width=20),
            TaskProgressColumn(),
            "{task.description}",
            TimeRemainingColumn(),
            "left",
        )
        # Results must stay on stdout, where rich would send them through its console on stderr.
        self.display = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        self._task = self.display.add_task("", total=sum(map(file_bytes, recordings)), start=False)
        self._under_way: dict[Recording, tuple[float, float]] = {}
        self._audio_s = 0.0
        self._lock = threading.Lock()

    def update(self, recording: Recording, done_s: float, expected_s: float | None) -> None:
        share = min(1, done_s / expected_s) if expected_s else 0
        done_bytes = share * file_bytes(recording)
        with self._lock:
            self.display.start_task(self._task)
            before_s, before_bytes = self._under_way.get(recording, (0, 0))
            self._under_way[recording] = done_s, done_bytes
            self._audio_s += done_s - before_s
            speed = self._audio_s / max(1.0, self.display.tasks[0].elapsed or 0)
            text = f"{duration_text(self._audio_s)} of audio, {speed:,.0f}x real time,"
            self.display.update(self._task, advance=done_bytes - before_bytes, description=text)

    def finish(self, result: Detection | Failure) -> None:
        duration_s = result.audio.duration_s if isinstance(result, Detection) else 1e-9
        self.update(result.recording, duration_s, duration_s)
        with self._lock:
            del self._under_way[result.recording]
