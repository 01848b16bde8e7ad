"""The Python interface."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from sedtool.annotations import Checked
from sedtool.audio.find import find_recordings
from sedtool.errors import SedtoolError
from sedtool.events.rule import EventRule, Keep
from sedtool.learning.augment import Augment
from sedtool.models.settings import DEFAULT_BASE, Device, ModelSettings, Precision
from sedtool.records import Detection, Failure

if TYPE_CHECKING:
    from sedtool.learning.job import Training

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]


class Options(TypedDict, total=False):
    """The options of `sedtool detect`, with the same defaults. See docs/python.md."""

    model: StrPath
    checkpoint: StrPath | None
    device: Device
    precision: Precision
    threads: int | None
    batch_size: int | None
    channel: int | None
    cache: bool
    threshold: float | None
    keep: Keep | None
    smooth_s: float
    min_duration_s: float
    merge_gap_s: float
    labels: Iterable[str]
    exclude: Iterable[str]
    label_map: StrPath | None
    columns: Mapping[str, str]
    plain: bool
    collapse: bool
    max_labels: int | None


class RecordingsFailed(SedtoolError):
    """Some recordings could not be used. The work on the others is in `detections`."""

    def __init__(self, failures: list[Failure], detections: list[Detection]) -> None:
        super().__init__("\n".join(f"{failure.recording.path}: {failure.cause}" for failure in failures))
        self.failures, self.detections = failures, detections


class Detector:
    """Keeps a model loaded between calls, and gives results as they are ready."""

    def __init__(self, **options: Unpack[Options]) -> None:
        from sedtool.formats.label_map import read_label_map
        from sedtool.formats.readers.columns import Columns
        from sedtool.pipeline import Pipeline  # keeps `import sedtool` cheap

        given: dict[str, Any] = dict(options)
        for name in given.keys() & {"labels", "exclude"}:
            given[name] = _names(given[name])
        columns = Columns(given.pop("columns", {}).items())
        if (label_map := given.pop("label_map", None)) is not None:
            given["label_map"] = read_label_map(label_map, columns)
        columns.refuse_unused()
        model = {field.name: given.pop(field.name) for field in fields(ModelSettings) if field.name in given}
        self._pipeline = Pipeline(ModelSettings(**model), EventRule(**given))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pipeline.scorer.close()

    def stream(self, paths: Paths) -> Iterator[Detection | Failure]:
        """Paths that cannot be searched, then each recording in path order, with its scores."""
        recordings, failures = find_recordings(_paths(paths))
        yield from failures
        yield from self._pipeline.run(recordings)


def detect(
    paths: Paths,
    *,
    with_scores: bool = False,
    on_failure: Callable[[Failure], object] | None = None,
    **options: Unpack[Options],
) -> list[Detection]:
    """The events in the recordings in and under `paths`, in path order.

    Recordings that cannot be read go to `on_failure`. Without it they raise RecordingsFailed at the end.
    """
    detections: list[Detection] = []
    failures: list[Failure] = []
    with Detector(**options) as detector:
        for result in detector.stream(paths):
            if isinstance(result, Failure):
                (on_failure or failures.append)(result)
            else:
                detections.append(result if with_scores else replace(result, scores=None))
    if failures:
        raise RecordingsFailed(failures, detections)
    return detections


def train(
    paths: Paths,
    reference: Paths = (),
    *,
    output: StrPath,
    report: StrPath | None = None,
    model: str = DEFAULT_BASE,
    checkpoint: StrPath | None = None,
    labels: Iterable[str] = (),
    exclude: Iterable[str] = (),
    label_map: StrPath | None = None,
    columns: Mapping[str, str] | None = None,
    default_label: str | None = None,
    checked: Checked = "all",
    augment: Augment = "none",
    seed: int = 0,
    device: Device = "auto",
    threads: int | None = None,
    channel: int | None = None,
    on_failure: Callable[[Failure], object] | None = None,
) -> "Training":
    """As `sedtool train`. The file at `output` is then a `model` for `detect`.

    Recordings that cannot be read go to `on_failure`. Without it the first raises, before any training.
    """
    from sedtool.formats.label_map import read_label_map
    from sedtool.formats.readers.columns import Columns
    from sedtool.learning import job
    from sedtool.learning.lessons import Teaching
    from sedtool.store.outputs import Outputs

    def stop(failure: Failure) -> None:
        raise RecordingsFailed([failure], [])

    settings = ModelSettings(model, checkpoint, device, threads=threads, channel=channel)
    chosen, outputs = Columns((columns or {}).items()), Outputs()
    rows = read_label_map(label_map, chosen) if label_map else ()
    teaching = Teaching(
        tuple(map(Path, _paths(reference))),
        chosen,
        default_label,
        _names(labels),
        _names(exclude),
        rows,
        checked,
        seed,
        augment=augment,
    )
    recordings, failures = find_recordings(_paths(paths))
    for failure in failures:
        (on_failure or stop)(failure)
    page = Path(report) if report else None
    return job.train(recordings, teaching, settings, Path(output), page, outputs, on_failure or stop)


def _paths(paths: Paths) -> Iterable[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else paths


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
