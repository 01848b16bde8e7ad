"""Running the pipeline on a Dask cluster whose workers see the recordings at the same paths."""

import logging
import os
import threading
import uuid
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from sedtool.errors import SedtoolError
from sedtool.events.rule import EventRule
from sedtool.models.settings import ModelSettings
from sedtool.pipeline import Pipeline
from sedtool.records import Detection, Failure, Recording

_CONNECT_TIMEOUT_S = 5
_FIRST_WORKER_TIMEOUT_S = 120  # time for a queue to start one
_CHUNK_RECORDINGS = 128
_CHUNK_BYTES = 50_000_000
_CHUNKS_PER_THREAD = 4

# On a worker: each run's pipeline, so that its model loads once.
_pipelines: dict[str, Pipeline] = {}
_pipelines_lock = threading.Lock()


@dataclass(frozen=True)
class _Job:
    id: str
    model: ModelSettings
    rule: EventRule
    model_version: str
    with_scores: bool


class ClusterPipeline(Pipeline):
    """Scores are large, so they come back from the workers only if `with_scores`."""

    def __init__(
        self, model: ModelSettings, rule: EventRule, address: str, *, with_scores: bool = False
    ) -> None:
        super().__init__(model, rule)
        try:
            import distributed  # noqa: F401
        except ImportError:
            raise SedtoolError("--cluster needs Dask: install sedtool with its extra `cluster`") from None
        if model.spec.card:
            model = replace(model, model=str(model.spec.weights))
        if model.checkpoint:
            model = replace(model, checkpoint=os.path.abspath(os.path.expanduser(model.checkpoint)))
        self._address = address
        self._job = _Job(uuid.uuid4().hex, model, rule, self.model_version, with_scores)
        self._client: Any = None

    def __exit__(self, *_: object) -> None:
        if self._client is not None:
            with suppress(OSError, RuntimeError), self._client:
                if self._client.status == "running":
                    self._client.run(_release, self._job.id, on_error="ignore")

    @property
    def ran_on(self) -> str:
        return "the cluster"

    def results(self, recordings: Sequence[Recording]) -> Iterator[Detection | Failure]:
        if recordings and self._client is None:
            self._connect()
        return self._results(recordings) if recordings else iter(())

    def _connect(self) -> None:
        from distributed import Client

        logging.getLogger("distributed").setLevel("CRITICAL")  # it logs tracebacks for faults that we report
        try:
            self._client = Client(self._address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError):
            raise SedtoolError(
                f"no Dask scheduler answers at {self._address}; give its address, such as tcp://HOST:8786"
            ) from None
        try:
            self._client.wait_for_workers(1, timeout=_FIRST_WORKER_TIMEOUT_S)
        except TimeoutError:
            raise SedtoolError(
                f"the cluster has no workers; start one with `dask worker {self._address}`"
            ) from None

    def _results(self, recordings: Sequence[Recording]) -> Iterator[Detection | Failure]:
        ahead: deque[tuple[list[Recording], Any]] = deque()
        try:
            # Small enough that a short job still reaches every worker.
            for chunk in _chunks(recordings, -(-len(recordings) // self._capacity())):
                ahead.append((chunk, self._client.submit(_detect, self._job, chunk, pure=False)))
                while len(ahead) > self._capacity():
                    yield from _collect(*ahead.popleft())
            while ahead:
                yield from _collect(*ahead.popleft())
        except (OSError, CancelledError):
            raise SedtoolError(f"lost the Dask scheduler at {self._address}; run again to resume") from None

    def _capacity(self) -> int:
        """Asked anew each time, since workers come and go."""
        return _CHUNKS_PER_THREAD * max(1, sum(self._client.nthreads().values()))


def _chunks(recordings: Sequence[Recording], most: int) -> Iterator[list[Recording]]:
    chunk: list[Recording] = []
    size = 0
    for recording in recordings:
        chunk.append(recording)
        size += recording.size_bytes
        if len(chunk) >= min(most, _CHUNK_RECORDINGS) or size >= _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _collect(chunk: list[Recording], future: Any) -> list[Detection | Failure]:
    from distributed import KilledWorker

    try:
        return list(future.result())
    except KilledWorker:
        return [
            Failure(recording, "every worker that took it died; see the workers' logs") for recording in chunk
        ]
    except (ImportError, RuntimeError) as error:
        raise SedtoolError(f"a worker cannot run the job ({error}); install this sedtool on each") from None


def _detect(job: _Job, chunk: list[Recording]) -> list[Detection | Failure]:
    from distributed import get_worker

    with _pipelines_lock:
        if job.id not in _pipelines:
            threads = job.model.threads or get_worker().state.nthreads
            _pipelines[job.id] = Pipeline(replace(job.model, threads=threads), job.rule)
        pipeline = _pipelines[job.id]
    if pipeline.model_version != job.model_version:
        raise SedtoolError(
            "a worker has other weights or another sedtool than this machine; make them the same"
        )
    return [
        result if job.with_scores or isinstance(result, Failure) else replace(result, scores=None)
        for result in pipeline.results(chunk)
    ]


def _release(job_id: str) -> None:
    if pipeline := _pipelines.pop(job_id, None):
        pipeline.scorer.close()
