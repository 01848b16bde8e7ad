"""Gathering windows from any recordings into batches, and running them on worker threads.

On a CPU each worker keeps one core to itself. That beats splitting every operation over the cores, and
the scores are then the same for any number of threads.
"""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from typing import NamedTuple, TypeAlias, cast

import torch
from torch import Tensor

from sedtool.errors import RecordingError
from sedtool.models.frontend import coarse_levels, level_bands_hz
from sedtool.models.loading import load_network
from sedtool.models.network import Base, is_out_of_memory
from sedtool.models.settings import ModelSettings
from sedtool.models.spec import ModelSpec
from sedtool.models.weights import Weights, obtain
from sedtool.models.windows import Window
from sedtool.records import LAYER, Arrays

_CLIP_S = 10.24  # a batch's size is counted in these
_CPU_BATCH_CLIPS = 8
_GPU_BATCH_CLIPS = 32
_GPU_WORKERS = 2  # one prepares a batch while the other's runs
_STEPS_PER_FOLD = 24

_Output: TypeAlias = dict[str, tuple[Tensor, int]]  # by name: rows, and how many frames each stands for


class _Job(NamedTuple):
    window: Window
    names: tuple[str, ...]
    future: Future[Arrays]


class _OutOfMemory(RecordingError):
    """It stands in for torch's own error, whose traceback would keep the memory in use."""

    def __init__(self) -> None:
        super().__init__("the GPU ran out of memory; free some, or use --device cpu")


def keep_to_one_core() -> None:
    torch.get_num_threads()  # starts this thread's pool, which would otherwise undo the next line
    torch.set_num_threads(1)


class Batcher:
    def __init__(self, settings: ModelSettings, weights: Weights) -> None:
        self._spec: ModelSpec = settings.spec
        path = obtain(self._spec, weights)
        callers_threads = torch.get_num_threads()
        torch.set_num_threads(1)  # torch's own threads crawl when another program takes one of the cores
        try:
            self._network, backend = load_network(settings, path, weights.sha256)
        finally:
            torch.set_num_threads(callers_threads)
        self._callers_threads = callers_threads
        self.description = f"{backend.device.type}, {str(backend.dtype).removeprefix('torch.')}"
        on_cpu = backend.device.type == "cpu"
        clips = settings.batch_size or (_CPU_BATCH_CLIPS if on_cpu else _GPU_BATCH_CLIPS)
        self._batch_samples = clips * round(_CLIP_S * self._spec.rate_hz)
        self._jobs: deque[_Job] = deque()
        self._waiting_samples = 0
        self._changed = threading.Condition()
        self._closed = False
        workers = settings.thread_count if on_cpu else _GPU_WORKERS if backend.device.type == "cuda" else 1
        self._workers = [threading.Thread(target=self._work, daemon=True) for _ in range(workers)]
        for worker in self._workers:
            worker.start()

    def submit(self, window: Window, names: tuple[str, ...]) -> Future[Arrays]:
        """Waits while each worker has a batch in store, so that decoding cannot run far ahead."""
        future: Future[Arrays] = Future()
        with self._changed:
            backlog = self._batch_samples * len(self._workers)
            self._changed.wait_for(lambda: self._closed or self._waiting_samples < backlog)
            if self._closed:
                raise RuntimeError("the model was closed")
            self._jobs.append(_Job(window, names, future))
            self._waiting_samples += self._padded_samples(window)
            self._changed.notify_all()
        return future

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()
        for job in self._jobs:
            job.future.cancel()
        torch.set_num_threads(self._callers_threads)

    def _padded_samples(self, window: Window) -> int:
        return (len(window.samples) // self._spec.step_samples + 1) * self._spec.step_samples

    def _take(self) -> list[_Job]:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._jobs)
            # Towards the end, share what is left, so that the workers finish together.
            room = min(self._batch_samples, self._waiting_samples // len(self._workers))
            batch: list[_Job] = []
            while self._jobs and not self._closed:
                size = self._padded_samples(self._jobs[0].window)
                if batch and size > room:
                    break
                batch.append(self._jobs.popleft())
                self._waiting_samples -= size
                room -= size
            self._changed.notify_all()
            return batch

    def _work(self) -> None:
        keep_to_one_core()
        with torch.inference_mode():
            while batch := self._take():
                self._run(batch)

    def _run(self, batch: list[_Job]) -> None:
        """A batch that fails is halved, so that one window's fault stays its own."""
        try:
            results = self._score(batch)
        except Exception as error:
            fault = _OutOfMemory() if is_out_of_memory(error) else error
        else:
            for job, result in zip(batch, results, strict=True):
                job.future.set_result(result)
            return
        if len(batch) == 1:
            batch[0].future.set_exception(fault)
            return
        if isinstance(fault, _OutOfMemory):
            half = sum(self._padded_samples(job.window) for job in batch) // 2
            self._batch_samples = min(self._batch_samples, half)
        self._run(batch[: len(batch) // 2])
        self._run(batch[len(batch) // 2 :])

    def _score(self, batch: list[_Job]) -> list[Arrays]:
        """The jobs of one model all ask for the same arrays."""
        mel_powers, names = [self._mel_power(job.window) for job in batch], batch[0].names
        heard = [x * 10 ** (job.window.gain_db / 10) for x, job in zip(mel_powers, batch, strict=True)]
        outputs = map(self._layers, heard) if "layers" in names else self._scores(heard, names)
        results = []
        for (window, _, _), mel_power, output in zip(batch, mel_powers, outputs, strict=True):
            frames = window.kept(self._spec.hop_samples)
            arrays = {"levels": coarse_levels(mel_power[frames.start : frames.stop]).cpu().numpy()}
            for name, (rows, row_frames) in output.items():
                kept = window.kept(row_frames * self._spec.hop_samples)
                # Clipping lets a last, partial step repeat the one before it.
                arrays[name] = rows.cpu().numpy().take(kept, axis=0, mode="clip")
            if "layers" in names and not frames.start:
                arrays["bands_hz"] = level_bands_hz(self._network.front_end, self._spec.rate_hz)
            results.append(arrays)
        return results

    def _scores(self, mel_powers: list[Tensor], names: tuple[str, ...]) -> Iterator[_Output]:
        features, step_frames = self._network.features(mel_powers), self._spec.step_frames
        for by_step in zip(features, self._network.head(features), strict=True):
            named = zip(("features", "scores"), by_step, strict=True)
            yield {name: (rows, step_frames) for name, rows in named if name in names}

    def _layers(self, mel_power: Tensor) -> _Output:
        """A byte for each number, in steps that widen with its size."""
        layers, _ = cast(Base, self._network).layers(mel_power)
        packed = {n: (_STEPS_PER_FOLD * rows.asinh()).round() for n, rows in layers.items()}
        return {f"{LAYER}{n}": (rows.clamp(-127, 127).to(torch.int8), n) for n, rows in packed.items()}

    def _mel_power(self, window: Window) -> Tensor:
        """Silence fills a recording up to one step."""
        mel_power = self._network.front_end(torch.from_numpy(window.samples))
        missing = self._spec.step_frames - len(mel_power)
        return torch.nn.functional.pad(mel_power, (0, 0, 0, missing)) if missing > 0 else mel_power
